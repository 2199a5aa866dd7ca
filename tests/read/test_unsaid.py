"""A reading that may mislead says so, and what it set aside can still be drawn."""

import numpy as np
import pandas as pd
import pytest

import layerscope
from layerscope.errors import LayerscopeError
from layerscope.query.spare_metrics import on_hover
from read.support import LAYERS, at, curve, declared, expect, only, opened, points, refusal, table

pytestmark = pytest.mark.filterwarnings("ignore::layerscope.LayerscopeWarning")
WIDTHS = [64, 128, 128, 256, 512, 512]


def values(study, view):
    return layerscope.table(study, view)["value"].tolist()


def offered(snapshot, words):
    (recipe,) = snapshot.recipes.values()
    (found,) = (own for own in recipe.alternatives if words in own.flag)
    assert found.flag in recipe.flags
    return found.table


def test_true_and_false_on_hover_are_drawn_as_a_share(tmp_path):
    rows = pd.concat(
        table(seed=seed).assign(is_answer=np.array(LAYERS) > seed, note=list("abcdef"), width=64)
        for seed in (1, 3)
    )
    study = only(tmp_path, {"r.csv": rows})
    assert on_hover(study) == ["is_answer"]
    assert values(study, "metric=is_answer") == [0, 0, 0.5, 0.5, 1, 1]


def long_rows(**beside):
    return pd.concat(
        table(n, metric="value").assign(metric=name, hidden_dim=own)
        for n, (name, own) in enumerate(beside.items())
    )


def test_a_number_that_stands_beside_only_one_metric_is_drawn_from_that(tmp_path):
    study = only(tmp_path, {"r.csv": long_rows(acc=np.nan, loss=WIDTHS)})
    assert values(study, "metric=hidden_dim") == WIDTHS


def test_a_number_that_differs_between_the_metrics_of_a_point_is_not_drawn_as_the_first(tmp_path):
    study = only(tmp_path, {"r.csv": long_rows(acc=WIDTHS[::-1], loss=WIDTHS)})
    with pytest.raises(LayerscopeError, match="“hidden_dim” differs between the metrics"):
        values(study, "metric=hidden_dim")


def test_a_label_of_several_layers_is_flagged_and_can_be_left_out(tmp_path):
    labels = [f"L{layer}.MLP" for layer in LAYERS]
    rows = pd.DataFrame({"ablated": [*labels, "L2.MLP+L4.MLP"], "acc": [*curve(), 0.05]})
    snapshot = opened(tmp_path, {"r.csv": rows})
    assert offered(snapshot, "several layers") == {"without": {"ablated": ["L2.MLP+L4.MLP"]}}
    mended = only(tmp_path, declared({}, 'without = {ablated = ["L2.MLP+L4.MLP"]}'))
    assert points(mended) == expect(("MLP", "acc")) and not mended.flags


def test_two_parts_of_one_layer_are_not_several_layers(tmp_path):
    rows = pd.DataFrame({"ablated": [f"L{n}.MLP+L{n}.Attn" for n in LAYERS], "acc": curve()})
    assert not only(tmp_path, {"r.csv": rows}).flags


def test_files_of_which_one_is_named_after_a_metric_are_offered_as_metrics(tmp_path):
    names = ["entropy", "hfer", "smoothness"]
    files = {f"stats_{name}.csv": table(n, metric="value") for n, name in enumerate(names)}
    assert offered(opened(tmp_path, files), "“entropy”") == {"roles": {"file": "metric_name"}}


def test_hundreds_of_neurons_as_series_are_flagged_and_hundreds_of_steps_are_not(tmp_path):
    def rows(name):
        return pd.concat(table(n % 5, **{name: n}) for n in range(300))

    snapshot = opened(tmp_path / "a", {"r.csv": rows("neuron_id")})
    assert offered(snapshot, "300 values") == {"roles": {"neuron_id": "example"}}
    assert not only(tmp_path / "b", {"r.csv": rows("step")}).flags


def test_a_flag_gives_the_name_that_the_chart_has_for_its_column(tmp_path):
    records = [{"layer": n, "loss": [at(n, 2), at(n, 0), at(n, 1)]} for n in LAYERS]
    snapshot = opened(tmp_path, {"r.json": records})
    assert offered(snapshot, ", shown as “index”, are") == {"roles": {"axis_0": "repeat"}}


def test_a_single_point_gives_way_to_the_curves_of_other_files(tmp_path):
    point = {"layer": 16, "auroc": 0.8, "trials": [{"c": 1, "f1": 0.7}, {"c": 2, "f1": 0.6}]}
    studies = opened(tmp_path, {"probe.csv": table(), "tuning.json": point}).studies
    assert [name for name, study in studies.items() if not study.unlisted] == ["probe"]


def test_a_count_of_layers_gives_way_to_a_column_of_layers(tmp_path):
    rows = pd.DataFrame({"skipped_layers": [0, 0, 0, 2, 2, 2], "source_layer": LAYERS})
    study = only(tmp_path, {"r.csv": rows.assign(similarity=curve())})
    assert values(study, "metric=similarity") == curve()


def test_a_number_that_one_row_has_tells_no_series_apart(tmp_path):
    rows = pd.concat([table(), pd.DataFrame({"layer": [2], "outlier": [7.34]})])
    assert "outlier" not in only(tmp_path, {"r.csv": rows}).dimensions


def test_whole_numbers_under_unlike_headers_are_metrics_and_not_series(tmp_path):
    rows = pd.DataFrame(
        {
            "layer": LAYERS,
            "original_answer": [2, 7, 1, 8, 2, 8],
            "patched_guess": [3, 1, 4, 1, 5, 9],
        }
    )
    study = only(tmp_path, {"r.csv": rows})
    assert not study.dimensions and values(study, "metric=patched_guess") == [3, 1, 4, 1, 5, 9]


