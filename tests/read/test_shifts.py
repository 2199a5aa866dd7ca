"""Curves whose layers are counted differently: the flag, and moving some of them."""

import io
import json

import pandas as pd
import pytest

from layerscope.catalog import Catalog
from layerscope.errors import ReadError
from read.support import LAYERS, at, catalog_of, curve, declared, expect, only, points, table, write

BOTH = expect(("bert", "acc"), ("gpt2", "acc"))


def from_one(series=0, **constants):
    return table(series, **constants).assign(layer=range(1, 7))


def the_study(catalog):
    (study,) = catalog.refresh().studies.values()
    return study


@pytest.mark.parametrize(
    "files",
    [
        {"bert.csv": from_one(), "gpt2.csv": table(1)},
        {"r.csv": pd.concat([from_one(model="bert"), table(1, model="gpt2")])},
        {
            "r.json": {
                name: {f"layer_{n + start}": {"acc": at(n, series)} for n in LAYERS}
                for series, (name, start) in enumerate((("bert", 1), ("gpt2", 0)))
            }
        },
    ],
    ids=["files", "rows", "keys"],
)
@pytest.mark.parametrize("start", [0, 1])
def test_series_counted_from_0_and_from_1_are_flagged_and_aligned(tmp_path, files, start):
    study = the_study(catalog := catalog_of(tmp_path, files))
    (flag,) = study.flags
    assert "“gpt2” has the layers 0 to 5 and “bert” has 1 to 6" in flag
    catalog.correct(study.id, **catalog.snapshot().recipes[study.id].offered_in(flag)[start].table)
    study = the_study(catalog)
    assert not study.flags
    assert points(study) == {(m, n + start, name): v for (m, n, name), v in BOTH.items()}
    write(tmp_path / "copy", files | {"layerscope.toml": catalog.corrections_toml()})
    assert points(only(tmp_path / "copy")) == points(study)


@pytest.mark.parametrize(
    "layers",
    [(range(7), range(1, 7)), (range(0, 12, 2), range(1, 12, 2)), (range(6), range(1, 13))],
    ids=["no embedding", "alternating", "deeper"],
)
def test_other_differences_in_layers_are_not_flagged(tmp_path, layers):
    files = {"bert.csv": table(0, layers[0]), "gpt2.csv": table(1, layers[1])}
    assert not only(tmp_path, files).flags


def test_a_later_file_that_counts_from_1_is_flagged_again(tmp_path):
    catalog = catalog_of(tmp_path, {"bert.csv": from_one(), "gpt2.csv": table(1)})
    catalog.correct("r", shifts={"model": {"bert": -1}})
    write(tmp_path / "r", {"t5.csv": from_one(2)})
    assert "“t5” has 1 to 6" in the_study(catalog).flags[0]


def test_a_column_of_numbers_is_moved_with_its_band(tmp_path):
    saved = {"acc": curve(), "entropy": curve(1), "entropy_std": curve(2)}
    study = only(tmp_path, declared({"r.json": saved}, "shifts = { entropy = 1 }\nshift = 10"))
    assert points(study) == {
        (n + start, name): at(n, series)
        for series, (name, start) in enumerate((("acc", 10), ("entropy", 11)))
        for n in LAYERS
    }
    assert [points(study, "std")[n + 11, "entropy"] for n in LAYERS] == curve(2)


def test_a_matrix_of_layers_keeps_its_diagonal_and_examples_move_too(tmp_path):
    pairs = [
        {"model": model, "layer_a": a + start, "layer_b": b + start, "cka": at(a, b)}
        for model, start in (("bert", 1), ("gpt2", 0))
        for a in LAYERS
        for b in LAYERS
    ]
    text = "shifts = { model = { bert = -1 } }"
    study = only(tmp_path / "a", declared({"r.csv": pd.DataFrame(pairs)}, text))
    assert study.values("layer_2") == list("012345")
    assert all(value == at(a, int(b)) for (_, b, a, _), value in points(study).items())
    scores = pd.DataFrame(pairs).rename(columns={"layer_a": "layer", "cka": "score"})
    scores = scores.assign(example=scores.pop("layer_b"), label=[0, 1] * 36)
    examples = only(tmp_path / "b", declared({"r.csv": scores}, text)).examples
    assert examples.groupby("model")["layer"].max().to_dict() == {"bert": 5, "gpt2": 5}


def test_a_move_stays_with_its_file_as_labels_and_other_files_come(tmp_path):
    catalog = catalog_of(tmp_path, {"run_x.csv": from_one(), "run_y.csv": table(1)})
    catalog.correct(the_study(catalog).id, shifts={"file": {"x": -1}})
    catalog.correct(the_study(catalog).id, labels={"file": {"x": "ours"}})
    write(tmp_path / "r", {"other.csv": table(2)})
    assert points(the_study(catalog)) == expect(("ours", "acc"), ("run_y", "acc"), ("other", "acc"))


