"""What one or two settings must be able to say of a file that was misread."""

import numpy as np
import pandas as pd
import pytest

import layerscope
from read.support import LAYERS, at, curve, declared, expect, only, opened, points, refusal, table

EPOCHS = [[1.5, 0.9, 0.7][: 2 + layer % 2] for layer in LAYERS]
WITH_LISTS = {
    "r.tsv": pd.DataFrame(
        {"layer": LAYERS, "dev_loss": map(str, EPOCHS), "test_acc": curve()}
    ).to_csv(sep="\t", index=False)
}


def test_ignoring_a_column_of_lists_leaves_one_row_for_each_record(tmp_path):
    study = only(tmp_path, declared(WITH_LISTS, 'roles = { dev_loss = "ignore" }'))
    assert (points(study), study.flags) == (expect(("test_acc",)), ())


def test_that_is_offered_for_the_scores_beside_the_lists(tmp_path):
    (recipe,) = opened(tmp_path, WITH_LISTS).recipes.values()
    (offer,) = (own for own in recipe.alternatives if "in place of the lists" in own.text)
    assert offer.table == {"roles": {"dev_loss": "ignore"}} and "“test_acc”" in offer.flag


def test_rows_are_counted_before_numbered_headers_are_stacked(tmp_path):
    rows = pd.DataFrame({"kind": "conv", "2": curve(), "4": curve(1), "8": curve(2)})
    settings = 'roles = { row = "axis", columns = "dimension" }\nnames = { columns = "bits" }'
    study = only(tmp_path, declared({"acc.csv": rows}, settings))
    assert points(study) == expect(("2", "acc"), ("4", "acc"), ("8", "acc"))


@pytest.mark.parametrize("banner", ["**{}**", "**********{}**********"])
def test_asterisks_around_a_part_stand_for_themselves(tmp_path, banner):
    lines = [
        line
        for number, name in enumerate(["early", "late"])
        for line in (banner.format(name), *(f"exit {n}/{at(n, number)}" for n in LAYERS))
    ]
    settings = 'lines = ["**{method}**", "exit {layer}/{acc}"]'
    study = only(tmp_path, declared({"r.txt": "\n".join(lines) + "\n"}, settings))
    assert points(study) == expect(("early", "acc"), ("late", "acc"))


@pytest.mark.parametrize(
    ("printed", "part"),
    [(curve(), "{acc}"), (curve(), "[{acc}]"), (dict(enumerate(curve())), "{acc}")],
)
def test_a_part_of_a_line_may_be_a_printed_list_or_dict(tmp_path, printed, part):
    text = f"Starting, with 3 workers\nresult -> {printed}\nDone in 4.5 s\n"
    study = only(tmp_path, declared({"r.txt": text}, f'lines = ["result -> {part}"]'))
    assert points(study) == expect(("acc",))


def test_beside_results_such_a_list_makes_no_rows(tmp_path):
    text = "".join(f"at {n} got {at(n)} from [0.5, 1.5, 2.5]\n" for n in LAYERS)
    study = only(tmp_path, declared({"r.txt": text}, 'lines = ["at {layer} got {acc} from {of}"]'))
    assert points(study) == expect(("acc",))


def test_once_a_pattern_is_given_its_failure_is_told_and_not_that_of_the_guess(tmp_path):
    files = declared({"r.csv": "[1.5, 2.5]\nTook 4 s\n"}, 'lines = ["acc {acc}"]')
    cause = refusal(tmp_path, files)
    assert "No line matches" in cause and "JSON" not in cause


def test_another_axis_of_an_array_is_offered_in_the_flag_about_the_layers(tmp_path):
    array = np.random.default_rng(0).random((7, 6, 4))
    snapshot = opened(tmp_path, {"r.npy": array})
    (recipe,) = snapshot.recipes.values()
    offers = recipe.offered_in(recipe.flags[0])
    assert [own.table for own in offers] == [{"roles": {f"axis_{n}": "axis"}} for n in (0, 2)]
    study = only(tmp_path, declared({}, 'roles = { axis_0 = "axis" }'))
    assert layerscope.table(study, "pool=head&pool=index")["value"].tolist() == pytest.approx(
        array.mean(axis=(1, 2))
    )


