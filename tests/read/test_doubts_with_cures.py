"""Doubts that one button settles, and what the other results of a folder say of a list."""

import numpy as np
import pandas as pd
import pytest

import layerscope
from layerscope.web.correcting.form import confirming
from read.support import (
    LAYERS,
    at,
    catalog_of,
    curve,
    declared,
    only,
    opened,
    points,
    refusal,
    table,
)


def taking(tmp_path, files, choose):
    """The study after the change that `choose` makes of its recipe."""
    catalog = catalog_of(tmp_path, files)
    ((name, recipe),) = catalog.refresh().recipes.items()
    return catalog.correct(name, **choose(recipe)).studies[name]


def first_offer(recipe):
    return recipe.offered_in(recipe.flags[0])[0].table


@pytest.mark.parametrize("mark", [",", "."])
def test_a_mark_of_thousands_is_offered_and_can_be_denied(tmp_path, mark):
    files = {"r.tsv": f"layer\tzeros\n0\t12{mark}155\n1\t48\n2\t1{mark}002\n"}
    study = taking(tmp_path / "a", files, first_offer)
    assert study.table["value"].tolist() == [12155, 48, 1002] and not study.flags
    study = taking(tmp_path / "b", files, lambda recipe: confirming(recipe, {}))
    assert study.table["value"].tolist() == [12.155, 48, 1.002] and not study.flags


def test_a_bare_spread_is_given_to_another_metric(tmp_path):
    study = taking(tmp_path, {"r.csv": table(2).assign(loss=curve(3), SEM=curve())}, first_offer)
    bands = points(study, "sem")
    assert [bands[n, "acc"] for n in LAYERS] == curve() and np.isnan(bands[0, "loss"])
    assert not study.flags


def test_half_an_interval_is_not_said_to_be_a_band(tmp_path):
    study = only(tmp_path, {"r.csv": table().assign(cos=curve(1), hi=curve(2))})
    assert "hi" in study.metrics and not any("spread" in flag for flag in study.flags)


def test_a_pattern_that_lacks_the_start_of_its_lines_is_told_so(tmp_path):
    text = "".join(f"12:00 INFO exit {n}:[{at(n)}]\n" for n in LAYERS)
    cause = refusal(tmp_path, declared({"r.txt": text}, 'lines = ["exit {layer}:[{acc}]"]'))
    assert "as “*exit {layer}:[{acc}]” does" in cause


@pytest.mark.parametrize(
    ("name", "size", "is_doubted"),
    [
        ("scores.npy", 10, True),
        ("scores.npy", 96, True),
        ("scores.npy", 25, False),
        ("scores.npy", 48, False),
        ("scores.npy", 4, False),
        ("scores_by_layer.npy", 10, False),
        ("gpt2_scores.npy", 12, False),
    ],
)
def test_a_list_that_fits_no_other_depth_is_doubted(tmp_path, name, size, is_doubted):
    files = {"probe.csv": table(0, [6, 12, 18, 24]), name: np.array(curve(1, range(size)))}
    snapshot = opened(tmp_path, files)
    (study,) = (study for study in snapshot.studies.values() if study.files == (name,))
    flags = [flag for flag in study.flags if "those of “probe” end at 24" in flag]
    offers = [own.table for flag in flags for own in snapshot.recipes[study.id].offered_in(flag)]
    assert offers == [{"hidden": True}] * is_doubted


def test_a_switch_that_never_changes_is_no_metric(tmp_path):
    study = only(tmp_path, {"r.csv": table().assign(norm_preserving=False)})
    assert list(study.metrics) == ["acc"] and "norm_preserving" in study.attributes


def test_a_key_that_spells_out_a_field_makes_no_second_dimension(tmp_path):
    saved = {
        f"{name}_layer_{n}": {"language": name, "acc": at(n, k)}
        for k, name in enumerate(("arabic", "english"))
        for n in LAYERS
    }
    assert only(tmp_path, {"r.json": saved}).dimensions == ("language",)


def test_as_many_positions_as_layers_are_settings(tmp_path):
    settings = "patching:\n  layers: [8, 16, 24]\n  target_positions: [5, 10, 15]\n"
    studies = opened(tmp_path, {"run.yaml": settings, "r.csv": table()}).studies
    assert [name for name, study in studies.items() if not study.unlisted] == ["r"]


