"""Files that the first release divided or grouped otherwise, with what it stored and showed."""

import json
import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from click.testing import CliRunner

import layerscope
from helpers import ROOT, released
from layerscope.catalog import Catalog
from layerscope.catalog.places import scope_of
from layerscope.cli import main
from layerscope.errors import NotFoundError, ReadError
from layerscope.model.view import View
from layerscope.query.links import listed_studies
from layerscope.workspace import Workspace
from read.support import LAYERS, at, curve, table, write

FIXTURE = "release-0.1-documents"
SHOWN = json.loads((ROOT / "tests/formats" / FIXTURE / "views.json").read_text())
TITLES = {
    "noise-low_noise": "Low noise",
    "languages-hi": "Hindi",
    "tasks-f1": "F1 alone",
    "folds-acc": "Linear",
}


@pytest.fixture
def results(tmp_path):
    return released(FIXTURE, tmp_path)


def opened(results, state=None):
    catalog = Catalog([results], state)
    catalog.refresh()
    return Workspace(catalog)


def values(workspace, link):
    return workspace.table(View.parse(link)).frame["value"].tolist()


def listed(workspace):
    return {study.id: study.title for study in listed_studies(workspace.studies())}


@pytest.mark.parametrize("link", SHOWN["plain"])
def test_a_link_shows_what_it_showed_with_the_record_of_ids_or_without(results, tmp_path, link):
    (tmp_path / "state/corrections.json").unlink()
    for state in (None, tmp_path / "state"):
        workspace = opened(results, state)
        before = listed(workspace)
        assert values(workspace, link) == pytest.approx(SHOWN["plain"][link])
        assert listed(workspace) == before


def test_a_script_gets_the_rows_of_its_section_alone(results):
    study = layerscope.load(results, "noise-low_noise")
    four = range(4)
    assert sorted(layerscope.table(study)["value"]) == curve(2, four) + curve(3, four)


LOSS = {f"layer_{n}": at(n, 1) for n in range(3)}


@pytest.mark.parametrize(
    "files",
    [
        {"r.json": table().to_dict("split") | {"loss": LOSS}},
        {"r.csv": table(), "other.yaml": json.dumps({"loss": LOSS})},
    ],
    ids=["a further section", "a further format"],
)
def test_a_script_that_named_no_study_gets_the_only_one_there_was(tmp_path, files):
    folder = write(tmp_path, files)
    assert len(layerscope.load([folder])) == 2
    with pytest.warns(
        layerscope.LayerscopeWarning, match="several studies, and this is “r"
    ) as said:
        study = layerscope.load(folder)
    assert f"this is “{study.id}”." in str(said[-1].message)
    assert layerscope.table(study)["value"].tolist() == curve()


@pytest.mark.parametrize("earlier", [{"r": ["r.csv"]}, {"old": [], "r": ["r.csv"]}])
def test_a_script_keeps_its_study_beside_a_file_that_was_refused_then(tmp_path, earlier):
    wide = "model,Peak_Layer_Number,Layer_1_Attention,Layer_2_Attention\ngpt2,2,0.25,0.5\n"
    folder = write(tmp_path / "results", {"r.csv": table(), "wide.csv": wide})
    ids = {name: [str(folder / file) for file in files] for name, files in earlier.items()}
    record = {"version": 1, "entries": {scope_of([folder]): ids}}
    state = write(tmp_path / "state", {"earlier-ids.json": record})
    for _ in range(2):  # The first start adds today's ids to the record.
        with pytest.warns(layerscope.LayerscopeWarning, match="this is “r”.*: r, wide"):
            study = layerscope.load(folder, state_dir=state)
        assert layerscope.table(study)["value"].tolist() == curve()


def test_a_script_is_told_when_its_study_has_given_way_to_another(tmp_path):
    folder = write(tmp_path / "results", {"r.csv": table(), "order.txt": "5\n3\n4\n0\n2\n1\n"})
    record = {"version": 1, "entries": {scope_of([folder]): {"order": [str(folder / "order.txt")]}}}
    state = write(tmp_path / "state", {"earlier-ids.json": record})
    with pytest.warns(layerscope.LayerscopeWarning, match="gives “r”, where .* gave “order”"):
        assert layerscope.load(folder, state_dir=state).id == "r"


