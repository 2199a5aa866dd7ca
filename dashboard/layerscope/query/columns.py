"""The columns that a view can name, over one study or several."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import pandas as pd

from layerscope.errors import ViewError
from layerscope.lazy import cached_property
from layerscope.model.metrics import plain
from layerscope.model.result import NUMBER_COLUMNS
from layerscope.model.study import Study
from layerscope.model.view import BLANK, CHANNELS, Filters, Pair, View
from layerscope.query import frames
from layerscope.query.rows import (
    arrays_of,
    chunks_of,
    frame_of,
    kept_with,
    matching,
    series_index,
    shown,
)
from layerscope.stats.estimate import Floats

Kind = Literal["study", "metric", "dimension", "repeat", "axis", "attribute"]
PLACES = (*CHANNELS, "facet_2")
"""The fields that give a column's values each a place or a look."""
PAIRED = ("minus", "divide", "reference", "select")
"""The fields that name one value of a column, which the filters then take in."""
_MOST_EXAMPLES = 100


def pairs_of(view: View) -> dict[str, Pair]:
    return {field: pair for field in PAIRED if (pair := getattr(view, field))}


def named_columns(view: View) -> Iterator[Pair]:
    """Each field that names a column by which rows are told apart, with that column."""
    yield from ((f"where.{name}", name) for name, _ in view.where)
    yield from ((field, name) for field in PLACES if (name := getattr(view, field)))
    yield from (("pool", name) for name in view.pool)
    yield from (("reduce", name) for name, _ in view.reduce)
    yield from ((field, name) for field, (name, _) in pairs_of(view).items())


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    load: Callable[[], Sequence[str]]
    heading: str = ""
    """What all the studies call it, where that says more than its name."""

    @cached_property
    def label(self) -> str:
        return self.heading or plain(self.name)

    @cached_property
    def values(self) -> tuple[str, ...]:
        """All that the studies have, in their saved order, which keeps colours steady."""
        return tuple(self.load())

    @cached_property
    def numbers(self) -> Floats | None:
        return frames.numbers_of(self.values)

    @cached_property
    def is_ordered(self) -> bool:
        """Numbers, or names that differ only in a number, such as `step100` and `step200`."""
        patterns = {re.sub(r"\d+", "0", value) for value in self.values if value != BLANK}
        is_counted = len(patterns) == 1 and self.name not in ("model", "dataset")
        return self.numbers is not None or (is_counted and "0" in patterns.pop())


@dataclass(frozen=True)
class Origin:
    """A study as one view sees it."""

    study: Study
    name: str
    renames: Mapping[str, str]
    """The names that `same` changes."""
    pins: Filters = ()
    """What an earlier id selects of the study that it has joined."""
    names_example: bool = False

    def shown(self, own: str) -> str:
        return self.renames.get(own, own)

    @cached_property
    def metrics(self) -> dict[str, str]:
        """Each metric's name in the view, and in the study."""
        return {self.shown(own): own for own in self.study.metrics}

    @cached_property
    def columns(self) -> dict[str, tuple[str, Kind]]:
        study = self.study
        kinds: dict[Kind, Sequence[str]] = {
            "dimension": study.dimensions,
            "repeat": [*study.repeats, *["example"] * self._offers_examples()],
            "axis": [study.axis],
            "attribute": study.attributes,
        }
        return {self.shown(own): (own, kind) for kind, names in kinds.items() for own in names}

    def own(self, metric: str, columns: Sequence[str]) -> dict[str, str]:
        """Those of `columns` that the metric's rows have, each with its name in the study."""
        rows = self.study.rows_for(self.metrics[metric])
        known = {name: self.columns[name][0] for name in columns if name in self.columns}
        return {name: own for name, own in known.items() if own in rows}

    def _offers_examples(self) -> bool:
        """A few can be chosen from, or shown side by side, as repeats can; more, if a link does."""
        study = self.study
        if study.examples is not None or "example" not in study.table:
            return False
        return self.names_example or 1 < len(study.values("example")) <= _MOST_EXAMPLES


def renames_in(study: Study, same: Sequence[Pair]) -> dict[str, str]:
    """A pair applies only to a study that lacks the new name."""
    names = {*study.metrics, *study.dimensions, *study.repeats, *study.attributes, study.axis}
    return {other: new for other, new in same if other in names and new not in names}