def test_two_kinds_of_input_are_not_averaged_without_a_word(tmp_path):
    rows = pd.concat([table(n, input=name) for n, name in enumerate(["triplets", "fragments"])])
    (recipe,) = opened(tmp_path, {"r.csv": rows}).recipes.values()
    (offer,) = recipe.offered_in(recipe.flags[0])
    assert offer.table == {"roles": {"input": "dimension"}}


def test_keys_of_a_layer_a_head_and_a_part_are_taken_apart(tmp_path):
    parts = [(head, part) for head in range(2) for part in ("key", "value")]
    scores = {f"{n}-{h}-{p}": [at(n, k)] * 3 for n in LAYERS for k, (h, p) in enumerate(parts)}
    rows = only(tmp_path, {"r.json": scores}).table
    found = rows.set_index(["head", "part", "layer"])["value"].to_dict()
    assert found == {(str(h), p, n): at(n, k) for n in LAYERS for k, (h, p) in enumerate(parts)}


def test_the_only_measured_numbers_are_never_the_axis(tmp_path):
    study = only(tmp_path, {"r.json": {"n_layers": 6, "depth_profile": curve()}})
    assert study.table["value"].tolist() == curve()


def test_a_row_with_no_list_keeps_its_score(tmp_path):
    lists = ["" if layer == 2 else "[1.5, 0.9, 0.8, 0.7]" for layer in LAYERS]
    files = {"r.csv": table().assign(dev_loss=lists)}
    study = only(tmp_path, declared(files, 'roles = { dev_loss = "ignore" }'))
    assert points(study) == expect(("acc",))


def test_whole_results_and_labelled_lists_under_a_pattern_stay_as_they_are(tmp_path):
    text = "".join(f"at {n} heads [0, 1, 2] right {n + 40} of [0.5, 1.5, 2.5]\n" for n in LAYERS)
    settings = 'lines = ["at {layer} heads [{set}] right {correct} of [{scores}]"]'
    study = only(tmp_path, declared({"r.txt": text}, settings))
    assert study.table["value"].tolist() == [layer + 40 for layer in LAYERS]
    assert set(study.table["set"]) == {"0, 1, 2"}


def test_two_numbers_before_a_metric_are_not_taken_for_a_layer_and_a_head(tmp_path):
    scores = {f"{seed}_{layer}_acc": at(layer, seed) for seed in range(3) for layer in LAYERS}
    assert "no layer axis" in refusal(tmp_path, {"r.json": scores})


def test_exported_paths_as_keys_keep_their_layers(tmp_path):
    nodes = ["attn/MatMul", "attn/MatMul_1"]
    errors = {f"/model/layers.{n}/{own}": at(n, k) for n in LAYERS for k, own in enumerate(nodes)}
    rows = only(tmp_path, {"r.json": errors}).table
    assert sorted(zip(rows["layer"], rows["value"], strict=True)) == [
        (layer, at(layer, k)) for layer in LAYERS for k in range(2)
    ]


def test_the_entries_of_a_tuple_are_offered_as_metrics_and_not_for_averaging(tmp_path):
    tuples = {f"layer_{layer}": [at(layer), 4000 + layer] for layer in LAYERS}
    (recipe,) = opened(tmp_path, {"r.json": tuples}).recipes.values()
    assert [own.table for own in recipe.alternatives] == [{"roles": {"axis_0": "metric_name"}}]


def test_the_records_around_numbered_keys_are_offered_as_the_layers(tmp_path):
    nodes = [{"time": {str(width): at(n, width) for width in (1, 2, 4, 8)}} for n in LAYERS]
    (recipe,) = opened(tmp_path, {"r.json": {"nodes": nodes}}).recipes.values()
    offers = [own.text for own in recipe.offered_in(recipe.flags[0])]
    assert offers == ["Take the 6 records of “nodes” as the layer"]