def test_a_script_must_choose_once_a_second_study_is_added(tmp_path):
    folder = write(tmp_path / "results", {"r.csv": table()})
    assert layerscope.load(folder, state_dir=tmp_path / "state").id == "r"
    write(folder, {"other.json": {"loss": LOSS}})
    for _ in range(2):
        with pytest.raises(ReadError, match="Choose one with study="):
            layerscope.load(folder, state_dir=tmp_path / "state")


def test_a_script_must_choose_where_it_always_had_to_or_studies_are_declared(tmp_path):
    folder = write(tmp_path / "two", {"r.csv": table(), "other.json": {"loss": LOSS}})
    with pytest.raises(ReadError, match="Choose one with study="):
        layerscope.load(folder)
    toml = "".join(f'[[study]]\nid = "{name}"\nfiles = ["{name}.csv"]\n' for name in "ab")
    files = {"a.csv": table(), "b.csv": table(1), "layerscope.toml": f"version = 1\n{toml}"}
    with pytest.raises(ReadError, match="Choose one with study="):
        layerscope.load(write(tmp_path / "declared", files))


def test_a_declared_id_stays_with_its_table_when_another_is_found_before_it(tmp_path):
    toml = 'version = 1\n[[study]]\nid = "r"\nfiles = ["r.json"]\n'
    files = {"r.json": {"loss": LOSS} | table().to_dict("split"), "layerscope.toml": toml}
    workspace = opened(write(tmp_path, files))
    assert values(workspace, "study=r") == curve()
    assert values(workspace, "study=r-loss") == list(LOSS.values())
    with pytest.warns(layerscope.LayerscopeWarning, match="several studies"):
        assert layerscope.load(tmp_path).id == "r"


def check_corrected(workspace):
    assert TITLES.items() <= listed(workspace).items()
    flags = [flag for study in workspace.studies().values() for flag in study.flags]
    assert not [flag for flag in flags if "not applied" in flag or "matches nothing" in flag]
    for link, shown in SHOWN["corrected"].items():
        assert values(workspace, link) == pytest.approx(shown), link


def test_corrections_hold_at_each_start_and_in_their_download(results, tmp_path):
    for _ in range(2):
        check_corrected(workspace := opened(results, tmp_path / "state"))
    (results / "layerscope.toml").write_text(workspace.catalog.corrections_toml())
    check_corrected(opened(results))


def test_declarations_hold(results, tmp_path):
    shutil.copy(tmp_path / "layerscope.toml", results)
    check_corrected(opened(results))


def test_a_corrected_table_follows_its_file_and_takes_further_corrections(results, tmp_path):
    workspace = opened(results, tmp_path / "state")
    languages = {name: {str(n): at(n, 5) for n in LAYERS} for name in ("ar", "en", "hi")}
    write(results, {"languages.json": {"per_language": languages}})
    workspace.catalog.correct("languages-hi", shift=1)
    frame = workspace.table(View.parse("study=languages-hi&metric=recall")).frame
    assert frame["value"].tolist() == curve(5) and frame["layer"].tolist() == [1, 2, 3, 4, 5, 6]


def test_without_its_corrections_a_former_table_leaves_the_list(results, tmp_path):
    workspace = opened(results, tmp_path / "state")
    workspace.catalog.clear_corrections("noise-low_noise")
    assert [name for name in listed(workspace) if "noise" in name] == ["noise"]
    assert values(workspace, "study=noise-low_noise&where.series=lost") == curve(3, range(4))


def test_a_section_of_an_upload_opens_by_its_former_id(results, tmp_path):
    folder = write(tmp_path / "other", {"r.csv": table()})
    workspace = opened(folder, tmp_path / "other-state")
    with (results / "noise.json").open("rb") as stream:
        workspace.catalog.add_upload("noise.json", stream)
    assert values(workspace, "study=noise-low_noise&where.series=lost") == curve(3, range(4))


def test_the_figures_of_one_page_may_all_ask_at_once(results):
    workspace = opened(results)
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda link: values(workspace, link), SHOWN["plain"]))
    assert found == [pytest.approx(shown) for shown in SHOWN["plain"].values()]


