"""The page of the rows behind a point."""

import pandas as pd
import pytest

from helpers import chart_of, marks
from layerscope.model.marks import Cells, Line
from layerscope.model.view import View
from layerscope.web.correcting.provenance import needs_its_steps, point_of
from read.support import at, curve, declared, only, table, write
from web.marking import marked


@pytest.fixture
def results(tmp_path):
    return write(tmp_path / "results", {"r.csv": table()})


@pytest.mark.parametrize(
    ("view", "cells"),
    [
        ("reduce=split:max&focus=model:a&focus=layer:2", [(2, 1)]),
        ("where.split=val&reduce=layer:last&focus=model:b", [(3, 2)]),
        ("where.split=val&reduce=layer:last&reduce=model:mean&focus=split:val", [(5, 0), (3, 2)]),
        (
            "where.split=val&pool=model&reduce=layer:mean&focus=split:val",
            [(n, series) for series in (0, 2) for n in range(4)],
        ),
        ("where.split=val&minus=model:b&reduce=layer:last&focus=model:a", [(3, 0), (3, 2)]),
        (
            "where.split=test&reduce=layer:best&select=split:val&focus=model:b",
            [(3, 3), *((n, 2) for n in range(4))],
        ),
    ],
)
def test_only_the_rows_that_a_reduction_keeps_are_marked(connect, results, view, cells):
    kinds = [("a", "val", 6), ("a", "test", 6), ("b", "val", 4), ("b", "test", 4)]
    parts = [table(n, range(depth), model=m, split=s) for n, (m, s, depth) in enumerate(kinds)]
    write(results, {"r.csv": pd.concat(parts)})
    page = connect().get(f"/data/rows?study=r&metric=acc&{view}")
    assert marked(page) == [at(*cell) for cell in cells]


def test_the_rows_of_every_pooled_metric_are_marked(connect, results):
    write(results, {"r.csv": table().assign(f1=curve(1))})
    page = connect().get("/data/rows?study=r&metric=acc&metric=f1&pool=metric&focus=layer:2")
    assert marked(page) == [at(2), at(2, 1)]


def test_the_rows_behind_a_point(connect, results):
    def wide(seed):
        rows = [[model, *curve(2 * seed + i, range(4))] for i, model in enumerate(("gpt2", "a<b>"))]
        return "# A title\nmodel,L0,L1,L2,L3\n" + "".join(
            ",".join(map(str, r)) + "\n" for r in rows
        )

    write(results, {f"seed_{seed}/acc.csv": wide(seed) for seed in (0, 1)})
    client = connect()
    page = client.get("/data/rows?study=acc&metric=acc&where.model=a<b>&where.layer=2")
    assert marked(page) == [at(2, 1), at(2, 3)]
    assert "seed_1/acc.csv" in page.text and '"line">4<' in page.text and "<b>" not in page.text
    page = client.get("/data/rows?study=acc&where.model=a<b>&where.layer=2&minus=model:gpt2")
    assert marked(page) == [at(2, n) for n in (1, 3, 0, 2)] and "Subtracted" in page.text
    assert "No row" in client.get("/data/rows?study=acc&where.layer=9").text
    for wrong in ("metric=nope", "where.nope=1"):
        assert client.get(f"/data/rows?study=acc&{wrong}").status_code == 404


def families():
    models = [("gpt2", "g", 124), ("xl", "g", 1500), ("bert", "b", 124), ("large", "b", 340)]
    return pd.concat(
        table(n, range(3), model=model, family=family, params=params).assign(f1=curve(n + 4)[:3])
        for n, (model, family, params) in enumerate(models)
    )


def behind(client, view):
    """The page that "See its rows" leads to."""
    view = View.parse(view)
    rows = view if needs_its_steps(view) else point_of(view, view.focus)
    return client.get(f"/data/rows?{rows.query()}")


@pytest.mark.parametrize(
    ("view", "cells"),
    [
        ("x=params&reduce=layer:best&focus=params:340", [(2, 3)]),
        ("x=params&reduce=layer:best&color=family&focus=family:b&focus=params:124", [(2, 2)]),
        ("x=params&where.layer=1&focus=model:bert&focus=params:124", [(1, 2)]),
        ("x=params&where.layer=1&minus=model:gpt2&focus=params:340", [(1, 3), (1, 0)]),
        (
            "minus=model:gpt2&color=family&focus=model:large&focus=family:b&focus=layer:2",
            [(2, 3), (2, 0)],
        ),
        (
            "pool=model&color=family&minus=layer:0&focus=family:b&focus=layer:2",
            [(2, 2), (2, 3), (0, 2), (0, 3)],
        ),
        (
            "kind=scatter&x=f1&minus=model:gpt2&focus=model:bert&focus=layer:1",
            [(1, 2), (1, 6), (1, 0), (1, 4)],
        ),
    ],
)
def test_a_point_that_an_attribute_names_leads_to_its_own_cells(connect, results, view, cells):
    write(results, {"r.csv": families()})
    assert marked(behind(connect(), f"study=r&metric=acc&{view}")) == [at(*own) for own in cells]