def origins_of(studies: Sequence[Study], view: View) -> list[Origin]:
    origins, unused = [], dict(view.same)
    names_example = any(name == "example" for _, name in named_columns(view))
    for study, name in zip(studies, view.studies or [studies[0].id], strict=False):
        renames = renames_in(study, view.same)
        columns = {new for own, new in renames.items() if own not in study.metrics}
        if {"study", "metric"} & {*renames.values()} or NUMBER_COLUMNS & columns:
            raise ViewError("That name is one of the table's own. Choose another.", "same")
        if len(set(renames.values())) < len(renames):
            raise ViewError(f"Two names of “{name}” cannot be taken as one. Keep one.", "same")
        pins = study.aliases.get(name, {}) if name != study.id else {}
        pinned = tuple((column, tuple(map(shown, values))) for column, values in pins.items())
        origins.append(Origin(study, name, renames, pinned, names_example))
        unused = {other: new for other, new in unused.items() if other not in renames}
    for other, new in unused.items():
        raise ViewError(
            f"No study here has “{other}” and lacks “{new}”, so one cannot be taken as the other. "
            "Add the study that has it, or remove this pair.",
            "same",
        )
    return origins


def shared_metrics(origins: Sequence[Origin]) -> list[str]:
    return [name for name in origins[0].metrics if all(name in o.metrics for o in origins)]


def columns_of(studies: Sequence[Study], view: View) -> dict[str, Column]:
    """For controls, which need them even where the view cannot be drawn."""
    try:
        origins = origins_of(studies, view)
    except ViewError:
        origins = origins_of(studies, view.replace(same=()))
    return columns_in(origins, view.metrics or list(origins[0].metrics)[:1])


def columns_in(origins: Sequence[Origin], metrics: Sequence[str]) -> dict[str, Column]:
    """A name that the studies use for unlike columns takes the first one's kind."""
    columns = {
        "study": Column("study", "study", lambda: [origin.name for origin in origins]),
        "metric": Column("metric", "metric", lambda: metrics),
    }
    for origin in origins:
        for name, (_, kind) in origin.columns.items():
            if name not in columns:
                load = partial(_values, origins, name)
                columns[name] = Column(name, kind, load, _shared_heading(origins, name))
    return columns


def _shared_heading(origins: Sequence[Origin], name: str) -> str:
    heading, *others = {origin.study.headings.get(name, "") for origin in origins}
    return "" if others else heading


def _values(origins: Sequence[Origin], name: str) -> list[str]:
    orders = []
    for origin in origins:
        own, study = origin.columns.get(name, [""])[0], origin.study
        held = [rows for rows in (study.examples, study.table) if rows is not None and own in rows]
        if held and arrays_of(held[0])[own].dtype == "category":
            orders.append(list(map(shown, arrays_of(held[0])[own].categories.tolist())))
        else:
            orders += [_distinct_values(rows, own) for rows in held] or [[BLANK]]
    return frames.united(orders)


def _distinct_values(rows: pd.DataFrame, name: str) -> list[str]:
    def make() -> list[str]:
        return list(frames.as_text(distinct_rows(rows, (name,))[name]).categories)

    return kept_with(rows, ("values", name), make)


def layers_of(study: Study) -> frozenset[float]:
    rows = study.rows_for(next(iter(study.metrics)))
    return frozenset(distinct_rows(rows, (study.axis,))[study.axis].tolist())


def index_of(
    origins: Sequence[Origin], metrics: Sequence[str], columns: Sequence[str]
) -> pd.DataFrame:
    """A row for each combination of study, metric and `columns` that the data has."""
    parts = [
        _index(origin, metric, columns)
        for origin in origins
        for metric in metrics
        if metric in origin.metrics
    ]
    index = frames.stacked(parts, ["study", "metric", *columns])
    lacking = {name: frames.constant(BLANK, len(index)) for name in columns if name not in index}
    return index.assign(**lacking) if lacking else index


def _index(origin: Origin, metric: str, columns: Sequence[str]) -> pd.DataFrame:
    study, own_metric, own = origin.study, origin.metrics[metric], origin.own(metric, columns)
    more = [name for name in own.values() if name not in study.dimensions]
    if not more:
        index = series_index(study, own_metric)
    else:
        rows = study.rows_for(own_metric)
        index = distinct_rows(
            rows, (*study.dimensions, *more, *(["metric"] * (rows is study.table)))
        )
        index = index[index["metric"] == own_metric] if rows is study.table else index
    index = index[matching(index, dict(origin.pins))] if origin.pins else index
    named = {"study": origin.name, "metric": metric}
    return frame_of(
        {name: frames.constant(value, len(index)) for name, value in named.items()}
        | {name: frames.as_text(arrays_of(index)[column]) for name, column in own.items()}
    )


def distinct_rows(rows: pd.DataFrame, columns: tuple[str, ...]) -> pd.DataFrame:
    def make() -> pd.DataFrame:
        chunks = (chunk[list(columns)] for chunk in chunks_of(rows))
        return pd.concat([chunk.drop_duplicates() for chunk in chunks]).drop_duplicates()

    return kept_with(rows, ("distinct", *columns), make)
