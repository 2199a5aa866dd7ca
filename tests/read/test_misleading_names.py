"""Names that sound like a layer, a count or a series, where the structure says otherwise."""

import pandas as pd
import pytest

from read.support import LAYERS, at, curve, declared, expect, only, opened, points, refusal, table

SHUFFLED = [1.41493, 0.92761, 1.05616, 0.51042, 0.70313, 0.61198]


def listed(snapshot):
    return [study for study in snapshot.studies.values() if not study.unlisted]


def test_a_share_that_was_measured_at_each_layer_is_no_axis(tmp_path):
    lists = {"layer_attn_std": curve(), "layer_attn_max": curve(1), "layer_outlier_pct": SHUFFLED}
    shares = {(n, "outlier_pct"): own for n, own in enumerate(SHUFFLED)}
    found = points(only(tmp_path, {"stats.json": lists}))
    assert found == expect(["attn_std"], ["attn_max"]) | shares


@pytest.mark.parametrize("name", ["r.csv", "r.json"])
@pytest.mark.parametrize("shares", [[0, 0.25, 0.5, 0.125, 0.375, 1], [n / 7 for n in LAYERS]])
def test_a_share_that_was_swept_is_the_axis(tmp_path, name, shares):
    lists = {"pruned_layer_frac": shares, "acc": curve()}
    content = pd.DataFrame(lists) if name == "r.csv" else lists
    assert only(tmp_path, {name: content}).axis == "pruned_layer_frac"


@pytest.mark.parametrize(("name", "is_listed"), [("used", False), ("acc", True)])
def test_skipped_examples_are_no_layers(tmp_path, name, is_listed):
    files = {
        f"part_{letter}.json": {"skipped": 3 + n, name: 90 - n * n, "layer_sums": curve(n)}
        for n, letter in enumerate("abcd")
    }
    assert len(listed(opened(tmp_path, files))) == 1 + is_listed


def test_a_label_that_each_file_gives_to_a_layer_is_doubted(tmp_path):
    labels = {"a": list("xxxyyy"), "b": list("yyxxxy")}
    files = {f"{k}/r.csv": table(n).assign(label=labels[k]) for n, k in enumerate(labels)}
    assert "give “label” the role “attribute”" in only(tmp_path, files).flags[0]
    mended = only(tmp_path, declared(files, 'roles = { label = "attribute" }'))
    assert points(mended) == expect(["a", "acc"], ["b", "acc"]) and not mended.flags


def test_module_paths_give_the_layers_that_a_column_leaves_blank(tmp_path):
    rows = table().assign(name=[f"model.layers.{n}.mlp" for n in LAYERS])
    rows["layer"] = [n or None for n in LAYERS]
    assert points(only(tmp_path, {"r.csv": rows})) == expect(["mlp", "acc"])


def test_module_paths_that_count_otherwise_do_not_replace_the_column(tmp_path):
    rows = table().assign(name=[f"model.layers.{n + 1}.mlp" for n in LAYERS])
    rows["layer"] = [n or None for n in LAYERS]
    study = only(tmp_path, {"r.csv": rows})
    assert study.table["layer"].tolist() == [1, 2, 3, 4, 5] and "left out" in study.flags[0]


def test_statistics_of_a_norm_are_not_at_layer_2(tmp_path):
    names = ("cosine", "l2_median", "l2_min", "l2_max")
    document = {n: {name: at(n, k) for k, name in enumerate(names)} for n in LAYERS}
    assert points(only(tmp_path, {"r.json": document})) == expect(*([name] for name in names))


def test_a_concept_called_size_stays_with_the_others(tmp_path):
    names = ("c_age", "c_taste", "c_size")
    families = {name: {"n": 5, "rows": table(k).to_dict("records")} for k, name in enumerate(names)}
    found = points(only(tmp_path, {"r.json": {"families": families}}))
    assert found == expect(*([name, "acc"] for name in names))


def test_edges_that_name_their_layers_do_not_take_a_list_of_as_many(tmp_path):
    edges = [{"src": f"L{n}.mlp", "dst": f"L{n + 1}.mlp", "weight": at(n)} for n in (4, 8, 12)]
    (study,) = opened(tmp_path, {"r.json": {"layers": [0, 4, 8], "edges": edges}}).studies.values()
    assert dict(study.table[["layer", "value"]].to_numpy()) == {n: at(n) for n in (4, 8, 12)}


def test_a_record_that_only_mentions_another_layer_takes_the_list(tmp_path):
    results = [{"teacher": f"layer_{3 * n + 1}", "cka": at(n)} for n in (0, 2, 4)]
    study = only(tmp_path, {"r.json": {"layers": [0, 2, 4], "results": results}})
    assert points(study) == expect(["cka"], layers=(0, 2, 4))


@pytest.mark.parametrize("name", ["classifier.0", "encoder.layer.2_and_3"])
def test_a_row_that_was_left_blank_stays_at_no_layer(tmp_path, name):
    rows = table().assign(name=[f"encoder.layer.{n}" for n in LAYERS])
    rows.loc[6] = [None, 0.9, name]
    assert points(only(tmp_path, {"r.csv": rows})) == expect(["acc"])


