"""A correction stays with its files as their paths come to be read in other ways."""

import shutil
import tomllib

import pytest

from helpers import released
from layerscope.catalog import Catalog
from layerscope.errors import LayerscopeError
from layerscope.model.view import View
from layerscope.workspace import Workspace
from read.support import at, curve, table, write


def curves(snapshot, name="p"):
    rows = snapshot.studies[name].table
    return {folder: own.tolist() for folder, own in rows.groupby("folder", observed=True)["value"]}


@pytest.fixture
def runs(folder):
    return write(folder, {f"run_{name}/p.csv": table(n) for n, name in enumerate("xyz")})


def test_labels_outlast_a_new_sibling(runs, make):
    catalog = make()
    catalog.correct("p", labels={"folder": {"x": "baseline", "y": "ours"}})
    write(runs, {"x/p.csv": table(3)})
    expected = {"baseline": curve(), "ours": curve(1), "run_z": curve(2), "x": curve(3)}
    assert curves(catalog.refresh()) == curves(make().refresh()) == expected
    assert 'run_x = "baseline"' in catalog.corrections_toml()
    assert curves(catalog.correct("p", labels={"folder": {"run_x": "old"}}))["old"] == curve()
    shutil.rmtree(runs / "x")
    assert curves(catalog.refresh()) == {"old": curve(), "ours": curve(1), "z": curve(2)}


def test_a_run_that_was_left_out_stays_out(runs, make):
    catalog = make()
    catalog.correct("p", without={"folder": ["y"]})
    write(runs, {"y/p.csv": table(3)})
    assert curves(catalog.refresh()) == {"run_x": curve(), "run_z": curve(2), "y": curve(3)}


def test_labels_outlast_a_split(runs, make):
    write(runs, {f"old_{name}/p.csv": table(n + 3) for n, name in enumerate("xy")})
    catalog = make()
    catalog.correct("p", labels={"folder": {"run_x": "new", "old_x": "old"}})
    apart = catalog.split("p", ["old_x/p.csv", "old_y/p.csv"])
    assert curves(catalog.snapshot(), apart.id) == {"old": curve(3), "y": curve(4)}
    assert curves(catalog.snapshot())["new"] == curve()


def test_labels_follow_served_folders_that_take_each_others_names(tmp_path):
    write(tmp_path, {"new/p.csv": table(), "tmp/p.csv": table(1)})
    before = Catalog([tmp_path / "new", tmp_path / "tmp"], tmp_path / "state")
    expected = curves(before.correct("p", labels={"folder": {"new": "baseline", "tmp": "ours"}}))
    (tmp_path / "data").mkdir()
    roots = [
        (tmp_path / a).rename(tmp_path / "data" / b) for a, b in (("new", "old"), ("tmp", "new"))
    ]
    after = curves(Catalog(roots, tmp_path / "state").refresh())
    assert after == expected == {"baseline": curve(), "ours": curve(1)}


def test_an_id_stays_with_the_files_that_are_not_split_off(folder, make):
    write(folder, {f"{m}/probe.csv": table(n) for n, m in enumerate(("gpt2", "bert", "t5"))})
    catalog = make()
    catalog.correct("probe", shift=1)
    catalog.split("probe", ["t5/probe.csv"])
    study = catalog.having("probe").studies["probe"]
    assert sorted(study.values("model")) == ["bert", "gpt2"] and study.table["layer"].min() == 1


def test_a_stored_step_knows_its_files(tmp_path):
    results = write(released("labels-v2", tmp_path), {"other/p.csv": table()})
    found = curves(Catalog([results], tmp_path / "state").refresh())
    assert (found["baseline"], found["run_y"]) == ([0.1, 0.6], [0.2, 0.7])


GRID = [f"{group}/{run}/p.csv" for group in ("base", "ft") for run in "xy"]


def named(study, column):
    first = study.table[study.table["layer"] == 0]
    return dict(zip(first["value"], first[column], strict=True))


def test_a_groups_label_does_not_pass_to_its_runs(folder, make):
    write(folder, {name: table(n) for n, name in enumerate(GRID)})
    catalog = make()
    catalog.correct("p", labels={"folder": {"base": "untrained", "ft": "tuned"}})
    apart = catalog.split("p", GRID[2:]).built.study
    assert named(apart, "folder") == {at(0, 2): "x", at(0, 3): "y"}
    assert named(catalog.snapshot().studies["p"], "folder") == {at(0): "x", at(0, 1): "y"}


def test_corrections_follow_a_level_into_another_column(runs, make):
    catalog = make()
    catalog.correct("p", labels={"folder": {"y": "ours"}}, without={"folder": ["z"]})
    catalog.correct("p", names={"folder": "variant"})
    study = make().refresh().studies["p"]
    assert named(study, "variant") == {at(0): "x", at(0, 1): "ours"}
    write(runs, {"old/run_x/p.csv": table(3)})
    study = catalog.refresh().studies["p"]
    assert named(study, "variant") == {at(0): "x", at(0, 1): "ours", at(0, 3): "x"}
    assert not study.flags


