"""A mean that is asked for in the explorer is over all values, unless the user chose some."""

import pandas as pd
import pytest

import layerscope
from read.support import curve, only, table, write
from web.exploring import Visit

LANGUAGES = [f"tongue_{a}{b}" for a in "abcde" for b in "vwxyz"]


@pytest.fixture
def results(tmp_path):
    parts = (
        table(n / 10, model=model, language=name)
        for model in ("gpt2", "bert")
        for n, name in enumerate(LANGUAGES)
    )
    return write(tmp_path / "results", {"r.csv": pd.concat(parts)})


def drawn(client, visit):
    rows = client.get(f"/api/table.json?{visit.page.spelled}").json["rows"]
    return [row["value"] for row in rows if row["model"] == "gpt2"]


@pytest.mark.parametrize("is_restyled", [False, True])
def test_the_values_that_a_first_view_left_out_are_averaged_too(connect, is_restyled):
    visit = Visit(client := connect(), "study=r&fit=on")
    assert 1 < len(visit.controls["where.language"].value) < len(LANGUAGES)
    if is_restyled:
        visit.set("title", "Mine")
    visit.set("pool", ["language"])
    assert drawn(client, visit) == pytest.approx(curve(1.2))


def test_values_that_the_user_chose_stay_chosen(connect):
    visit = Visit(client := connect(), "study=r&fit=on")
    visit.set("where.language", LANGUAGES[:3])
    visit.set("pool", ["language"])
    assert drawn(client, visit) == pytest.approx(curve(0.1))


def test_a_doubt_about_series_is_not_printed_under_their_mean(tmp_path):
    study = only(tmp_path, {f"{run}/r.csv": table(run) for run in (1, 2, 3)})
    apart, pooled = (layerscope.matplotlib_figure(study, view) for view in ("", "pool=folder"))
    assert any("read as series" in text.get_text() for text in apart.texts)
    assert not any("read as series" in text.get_text() for text in pooled.texts)
