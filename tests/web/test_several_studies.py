"""A view of several studies is signed, kept and flagged as a view of one is."""

import pandas as pd
import pytest

from layerscope.model.view import View
from read.support import curve, table, write

BEARER = {"Authorization": "Bearer t"}
VIEW = "study=probe_gpt2&study=r&same=snr:acc&metric=acc&color=study&kind=line"
SEEDS = {"runs/r_seed0.csv": table(0, metric="snr"), "runs/r_seed1.csv": table(1, metric="snr")}


@pytest.fixture
def results(tmp_path):
    files = {"probe_gpt2.csv": table(), "private.csv": table(metric="f1")}
    write(tmp_path / "results", files | SEEDS)
    return tmp_path / "results"


def test_a_signature_opens_its_studies_and_no_other_choice_of_them(connect):
    client = connect(token="t")
    shared = client.get(f"/api/share?{VIEW}", headers=BEARER).json
    link = shared["embed"]
    assert View.parse(shared["view"]).studies == ("probe_gpt2", "r")
    assert client.get(link).status_code == 200
    others = [f"{link}&{more}" for more in ("study=private", "metric=f1", "same=f1:acc")]
    others += [f"{link}&{more}" for more in ("units=on", "all=on", "minus=study:r", "top=1")]
    others += [link.replace("study=r", other) for other in ("study=private", "study=")]
    assert {client.get(other).status_code for other in others} == {403}


def test_a_signed_view_shows_no_file_that_joins_one_of_its_studies(connect, results):
    link = connect(token="t").get(f"/api/share?{VIEW}", headers=BEARER).json["embed"]
    numbers = link.replace("/embed", "/api/table.json")
    before = connect(token="t").get(numbers, headers=BEARER).json["rows"]
    write(results, {"probe_secret.csv": table(7)})
    client = connect(token="t")
    after = client.get(numbers, headers=BEARER).json["rows"]
    assert [row["value"] for row in after] == [row["value"] for row in before]
    answer = client.get(link)
    assert answer.status_code == 200 and "secret" not in answer.text


@pytest.mark.parametrize("route", ["embed", "figure.svg", "api/table.csv"])
def test_a_kept_answer_follows_its_second_study(connect, results, route):
    before = connect().get(f"/{route}?{VIEW}").data
    write(results, {"runs/r_seed1.csv": table(5, metric="snr")})
    after = connect().get(f"/{route}?{VIEW}")
    assert after.status_code == 200 and after.data != before


def test_what_the_second_study_lacks_is_said_in_every_export(connect, results):
    write(results, {"runs/r_seed2.csv": ""})
    client = connect()
    client.post("/boards", data={"board_title": "Ours", "view": VIEW})
    board = client.get("/api/boards").json["boards"][0]["id"]
    routes = ["embed", "figure.svg", "figure.html", "api/table.json", "api/table.csv"]
    routes += [f"api/best.{form}" for form in ("json", "csv", "md", "tex", "txt")]
    routes += [f"boards/{board}{end}" for end in ("", "/embed", "/figure.svg", "/figure.html")]
    assert [
        route for route in routes if "seed2.csv" not in client.get(f"/{route}?{VIEW}").text
    ] == []


@pytest.mark.parametrize(("same", "metric"), [("value:acc", "acc"), ("acc:value", "value")])
def test_a_metric_called_value_can_be_taken_as_another(connect, results, same, metric):
    write(results, {"lens.csv": table(3, metric="value")})
    view = f"study=probe_gpt2&study=lens&same={same}&metric={metric}"
    rows = connect().get(f"/api/table.json?{view}").json["rows"]
    assert sorted(row["value"] for row in rows) == curve() + curve(3)
    assert connect().get(f"/figure.svg?{view}").status_code == 200


@pytest.mark.parametrize("name", ["value", "n", "low"])
def test_a_metric_on_x_may_be_called_as_a_column_of_the_table_is(connect, results, name):
    rows = pd.concat(table(s, metric="value").assign(metric=m) for s, m in ((2, name), (4, "kl")))
    write(results, {"lens.csv": rows})
    view = f"study=lens&metric=kl&kind=scatter&x={name}"
    found = connect().get(f"/api/table.json?{view}").json["rows"]
    assert [(row[f"{name}_"], row["value"]) for row in found] == [
        *zip(curve(2), curve(4), strict=True)
    ]
    assert f">{name}<" in connect().get(f"/figure.svg?{view}").text


def test_cells_show_their_count_as_text_where_no_metric_is_called_n(connect):
    figure = connect().get("/figure.svg?study=r&kind=heatmap&text=n").text
    assert figure.count(">2<") == len(curve()) + 1  # One is a tick.