def test_a_spread_that_is_renamed_with_its_metric_stays_its_band(tmp_path):
    files = {"r.csv": table().assign(val_acc=curve(1), val_acc_std=curve(2))}
    names = 'names = { acc = "train_acc", val_acc = "acc", val_acc_std = "acc_std" }'
    bands = points(only(tmp_path, declared(files, names)), "std")
    assert [bands[n, "acc"] for n in LAYERS] == curve(2) and np.isnan(bands[0, "train_acc"])


def test_a_mark_of_thousands_leaves_a_fraction_alone(tmp_path):
    files = declared({"r.tsv": "layer\tn_on\n0\t1.200\n1\t0.525\n"}, 'thousands = { n_on = "." }')
    assert only(tmp_path, files).table["value"].tolist() == [1200, 0.525]


@pytest.mark.parametrize(
    "name", ["{0}_s{1}", "s{1}-{0}", "{0}_s{1}_3fa9c2d{2}", "{0}_s{1}_wide_{0}", "{0}-S{1}"]
)
def test_an_s_in_the_names_of_files_is_made_the_seed_by_one_button(tmp_path, name):
    runs = [("adam", 0), ("adam", 1), ("muon", 0), ("muon", 1), ("muon", 2)]
    files = {f"{name.format(*run, n)}.csv": table(n) for n, run in enumerate(runs)}
    study = taking(tmp_path, files, first_offer)
    drawn = layerscope.table(study, "").sort_values(["file", "layer"])
    assert drawn["value"].tolist() == pytest.approx(curve(0.5) + curve(3))
    assert study.repeats == ("seed",) and not study.flags


def test_no_button_is_offered_for_a_seed_that_one_pattern_cannot_reach(tmp_path):
    names = ["ours_small_s0", "ours_small_s1", "ours_s0", "ours_s1", "s0_base", "s1_base"]
    snapshot = opened(tmp_path, {f"{name}.csv": table(n) for n, name in enumerate(names)})
    (recipe,) = snapshot.recipes.values()
    assert "may be a seed" in recipe.flags[0] and not recipe.offered_in(recipe.flags[0])


def test_headers_of_unlike_size_that_are_read_as_series_are_flagged(tmp_path):
    rows = table(metric="attention_weight").assign(source_position=[14, 30, 90, 41, 25, 77])
    study = taking(tmp_path, {"sources.csv": rows}, first_offer)
    assert set(study.metrics) == {"attention_weight", "source_position"} and not study.dimensions


def test_datasets_of_unlike_size_are_not_doubted_where_the_metric_is_named(tmp_path):
    rows = table(3, metric="mmlu").assign(gsm8k=[own / 100 for own in curve()])
    assert not only(tmp_path, {"accuracy.csv": rows}).flags


def test_a_hash_that_several_seeds_share_keeps_them_from_the_others(tmp_path):
    runs = [("3fa9c2d1", 0), ("3fa9c2d1", 1), ("7be04c55", 2), ("7be04c55", 3)]
    files = {f"probe-{own}-s{seed}/r.csv": table(seed) for own, seed in runs}
    drawn = layerscope.table(taking(tmp_path, files, first_offer), "")
    assert sorted(drawn["value"]) == pytest.approx(curve(0.5) + curve(2.5))


def test_runs_of_another_kind_among_the_seeds_are_named_and_can_be_left_out(tmp_path):
    seeds = ["1", "2", "3", "pca-12"]
    files = {"r.csv": pd.concat(table(n, seed=seed) for n, seed in enumerate(seeds))}
    assert "holds names (pca-12)" in only(tmp_path / "a", files).flags[0]
    drawn = layerscope.table(taking(tmp_path / "b", files, first_offer), "")
    assert drawn["value"].tolist() == pytest.approx(curve(1))


def test_logs_that_one_script_printed_get_their_pattern_together(tmp_path):
    def log(series):
        return "".join(
            f"Layer: fc{n}\nfMRI results:\nFit of the model to V1 (R**2): {at(n, series)} ok\n\n"
            for n in LAYERS
        )

    files = {"alex.txt": log(0), "squeeze.txt": log(1)}
    files["top.txt"] = log(2).replace("V1", "V4")
    files["notes.txt"] = "Ran twice\n" + "it took 1.5 hours, or so\nwhy\n" * 3
    unread = catalog_of(tmp_path, files).snapshot().unread.values()
    assert sorted(own.title for own in unread) == [
        "“alex.txt” and 1 more",
        "“notes.txt”",
        "“top.txt”",
    ]