@pytest.mark.parametrize("names", [("l0", "l1", "l2"), ("l0_max", "l1_max", "l2_max")])
def test_three_norms_under_each_layer_are_metrics(tmp_path, names):
    document = {f"layer_{n}": {name: at(n, k) for k, name in enumerate(names)} for n in LAYERS}
    assert points(only(tmp_path, {"r.json": document})) == expect(*([name] for name in names))


def test_poolings_are_series_of_a_metric_that_the_file_names(tmp_path):
    rows = table(metric="pool_min").assign(pool_max=curve(1))
    expected = expect(["pool_min", "accuracy"], ["pool_max", "accuracy"])
    assert points(only(tmp_path, {"accuracy.csv": rows})) == expected


def test_the_keys_above_say_that_numbers_are_experts(tmp_path):
    loads = {f"layer_{n}": {e: {"prob": at(n, e)} for e in range(4)} for n in LAYERS}
    document = {"think_expert_load": loads, "answer_expert_load": loads}
    assert only(tmp_path, {"r.json": document}).grid == "expert"


@pytest.mark.parametrize(("metric", "is_doubted"), [("elapsed_ms", True), ("entropy", False)])
def test_the_steps_of_a_profile_may_be_repeats(tmp_path, metric, is_doubted):
    rows = pd.concat(table(step, metric=metric, decode_step=step) for step in range(6))
    assert ("“repeat”" in " ".join(only(tmp_path, {"r.csv": rows}).flags)) == is_doubted


def test_a_mean_beside_other_statistics_is_shown_as_the_mean(tmp_path):
    study = only(tmp_path, {"r.csv": table(metric="mean").assign(max=curve(1))})
    assert study.metrics["value"].label == "mean"


def test_a_flat_table_of_numbers_is_told_of_shape(tmp_path):
    rows = pd.DataFrame({"a": [n / 1000 for n in range(512)], "b": 0.5})
    assert "“shape”" in refusal(tmp_path, {"r.csv": rows})


def test_an_arrow_leads_to_a_layers_value(tmp_path):
    text = "".join(f"  layer {n}/5 -> {at(n)}\n" for n in LAYERS)
    assert points(only(tmp_path, {"r.log": text})) == expect(["value"])


@pytest.mark.parametrize(
    "above", ["", "Some\nprose\n\n| a | b |\n|---|---|\n| x | 1 |\n\nand\nmore\n\n"]
)
def test_markdown_with_escaped_bars_and_code(tmp_path, above):
    rows = "".join(f"| `blocks.{n}.mlp` | {at(n)} | *{at(n, 1)}* |\n" for n in LAYERS)
    text = f"{above}| Layer | Max \\|x\\| | acc |\n|---|---|---|\n{rows}"
    expected = expect(["mlp", "max_\N{DIVIDES}x\N{DIVIDES}"], ["mlp", "acc"])
    assert points(only(tmp_path, {"r.txt": text})) == expected


def test_seeds_under_another_header_are_offered_as_seeds(tmp_path):
    tags = ["seed42_main", "seed43", "seed44"]
    frame = pd.concat(table(n, seed_tag=tag) for n, tag in enumerate(tags))
    snapshot = opened(tmp_path, {"r.csv": frame})
    offered = [own.table for own in snapshot.recipes["r"].alternatives if own.flag]
    assert offered == [{"roles": {"seed_tag": "seed"}}]


def test_a_path_that_holds_the_layer_makes_no_series(tmp_path):
    frame = table().assign(saved=[f"out/delta_layer_{layer:03}.pt" for layer in range(6)])
    assert points(only(tmp_path, {"r.csv": frame})) == expect(("acc",))


def test_a_sweep_over_depths_is_read_and_a_table_of_models_is_not(tmp_path):
    sweep = pd.concat(table(n, model=name) for n, name in enumerate("ab"))
    sweep = sweep.rename(columns={"layer": "n_layers"})
    study = only(tmp_path / "sweep", {"r.csv": sweep})
    assert study.axis == "n_layers" and points(study) == expect(("a", "acc"), ("b", "acc"))
    assert not opened(tmp_path / "models", {"r.csv": sweep.assign(model=[*"abcdefghijkl"])}).studies


def test_folds_within_seeds_are_folds_whatever_else_mentions_seeds(tmp_path):
    def record(layer, seed):
        folds = [at(layer, seed + fold) for fold in range(5)]
        return {"layer": layer, "seed": seed, "spread_over_seeds": 0.5, "fold_accuracies": folds}

    snapshot = opened(tmp_path, {"r.json": [record(n, s) for n in range(6) for s in (1, 2)]})
    [study] = (own for own in snapshot.studies.values() if "fold_accuracies" in own.metrics)
    assert study.repeats == ("seed", "fold")


def test_a_split_of_a_made_column_does_not_pass_unsaid(tmp_path):
    names = [f"layers.{layer}.expert{layer % 2}.w1" for layer in range(6)]
    files = {"r.csv": pd.DataFrame({"module": names, "acc": curve()})}
    study = only(tmp_path, declared(files, 'split = { component = "{expert}.{matrix}" }'))
    assert "“component” is made from other columns, so is not split" in study.flags[0]
