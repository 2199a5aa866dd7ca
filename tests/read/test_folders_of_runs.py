"""A document for each run, with its settings, its training history and its results by layer."""

import numpy as np
import pandas as pd
import pytest
import tomli_w

import layerscope
from layerscope.model.metrics import describe
from read.support import (
    LAYERS,
    at,
    catalog_of,
    curve,
    declared,
    expect,
    only,
    opened,
    points,
    refusal,
    table,
)


def taken(folder, snapshot, study, text):
    """The folder's one study, once the offer of that text is declared."""
    (offer,) = (own for own in snapshot.recipes[study].alternatives if own.text == text)
    assert offer.flag in snapshot.studies[study].flags
    inline = tomli_w.dumps({"version": 1, "study": [{"files": ["**"], **offer.table}]})
    return only(folder, {"layerscope.toml": inline})


@pytest.mark.parametrize(
    "history",
    [
        {"history": {"loss": curve(1, range(9)), "acc": curve(2, range(9))}},
        {"epochs": 9, "train_loss": curve(1, range(9)), "val_acc": curve(2, range(9))},
    ],
)
def test_a_training_history_is_not_listed_beside_results(tmp_path, history):
    studies = opened(tmp_path, {"r.json": {**history, "probe_acc": curve()}}).studies.values()
    (listed,) = (own for own in studies if not own.unlisted)
    assert listed.table["value"].tolist() == curve()
    assert any("training history" in own.unlisted for own in studies)


@pytest.mark.parametrize("name", ["loss_by_layer", "loss"])
def test_losses_that_nothing_ties_to_epochs_stay_results(tmp_path, name):
    document = {"epochs": 6 if "layer" in name else 20, name: curve()}
    assert not only(tmp_path, {"r.json": document}).unlisted


def test_as_many_epochs_as_layers(tmp_path):
    document = {"epochs": 6, "train_loss": curve(1), "cka_by_layer": curve()}
    study = taken(tmp_path, opened(tmp_path, {"r.json": document}), "r", "Leave those out")
    assert study.table["value"].tolist() == curve()


def test_a_depth_that_sizes_each_matrix_is_not_its_axis(tmp_path):
    def similarity(depth):
        return 1 - np.abs(np.subtract.outer(range(depth), range(depth))) / 17

    files = {
        f"{n}.json": {"depth": d, "cka": similarity(d).tolist()} for n, d in (("a", 6), ("b", 8))
    }
    study = only(tmp_path, files)
    assert (study.axis, study.grid, study.unlisted) == ("layer", "layer_2", "")
    assert study.table["value"].tolist() == [*similarity(6).ravel(), *similarity(8).ravel()]