def test_a_logged_table_is_named_by_the_line_above_it_and_not_by_stated_values(tmp_path):
    stated = "  Layer range:   [1, 4)\n  Feature dim:   2048\n  Val loss:      0.78\n"
    stated += "  Test loss:     0.74\n\n"
    rows = "".join(f"  {n:5}    {at(n):.4f}    {at(n, 1):.4f}\n" for n in LAYERS)
    text = f"{stated}Per-layer AUROC:\n  Layer       TBG       SLT\n{rows}"
    assert points(only(tmp_path, {"r.log": text})) == expect(("TBG", "auroc"), ("SLT", "auroc"))


def by_layer(record):
    return {str(layer): record(layer) for layer in LAYERS}


def test_cells_of_two_numbers_are_not_cut_at_their_spaces(tmp_path):
    text = "layer,acc,loss\n" + "".join(f"{n},{at(n)} / {at(n, 1)},1 / 2 / 3\n" for n in LAYERS)
    assert "needs a “split”" in refusal(tmp_path, {"r.csv": text})
    text = 'split = {acc = "{acc_train} / {acc_test}"}\n'
    study = only(
        tmp_path, declared({}, text + 'roles = {acc_train = "metric", acc_test = "metric"}')
    )
    assert points(study) == expect(("acc_train",), ("acc_test",))


def test_numbered_keys_under_each_task_are_no_second_dataset(tmp_path):
    tasks = {
        name: by_layer(lambda n, s=s: {"acc": at(n, s)}) for s, name in enumerate(["pos", "ner"])
    }
    study = only(tmp_path, {"layer_sweep.json": {"tasks": tasks}})
    assert points(study) == expect(("pos", "acc"), ("ner", "acc"))


def test_a_series_is_not_torn_out_because_its_first_record_has_more(tmp_path):
    def own(series, first):
        return by_layer(lambda n: {"acc": at(n, series), "notes": {} if n else first})

    document = {"cats": own(0, {}), "food": own(1, {}), "sofas": own(2, {"a": {"b": "c"}})}
    studies = opened(tmp_path, {"layers.json": document}).studies.values()
    assert points(next(iter(studies))) == expect(("cats", "acc"), ("food", "acc"), ("sofas", "acc"))


def test_keys_that_only_spell_the_layer_do_not_cut_the_curve_into_points(tmp_path):
    names = [*(f"exit_{n}" for n in range(5)), "final"]
    exits = {name: {"layer": n, "acc": at(n)} for n, name in enumerate(names)}
    assert points(only(tmp_path, {"r.json": {"exits": exits}})) == expect(("acc",))


def test_the_channel_of_a_maximum_tells_no_series_apart(tmp_path):
    rows = pd.concat(
        table(n, max_value_channel=[22, 22, 53, 22, 94, 53][:: 1 - 2 * n]) for n in range(2)
    )
    study = only(tmp_path, {"r.csv": rows})
    assert study.dimensions == ("occurrence",) and study.attributes == ("max_value_channel",)


def test_a_deviation_belongs_to_the_mean_and_not_to_the_median(tmp_path):
    rows = table(metric="scores_mean_effect").assign(scores_median_effect=0.3, scores_std=0.02)
    rows = only(tmp_path, {"r.csv": rows}).table
    assert set(rows.loc[rows["std"] == 0.02, "metric"]) == {"scores_mean_effect"}


def test_error_bars_that_stay_off_the_list_are_pointed_at(tmp_path):
    bars = [{"auroc_low": at(n) - 0.05, "auroc_high": at(n) + 0.05} for n in LAYERS]
    studies = opened(tmp_path, {"r.json": {"layer_auroc": curve(), "layer_ci": bars}}).studies
    (listed,) = (study for study in studies.values() if not study.unlisted)
    assert "It holds only error bars" in " ".join(listed.flags)


def test_unlike_headers_that_one_word_made_series_are_offered_as_metrics(tmp_path):
    rows = pd.DataFrame({"layer": LAYERS, "silhouette": curve(), "base mono": curve(1)})
    snapshot = opened(tmp_path, {"r.csv": rows.assign(reuse=curve(2))})
    assert offered(snapshot, "read as series") == {"roles": {"series": "metric_name"}}
    mended = only(tmp_path, declared({}, 'roles = {series = "metric_name"}'))
    assert points(mended) == expect(("silhouette",), ("base_mono",), ("reuse",))


def test_a_table_in_a_report_may_have_a_column_of_marks_with_no_name(tmp_path):
    rows = "".join(f"| {n} | {at(n)} | {'best' * (n == 5)} |\n" for n in LAYERS)
    prose = "We probed, as planned, each block.\n\nIt went well.\n\n" * 4
    text = f"# Report\n\n{prose}| Layer | Accuracy | |\n|---|---|---|\n{rows}"
    assert points(only(tmp_path, {"report.txt": text})) == expect(("accuracy",))


def test_methods_that_each_chose_another_layer_are_not_joined_into_a_curve(tmp_path):
    methods = {name: {"layer": n, "acc": at(n)} for n, name in enumerate(["ridge", "lasso", "svm"])}
    study = only(tmp_path, {"r.json": methods})
    assert points(study) == {(name, n, "acc"): at(n) for n, name in enumerate(methods)}


def test_lost_lines_that_state_a_number_of_the_read_ones_are_counted(tmp_path):
    text = "".join(
        f"Layer {n}: Keys consistency=0.9{n}, ratio=3.{n}x\n  Values tokens={n}, ratio=2.{n}x\n"
        for n in range(4)
    )
    assert "4 are at no layer and are left out" in " ".join(only(tmp_path, {"kv.txt": text}).flags)