def test_points_that_share_a_place_are_told_apart(tmp_path):
    study = only(tmp_path, {"r.csv": families()})
    (line,) = marks(chart_of(study, "metric=acc&x=params&where.layer=1&kind=line"), Line)
    assert line.hover.points[:2] == [(("model", "gpt2"),), (("model", "bert"),)]
    view = "metric=acc&x=params&color=family&reduce=layer:best&kind=heatmap"
    (cells,) = marks(chart_of(study, view), Cells)
    assert cells.keys == [(("family", "g"),), (("family", "b"),)]
    assert cells.values[:, 0].tolist() == [at(2, 0), at(2, 2)]
    (cells,) = marks(chart_of(study, view.replace("params", "model")), Cells)
    assert cells.keys == [()]


def test_a_name_is_taken_as_another_only_in_a_study_that_lacks_that(connect, results):
    own = table(model="m").assign(top5=curve(1), f1=curve(2))
    write(results, {"r.csv": own, "b.csv": table(3, metric="top5").assign(z=curve(4))})
    client, view = connect(), "study=r&study=b&metric=acc&same=top5:acc&focus=layer:1"
    assert marked(behind(client, f"{view}&focus=study:r")) == [at(1)]
    page = behind(client, f"{view}&focus=study:b&same=z:f1&kind=scatter&x=f1")
    assert marked(page) == [at(1, 3), at(1, 4)] and "Across" in page.text
    view += "&where.model=m&where.model=(none)&focus=model:m&minus=study:b"
    assert marked(behind(client, view)) == [at(1), at(1, 3)]


def test_missing_cells_are_neither_marked_nor_counted(connect, results):
    seeds = [table(seed=0).assign(acc=-1), table(1, seed=1), table(seed=2).assign(acc=None)]
    write(results, declared({"r.csv": pd.concat(seeds)}, 'id = "r"\nmissing = {acc = ["-1"]}'))
    page = connect().get("/data/rows?study=r&metric=acc&where.layer=0")
    assert marked(page) == [at(0, 1)] and "1 value is used" in page.text


@pytest.mark.parametrize(
    ("view", "cells"),
    [
        ("metric=accuracy", [1, 0]),
        ("metric=accuracy&threshold=0.5", [0.2, 0.3]),
        ("metric=auroc", [0.2, 0.3]),
    ],
)
def test_a_scored_point_leads_to_the_answers_that_count(connect, results, view, cells):
    rows = "".join(f"{n},a,1,0.2,1\n{n},b,0,0.3,0\n{n},c,,0.4,0\n" for n in range(3))
    write(results, {"r.csv": "layer,example,label,score,prediction\n" + rows})
    assert marked(behind(connect(), f"study=r&{view}&focus=layer:0")) == cells


def test_a_spread_is_marked_however_each_file_spells_it(connect, results):
    files = {"r.csv": table().assign(acc_std=curve(1))}
    write(results, files | {"s.csv": table(2).assign(**{"Acc Std": curve(3)})})
    for metric, series in (("acc", range(4)), ("acc_std", (1, 3))):
        page = connect().get(f"/data/rows?metric={metric}&where.layer=1")
        assert marked(page) == [at(1, n) for n in series]


def test_the_row_of_a_spread_is_shown_with_its_point(connect, results):
    rows = pd.concat([table(1, stat="mean"), table(stat="std")])
    write(results, declared({"r.csv": rows}, 'id = "r"\nspreads = {stat = {std = "std"}}'))
    page = connect().get("/data/rows?study=r&metric=acc&where.layer=1")
    assert marked(page) == [at(1, 1), at(1)] and "1 value is used" in page.text


def test_a_bare_spread_leads_to_its_own_column(connect, results):
    write(results, {"r.csv": table(4).assign(std=curve(), f1=curve(5), f1_std=curve(1))})
    assert marked(connect().get("/data/rows?study=r&metric=std&where.layer=1")) == [at(1)]