@pytest.mark.parametrize("name", ["languages-ho", "languages-7", "other-hi"])
def test_an_id_that_never_was_opens_nothing(results, name):
    with pytest.raises(NotFoundError):
        opened(results).select(View(study=name))


def sections(start):
    return {
        "probe": [{"layer": n, "acc": at(n, start)} for n in LAYERS],
        "norms": {f"layer_{n}": {"l2_norm": at(n, start + 1)} for n in LAYERS},
    }


def test_each_section_keeps_its_id_when_another_file_joins(tmp_path):
    folder = write(tmp_path / "results", {"run_gpt2.json": sections(0)})
    workspace = opened(folder, tmp_path / "state")
    links = {name: values(workspace, f"study={name}") for name in listed(workspace)}
    assert sorted(links.values()) == [curve(0), curve(1)]
    write(folder, {"run_bert.json": sections(2)})
    assert links.keys().isdisjoint(workspace.catalog.refresh().studies)
    assert {name: values(workspace, f"study={name}") for name in links} == links


@pytest.mark.parametrize("remark", [{}, {"status": "ok"}])
def test_a_link_to_one_file_of_a_corrected_study_has_the_correction(tmp_path, remark):
    files = {"gpt2.csv": table(0), "bert.csv": table(1, **remark)}
    workspace = opened(write(tmp_path / "results", files), tmp_path / "state")
    workspace.catalog.correct("results", shift=1)
    frame = workspace.table(View(study="gpt2")).frame
    assert frame["value"].tolist() == curve(0) and frame["layer"].tolist() == [1, 2, 3, 4, 5, 6]
    assert list(workspace.studies()) == ["results"]


def test_a_link_to_one_file_of_a_study_makes_no_study_of_that_file(tmp_path):
    workspace = opened(write(tmp_path / "results", {"gpt2.csv": table(0), "bert.csv": table(1)}))
    assert values(workspace, "study=gpt2") == curve(0) and list(workspace.studies()) == ["results"]


def test_the_id_of_a_section_that_is_gone_opens_no_other(tmp_path):
    lens = {"lens": [{"layer": n, "kl": at(n, 4)} for n in LAYERS]}
    folder = write(tmp_path / "results", {"r.json": sections(0) | lens})
    workspace = opened(folder, tmp_path / "state")
    assert values(workspace, "study=r-lens") == curve(4)
    write(folder, {"r.json": sections(0)})
    workspace.catalog.refresh()
    with pytest.raises(NotFoundError):
        workspace.select(View(study="r-lens"))


def test_a_part_of_the_labels_is_refused_as_the_axis(tmp_path):
    heads = {f"L{layer}H{head}": at(layer, head) for layer in LAYERS for head in range(3)}
    catalog = opened(write(tmp_path / "results", {"r.json": heads}), tmp_path / "state").catalog
    with pytest.raises(ReadError, match="“head” is a part of the labels in “layer”"):
        catalog.correct("r", roles={"head": "axis"})


def as_first_release(state, **record):
    """Store a correction as that release did: its sum, with no steps."""
    state.mkdir(exist_ok=True)
    (state / "corrections.json").write_text(json.dumps({"version": 1, "entries": {"k": record}}))


def test_a_correction_stays_off_the_files_that_were_then_apart(results, tmp_path):
    as_first_release(
        tmp_path / "state",
        id="fit_shuffled",
        paths=[str(results / "fit_shuffled.csv")],
        shape=["", "", "layer", "r2", "shuffled"],
        settings={"title": "Control", "names": {"r2": "null_r2"}},
    )
    for _ in range(2):
        workspace = opened(results, tmp_path / "state")
        titles = {name: title for name, title in listed(workspace).items() if "fit" in name}
        assert titles == {"fit_plain": "", "fit_shuffled": "Control"}
        assert values(workspace, "study=fit_shuffled&metric=null_r2") == curve(1, range(4))


def test_correcting_a_study_that_a_link_made_changes_no_other(results, tmp_path):
    workspace = opened(results, tmp_path / "state")
    workspace.select(View(study="fit_plain"))
    workspace.catalog.correct("fit_plain", title="Plain")
    workspace = opened(results, tmp_path / "state")
    titled = [study for study in workspace.studies().values() if study.title == "Plain"]
    assert [(study.id, study.files) for study in titled] == [("fit_plain", ("fit_plain.csv",))]
    assert "fit" in workspace.catalog.clear_corrections("fit_plain").studies