def test_a_blank_interval_leaves_the_others_intervals(tmp_path):
    pairs = ["" if n == 2 else f"[{at(n) - 0.05}, {at(n) + 0.05}]" for n in LAYERS]
    study = only(tmp_path, {"r.csv": table().assign(acc_ci=pairs)})
    assert points(study) == expect(("acc",)) and study.table["low"].count() == 5


def test_an_exported_decoder_that_counts_down_keeps_the_order_of_its_file(tmp_path):
    nodes = [f"/decoder/up.{n}/block.0/conv1/Conv" for n in (3, 2, 1, 0)]
    nodes = ["/decoder/conv_in/Conv", *nodes, "/decoder/conv_out/Conv"]
    study = only(tmp_path, {"r.csv": pd.DataFrame({"layer": nodes, "mse": curve()})})
    assert points(study) == expect(("mse",))


def test_a_row_that_is_lost_with_its_blank_pair_is_flagged(tmp_path):
    pairs = ["" if layer == 2 else "[1.5, 0.9]" for layer in LAYERS]
    files = declared({"r.csv": table().assign(losses=pairs)}, 'roles = { losses = "ignore" }')
    assert only(tmp_path, files).flags == ("Rows with nothing in “losses” are left out: 1.",)


def test_braces_of_the_text_are_written_twice(tmp_path):
    text = "".join(f"Probe [{n}]:{{'all': {at(n)}, 'rare': {at(n, 1)}}}\n" for n in LAYERS)
    pattern = "Probe [{layer}]:{{'all': {acc}, 'rare': {f1}}}"
    study = only(tmp_path, declared({"r.txt": text}, f'lines = ["{pattern}"]'))
    assert points(study) == expect(("acc",), ("f1",))


def test_the_spaces_of_a_fused_name_are_not_given_to_its_numbers(tmp_path):
    names = ["Conv1 + Relu", "Pool", "Conv2 + Add + Relu", "Gemm", "Cast", "Softmax"]
    text = "".join(f"[I] {name} {at(n)} {at(n, 1)}\n" for n, name in enumerate(names))
    settings = 'lines = ["[I] {layer} {latency} {rate}"]\norder = "file"'
    study = only(tmp_path, declared({"r.txt": text}, settings))
    assert points(study) == expect(("latency",), ("rate",))


def test_a_last_layer_saved_as_minus_one_is_flagged_and_can_be_drawn_last(tmp_path):
    (recipe,) = opened(tmp_path / "a", {"r.csv": table(layers=[5, 10, 20, -1])}).recipes.values()
    (offer,) = recipe.offered_in(recipe.flags[0])
    assert offer.table == {"labels": {"layer": {"-1": "last"}}}
    study = only(tmp_path / "a", declared({}, 'labels = { layer = { -1 = "last" } }'))
    assert points(study)[21, "acc"] == at(-1)
    assert not only(tmp_path / "b", {"r.csv": table(layers=[-1, 0, 1, 2])}).flags


def test_a_column_that_holds_the_words_layer_and_head_makes_no_matrix(tmp_path):
    rows = pd.concat([table(0, level="head", head=0), table(1, level="layer", head=-1)])
    assert sorted(only(tmp_path, {"r.csv": rows}).table["value"]) == curve() + curve(1)


def test_sections_are_joined_where_the_files_names_give_the_layers(tmp_path):
    files = {
        f"{n}.json": {"full": {"acc": at(n)}, "ranks": [{"rank": 2, "acc": at(n, 1)}] * 1}
        for n in LAYERS
    }
    rows = (
        only(tmp_path, declared(files, "join = true"))
        .table.query("metric == 'acc'")
        .dropna(subset="value")
    )
    assert sorted(zip(rows["layer"], rows["value"], strict=True)) == [
        (layer, at(layer, k)) for layer in LAYERS for k in range(2)
    ]