def test_a_seed_that_the_file_names_abbreviate_is_averaged_in_one_step(tmp_path):
    runs = [(w, seed) for w in (64, 128) for seed in range(3) if (w, seed) != (128, 2)]
    files = {f"w{w}_s{seed}_relu.csv": table(seed + w // 128 * 4, seed=seed) for w, seed in runs}
    snapshot = opened(tmp_path, files)
    study = taken(tmp_path, snapshot, *snapshot.studies, "Average over the runs")
    found = layerscope.table(study, "color=file")
    assert found["value"].tolist() == pytest.approx(curve(1) + curve(4.5))
    assert not study.flags


@pytest.mark.parametrize(("numbers", "is_flagged"), [((0, 1, 2), True), ((500, 1000, 2000), False)])
def test_an_s_that_no_column_explains(tmp_path, numbers, is_flagged):
    study = only(tmp_path, {f"net_s{s}_relu.csv": table(n) for n, s in enumerate(numbers)})
    assert any("s{seed}" in flag for flag in study.flags) == is_flagged


@pytest.mark.parametrize(
    ("numbers", "is_flagged"), [((2, 1, 3), True), ((1, 2, 3), False), ((500, 0, 1000), False)]
)
def test_a_few_iterations_in_a_row_with_no_drift_may_be_repeats(tmp_path, numbers, is_flagged):
    rows = pd.concat(table(n, Iteration=i) for n, i in enumerate(numbers))
    study = only(tmp_path, {"r.csv": rows})
    assert any("to be averaged" in flag for flag in study.flags) == is_flagged


def test_like_columns_with_no_header_are_averaged_in_one_step(tmp_path):
    text = "".join(f"{n},{at(n, 1)},{at(n, 1.2)},{at(n, 1.4)}\n" for n in LAYERS)
    study = taken(tmp_path, opened(tmp_path, {"r.csv": text}), "r", "Average over them")
    assert layerscope.table(study, "")["value"].tolist() == pytest.approx(curve(1.2))


def test_a_matrix_of_labels_is_no_result(tmp_path):
    labels = np.random.default_rng(0).integers(0, 2, (200, 9))
    assert "class of each example" in only(tmp_path, {"labels.npy": labels}).unlisted


def test_a_front_end_that_the_first_file_lacks_comes_before_the_embeddings(tmp_path):
    layers = ["CNN", "embeds", "T1", "T2", "T3"]
    rows = pd.DataFrame({"layer": layers, "acc": curve(0, range(5))})
    study = only(tmp_path, {"a.csv": rows[1:], "b.csv": rows})
    assert layerscope.table(study, "where.file=b")["value"].tolist() == curve(0, range(5))


def test_the_p_of_a_correlation_has_no_better_side():
    assert describe("spearman_p_cw").direction is None
    assert describe("spearman_r_cw").direction == "higher"


def test_keys_stated_for_one_section_leave_the_others_as_they_are(tmp_path):
    document = {
        "big": [{"layer": n, "run": k, "loss": at(n, k)} for n in LAYERS for k in range(4)],
        "small": {"acc": {"0": {"x": at(0)}, "1": {"x": at(1)}}, "f1": {"0": {"x": at(0, 1)}}},
    }
    files = declared({"r.json": document}, 'keys = { "$.small" = "probe" }')
    studies = opened(tmp_path, files).studies.values()
    assert {own.dimensions for own in studies} == {(), ("probe",)}
    assert sorted(len(own.table) for own in studies) == [3, 24]


def test_a_mean_that_was_asked_for_is_not_divided_by_a_column_on_hover(tmp_path):
    parts = {"q": "attn", "k": "attn", "up": "mlp", "down": "mlp"}
    rows = pd.concat(table(n, component=c, family=f) for n, (c, f) in enumerate(parts.items()))
    study = only(tmp_path, declared({"r.csv": rows}, 'roles = { component = "repeat" }'))
    assert layerscope.table(study, "")["value"].tolist() == pytest.approx(curve(1.5))
    assert "“family” differs between the values of “component”" in study.flags[0]


def test_declared_runs_are_still_divided_by_their_condition(tmp_path):
    rows = pd.concat(table(n, job=f"j{n}", arm="ab"[n // 2]) for n in range(4))
    study = only(tmp_path, declared({"r.csv": rows}, 'roles = { job = "repeat" }'))
    assert layerscope.table(study, "")["value"].tolist() == pytest.approx(curve(0.5) + curve(2.5))


def test_a_link_finds_a_renamed_metric_that_is_now_a_band(tmp_path):
    rows = table(3, metric="score").assign(score_error=curve())
    study = only(tmp_path, declared({"r.csv": rows}, 'names = { score_error = "noise" }'))
    assert layerscope.table(study, "metric=noise")["value"].tolist() == curve()


def test_a_total_among_averaged_parts_of_the_labels_is_left_out_once(tmp_path):
    parts = {".attn": 0, ".mlp": 2, "": 1}
    rows = pd.concat(
        table(k).assign(layer=[f"blocks.{n}{part}" for n in LAYERS]) for part, k in parts.items()
    )
    study = only(tmp_path, declared({"r.csv": rows}, 'roles = { component = "repeat" }'))
    found = layerscope.table(study, "")
    assert found["value"].tolist() == pytest.approx(curve(1)) and set(found["n"]) == {2}


def test_tables_of_the_same_headers_and_other_keys_can_be_joined(tmp_path):
    files = {"a.csv": table().assign(tag="ok"), "b.csv": table(1).assign(tag=list("abcdef"))}
    study = only(tmp_path, declared(files, "join = true"))
    assert study.table["value"].tolist() == curve() + curve(1)


def test_headers_are_offered_as_metrics_beside_a_column_called_series(tmp_path):
    rows = pd.concat(
        table(n, metric="linear").assign(knn=curve(4), forest=curve(n + 2), series=name)
        for n, name in enumerate("ab")
    )
    study = taken(tmp_path, opened(tmp_path, {"r.csv": rows}), "r", "Read them as metrics")
    assert set(study.metrics) == {"linear", "knn", "forest"}


def test_seeds_that_a_time_in_each_name_keeps_apart(tmp_path):
    files = {
        f"seed_{seed}/{name}_20260801_1{k}{seed}500.csv": table(seed + 4 * k)
        for k, name in enumerate(("dense", "sparse"))
        for seed in range(3)
    }
    snapshot = opened(tmp_path, files)
    study = taken(tmp_path, snapshot, *snapshot.studies, "Average over the runs")
    found = layerscope.table(study, "color=file")
    assert found["value"].tolist() == pytest.approx(curve(1) + curve(5)) and set(found["n"]) == {3}
    later = only(tmp_path, {"seed_3/dense_20260801_173500.csv": table(3)})
    assert "173500" in later.flags[0]


def test_steps_of_six_digits_are_no_times(tmp_path):
    steps = {0: (100000, 200000), 1: (100500, 200500)}
    runs = [(seed, step) for seed in steps for step in steps[seed]]
    files = {f"net_{step}.csv": table(n, seed=seed) for n, (seed, step) in enumerate(runs)}
    assert not only(tmp_path, files).flags


def test_results_at_one_layer_of_each_model_give_way_to_curves(tmp_path):
    best = pd.DataFrame({"model": ["gpt2", "bert"], "layer": [7, 9], "loss": [0.3, 0.4]})
    assert not only(tmp_path, {"best.csv": best}).unlisted
    studies = opened(tmp_path, {"sweep.csv": table()}).studies
    assert "one layer for each model" in studies["best"].unlisted and not studies["sweep"].unlisted
    assert layerscope.table(studies["best"], "")["value"].tolist() == [0.3, 0.4]


def test_models_on_hover_are_not_joined_into_one_curve_unsaid(tmp_path):
    pairs = (("gemma_2b", 18), ("llama_1b", 15))
    rows = [
        {"method": method, "source_model": model, "source_layer": n, "acc": at(n, k)}
        for k, method in enumerate(("ridge", "lasso"))
        for model, n in pairs
    ]
    study = only(tmp_path, {"r.csv": pd.DataFrame(rows)})
    assert "joins the layers of several “source_model”" in study.flags[0]


@pytest.mark.parametrize(("last", "is_curve"), [(1, True), (0.9, False)])
def test_rates_that_rise_to_one_are_a_roc_curve(tmp_path, last, is_curve):
    rates = {"fpr": np.array([*curve(), last]), "tpr": np.array([*curve(2), 1])}
    assert ("ROC" in only(tmp_path, {"r.npz": rates}).unlisted) == is_curve


def test_an_input_that_is_listed_first_stays_first(tmp_path):
    layers = ["input", "feature_extractor", "feature_projection", "layer_0", "layer_1", "layer_2"]
    study = only(tmp_path, {"r.csv": pd.DataFrame({"layer": layers, "acc": curve()})})
    assert layerscope.table(study, "")["value"].tolist() == curve()


def test_lists_as_long_as_their_depth_keep_the_role_that_is_declared(tmp_path):
    runs = [{"depth": d, "grad_norms": curve(0, range(d))} for d in (3, 5, 7)]
    study = only(tmp_path, declared({"r.json": runs}, 'roles = { axis_0 = "repeat" }'))
    assert layerscope.table(study, "")["value"].tolist() == pytest.approx(curve(0, (1, 2, 3)))


@pytest.mark.parametrize(
    ("name", "stated"), [("world_history.json", {}), ("history.json", {"n_layers": 6})]
)
def test_a_history_in_name_only(tmp_path, name, stated):
    assert not only(tmp_path, {name: {**stated, "loss": curve(), "acc": curve(1)}}).unlisted


def test_a_sweep_at_one_layer_stays_listed(tmp_path):
    steered = pd.DataFrame({"layer": 7, "alpha": [1, 2, 4], "effect": [0.1, 0.3, 0.4]})
    studies = opened(tmp_path, {"steer.csv": steered, "sweep.csv": table()}).studies
    assert [own.unlisted for own in studies.values()] == ["", ""]


def test_widths_in_the_names_are_not_averaged_as_seeds(tmp_path):
    files = {f"sae_{2**n}.csv": table(n - 15, seed=n) for n in (15, 16, 17)}
    found = layerscope.table(only(tmp_path, files), "")
    assert found["value"].tolist() == curve(0) + curve(1) + curve(2)


def test_the_k_of_top_k_is_no_layer(tmp_path):
    scores = pd.DataFrame([{"metric": f"Top{k}Accuracy", "score": at(k)} for k in (1, 3, 5)])
    files = {f"{own}.csv": scores.assign(method=own) for own in ("linear", "mlp", "attentive")}
    assert "no layer axis" in refusal(tmp_path, files)


def test_a_depth_beside_a_hidden_width_is_flagged_and_its_offer_finds_the_layers(tmp_path):
    files = {f"h{width}_l6_acc.npy": np.array(curve(n)) for n, width in enumerate((128, 512))}
    catalog = catalog_of(tmp_path, files)
    ((name, recipe),) = catalog.refresh().recipes.items()
    (offer,) = (own for own in recipe.alternatives if "network's depth" in own.flag)
    rows = catalog.take_step(name, offer.table).built.study.table
    assert (list(rows["layer"]), list(rows["value"])) == (2 * [*LAYERS], curve() + curve(1))


@pytest.mark.parametrize(
    ("numbers", "is_listed"), [((0, 10, 50, 95), False), ((0, 4, 8, 12), True)]
)
def test_uneven_folders_of_a_setting_are_no_layers(tmp_path, numbers, is_listed):
    files = {f"sparsity_{n:03}/metrics.json": {"acc": at(n), "loss": at(n, 1)} for n in numbers}
    (study,) = opened(tmp_path, files).studies.values()
    assert (not study.unlisted) == is_listed


@pytest.mark.parametrize(("first", "is_flagged"), [("decoder", True), ("encoder", False)])
def test_a_curve_through_the_decoder_and_then_the_encoder_is_flagged(tmp_path, first, is_flagged):
    (second,) = {"encoder", "decoder"} - {first}
    study = only(tmp_path, {"r.csv": table().assign(layer_type=[first] * 4 + [second] * 2)})
    assert ["mixes the layers" in flag for flag in study.flags] == [True] * is_flagged


def test_a_later_heading_does_not_label_the_rows_above_it(tmp_path):
    text = "".join(f"L{n} acc={at(n)}\n" for n in LAYERS) + "Method: pca\n"
    text += "".join(f"L{n} cos={at(n, 1)}\n" for n in LAYERS)
    stated = 'lines = ["Method: {method}", "L{layer} acc={acc}", "L{layer} cos={cos}"]\n'
    stated += 'roles = { method = "dimension" }'
    found = points(only(tmp_path, declared({"r.txt": text}, stated)))
    assert {k: v for k, v in found.items() if v == v} == expect(["", "acc"], ["pca", "cos"])