def test_a_corrected_section_of_an_upload_keeps_its_id(results, tmp_path):
    folder, state = write(tmp_path / "other", {"r.csv": table()}), tmp_path / "other-state"
    with (results / "noise.json").open("rb") as stream:
        upload = opened(folder, state).catalog.add_upload("noise.json", stream)
    as_first_release(
        state,
        id="noise",
        paths=[str(state / "uploads" / upload.key)],
        shape=["", "high_noise", "acc", "layer", "record", "series"],
        settings={"names": {"series": "change"}},
    )
    assert values(opened(folder, state), "study=noise&where.change=lost") == curve(1, range(4))


def test_a_former_study_leads_to_those_of_today(results, tmp_path):
    recipes = opened(results, tmp_path / "state").catalog.snapshot().recipes
    assert recipes["noise-low_noise"].successors == ("noise",) and not recipes["noise"].successors


def test_a_recipe_is_printed_by_a_former_id(results):
    done = CliRunner().invoke(main, ["inspect", str(results), "--recipe", "tasks-f1"])
    assert tomllib.loads(done.stdout)["recipe"]["sections"] == ["f1"]


def test_a_numbered_id_is_the_same_at_the_next_start(tmp_path):
    files = {f"out_{model}.csv": table() for model in ("gpt2", "bert")}
    for model in ("t5", "gemma"):
        files[f"out_{model}.csv"] = pd.concat(table(n, head=n) for n in range(2))
    folder = write(tmp_path / "results", files)
    first, second = (listed(opened(folder, tmp_path / "state")) for _ in range(2))
    assert list(first) == list(second) == ["out", "out-2"]


def test_the_first_of_the_numbered_ids_is_kept_beside_other_sections_of_its_files(tmp_path):
    def document(n, kind):
        scores = [{"split": split, kind: at(n, k)} for k, split in enumerate(("dev", "test"))]
        return {"scores": scores, "time": at(n, 3)}

    files = {
        f"out/layer_{n}/{task}.json": document(n, kind)
        for n in range(3)
        for task, kind in (("a", "f1"), ("b", "f1"), ("c", "mrr"), ("d", "mrr"))
    }
    folder = write(tmp_path / "results", files)
    first, second = (listed(opened(folder, tmp_path / "state")) for _ in range(2))
    assert {"out", "out-2"} < set(first) and list(first) == list(second)


def test_a_declaration_of_a_former_section_keeps_its_plain_tables(results):
    stated = 'files = ["noise.json", "fit_plain.csv"]\nsections = ["low_noise"]\nsource = "Ours"'
    workspace = opened(write(results, {"layerscope.toml": f"version = 1\n[[study]]\n{stated}"}))
    declared = [study for study in workspace.studies().values() if study.source == "Ours"]
    assert sorted(study.files for study in declared) == [("fit_plain.csv",), ("noise.json",)]


def test_a_former_study_of_files_that_were_corrected_apart_says_so(tmp_path):
    write(tmp_path, {"gpt2_probe.csv": table(), "bert_probe.csv": table(1, metric="snr")})
    catalog = Catalog([tmp_path])
    for name in list(catalog.refresh().studies):
        catalog.correct(name, shift=1)
    write(tmp_path, {"bert_probe.csv": table(1)})
    catalog.refresh()
    (flag,) = catalog.having("probe").studies["probe"].flags
    assert flag.startswith("The corrections of “bert_probe”, “gpt2_probe” do not apply")


def test_ids_hold_still_after_one_section_of_like_named_files_is_split(tmp_path):
    files = {f"{model}/r.json": sections(n) for n, model in enumerate(("gpt2", "bert", "t5"))}
    folder = write(tmp_path / "results", files)
    catalog = Catalog([folder], tmp_path / "state")
    before = list(catalog.refresh().studies)
    catalog.split(before[0], ["gpt2/r.json"])
    starts = (Catalog([folder], tmp_path / "state").refresh().studies for _ in range(3))
    seen = [{name: study.files for name, study in own.items()} for own in starts]
    assert seen[0] == seen[1] == seen[2] and set(before) < set(seen[0])