def test_precisions_are_offered_as_series(tmp_path):
    names = ["Q4_K_S", "Q8_0", "int8"]
    costs = {n: {name: at(n, k) for k, name in enumerate(names)} for n in LAYERS}
    (recipe,) = opened(tmp_path, {"r.json": costs}).recipes.values()
    offers = [own.table for own in recipe.alternatives if "precisions" in own.flag]
    assert offers == [{"roles": dict.fromkeys(names, "series")}]


def test_a_number_at_the_end_of_a_remark_is_not_the_result(tmp_path):
    text = "".join(f"h.{n} {at(n)}{' at step 500' * (n == 3)}\n" for n in LAYERS)
    study = only(tmp_path, declared({"r.txt": text}, 'lines = ["{layer} {acc}"]'))
    assert study.table["value"].max() == at(5) and "no number" in study.flags[0]


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_each_pattern_with_a_layer_keeps_its_numbers_at_that_layer(
    tmp_path, in_blocks, is_reversed
):
    probes = [f"probe L{n} got {at(n)}" for n in LAYERS]
    others = [f"other at {n} lost {at(n, 1)}" for n in LAYERS]
    lines = [*probes, *others] if in_blocks else np.ravel([probes, others], "F")
    patterns = ["probe L{layer} got {acc}", "other at {layer} lost {loss}"]
    settings = f"lines = {patterns[:: -1 if is_reversed else 1]}"
    study = only(tmp_path, declared({"r.txt": "\n".join(lines) + "\n"}, settings))
    assert (points(study), study.flags) == (expect(("acc",), ("loss",)), ())


def test_rows_may_be_printed_in_two_ways(tmp_path):
    lines = [f"at {n} got {at(n)}" if n < 2 else f"{at(n)} from L{n}" for n in LAYERS]
    settings = 'lines = ["at {layer} got {acc}", "{acc} from L{layer}"]'
    study = only(tmp_path, declared({"r.txt": "\n".join(lines) + "\n"}, settings))
    assert points(study) == expect(("acc",))


@pytest.mark.parametrize("label", ["mark_at_{}", "probe_layer_{}", "mlp_{}", "x.layers_{}.attn"])
def test_a_dash_after_a_separator_is_a_minus(tmp_path, label):
    layers = range(-1, 5)
    frame = pd.DataFrame({"layer": map(label.format, layers), "acc": curve(0, layers)})
    study = only(tmp_path, {"r.csv": frame})
    assert dict(study.table[["layer", "value"]].values) == {n: at(n) for n in layers}


def test_a_metric_beside_curves_keeps_its_name_where_a_column_names_theirs(tmp_path):
    frame = pd.DataFrame({"layer": LAYERS, "of": "gap", "a": curve(), "b": curve(1), "c": curve(2)})
    roles = 'roles = { of = "metric_name", a = "series", b = "series", c = "metric" }'
    study = only(tmp_path, declared({"r.csv": frame}, roles))
    assert points(study) == expect(("a", "gap"), ("b", "gap"), ("", "gap_c"))


def test_true_and_false_are_no_curve_among_measured_ones(tmp_path):
    columns = {"a": curve(), "b": curve(1), "overlap": [n < 3 for n in LAYERS]}
    files = {"r.csv": pd.DataFrame({"layer": LAYERS, **columns})}
    study = only(tmp_path, declared(files, 'roles = { a = "series", b = "series" }'))
    drawn = {key: value for key, value in points(study).items() if key[-1] == "value"}
    assert drawn == expect(("a", "value"), ("b", "value"))


ONE_ID = {"r.csv": pd.concat(table(n, sample_id="s0") for n in range(3))}


