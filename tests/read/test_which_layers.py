"""Files whose layers are not 0, 1, 2, and that say so in more than one way or in an odd place."""

import numpy as np
import pandas as pd
import pytest

from layerscope.catalog import Catalog
from layerscope.query.links import listed_studies
from read.support import at, curve, expect, only, opened, points, table, write

LAYERS, OTHERS = [4, 8, 12], [6, 12, 18]
VALUES = curve(layers=LAYERS)


@pytest.mark.parametrize("name", ["layer_ranking", "sorted_layers", "pruned_layers"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_ranking_of_the_layers_does_not_label_the_scores_that_it_sorts(tmp_path, name, sign):
    scores = np.array([0.51, 0.72, 0.13, 0.63, 0.4, 0.25])
    study = only(
        tmp_path, {"r.json": {"acc": scores.tolist(), name: (sign * scores).argsort().tolist()}}
    )
    assert points(study) == {(layer, "acc"): value for layer, value in enumerate(scores)}


def test_a_ranking_labels_scores_that_were_sorted_with_it(tmp_path):
    order = [2, 0, 3, 1]
    study = only(tmp_path, {"r.json": {"sorted_layers": order, "acc": [0.9, 0.7, 0.5, 0.3]}})
    assert points(study) == {(2, "acc"): 0.9, (0, "acc"): 0.7, (3, "acc"): 0.5, (1, "acc"): 0.3}


def test_a_counter_gives_way_to_the_layers_that_it_counts(tmp_path):
    study = only(tmp_path, {"r.csv": table(layers=LAYERS, layer_idx=range(3))})
    assert points(study) == expect(["acc"], layers=LAYERS) and not study.flags


@pytest.mark.parametrize(("named", "is_flagged"), [(LAYERS, True), ([1, 2, 3], False)])
def test_names_with_other_numbers_than_the_layers_are_flagged(tmp_path, named, is_flagged):
    rows = pd.DataFrame({"layer_idx": range(3), "layer_name": [f"model.layers.{k}" for k in named]})
    study = only(tmp_path, {"r.csv": rows.assign(acc=VALUES)})
    assert ("has other numbers" in " ".join(study.flags)) == is_flagged


@pytest.mark.parametrize(
    "stated",
    [
        {"config": {"layers": LAYERS}},
        {"meta": {"args": {"layers": LAYERS}}},
        {"config": {"layers": list(map(str, LAYERS))}},
        {"selected_layers": LAYERS},
        {"layers_to_probe": LAYERS},
    ],
)
def test_a_list_takes_the_layers_that_its_settings_state(tmp_path, stated):
    study = only(tmp_path, {"r.json": stated | {"acc": VALUES}})
    assert points(study) == expect(["acc"], layers=LAYERS)


@pytest.mark.parametrize(
    "stated", [{"config": {"layers": [128, 64, 10]}}, {"layer_sizes": [128, 64, 10]}]
)
def test_widths_are_no_layers(tmp_path, stated):
    study = only(tmp_path, {"r.json": stated | {"layer_acc": curve(layers=range(3))}})
    assert expect(["acc"], layers=range(3)).items() <= points(study).items()


@pytest.mark.parametrize(
    "arrange",
    [
        lambda a, b: {
            "layers": LAYERS,
            "probe": {"acc": a},
            "steer": {"layer_ids": OTHERS, "acc": b},
        },
        lambda a, b: {"layers": LAYERS, "acc": a, "steer_layers": OTHERS, "steer_effect": b},
        lambda a, b: {"gpt2_layers": LAYERS, "gpt2_acc": a, "bert_layers": OTHERS, "bert_acc": b},
    ],
)
def test_each_list_takes_the_nearest_layers(tmp_path, arrange):
    other = curve(1, OTHERS)
    studies = opened(tmp_path, {"r.json": arrange(VALUES, other)}).studies.values()
    rows = pd.concat(s.table.rename(columns={s.axis: "at"}) for s in studies).query("value < 1")
    assert dict(zip(rows["value"], rows["at"], strict=True)) == dict(
        zip(VALUES + other, LAYERS + OTHERS, strict=True)
    )


def test_as_many_runs_as_layers_are_not_transposed(tmp_path):
    document = {"layers": LAYERS, "runs": [{"acc": curve(n, LAYERS)} for n in range(3)]}
    means = only(tmp_path, {"r.json": document}).table.groupby("layer")["value"].mean()
    assert means.to_dict() == pytest.approx({k: at(k, 1) for k in LAYERS})


def test_a_square_of_seeds_and_layers_is_flagged(tmp_path):
    document = {"layers": LAYERS, "acc_per_seed": [curve(n, LAYERS) for n in range(3)]}
    assert "is square" in " ".join(only(tmp_path, {"r.json": document}).flags)


def by_model():
    parts = (table(n, LAYERS, model=name) for n, name in enumerate(["gpt2", "pythia"]))
    return pd.concat(parts)


def test_a_multiindex_keeps_its_levels_in_json(tmp_path):
    study = only(tmp_path, {"r.json": by_model().set_index(["model", "layer"]).to_dict("tight")})
    assert points(study) == expect(["gpt2", "acc"], ["pythia", "acc"], layers=LAYERS)


@pytest.mark.parametrize("more", [["f1"], ["f1", "loss"]])
def test_merged_metrics_above_the_layers_keep_their_names(tmp_path, more):
    rows = by_model()
    rows = rows.assign(**{name: rows["acc"] + 0.26 * n for n, name in enumerate(more, 1)})
    study = only(tmp_path, {"r.xlsx": rows.pivot(index="model", columns="layer").to_excel})
    series = ([model, metric] for metric in ("acc", *more) for model in ("gpt2", "pythia"))
    assert points(study) == pytest.approx(expect(*series, layers=LAYERS))


@pytest.mark.parametrize(
    ("name", "layers"), [("gpt2_{}", range(8, 12)), ("layer_idx_{}", (-1, 6, 12))]
)
def test_the_numbers_in_file_names_are_all_kept_with_their_signs(tmp_path, name, layers):
    study = only(tmp_path, {f"{name.format(k)}.json": {"acc": at(k)} for k in layers})
    assert study.table.set_index("layer")["value"].to_dict() == {k: at(k) for k in layers}


@pytest.mark.parametrize(("first", "is_flagged"), [(1, True), (0, False)])
def test_a_dash_before_a_layer_in_a_path_may_be_a_minus(tmp_path, first, is_flagged):
    study = only(tmp_path, {f"layer-{k}.json": {"acc": at(k)} for k in range(first, 4)})
    assert ("read as a hyphen" in " ".join(study.flags)) == is_flagged


def test_the_choice_between_two_bare_numbers_in_the_paths_is_flagged(tmp_path):
    files = {f"probe_{seed}_{k}.json": {"acc": at(k, seed)} for seed in range(5) for k in LAYERS}
    assert "read as layers" in " ".join(only(tmp_path, files).flags)


@pytest.mark.parametrize(
    "more",
    [
        {"alphas": [0.5, 1.0, 2.0], "acc": VALUES},
        {"epochs": [1, 2, 3], "acc": VALUES},
        {"fold_acc": VALUES},
        {"layer": 8, "acc": VALUES},
    ],
)
def test_a_list_over_something_else_does_not_take_the_layers_of_its_settings(tmp_path, more):
    studies = opened(tmp_path, {"r.json": {"config": {"layers": LAYERS}, **more}}).studies
    assert all(set(study.table[study.axis]) != set(LAYERS) for study in studies.values())


def test_each_side_of_a_square_matrix_keeps_its_own_layers(tmp_path):
    matrix = [curve(n, OTHERS) for n in range(3)]
    document = {"source_layers": LAYERS, "target_layers": OTHERS, "target_prob": matrix}
    (study,) = listed_studies(opened(tmp_path, {"r.json": document}).studies)
    assert set(study.table["layer"]) == set(LAYERS)
    assert study.values("layer_2") == list(map(str, OTHERS))


def test_a_second_score_that_rises_with_depth_leaves_a_ranking_its_labels(tmp_path):
    document = {
        "ranked_layers": [2, 1, 3, 0],
        "acc": [0.9, 0.7, 0.6, 0.5],
        "norm": [3.1, 2.2, 4.5, 1.1],
    }
    assert points(only(tmp_path, {"r.json": document}))[2, "acc"] == 0.9


def test_one_run_for_each_layer_takes_their_numbers(tmp_path):
    document = {"layers": LAYERS, "runs": [{"acc": value} for value in VALUES]}
    assert points(only(tmp_path, {"r.json": document})) == expect(["acc"], layers=LAYERS)


def test_a_column_called_layer_stays_the_axis(tmp_path):
    rows = table(layers=range(3)).assign(hidden_layer=[64, 128, 256])
    assert points(only(tmp_path, {"r.csv": rows})) == expect(["acc"], layers=range(3))


def test_a_sparse_title_above_a_row_of_layers_is_no_header(tmp_path):
    text = f",Model:,gpt2,\nlayer,4,8,12\nacc,{','.join(map(str, VALUES))}\nf1,0.1,0.2,0.3\n"
    assert expect(["acc"], layers=LAYERS).items() <= points(only(tmp_path, {"r.csv": text})).items()


def test_a_models_version_stays_beside_another_models_size(tmp_path):
    names = ["llama_2", "llama_3", "pythia_410"]
    study = only(tmp_path, {f"{name}.csv": table(n) for n, name in enumerate(names)})
    assert {"llama_2", "llama_3"} <= set(study.values("model"))


SWEEP = {"alphas": [0.5, 1, 2]}


@pytest.mark.parametrize(
    "swept",
    [SWEEP | {"acc_by_alpha": [0.9, 0.8, 0.7]}, {"steering": SWEEP | {"effect": [0.9, 0.8, 0.7]}}],
)
def test_a_list_over_a_setting_is_not_by_layer_for_being_as_long(tmp_path, swept):
    snapshot = opened(tmp_path, {"r.json": {"layers": LAYERS, "acc": VALUES} | swept})
    (study,) = (own for own in snapshot.studies.values() if not own.unlisted)
    assert points(study) == expect(["acc"], layers=LAYERS)


@pytest.mark.parametrize(("alphas", "is_flagged"), [([0.5, 1, 2], True), ([1, 0.5, 1], False)])
def test_a_list_that_fits_the_layers_and_a_sweep_is_flagged(tmp_path, alphas, is_flagged):
    study = only(tmp_path, {"r.json": {"layers": LAYERS, "alphas": alphas, "acc": VALUES}})
    assert ("“alphas” is as long" in " ".join(study.flags)) == is_flagged


@pytest.mark.parametrize(
    "files",
    [
        {
            "r.json": {
                "layers": LAYERS,
                "results": [{"layer_idx": n, "acc": own} for n, own in enumerate(VALUES)],
            }
        },
        {"r.json": {"config": {"layers": LAYERS}, "acc": dict(enumerate(VALUES))}},
        {"acc.npy": np.array(VALUES), "config.json": {"probe": {"layers": LAYERS}}},
        {"r.csv": table(layers=range(3)).assign(acc=VALUES), "args.yaml": "layers: [4, 8, 12]"},
    ],
)
def test_values_counted_from_0_are_offered_the_layers_that_their_run_lists(tmp_path, files):
    catalog = Catalog([write(tmp_path / "results", files)], state_dir=tmp_path / "state")
    snapshot = catalog.refresh()
    (study,) = snapshot.studies.values()
    (offer,) = (own for own in snapshot.recipes[study.id].alternatives if "labels" in own.table)
    assert offer.flag in study.flags
    catalog.take_step(study.id, offer.table)
    study = catalog.snapshot().studies[study.id]
    assert points(study) == expect(["acc"], layers=LAYERS) and not study.flags


@pytest.mark.parametrize("listed", [[0, 1, 2], [4, 8, 12, 16], [128, 256, 512]])
def test_other_lists_of_layers_raise_no_doubt(tmp_path, listed):
    files = {"r.csv": table(layers=range(3)), "config.json": {"layers": listed}}
    assert not only(tmp_path, files).flags