def test_a_label_outlasts_its_first_file_and_passes_to_no_other_folder(folder, make):
    write(folder, {f"run_{r}/seed{s}/p.csv": table(n) for n, r in enumerate("xy") for s in (1, 2)})
    catalog = make()
    catalog.correct("p", labels={"folder": {"x": "baseline", "y": "ours"}})
    for gone in ("run_x/seed1", "run_y"):
        shutil.rmtree(folder / gone)
    write(folder, {"y/seed1/p.csv": table(2)})
    assert curves(catalog.refresh()) == {"baseline": curve(), "y": curve(2)}


def test_a_run_that_can_no_longer_be_left_out_is_flagged(runs, make):
    catalog = make()
    catalog.correct("p", without={"folder": ["z"]})
    catalog.split("p", ["run_x/p.csv", "run_y/p.csv"])
    flags = {study.files: study.flags for study in catalog.snapshot().studies.values()}
    [flag] = flags.pop(("run_z/p.csv",))
    assert flag.startswith("The correction of “z” is not applied")
    assert list(flags.values()) == [()]
    text = catalog.corrections_toml()
    assert "# The correction of “z” is not applied" in text
    assert all(set(own.get("without", ())) <= {"folder"} for own in tomllib.loads(text)["study"])


def test_a_correction_that_was_taken_back_is_not_missed(runs, make):
    catalog = make()
    catalog.correct("p", without={"folder": ["z"]})
    catalog.correct("p", without={"folder": []})
    catalog.split("p", ["run_x/p.csv", "run_y/p.csv"])
    assert not any(study.flags for study in catalog.snapshot().studies.values())


def test_a_link_to_a_run_that_is_left_out_draws_no_other(runs, make):
    catalog = make()
    catalog.refresh()
    catalog.correct("p", without={"folder": ["x"]})
    with pytest.raises(LayerscopeError, match="no folder “x”"):
        Workspace(catalog).table(View.parse("study=p&where.folder=x"))


def test_an_id_goes_with_the_first_files_where_those_are_split_off(folder, make):
    write(folder, {"run_x/p.csv": table()})
    catalog = make()
    catalog.refresh()
    write(folder, {"run_y/p.csv": table(1)})
    catalog.split("p", ["run_x/p.csv"])
    for own in (catalog, make()):
        own.refresh()
        assert Workspace(own).table(View(study="p")).frame["value"].tolist() == curve()


def test_a_run_that_was_left_out_and_is_renamed_is_flagged(runs, make):
    catalog = make()
    catalog.correct("p", without={"folder": ["z"]})
    catalog.correct("p", without={"folder": ["y"]})
    (runs / "run_z").rename(runs / "run_w")
    snapshot = catalog.refresh()
    assert curves(snapshot) == {"x": curve(), "w": curve(2)}
    assert snapshot.studies["p"].flags[0].startswith("The correction of “z” is not applied")


def test_deleting_a_run_that_was_left_out_brings_back_no_other(runs, make):
    write(runs, {"run_w/p.csv": table(3)})
    catalog = make()
    catalog.correct("p", without={"folder": ["z"]})
    catalog.correct("p", without={"folder": ["y"]})
    shutil.rmtree(runs / "run_y")
    assert curves(catalog.refresh()) == {"x": curve(), "w": curve(3)}


@pytest.fixture
def averaged(folder, make):
    write(folder, {f"probe_s{n}.csv": table(n) for n in range(3)})
    catalog = make()
    catalog.correct("probe", roles={"file": "seed"})
    return catalog


def flags_of(catalog):
    (study,) = catalog.refresh().studies.values()
    return study.flags


def test_a_further_seed_joins_the_mean_unremarked(folder, averaged):
    write(folder, {"probe_s10.csv": table(3)})
    (folder / "probe_s2.csv").unlink()
    assert not flags_of(averaged)


@pytest.mark.parametrize("cure", [{"roles": {"file": "seed"}}, {"without": {"file": ["random"]}}])
def test_a_later_file_of_another_name_in_the_mean_is_flagged_until_settled(folder, averaged, cure):
    write(folder, {"probe_random.csv": table(5)})
    (flag,) = flags_of(averaged)
    assert "they are named otherwise: “random”." in flag
    averaged.correct("probe", **cure)
    assert not flags_of(averaged)


@pytest.mark.parametrize(
    "cure", [{"roles": {"folder": "dimension"}}, {"without": {"folder": ["w"]}}]
)
def test_the_flag_on_a_run_that_is_gone_ends_with_the_next_correction_of_its_column(
    runs, make, cure
):
    catalog = make()
    catalog.correct("p", without={"folder": ["z"]})
    (runs / "run_z").rename(runs / "run_w")
    assert flags_of(catalog)
    catalog.correct("p", **cure)
    assert not flags_of(make())
    (runs / "run_w").rename(runs / "run_z")
    assert set(curves(catalog.refresh())) == {"x", "y"}


def test_a_part_that_never_had_the_run_that_is_gone_is_not_flagged(runs, make):
    write(runs, {f"run_{name}/p.csv": table(n + 3) for n, name in enumerate("vw")})
    catalog = make()
    catalog.correct("p", without={"folder": ["z"]})
    apart = catalog.split("p", ["run_v/p.csv", "run_w/p.csv"])
    shutil.rmtree(runs / "run_z")
    assert not catalog.refresh().studies[apart.id].flags