def test_rows_that_share_one_id_can_each_count_as_an_example(tmp_path):
    (recipe,) = opened(tmp_path, ONE_ID).recipes.values()
    (offer,) = (own for own in recipe.alternatives if own.flag)
    assert offer.table == {"roles": {"sample_id": "attribute", "occurrence": "example"}}
    roles = 'roles = { sample_id = "attribute", occurrence = "example" }'
    drawn = layerscope.table(only(tmp_path, declared({}, roles)), "")
    assert drawn["n"].tolist() == [3] * 6 and drawn["value"].tolist() == pytest.approx(curve(1))


def test_two_columns_cannot_both_name_the_examples(tmp_path):
    cause = refusal(tmp_path, declared(ONE_ID, 'roles = { occurrence = "example" }'))
    assert "“sample_id” names the examples already" in cause


def test_a_joined_file_that_states_no_model_keeps_that_of_its_path(tmp_path):
    files = {"gpt2.csv": table(0, model="gpt2"), "bert.csv": table(1)}
    study = only(tmp_path, declared(files, "join = true"))
    assert points(study) == expect(("gpt2", "acc"), ("bert", "acc"))


def test_results_that_numbered_keys_put_on_hover_are_flagged(tmp_path):
    names = ["cos", "pr", "k2", "k4", "k6"]
    pairs = (" ".join(f"{name}={at(n, k)}" for k, name in enumerate(names)) for n in LAYERS)
    text = "".join(f"Layer {n}: {own}\n" for n, own in enumerate(pairs))
    (recipe,) = opened(tmp_path, {"r.txt": text}).recipes.values()
    (offer,) = (own for own in recipe.alternatives if "“cos”, “pr”" in own.flag)
    assert offer.table == {"roles": {"cos": "metric", "pr": "metric"}}
    study = only(tmp_path, declared({}, 'roles = { cos = "metric", pr = "metric" }'))
    assert [points(study)["2", n, "pr"] for n in LAYERS] == curve(1)


def test_padding_is_never_a_part(tmp_path):
    text = "".join(f"row{5 - n}       {n}        600   {at(n)}\n" for n in LAYERS)
    study = only(tmp_path, declared({"r.txt": text}, 'lines = ["* {layer} 600 {acc}"]'))
    assert (points(study), study.flags) == (expect(("acc",)), ())


def test_a_renumbered_layer_keeps_its_name_beside_an_embedding(tmp_path):
    rows = table().assign(layer=["embeds", "pool1", "1", "2", "3", "4"])
    study = only(tmp_path, declared({"r.csv": rows}, 'labels = { layer = { pool1 = "0" } }'))
    named = study.table[study.table["layer_label"] != ""]
    assert dict(zip(named["layer_label"], named["value"], strict=True)) == {
        "embeds": at(0),
        "pool1": at(1),
    }


@pytest.mark.parametrize("whole", [[], ["run_2"], ["run_1", "run_2", "run_3"]])
def test_just_the_columns_that_are_said_to_be_seeds_are_averaged(tmp_path, whole):
    runs = pd.DataFrame({f"run_{n}": curve(n * n) for n in (1, 2, 3)}) * 100
    runs[whole] = runs[whole].round().astype(int)
    frame = runs.assign(layer=LAYERS, **({} if whole[1:] else {"run_4": curve(30)}))
    stated = 'roles = { run_1 = "seed", run_2 = "seed", run_3 = "seed" }'
    study = only(tmp_path, declared({"acc.csv": frame}, stated))
    rows = layerscope.table(study, "metric=acc")
    assert list(rows["value"]) == pytest.approx(list(runs.mean(axis=1))) and set(rows["n"]) == {3}
    assert not study.flags


def test_two_columns_that_number_the_seeds_stay_keys(tmp_path):
    frame = pd.concat(table(a + 2 * b, first=a, second=b) for a in (0, 1) for b in (0, 1))
    study = only(
        tmp_path, declared({"r.csv": frame}, 'roles = { first = "seed", second = "seed" }')
    )
    assert list(layerscope.table(study, "")["value"]) == pytest.approx(curve(1.5))