def test_a_move_that_reaches_nothing_is_flagged(tmp_path):
    catalog = catalog_of(tmp_path, {"run_x.csv": from_one(), "run_y.csv": table(1)})
    catalog.correct(the_study(catalog).id, shifts={"file": {"x": -1}})
    (tmp_path / "r/run_y.csv").unlink()
    assert "is not applied" in the_study(catalog).flags[0]
    files = {"bert.csv": from_one(), "gpt2.csv": table(1)}
    study = only(tmp_path / "typo", declared(files, "shifts = { model = { brt = -1 } }"))
    assert "under [study.shifts] matches nothing" in study.flags[0]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"shifts": {"layer": {"0": 1}}}, "two values of one curve"),
        ({"shifts": {"model": 1}}, "nothing called"),
        ({"shifts": {"model": {"bert": 0.5}}}, "whole number"),
        (
            {"shifts": {"model": {"bert": -1}}, "labels": {"model": {"bert": "m", "gpt2": "m"}}},
            "moved differently",
        ),
    ],
    ids=json.dumps,
)
def test_a_move_that_cannot_be_made_is_refused(tmp_path, change, problem):
    catalog = catalog_of(tmp_path, {"bert.csv": from_one(), "gpt2.csv": table(1)})
    with pytest.raises(ReadError, match=problem):
        catalog.correct("r", **change)


def aligned(catalog):
    """Presses “Count them all from 0”."""
    study = the_study(catalog)
    catalog.correct(
        study.id, **catalog.snapshot().recipes[study.id].offered_in(*study.flags)[0].table
    )
    return the_study(catalog)


def test_the_offer_moves_the_right_curve_whatever_its_labels(tmp_path):
    rows = pd.concat([from_one(model="bert"), table(1, model="gpt2")])
    catalog = catalog_of(tmp_path, {"r.csv": rows})
    catalog.correct("r", labels={"model": {"bert": "gpt2", "gpt2": "bert"}})
    assert points(aligned(catalog)) == expect(("gpt2", "acc"), ("bert", "acc"))
    catalog.undo("r", catalog.subject("r").steps[0].key)
    assert points(the_study(catalog)) == BOTH


def test_one_file_of_a_grid_is_moved_and_stays_so_when_it_is_alone(tmp_path):
    files = {f"{m}/{d}.csv": table() for m in ("bert", "gpt2") for d in ("mnli", "sst2")}
    catalog = catalog_of(tmp_path, files | {"gpt2/sst2.csv": from_one()})
    study = aligned(catalog)
    assert not study.flags and set(study.table["layer"]) == set(LAYERS)
    part = catalog.split(study.id, ["gpt2/sst2.csv"]).built.study
    assert dict(zip(part.table["layer"], part.table["value"], strict=True)) == dict(
        enumerate(curve())
    )


def test_a_move_is_flagged_once_the_script_is_mended(tmp_path):
    catalog = catalog_of(tmp_path, {"bert.csv": from_one(), "gpt2.csv": table(1)})
    aligned(catalog)
    write(tmp_path / "r", {"bert.csv": table().assign(acc=curve(3))})
    assert "“bert” has the layers −1 to 4 and “gpt2” has 0 to 5" in the_study(catalog).flags[0]


@pytest.mark.parametrize(
    "layers",
    [[range(1, 6), range(5), [0, 1, 3, 4, 5]], [range(4), range(1, 5), range(2, 6)]],
    ids=["one left out", "windows"],
)
def test_parts_of_one_numbering_are_not_flagged(tmp_path, layers):
    rows = pd.concat(table(n, own, method="abc"[n]) for n, own in enumerate(layers))
    assert not only(tmp_path, {"r.csv": rows}).flags


def test_a_move_stays_with_its_file_when_the_parent_is_served(tmp_path):
    files = {"old/bert.csv": from_one(), "old/gpt2.csv": table(1), "bert.csv": table(2)}
    folder = write(tmp_path / "r", files)
    inner = Catalog([folder / "old"], tmp_path / "state")
    aligned(inner)
    assert set(the_study(Catalog([folder], tmp_path / "state")).table["layer"]) == set(LAYERS)
    write(folder, {"old/layerscope.toml": inner.corrections_toml()})
    assert points(Catalog([folder]).refresh().studies["old"]) == BOTH


def test_a_moved_file_that_is_renamed_is_flagged(tmp_path):
    catalog = catalog_of(tmp_path, {"bert.csv": table(0, range(1, 9)), "gpt2.csv": table(1)})
    catalog.correct("r", shifts={"files": {"bert.csv": -1}})
    (tmp_path / "r/bert.csv").rename(tmp_path / "r/t5.csv")
    assert "“bert.csv” is not applied" in the_study(catalog).flags[0]


def test_a_move_is_adopted_with_the_other_corrections(tmp_path):
    catalog = catalog_of(tmp_path, {"run/bert.csv": from_one(), "run/gpt2.csv": table(1)})
    aligned(catalog)
    (tmp_path / "r/run").rename(tmp_path / "r/moved")
    catalog.adopt(the_study(catalog).id, *catalog.orphans())
    assert points(the_study(catalog)) == BOTH


def test_a_move_of_a_file_that_is_no_longer_joined_is_flagged(tmp_path):
    catalog = catalog_of(tmp_path, {"probe.csv": table(), "lens.csv": table(1, metric="kl")})
    both = catalog.join("probe", "lens")
    both = catalog.take_step(both.id, {"shifts": {"files": {"lens.csv": 1}}})
    host = catalog.undo(both.id, both.steps[0].key)
    assert "“lens.csv” is not applied" in catalog.refresh().studies[host.id].flags[0]


def test_a_move_of_an_upload_follows_the_state_folder(tmp_path):
    catalog = catalog_of(tmp_path, {"gpt2.csv": table(1)})
    sent = catalog.add_upload("bert.csv", io.BytesIO(from_one().to_csv(index=False).encode()))
    catalog.join("gpt2", *sent.studies)
    aligned(catalog)
    state = (tmp_path / "state").rename(tmp_path / "elsewhere")
    assert points(the_study(Catalog([tmp_path / "r"], state))) == BOTH
