"""The data pages, through their forms."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

from layerscope.read.declarations import ROLES
from layerscope.web.correcting import wording
from read.support import LAYERS, at, curve, table, write
from web.marking import marked


@pytest.fixture
def results(tmp_path):
    return write(tmp_path / "results", {"r.csv": table()})


def shown(page):
    """The form as a browser without scripts would send it, untouched."""
    found = re.findall(r'name="was:([^"]*)" value="([^"]*)"', page.text)
    form = {html.unescape(name): html.unescape(value) for name, value in found}
    return form | {f"was:{name}": value for name, value in form.items()}


def numbers(client, study, *columns):
    answer = client.get(f"/api/table.json?study={study}").json
    rows = pd.DataFrame(
        answer["rows"], columns=[c["name"] if isinstance(c, dict) else c for c in answer["columns"]]
    )
    return dict(
        zip(rows[list(columns)].itertuples(index=False, name=None), rows["value"], strict=True)
    )


def test_every_role_can_be_chosen():
    assert wording.ROLE_WORDS.keys() == ROLES.keys()


def test_a_preview_stores_nothing_and_an_untouched_form_changes_nothing(connect, tmp_path):
    client = connect()
    page = client.get(
        "/data", query_string={"study": "r", "names:acc": "hit", "was:names:acc": "acc"}
    )
    assert "not saved yet" in page.text and "label:hit" in shown(page)
    assert client.post("/data?study=r", data=shown(client.get("/data?study=r"))).status_code == 303
    assert not (tmp_path / "state/corrections.json").exists()


@pytest.mark.parametrize("studies", [("r", "list"), ("list", "r")])
def test_a_join_does_not_move_the_layers_of_the_other_study(connect, results, studies):
    write(results, {"list.json": {"loss": curve(1)}})
    client = connect()
    assert client.post("/data?study=list", data={"draft": '{"shift": 1}'}).status_code == 303
    page = client.post(f"/data?study={studies[0]}", data={"join": studies[1]})
    assert page.status_code == 400 and "would change the layers of “r”" in page.text
    assert numbers(client, "r", "layer") == {(n,): at(n) for n in LAYERS}


def test_a_filter_on_a_path_holds_once_that_is_no_dimension(connect, results):
    write(
        results, {f"{name}/s.csv": table(n, metric="snr") for n, name in enumerate(("ash", "oak"))}
    )
    client = connect()
    before = numbers(client, "s&where.folder=oak", "layer")
    change = json.dumps({"roles": {"folder": "repeat"}})
    assert client.post("/data?study=s", data={"draft": change}).status_code == 303
    assert (
        numbers(client, "s&where.folder=oak", "layer") == before == {(n,): at(n, 1) for n in LAYERS}
    )


def test_a_join_is_previewed_before_it_is_stored(connect, results, tmp_path):
    write(results, {"other.csv": table(1, metric="loss")})
    client = connect()
    page = client.get("/data?study=r&join=other")
    assert "not saved yet" in page.text and {"label:acc", "label:loss"} <= shown(page).keys()
    assert not (tmp_path / "state/corrections.json").exists()
    assert "label:loss" not in shown(client.get("/data?study=r"))
    for other, problem in (("r", "Choose another study"), ("gone", "“gone”")):
        page = client.get(f"/data?study=r&join={other}")
        assert problem in page.text and "not saved yet" not in page.text


@pytest.mark.parametrize(
    "query",
    [
        {"draft": "{"},
        {"draft": "[1]"},
        {"draft": '{"roles": 3}'},
        {"take": '{"metrics": {"acc": 1}}'},
        {"take": '{"id": "x"}'},
        {"give": "axis"},
        {"give": "example_dimension", "column": "acc"},
        {"chance:acc": "half", "was:chance:acc": ""},
        {"pattern": "{a}{b}", "was:pattern": ""},
        {"shape": "layer, head=7", "was:shape": ""},
    ],
    ids=str,
)
def test_a_mistake_is_explained_and_not_saved(connect, tmp_path, query):
    client = connect()
    preview = client.get("/data", query_string={"study": "r", "file": "²", **query})
    saved = client.post("/data?study=r", data=query)
    assert (preview.status_code, saved.status_code) == (200, 400)
    assert 'role="alert"' in preview.text and 'role="alert"' in saved.text
    assert not (tmp_path / "state/corrections.json").exists()


def test_another_column_takes_over_the_axis(connect, results):
    write(results, {"r.csv": table().assign(a=range(10, 16), b=range(20, 26))})
    client = connect()
    for column in "ab":
        client.post("/data?study=r", data={"give": "axis", "column": column})
    assert client.get("/api/studies").json["studies"][0]["axis"] == "b"


def test_what_was_said_of_a_column_goes_with_that_column(connect, results):
    write(results, {"s.csv": table(1)})
    client = connect()
    client.post("/data?study=results", data={"take": '{"names": {"file": "way"}}'})
    page = client.get("/data?study=results&pattern={method}&was:pattern=")
    draft = html.unescape(re.search(r'name="draft" value="([^"]*)"', page.text)[1])
    client.post("/data?study=results", data={"draft": draft})
    (study,) = client.get("/api/studies").json["studies"]
    assert (study["dimensions"], study["flags"]) == ({"method": ["r", "s"]}, [])


def test_a_renamed_series_column_is_renamed(connect, results):
    write(results, {"r.csv": pd.DataFrame({"layer": LAYERS, "p": curve(), "q": curve(1)})})
    client = connect()
    client.post("/data?study=r", data={"give": "series", "column": ["p", "q"]})
    client.post("/data?study=r", data={"names:q": "ours", "was:names:q": "q"})
    assert list(client.get("/api/studies").json["studies"][0]["dimensions"].values()) == [
        ["p", "ours"]
    ]


def test_a_repeats_design_is_declared(connect, results):
    write(results, {"r.csv": pd.concat([table(run, run=run) for run in range(3)])})
    client = connect()
    client.post("/data?study=r", data={"roles:run": "fold", "was:roles:run": "repeat"})
    assert (
        "cross-validation"
        in " ".join(client.get("/api/table.json?study=r").json["caption"]).lower()
    )


def test_whole_numbers_are_declared_a_regression(connect, results):
    truth, guesses = [1, 2, 3, 4], {0: [1, 2, 3, 1], 1: [1, 2, 4, 4]}
    frames = (
        pd.DataFrame({"layer": n, "example": range(4), "label": truth, "prediction": own})
        for n, own in guesses.items()
    )
    write(results, {"r.csv": pd.concat(frames)})
    client = connect()
    page = client.get("/data/rows?study=r&metric=agreement&where.layer=0&where.layer_2=1")
    assert marked(page) == [*guesses[0], *guesses[1]]
    client.post("/data?study=r", data={"roles:label": "target", "was:roles:label": "label"})
    assert numbers(client, "r&metric=mae", "layer") == {(0,): 0.75, (1,): 0.25}


@pytest.mark.parametrize("role", ROLES)
def test_a_role_is_refused_or_gives_a_study_that_answers(connect, results, role):
    write(results, {"r.csv": pd.concat([table(n, topic=f"t{n}") for n in (0, 1)])})
    client = connect()
    saved = client.post("/data?study=r", data={"roles:topic": role, "was:roles:topic": ""})
    assert saved.status_code in ((400,) if role == "example_dimension" else (303, 400))
    for page in ("/data", "/api/table.json", "/api/best.json"):
        assert client.get(f"{page}?study=r").status_code == 200


def test_text_that_gave_no_table_is_read_by_a_pattern_of_lines(connect, results):
    lines = "".join(f"stage<{n}> finished ... spent {at(n)} of budget\n" for n in LAYERS)
    write(results, {"log.txt": "starting, please wait\n" + lines})
    client = connect()
    address = re.search(r"/data/unread/\w+", client.get("/data").text)[0]
    assert "stage&lt;3&gt;" in client.get(address).text
    offered = json.loads(
        html.unescape(re.search(r'"take" value="(.*?)"', client.get(address).text)[1])
    )
    assert offered == {"lines": ["stage<{layer}> finished ... spent {spent} of budget"]}
    form = {"lines": "stage<{layer}> * spent {cost} of budget", "was:lines": ""}
    assert client.post(address, data=form).location == "/data?study=log"
    assert numbers(client, "log", "layer") == {(n,): at(n) for n in LAYERS}


def test_corrections_show_who_made_them_and_a_reader_changes_nothing(connect):
    client = connect(user_header="X-User", proxy_secret="s" * 20, editor=("<ada>",))
    editor, reader = ({"X-User": n, "X-Layerscope-Proxy-Secret": "s" * 20} for n in ("<ada>", "bo"))
    client.post("/data?study=r", data={"title": "Mine", "was:title": ""}, headers=editor)
    page = client.get("/data?study=r&title=Other&was:title=", headers=reader).text
    assert "&lt;ada&gt;, 20" in page and "Other" not in page


def test_a_page_from_before_its_study_grew_saves(connect, results):
    client = connect()
    form = shown(client.get("/data?study=r")) | {"title": "Mine"}
    write(results, {"s.csv": table(1)})
    assert client.post("/data?study=r", data=form).location == "/data?study=results"


def test_dismissed_files_are_offered(connect, results):
    write(results, {f"acts/layer_{n}.npy": np.ones((8, 768)) for n in range(2)})
    client = connect()
    cause = re.search(r'name="cause" value="([^"]*)"', client.get("/data").text)[1]
    assert client.post("/data/read", data={"cause": cause}).location == "/data?study=acts"


@pytest.mark.parametrize("name", ["acts.npy", "acts/layer_0.npy", "x/gpt2_acts.npy"])
def test_a_link_to_a_dismissed_file_still_opens(connect, results, name):
    twin = name.replace("0", "1").replace("gpt2", "bert")
    write(results, dict.fromkeys((name, twin), np.full((4, 1024), 0.5)))
    client = connect()
    assert client.get("/api/table.json?study=other").status_code == 404
    assert "anyway" in client.get("/data").text
    assert set(numbers(client, "acts", "layer").values()) == {0.5}
    assert "Not listed (1)" in client.get("/data").text


def test_an_upload_is_offered_to_replace_its_namesake(connect):
    client = connect()
    first, newer = (
        client.post("/api/upload?name=up.csv", data=table(n).to_csv(index=False)).json
        for n in (0, 1)
    )
    assert "replace" not in first and client.post(newer["replace"]).json == first
    assert numbers(client, "up", "layer")[(0,)] == at(0, 1)


def test_the_runner_up_is_offered(connect, results):
    write(results, {"m.npy": np.array([curve(i, range(8)) for i in range(6)])})
    client = connect()
    offers = re.findall(r'name="take" value="([^"]*)"', client.get("/data?study=m").text)
    changes = [json.loads(html.unescape(offer)) for offer in offers]
    assert {"roles": {"axis_1": "axis"}} in changes
    for change in changes:
        page = client.get("/data", query_string={"study": "m", "take": json.dumps(change)})
        assert 'role="alert"' not in page.text and 'class="plot"' in page.text


def test_a_log_shows_its_lines_by_layer_though_they_come_late(connect, results):
    chatter = [f"loading shard {'x' * n}" for n in range(40)]
    found = [f"stage<{n}> of layer finished ... spent {at(n)} of budget" for n in LAYERS]
    write(results, {"late.txt": "\n".join([*chatter, *found, ""])})
    client = connect()
    (key,) = re.findall(r"/data/unread/(\w+)", client.get("/data").text)
    page = html.unescape(client.get(f"/data/unread/{key}").text)
    assert f'<li value="41">{found[0]}</li>' in page and f'<li value="46">{found[5]}</li>' in page


def test_a_preview_is_not_left_for_the_explorer_unawares(connect, results):
    write(results, {"own.csv": table(metric="latency")})
    client = connect()
    assert 'href="/?study=own">Explore it' in client.get("/data?study=own").text
    draft = json.dumps({"title": "Mine"})
    page = client.get("/data", query_string={"study": "own", "draft": draft}).text
    assert 'Save or discard the preview first">Explore it</button>' in page


def test_a_pattern_is_offered_for_values_far_below_the_line_of_their_layer(connect, results):
    bars = "".join(f"{n}%|##  | {n}/99 [00:{n:02}<01:00, 4.{n}s/it]\n" for n in range(60))
    labels = ["embed", *(f"layer-{n}" for n in range(1, 6))]
    text = "".join(
        f"Processing layer: {label}\n{bars}Scored on the test set, giving {at(n)}\n"
        for n, label in enumerate(labels)
    )
    write(results, {"slurm.txt": text})
    client = connect()
    (key,) = re.findall(r"/data/unread/(\w+)", client.get("/data").text)
    page = client.get(f"/data/unread/{key}").text
    (offered,) = map(html.unescape, re.findall(r'name="take" value="(.*?lines.*?)"', page))
    assert client.post(f"/data/unread/{key}", data={"draft": offered}).status_code == 303
    assert numbers(client, "slurm", "layer") == {(n,): at(n) for n in LAYERS}


def test_the_flag_on_shuffled_stacks_goes_once_the_reading_is_confirmed(connect, results):
    labels = [f"{stack}.{n}" for n in LAYERS for stack in ("model.layers", "visual.blocks")]
    write(results, {"towers.csv": pd.DataFrame({"layer": labels, "latency": curve() + curve(1)})})
    client = connect()
    page = client.get("/data?study=towers")
    assert "several numberings" in page.text
    client.post("/data?study=towers", data=shown(page) | {"study": "towers", "confirm": ""})
    assert "several numberings" not in client.get("/data?study=towers").text


def test_a_placeholder_that_is_confirmed_as_a_value_stays_drawn_and_loses_its_flag(
    connect, results
):
    write(results, {"r.csv": pd.DataFrame({"layer": LAYERS, "acc": [-1, *curve()[1:]]})})
    client = connect()
    assert "stands apart" in client.get("/data?study=r").text
    client.post("/data?study=r", data={"confirm": ""})
    assert "stands apart" not in client.get("/data?study=r").text
    assert numbers(client, "r", "layer")[0,] == -1


def _pruned():
    rows = pd.DataFrame({"prune_start": range(-1, 5), "prune_end": [-1, 2, 3, 4, 5, 6]})
    return rows.assign(n_layers=12, acc=curve())


def _modules():
    rows = pd.concat(table(n, module=part) for n, part in enumerate(["mlp", "attn"]))
    rows["weight"] = "blocks." + rows["layer"].astype(str) + "." + rows.pop("module")
    return rows.assign(layer=rows["layer"].replace({5: 999}))


def _intervals():
    rows = table().assign(cohen_d=curve(3), effect_size_ci_lower=curve(2))
    rows = rows.assign(effect_size_ci_upper=curve(4), other=curve(6))
    return rows.rename(columns={"layer": "l"})


@pytest.mark.parametrize("make", [_pruned, _modules, _intervals])
def test_confirming_a_reading_changes_no_number(connect, results, make):
    write(results, {"r.csv": make()})
    client = connect()
    before = client.get("/api/table.json").json
    assert client.post("/data?study=r", data={"confirm": ""}).status_code == 303
    after = client.get("/api/table.json").json
    assert after["rows"] == before["rows"] and len(after["warnings"]) <= len(before["warnings"])
    assert "Undo" in client.get("/data?study=r").text


def test_a_preview_says_that_renumbered_layers_move_what_views_point_at(connect):
    client = connect()
    for draft, is_said in (('{"shift": 1}', True), ('{"title": "Mine"}', False)):
        page = client.get("/data", query_string={"study": "r", "draft": draft})
        assert ("The layers get other numbers" in page.text) == is_said


def test_some_curves_are_moved_along_the_layers(connect, results):
    write(results, {"r.csv": pd.concat([table(0, model="bert"), table(1, model="gpt2")])})
    client, name = connect(), 'shifts:["model", "bert"]'
    form = shown(client.get("/data?study=r"))
    assert client.post("/data?study=r", data=form | {name: "half"}).status_code == 400
    for typed, added in (("−1", -1), ("", 0)):
        client.post("/data?study=r", data=shown(client.get("/data?study=r")) | {name: typed})
        assert numbers(client, "r", "model", "layer") == {
            **{("bert", n + added): at(n) for n in LAYERS},
            **{("gpt2", n): at(n, 1) for n in LAYERS},
        }


def test_the_other_studies_of_a_file_are_named_after_a_correction_too(connect, results):
    write(results, {"d.json": {"acc": curve(), "config": {"layer_dropout": curve(1)[:4]}}})
    client = connect()
    client.post("/data?study=d-acc", data={"draft": '{"title": "Mine"}'})
    page = client.get("/data?study=d-acc").text
    assert re.search(
        r'also give <a href="/data\?study=d-[^"]+">[^<]+</a>, which is not listed', page
    )
    assert "Nothing in its files is left out" not in page


@pytest.mark.parametrize("kind", ["seed", "fold"])
def test_a_column_for_each_run_is_averaged(connect, results, kind):
    runs = {"first": curve(), "second": curve(1), "third": curve(5)}
    write(results, {"acc.csv": pd.DataFrame({"layer": LAYERS, **runs, "secs": curve(9)})})
    client = connect()
    assert client.post("/data?study=acc", data={"give": kind, "column": [*runs]}).status_code == 303
    assert numbers(client, "acc&metric=acc", "layer") == pytest.approx(
        {(n,): at(n, 2) for n in LAYERS}
    )
    assert numbers(client, "acc&metric=secs", "layer") == pytest.approx(
        {(n,): at(n, 9) for n in LAYERS}
    )


def test_a_layer_that_was_left_out_can_be_given_a_place(connect, results):
    names = [f"encoder_layer_{n}" for n in LAYERS[:-1]] + ["projection_layer"]
    write(results, {"r.csv": table().assign(layer=names)})
    client = connect()
    form = shown(client.get("/data?study=r"))
    name = 'labels:["layer", "projection_layer"]'
    assert name in form
    client.post("/data?study=r", data=form | {name: "5"})
    assert numbers(client, "r", "layer") == {(n,): at(n) for n in LAYERS}


def test_naming_a_part_of_the_files_keeps_a_subfolder_apart(connect, results):
    places = ["res/gpt2_alpha_dev", "res/gpt2_beta_dev", "res/backup/gpt2_alpha_dev"]
    write(results, {f"{place}.csv": table(n, metric="snr") for n, place in enumerate(places)})
    client = connect()
    form = shown(client.get("/data?study=dev"))
    (name,) = (name for name, text in form.items() if text == "file" and name.startswith("part:"))
    client.post("/data?study=dev", data=form | {name: "variant"})
    found = numbers(client, "dev&where.layer=0&color=variant&dash=folder", "folder", "variant")
    assert found == {
        ("res", "alpha"): at(0),
        ("res", "beta"): at(0, 1),
        ("backup", "alpha"): at(0, 2),
    }


def test_a_plain_table_is_offered_no_pattern_for_printed_lines(connect, results):
    rows = [f"clip,Top{k}Accuracy,{at(k)}" for k in (1, 3, 5, 10)]
    write(results, {"top.csv": "\n".join(["model,metric,score", *rows, ""])})
    client = connect()
    (address,) = set(re.findall(r"/data/unread/\w+", client.get("/data").text))
    page = client.get(address).text
    assert "Tick the column" in page and "It may be printed lines" not in page


def test_the_preview_of_a_join_names_the_metrics_that_it_no_longer_draws(connect, results):
    write(results, {"flat.csv": pd.DataFrame({"layer": LAYERS, "recovery": 0.25})})
    page = connect().get("/data?study=r&join=flat").text
    assert "no longer metrics, until you make them so again: “recovery”." in page


def test_the_preview_of_a_join_says_what_becomes_of_a_declared_name(connect, results):
    toml = 'version = 1\n[[study]]\nfiles = ["lens.csv"]\nnames = { acc = "kl" }'
    write(results, {"lens.csv": table(1), "layerscope.toml": toml})
    client = connect()
    page = client.get("/data?study=r&join=lens").text
    assert "says of “lens” will not apply" in page and "of “lens”, “kl” becomes “acc”." in page
    assert "of “r”, “acc” becomes “kl”." in client.get("/data?study=lens&join=r").text
