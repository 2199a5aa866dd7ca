"""Read a file together with its companions: a run's settings, its restarts, its other files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from layerscope.config.limits import MEGABYTE, Limits
from layerscope.errors import ReadError
from layerscope.read import decode
from layerscope.read.formats import events, label_lists
from layerscope.read.sheet import Sheet
from layerscope.read.trackers import finding, logs, mlflow, run_settings, wandb

# What follows is a date, and no number of a repeat.
_WANDB_RUN = re.compile(r"(?<![^/])(offline-)?run-(?=\d{8}_\d{6}-\w+/)")


def read(path: Path, name: str, companions: Sequence[str], limits: Limits) -> list[Sheet]:
    """As `decode.read_file`. The `companions` are those that `finding` gives."""
    others = list(map(Path, companions))
    with decode.plain_errors():
        limits.check("file_mb", path.stat().st_size / MEGABYTE, "It is too large")
        if path.name == finding.MLFLOW_META and any(o.name == path.name for o in others):
            return _some(mlflow.read_experiment(path, others, limits))
        with path.open("rb") as stream:
            start = stream.read(len(mlflow.SQLITE))
            if start == mlflow.SQLITE:
                return _some(mlflow.read_database(path, limits))
            if finding.is_events(path.name) and not name.endswith(".gz"):
                later = [other for other in others if finding.is_events(other.name)]
                sheets = [events.read(stream, limits, name, later)]
            else:
                sheets = decode.read_file(path, name, limits)
        if wandb.is_chart(sheets[0]):
            sheets = [*wandb.unfolded(sheets[0]), *sheets[1:]]
        sheets = [logs.by_step(s) if logs.is_log(path.name, s) else s for s in sheets]
    stated = run_settings.read([other for other in others if not finding.is_events(other.name)])
    lists = {key.rpartition(".")[2]: value.split(",") for key, value in stated.items()}
    layers = tuple(label_lists.stated_layers(lists))
    sheets = [replace(s, stated_layers=s.stated_layers or layers) for s in sheets]
    meant = _WANDB_RUN.sub("", finding.lasting_path(name))
    place = "" if meant == name else meant
    return [replace(s, settings=tuple(stated.items()), place=s.place or place) for s in sheets]


def _some(sheets: list[Sheet]) -> list[Sheet]:
    if not sheets:
        raise ReadError("No run in it has logged a metric.")
    return sheets
