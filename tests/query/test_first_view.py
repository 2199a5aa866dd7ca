"""What the explorer opens on when no query says."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

import layerscope
from helpers import chart_of, marks
from layerscope.catalog import Catalog
from layerscope.model.marks import Line
from layerscope.model.view import View
from layerscope.query.first_view import first_view, fitted
from layerscope.workspace import Workspace
from read.support import curve, opened, table, write

ZIGZAG = [0.31, 0.12, 0.43, 0.14, 0.55, 0.16]


def first(folder, files):
    studies = opened(folder, files).studies
    view = first_view(studies)
    return fitted([studies[view.study]], view, 500)


def test_a_full_curve_comes_before_a_flat_or_a_short_one(tmp_path):
    files = {
        "a.csv": table().assign(acc=0.5),
        "b.csv": table(layers=range(3), metric="f1"),
        "c.csv": table(layers=range(12), metric="auroc"),
    }
    assert first(tmp_path, files) == View(study="c")


def test_a_held_out_metric_comes_before_a_training_one(tmp_path):
    frame = table(metric="train_acc").assign(val_acc=table(1)["acc"])
    view = first(tmp_path, {"r.csv": frame})
    assert (view.metric or next(iter(opened(tmp_path).studies["r"].metrics))) == "val_acc"


def test_series_with_curves_are_chosen_and_links_are_left_alone(tmp_path):
    shallow = [table(layers=[0], model=f"a{number}") for number in range(8)]
    deep = [table(number, model=f"z{number}") for number in range(3)]
    catalog = Catalog([write(tmp_path, {"r.csv": pd.concat(shallow + deep)})])
    catalog.refresh()
    models = dict(first(tmp_path, {}).where)["model"]
    assert models == ("z0", "z1", "z2")
    assert "z0" not in dict(Workspace(catalog).select(View(study="r")).view.where)["model"]


def test_an_authors_choice_stands(tmp_path):
    declared = 'version = 1\n[[study]]\nfiles = ["b.csv"]\ntitle = "Mine"\n'
    files = {"a.csv": table(layers=range(12)), "b.csv": table(metric="snr")}
    assert first(tmp_path, files | {"layerscope.toml": declared}) == View(study="b")


def test_no_study_gives_the_empty_view():
    assert first_view({}) == View()


@pytest.mark.parametrize("name", ["size", "min", "range", "merit"])
def test_a_dimension_may_have_any_name(tmp_path, name):
    rows = pd.concat(table(n, **{name: own}) for n, own in enumerate(["small", "large"]))
    assert first(tmp_path, {"r.csv": rows}) == View(study="r")


def crossed(metric="acc", **dimensions):
    """A curve of its own for each combination of the values."""
    keys = [dict(zip(dimensions, own, strict=True)) for own in product(*dimensions.values())]
    return pd.concat(table(n / len(keys), metric=metric, **key) for n, key in enumerate(keys))


def names(count, stem="v"):
    return [f"{stem}{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(count)]


def opening(frame):
    study = layerscope.load(frame)
    return fitted([study], View(study=study.id), 500), chart_of(study, "fit=on")


@pytest.mark.parametrize(
    ("dimensions", "channels", "panels", "lines"),
    [
        ({"model": 3, "dataset": 2}, "", 2, 6),
        ({"model": 2, "dataset": 10}, "color=model&facet=dataset", 10, 20),
        ({"model": 10}, "color=model", 1, 10),
        ({"model": 8, "method": 3}, "color=model&facet=method", 3, 24),
        ({"dataset": 40, "method": 5}, "color=method&facet=dataset", 12, 60),
        ({"model": 2, "dataset": 6, "method": 2}, "color=model&dash=method&facet=dataset", 6, 24),
    ],
)
def test_series_are_neither_hidden_nor_tangled(dimensions, channels, panels, lines):
    view, chart = opening(crossed(**{name: names(n, name[0]) for name, n in dimensions.items()}))
    assert view.replace(study="", where=()).query() == channels
    assert (len(chart.panels), len(marks(chart, Line))) == (panels, lines)
    # With no filter, values that are saved later appear too.
    assert bool(view.where) == (lines < math.prod(dimensions.values()))


def test_steps_run_along_the_colours_from_first_to_last():
    view, chart = opening(crossed(dataset=names(4), step=range(0, 3000, 100)))
    steps = dict(view.where)["step"]
    assert (view.color, len(chart.panels), steps[0], steps[-1]) == ("step", 4, "0", "2900")


def test_more_names_than_colours_are_the_rows_of_a_heatmap():
    _, chart = opening(crossed(component=names(20)))
    assert chart.kind == "heatmap" and [name for _, name in chart.y.ticks] == names(20)


def test_the_finer_of_two_nested_columns_takes_the_colours():
    rows = crossed(dataset=names(5))
    view, chart = opening(rows.assign(model=np.where(rows["dataset"] == "vaa", "one", "other")))
    assert (view.color, len(chart.panels), len(marks(chart, Line))) == ("dataset", 1, 5)


def test_series_with_no_finite_value_take_no_place():
    rows = crossed("snr", component=names(12))
    rows.loc[rows["component"].isin(names(5)), "snr"] = np.inf
    assert dict(opening(rows)[0].where)["component"] == tuple(names(12)[5:])


def test_rows_with_no_value_of_a_column_are_kept():
    view, chart = opening(crossed(model=["gpt2", None], dataset=names(6)))
    assert not view.where and len(marks(chart, Line)) == 12


@pytest.mark.parametrize(
    ("columns", "shown", "title"),
    [
        ("probe_acc random_acc probe_f1", "probe_acc random_acc", "acc"),
        ("r2_lat r2_lon", "r2_lat r2_lon", "R²"),
        ("mlp_effect attn_effect", "mlp_effect attn_effect", "effect"),
        ("test_acc test_f1", "test_acc", "test acc"),
        ("acc acc_drop", "acc", "acc"),
        ("loss loss_grad_norm", "loss", "loss"),
        ("cosine_to_first cosine_to_final", "cosine_to_first cosine_to_final", "cosine"),
    ],
)
def test_metrics_of_one_quantity_share_an_axis(columns, shown, title):
    frame = pd.DataFrame({name: curve(n) for n, name in enumerate(columns.split())})
    _, chart = opening(frame.assign(layer=range(6)))
    assert (len(chart.panels), chart.y.title) == (1, title)
    drawn = [list(line.y) for line in marks(chart, Line)]
    assert drawn == [frame[name].tolist() for name in shown.split()]


@pytest.mark.parametrize("columns", ["time_ms time_s", "norm log_norm", "effect effect_z"])
def test_another_unit_or_a_transform_does_not(columns):
    one, other = columns.split()
    assert opening(table(metric=one).assign(**{other: ZIGZAG}))[0].color is None


def test_a_share_and_a_percentage_do_not():
    frame = table(metric="lr_acc").assign(mlp_acc=[100 * value for value in curve(1)])
    assert len(opening(frame)[0].metrics) <= 1


def test_beside_a_few_models_they_take_the_dashes():
    rows = crossed("test_acc", model=["gpt2", "bert"])
    view, chart = opening(rows.assign(train_acc=rows["test_acc"] + 0.05))
    assert (view.dash, len(marks(chart, Line))) == ("metric", 4)


def test_where_no_metric_is_plainly_the_result_each_that_moves_has_a_panel():
    noise = [1 + 1e-7 * layer**2 for layer in range(6)]
    frame = table(metric="kurtosis").assign(entropy=ZIGZAG, norm=noise, seconds=ZIGZAG[::-1])
    frame["excess"] = frame["kurtosis"] - 3
    view, chart = opening(frame)
    assert view.metrics == ("kurtosis", "entropy") and len(chart.panels) == 2


@pytest.mark.parametrize(
    ("metric", "first_two", "scale"),
    [
        ("ppl", [900, 3], "log"),
        ("time", [900, 0], "symlog"),
        ("ppl", [6, 3], "linear"),
        ("effect", [900, -3], "linear"),
        ("acc", [90, 3], "linear"),
    ],
)
def test_the_scale_is_logarithmic_where_one_value_flattens_the_rest(metric, first_two, scale):
    values = [*first_two, *np.linspace(2, 4, 10)]
    _, chart = opening(pd.DataFrame({"layer": range(12), metric: values}))
    assert chart.y.scale == scale and not chart.warnings


def test_a_head_that_stands_out_is_left_to_stand_out():
    rows = crossed("score", head=range(8))
    rows.iloc[3, rows.columns.get_loc("score")] = 900
    assert opening(rows)[0].replace(study="") == View()


def test_a_low_limit_on_series_gives_the_usual_view():
    study = layerscope.load(crossed(model=names(2), dataset=names(10)))
    assert fitted([study], View(study=study.id), 10) == View(study=study.id)


@pytest.mark.parametrize(
    "columns", ["cosine_to_final kl_to_final", "sparsity_gpt2 entropy_gpt2", "grad_max weight_max"]
)
def test_a_shared_word_that_is_no_quantity_gives_no_shared_axis(columns):
    one, other = columns.split()
    assert len(opening(table(metric=one).assign(**{other: ZIGZAG}))[1].panels) == 2


def test_where_one_step_must_do_it_is_the_last():
    view, _ = opening(crossed(model=names(5), dataset=names(8), step=[0, 1000, 2000, 3000]))
    assert dict(view.where) == {"step": ("3000",)}


def test_a_lens_shows_its_tokens():
    rows = crossed("prob", rank=range(4))
    rows["token"] = names(len(rows))
    study = layerscope.load(rows, roles={"rank": "dimension", "token": "attribute"})
    assert chart_of(study, "fit=on").panels[0].cells.labels[1] == names(12)[6:]


@pytest.mark.parametrize("kind", ["line", "bar"])
def test_an_enlarged_chart_keeps_its_series(kind):
    study = layerscope.load(crossed(component=names(20)))
    assert fitted([study], View(kind=kind), 500) == View(kind=kind, rows="component")


def test_beside_choices_of_the_users_own_nothing_is_fitted():
    study = layerscope.load(crossed(model=names(2), dataset=names(10)))
    assert fitted([study], View.parse("fit=on&color=dataset"), 500) == View(color="dataset")


def test_a_control_is_not_shown_in_place_of_the_results(tmp_path):
    keys = list(product(["gpt2", "bert", "t5", "opt-1b"], ["imdb", "sst2", "mnli"], "abcd"))
    parts = [
        table(n % 5, model=model, dataset=dataset, variant=f"kind_{kind}", init=init, method=method)
        for n, (model, dataset, kind) in enumerate(keys)
        for init in ("random", "trained", "tuned", "merged")
        for method in ("lin", "deep")
    ]
    assert dict(first(tmp_path, {"r.csv": pd.concat(parts)}).where)["init"] == ("trained",)
