"""Whatever the controls are set to, the answer is a chart or a message, never a crash."""

import io
import random

import numpy as np
import orjson
import pandas as pd
import pytest

from benchmarks.timing import page_request
from layerscope.model.fields import REDUCTIONS
from layerscope.model.view import View
from web.exploring import Visit, answered

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def random_view(rng, study):
    dimensions = list(study["dimensions"])
    pairs = [f"{d}:{v or '(none)'}" for d in dimensions for v in study["dimensions"][d][:3]]
    reductions = [f"{d}:{how}" for d in ("layer", *dimensions) for how in REDUCTIONS]
    reductions += [f"{name}:mean" for name in study["repeats"]] * 3
    numbers = ["-1", "0", "0.6", "3", "500"]
    options = {
        **dict.fromkeys(["color", "dash", "facet", "rows", "pool", "between"], ("", *dimensions)),
        **dict.fromkeys(["minus", "divide", "reference", "select", "focus"], ("", *pairs)),
        **dict.fromkeys(["xmin", "xmax", "ymin", "ymax", "zmin", "zmax", "threshold"], numbers),
        **dict.fromkeys(["hline", "vline", "layers", "at"], numbers),
        **dict.fromkeys(["best", "chance", "markers", "cells"], ("on", "off")),
        "kind": ["line", "heatmap", "bar"],
        "band": ["sem", "sd", "range", "none"],
        "x": ["relative", *dimensions],
        "reduce": ["&reduce=".join(rng.sample(reductions, size)) for size in (1, 1, 2)],
        "top": ["3"],
        "units": ["on"],
        "zoom": [
            f"{axis}:{ends}"
            for axis in ("line:x", "line:y", "heatmap:x", "heatmap:y", "bar:y")
            for ends in ("-1:0.6", "1:1", "2:500")
        ],
        "yscale": ["log"],
        "scale": ["diverging"],
        "agreement": ["share", "kappa"],
    }
    often = ("pool", "minus", "reference", "reduce", "layers", "zoom")
    weights = [4 if name in often else 1 for name in options]
    chosen = {name: rng.choice(options[name]) for name in rng.choices(list(options), weights, k=4)}
    filters = {
        d: [v or "(none)" for v in rng.sample(values, min(len(values), rng.randint(1, 3)))]
        for d, values in study["dimensions"].items()
        if rng.random() < 0.3
    }
    view = View.parse("&".join(f"{k}={v}" for k, v in chosen.items())).filtered(filters)
    return view.replace(study=study["id"], metric=rng.choice(study["metrics"])["name"]).query()


def exercise(client, count, seed=0):
    """The share of views that were drawn."""
    rng, studies, drawn = random.Random(seed), client.get("/api/studies").json["studies"], 0
    for turn in range(count):
        query = random_view(rng, rng.choice(studies))
        page = client.post("/_dash-update-component", json=page_request(query))
        assert page.status_code == 200, query
        drawn += bool(orjson.loads(page.data)["response"]["shown"]["data"]["spelled"])
        routes = ["/api/best.json", "/api/table.json", "/embed"] + ["/figure.svg"] * (
            turn % 12 == 0
        )
        for route in routes:
            assert client.get(f"{route}?{query}").status_code in (200, 400, 404), (route, query)
    return drawn / count


def awkward_files(folder, scores):
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [["a", "b", "c"], range(3), range(4)], names=["method", "fold", "layer"]
    )
    ragged = pd.DataFrame(
        {"gain": rng.choice([np.nan, np.inf, 0, -1.5, 2.5], 36), "acc": 0.5}, index
    )
    ragged.sample(frac=0.7, random_state=0).to_csv(folder / "ragged.csv")
    thin = scores.sample(40, random_state=0).rename(columns={"model": "dataset"})
    thin.assign(
        group=thin["example"] % 3, score=thin["score"].where(thin["layer"] != 1)
    ).to_parquet(folder / "thin.parquet")
    np.save(folder / "heads.npy", rng.normal(size=(5, 3)))


def test_random_views_draw_or_explain(connect, results, scores):
    awkward_files(results, scores)
    assert exercise(connect(), 120) > 0.5


def test_agreement_between_models_is_drawn_in_the_explorer(connect, results, scores):
    scores.to_parquet(results / "answers.parquet")
    page = answered(connect(), "study=answers&metric=agreement&between=model")
    (cells, *_) = page["heatmap-graph"]["figure"]["data"]
    assert cells["type"] == "heatmap" and not page["shown"]["data"]["spoiled"]


def test_pooling_unlike_depths_leaves_out_the_relative_depth_and_says_why(connect):
    page = answered(connect(), "study=sweep&x=relative&pool=model")
    assert "inventing points" in str(page["messages"]) and page["line-graph"]["figure"]["data"]
    assert page["shown"]["data"]["spoiled"] == ["x"]


def test_nothing_is_drawn_in_the_place_of_a_filter_whose_column_is_gone(connect):
    page = answered(connect(), "study=sweep&where.run=monday")
    assert "Nothing is drawn" in str(page["messages"]) and "Remove it" in str(page["messages"])
    assert page["charts"]["hidden"] and "line-graph" not in page


@pytest.mark.parametrize(("metric", "heading"), [("auroc", "best layer"), ("norm", "peak layer")])
def test_no_layer_is_headed_best_without_a_direction(connect, results, metric, heading):
    pd.DataFrame({"layer": range(3), metric: [0.5, 0.9, 0.7]}).to_csv(results / "one.csv")
    client = connect()
    assert client.get("/api/best.json?study=one").json["headings"]["best layer"] == heading
    assert f"| {heading} " in client.get("/api/best.md?study=one").text


def test_a_number_on_hover_is_chosen_from_the_menu_of_metrics(connect, results):
    lines = [f"{layer},0.{layer + 4}1,{layer > 1}" for layer in range(4)]
    (results / "lens.csv").write_text("\n".join(["layer,entropy,is_answer", *lines]))
    client = connect()
    visit = Visit(client, "study=lens")
    assert dict(visit.controls["metric"].options)["is_answer"] == "is answer (other column)"
    visit.set("metric", "is_answer")
    table = pd.read_csv(io.BytesIO(client.get(f"/api/table.csv{visit.search}").data))
    assert table["value"].tolist() == [0, 0, 1, 1]
