"""Write files, open them, and check every study against the contract in `Study`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from layerscope.catalog import Catalog
from layerscope.config.limits import Limits
from layerscope.model.study import RESERVED_COLUMNS, SPREAD_COLUMNS
from layerscope.read import decode
from layerscope.read.joining import Member

REPOSITORY = Path(__file__).resolve().parents[2]
LAYERS = range(6)


def at(layer, series=0):
    """A value that gives away the layer and the series that it was written for."""
    return round(0.1003 + 0.011 * layer + 0.13 * series, 4)


def curve(series=0, layers=LAYERS):
    return [at(layer, series) for layer in layers]


def expect(*series, layers=LAYERS):
    """The points of curves 0, 1, …, each named by its dimensions' values and its metric."""
    return {
        (*names, layer, metric): at(layer, number)
        for number, (*names, metric) in enumerate(series)
        for layer in layers
    }


def table(series=0, layers=LAYERS, metric="acc", **constants):
    return pd.DataFrame({**constants, "layer": layers, metric: curve(series, layers)})


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(path)
        elif isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif isinstance(content, pd.DataFrame):
            (content.to_parquet if name.endswith("parquet") else content.to_csv)(path, index=False)
        elif name.endswith(".npy"):
            np.save(path, content)
        elif name.endswith(".npz"):
            np.savez(path, **content)
        else:
            path.write_text(json.dumps(content))
    return folder


def declared(files, text):
    return files | {"layerscope.toml": f'version = 1\n[[study]]\nfiles = ["**"]\n{text}'}


def opened(folder, files=None, **options):
    snapshot = Catalog([write(folder, files or {})], **options).refresh()
    for study in snapshot.studies.values():
        check_contract(study)
    assert not [item for item in snapshot.skipped if "not understood" in item.cause]
    return snapshot


def catalog_of(tmp_path, files):
    """One that can keep corrections."""
    catalog = Catalog([write(tmp_path / "r", files)], tmp_path / "state")
    catalog.refresh()
    return catalog


def members_of(folder, files):
    write(folder, files)
    sheets = {name: decode.read_file(folder / name, name, Limits()) for name in files}
    return [Member(n, sheet, path=str(folder / n)) for n, own in sheets.items() for sheet in own]


def only(folder, files=None):
    snapshot = opened(folder, files)
    assert len(snapshot.studies) == 1, (list(snapshot.studies), snapshot.skipped)
    return next(iter(snapshot.studies.values()))


def refusal(folder, files, **options):
    snapshot = opened(folder, files, **options)
    assert not snapshot.studies
    return " ".join(item.cause for item in snapshot.skipped)


def key_columns(study, frame):
    example = ["example"] if "example" in frame else []
    return [*study.dimensions, *study.repeats, *example, study.axis]


def points(study, column="value"):
    keys = study.table[[*key_columns(study, study.table), "metric"]].itertuples(index=False)
    return dict(zip(map(tuple, keys), study.table[column], strict=True))


def check_contract(study):
    named = [*study.dimensions, *study.repeats, *study.attributes, study.axis]
    assert len(set(named)) == len(named)
    assert not RESERVED_COLUMNS & set(named)
    assert study.metrics and set(study.scored_metrics) <= set(study.metrics)
    assert set(study.table["metric"]) == set(study.metrics) - set(study.scored_metrics)
    assert study.grid is None or study.grid in study.dimensions
    assert not study.table.duplicated([*key_columns(study, study.table), "metric"]).any()
    for column in {"value", "n", *SPREAD_COLUMNS} & set(study.table):
        assert study.table[column].dtype == np.float64
    frames = [study.table] if study.examples is None else [study.table, study.examples]
    for frame in frames:
        assert frame[study.axis].dtype.kind in "if" and frame[study.axis].notna().all()
        for name in (*study.dimensions, *study.repeats):
            assert list(frame[name].cat.categories) == study.values(name)
            assert frame[name].notna().all()
    assert not frames[-1].empty
    if study.examples is not None:
        assert not study.examples.duplicated(key_columns(study, study.examples)).any()
