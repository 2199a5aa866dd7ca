"""A downloaded layerscope.toml, beside a copy of the files, gives what the corrections gave."""

import pandas as pd
import pytest

from layerscope import View
from layerscope.catalog import Catalog
from layerscope.workspace import Workspace
from read.support import LAYERS, at, catalog_of, curve, opened, points, table, write


def workbook(path):
    with pd.ExcelWriter(path) as book:
        table(metric="score").to_excel(book, sheet_name="probes", index=False)
        heads = (table(1 + head, metric="score", head=head) for head in range(2))
        pd.concat(heads).to_excel(book, sheet_name="heads", index=False)


STEPS = [f"layer {n} iter {i} score:{at(n, i)} norm:{at(n, 4)}" for n in LAYERS for i in range(3)]
ENDS = [f"done with layer {n}, final score={at(n, 7)} [ok]" for n in LAYERS]
HEADS = [{"layer": n, "head": h, "score": at(n, 1 + h)} for n in LAYERS for h in range(2)]
SEVERAL_TABLES = {
    "r.xlsx": workbook,
    "r.json": {"probes": [{"layer": n, "score": at(n)} for n in LAYERS], "heads": HEADS},
    "r.log": "\n".join([*STEPS, *ENDS]) + "\n",
}


def readings(snapshot):
    return {frozenset(points(study).items()) for study in snapshot.studies.values()}


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("name", SEVERAL_TABLES)
def test_a_correction_of_one_table_of_a_file_reaches_no_other(tmp_path, name, place):
    files = {name: SEVERAL_TABLES[name]}
    catalog = catalog_of(tmp_path, files)
    studies = list(catalog.refresh().studies.values())
    metric = next(iter(studies[place].metrics))
    corrected = catalog.correct(studies[place].id, names={metric: "mine"})
    again = opened(tmp_path / "copy", files | {"layerscope.toml": catalog.corrections_toml()})
    assert len(again.studies) == 2
    assert readings(again) == readings(corrected)


def test_links_to_the_other_sections_open_beside_the_download(tmp_path):
    files = {"r.json": SEVERAL_TABLES["r.json"]}
    catalog = catalog_of(tmp_path, files)
    catalog.correct("r-heads", title="Heads")
    copy = Catalog(
        [write(tmp_path / "copy", files | {"layerscope.toml": catalog.corrections_toml()})]
    )
    assert "r-probes" in copy.refresh().studies["r"].aliases
    shown = Workspace(copy).table(View(study="r-probes", metric="score")).frame
    assert list(shown["value"]) == curve()


def test_a_join_of_other_sections_of_each_file_takes_in_no_more(tmp_path):
    files = {f"{name}.json": SEVERAL_TABLES["r.json"] for name in ("gpt2", "bert")}
    catalog = catalog_of(tmp_path, files)
    probes, heads = catalog.refresh().studies
    catalog.join(catalog.split(probes, ["gpt2.json"]).id, heads)
    again = opened(tmp_path / "copy", files | {"layerscope.toml": catalog.corrections_toml()})
    assert sorted(len(study.table) for study in again.studies.values()) == [6, 6 + 24]
    assert readings(again) == readings(catalog.snapshot())
