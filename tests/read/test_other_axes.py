"""Numbers that count something other than layers or heads, and what shows it."""

import pandas as pd
import pytest

from read.support import LAYERS, at, curve, declared, expect, only, opened, points, table

MATRIX = [[at(layer, column) for column in range(4)] for layer in LAYERS]


def test_a_matrix_with_a_row_for_each_cell_has_its_rows_as_layers(tmp_path):
    cells = [(n, column, own) for n, row in enumerate(MATRIX) for column, own in enumerate(row)]
    text = pd.DataFrame(cells, columns=["index", "column", "value"]).to_csv()
    study = only(tmp_path, {"mem.csv": text})
    assert points(study) == expect(*([str(column), "value"] for column in range(4)))
    assert len(study.flags) == 1


@pytest.mark.parametrize(
    ("stated", "name"),
    [
        ({}, "head"),
        ({"peak_position": 2}, "position"),
        ({"peak_position": 2, "n_heads": 4}, "head"),
        ({"num_of_batches": 4}, "index"),
    ],
)
def test_the_document_may_say_that_the_columns_are_no_heads(tmp_path, stated, name):
    study = only(tmp_path, {"r.json": stated | {"acc_by_layer": MATRIX}})
    assert study.dimensions == (name,) and study.flags


def test_tokens_of_training_label_checkpoints_and_no_positions(tmp_path):
    tokens = [0, 2_000_000, 4_000_000, 8_000_000]
    results = {f"layer_{n}": {"tokens": tokens, "acc": row} for n, row in enumerate(MATRIX)}
    study = only(tmp_path, {"r.json": results})
    assert points(study) == expect(*([str(own), "acc"] for own in tokens))


@pytest.mark.parametrize(
    ("document", "is_listed"),
    [
        ({"n_layers": 12, "overlap": {"5": 0.61, "10": 0.72, "20": 0.85}}, False),
        ({"n_layers": 3, "overlap": {"5": 0.61, "10": 0.72, "20": 0.85}}, True),
        ({"n_layers": 24, "overlap": {"5": 0.61, "10": 0.72, "20": 0.85}}, True),
        ({"label_distribution": {"0": 500, "1": 480, "2": 520}}, False),
    ],
)
def test_keys_past_the_last_layer_and_counts_of_classes_are_not_listed(
    tmp_path, document, is_listed
):
    assert (not only(tmp_path, {"r.json": document}).unlisted) == is_listed


@pytest.mark.parametrize(
    ("folders", "is_asked"), [([1, 2, 3], True), ([7, 42, 99], True), ([8, 16, 32], False)]
)
def test_folders_that_are_numbered_like_runs_are_offered_as_repeats(tmp_path, folders, is_asked):
    files = {f"{name}/acc.csv": table(series) for series, name in enumerate(folders)}
    (recipe,) = opened(tmp_path, files).recipes.values()
    offers = [own.table for flag in recipe.flags for own in recipe.offered_in(flag)]
    assert offers == [{"roles": {"folder": "repeat"}}] * is_asked


def test_an_index_that_numbers_the_questions_is_offered_as_the_example(tmp_path):
    records = [
        {"layer": n, "index": i, "question": f"What would you do in case {i}?", "acc": at(n, i)}
        for n in LAYERS
        for i in range(3)
    ]
    (recipe,) = opened(tmp_path, {"r.json": records}).recipes.values()
    assert recipe.offered_in(recipe.flags[0])[0].table == {"roles": {"index": "example"}}


def test_the_distance_between_two_layers_is_no_metric(tmp_path):
    rows = [(a, b, abs(a - b), at(a, b)) for a in range(4) for b in range(4)]
    frame = pd.DataFrame(rows, columns=["layer_a", "layer_b", "layer_distance", "cka"])
    assert list(only(tmp_path, {"r.csv": frame}).metrics) == ["cka"]


def test_a_share_under_the_name_date_is_a_metric(tmp_path):
    frame = table().assign(cats_date=[1.0, 0.667, 0.333, 1.0, 0.667, 1.0])
    assert "cats_date" in only(tmp_path, {"r.csv": frame}).metrics


def test_numbers_called_matrix_are_shown_by_the_files_metric(tmp_path):
    study = only(tmp_path, {"auroc.json": {"layers": list(LAYERS), "matrix": curve()}})
    assert study.metrics["matrix"].label == "AUROC"


def test_columns_under_a_merged_header_are_flagged(tmp_path):
    rows = "".join(f"{n},{at(n)},{at(n, 1)},{at(n, 2)}\n" for n in LAYERS)
    flags = only(tmp_path, {"r.csv": f"layer,Sparsity,,\n{rows}"}).flags
    assert flags[0].startswith("2 columns of numbers after “Sparsity” with no header")


def test_unnamed_files_by_layer_and_by_head_are_flagged_as_one_study(tmp_path):
    by_head = {f"L{n}H{head}": at(n, head) for n in LAYERS for head in range(2)}
    files = {"a.json": by_head, "b.json": {f"L{n}": at(n, 3) for n in LAYERS}}
    assert "Only some files have a “head”" in " ".join(only(tmp_path, files).flags)


def test_joined_files_may_each_have_their_own_name_for_the_layer(tmp_path):
    spans = table(1).rename(columns={"layer": "block_start"})
    files = declared({"gpt2.csv": table(), "bert.csv": spans}, "join = true")
    assert points(only(tmp_path, files)) == expect(["gpt2", "acc"], ["bert", "acc"])


def test_a_name_for_the_lone_column_of_named_metrics_is_said_to_be_unused(tmp_path):
    frame = pd.concat([table(n, metric="shift").assign(metric=m) for n, m in enumerate("xy")])
    files = declared({"r.csv": frame}, 'names = { shift = "delta" }')
    study = only(tmp_path, files)
    assert points(study) == expect(["x"], ["y"]) and "“delta” is not used" in study.flags[0]


@pytest.mark.parametrize("header", ["depth_pct", "layers_removed"])
def test_a_join_makes_no_layer_of_a_depth_or_a_count(tmp_path, header):
    other = table(1).rename(columns={"layer": header})
    study = only(tmp_path, declared({"gpt2.csv": table(), "bert.csv": other}, "join = true"))
    assert sorted(study.table["value"]) == curve() and "at no layer" in study.flags[0]
