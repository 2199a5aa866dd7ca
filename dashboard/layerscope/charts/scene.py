"""What the charts of a view share: its series, their places, names and looks."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pandas as pd

from layerscope.charts import palette
from layerscope.charts.hover import point_texts
from layerscope.charts.ordering import shown_order
from layerscope.charts.series import PLACE, Series, X, symbols_of
from layerscope.errors import ViewError
from layerscope.lazy import cached_property
from layerscope.model.encoding import Encoding
from layerscope.model.kin import shared_quantity
from layerscope.model.marks import MARKERS, Key
from layerscope.model.metrics import Metric, plain
from layerscope.model.result import LABEL, Result
from layerscope.model.view import BLANK, View
from layerscope.query import frames
from layerscope.query.depth import depths
from layerscope.query.names import rounded, series_name, short_number
from layerscope.query.resolve import Selection
from layerscope.query.rows import arrays_of, values_in
from layerscope.query.steps.compare import JOINTS
from layerscope.query.steps.pairing import grouped
from layerscope.stats.estimate import Bools, Floats

_MOST_ENDS = 4
"""Networks of one kind differ in the names of no more layers than their embeddings and heads."""
_REDUCED = {"max": "maximum over {}", "min": "minimum over {}", "mean": "mean over {}"}


@dataclass(frozen=True)
class Scene:
    selection: Selection
    result: Result
    cut: str = ""
    """The name of the row or column of a matrix, where only that is left."""
    _orders: dict[str, list[str]] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def view(self) -> View:
        return self.selection.view

    @cached_property
    def encoding(self) -> Encoding:
        return self.selection.encoding

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The result's, with each column that is on a channel as text."""
        frame, encoding = self.result.frame, self.encoding
        is_named = arrays_of(frame)[encoding.x].dtype.kind not in "iuf"
        names = {*encoding.shown, encoding.ticks, encoding.x * is_named} - {"", *self.result.keys}
        return frame.assign(**{n: frames.as_text(frame[n]) for n in names}) if names else frame

    def having(self, kept: Bools) -> "Scene":
        return (
            self
            if kept.all()
            else replace(self, result=self.result.having(self.result.frame[kept]))
        )

    def at(self, places: Floats) -> "Scene":
        return self.having(np.isin(self.columns[PLACE], places))

    @cached_property
    def without_reference(self) -> "Scene":
        """For charts that draw the reference as no series of its own."""
        if not (reference := self.view.reference):
            return self
        return self.having(np.asarray(self.frame[reference[0]] != reference[1]))

    def saved_order(self, column: str) -> list[str]:
        """Every value in the whole studies, which keeps colours steady."""
        if not column:
            return [""]
        known, own = (
            self.selection.columns.get(column),
            arrays_of(self.frame)[column].categories.tolist(),
        )
        if known is None or self.selection.is_agreement:
            return list(own)
        return (
            list(known.values)
            if set(own) <= set(known.values)
            else frames.united([known.values, own])
        )

    def drawn(self, column: str) -> list[str]:
        """A column's values in view. The reference has a look of its own, so it is left out."""
        if column and column not in self._orders:
            present, first = (
                set(values_in(self.frame, column)),
                dict(self.view.order).get(column, ()),
            )
            saved = [value for value in self.saved_order(column) if value in present]
            is_fixed = column in ("study", "metric", self.result.axis)
            saved = (
                list(dict.fromkeys([*filter(present.__contains__, first), *saved]))
                if is_fixed
                else shown_order(saved, first)
            )
            # Where a matrix has the same names on both sides, like must meet like on its diagonal.
            rows = self.encoding.rows
            if column == self.encoding.x != rows and not first and present == set(self.drawn(rows)):
                saved = self.drawn(rows)
            self._orders[column] = [v for v in saved if (column, v) != self.view.reference]
        return self._orders.get(column, [""])

    def in_order(self, keys: Iterable[Key]) -> list[Key]:
        """Distinct keys that have the same columns."""
        found = list(dict.fromkeys(keys))
        ranks = {name: {v: i for i, v in enumerate(self.drawn(name))} for name, _ in found[0]}
        return sorted(found, key=lambda key: [ranks[name].get(value, -1) for name, value in key])

    @cached_property
    def named_places(self) -> list[str]:
        """The values across the chart, where they are no numbers; else none."""
        x = self.encoding.x
        if arrays_of(self.frame)[x].dtype != "category":
            return []
        values = self.drawn(x)
        is_numeric = frames.numbers_of(values) is not None and x not in ("study", "metric")
        is_free = x == self.result.axis or not (BLANK in values or x in dict(self.view.order))
        return [] if is_numeric and (is_free or x not in self.result.keys) else values

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        columns = {name: np.asarray(own) for name, own in arrays_of(self.frame).items()}
        columns |= symbols_of(columns)
        across = self.frame[self.encoding.x]
        if self.named_places:
            places = pd.Index(self.named_places).get_indexer(columns[self.encoding.x]).astype(float)
        elif across.dtype == "category":
            numbers = pd.to_numeric(across.array.categories, errors="coerce")
            places = numbers.to_numpy(dtype=float)[across.array.codes]
        else:
            places = across.to_numpy(dtype=float)
        is_relative = self.view.x == "relative" and self.is_along_axis
        return columns | {PLACE: places, X: places / self.depths[0] if is_relative else places}

    @cached_property
    def depths(self) -> tuple[Floats, str]:
        return depths(self.result, self.selection.query)

    @property
    def is_along_axis(self) -> bool:
        return self.encoding.x == self.result.axis

    @cached_property
    def places(self) -> Floats:
        places = self.columns[PLACE]
        if not np.isfinite(places).any():
            raise ViewError(f"No point has a value of {self.encoding.x}. Choose another x.", "x")
        return np.unique(places[np.isfinite(places)])

    @cached_property
    def apart(self) -> list[str]:
        """The columns whose values make a series' key."""
        encoding, is_dotted = self.encoding, self.selection.main_kind == "scatter"
        shown = replace(encoding, color="").shown if is_dotted else encoding.shown
        keys = self.result.keys_but(*(() if self.view.top else encoding.along))
        alone = [
            name for name in ("study", "metric") if len(self.selection.columns[name].values) < 2
        ]
        return [
            name for name in dict.fromkeys([*keys, *shown]) if name not in alone or name in shown
        ]

    @cached_property
    def varying(self) -> list[str]:
        return frames.varying(self.frame, self.apart)

    @cached_property
    def series(self) -> list[Series]:
        columns, found = self.columns, {}
        for rows in grouped(self.frame, self.apart):
            rows = rows[np.isfinite(columns[PLACE][rows])]
            if len(rows):
                key = tuple((name, columns[name][rows[0]]) for name in self.apart)
                found[key] = Series(
                    key, rows[np.argsort(columns[PLACE][rows], kind="stable")], columns
                )
        return [found[key] for key in self.in_order(found)] if len(self.places) else []

    @cached_property
    def names(self) -> dict[Key, str]:
        return {series.key: self.name(series.key) for series in self.series}

    @cached_property
    def texts(self) -> np.ndarray:
        """What pointing at each row's point tells."""
        along = dict.fromkeys([*self.encoding.along, self.encoding.x])
        across = [name for name in along if name not in self.varying]
        return point_texts(self.result, self.columns, across, self.labels, self.heading)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The result's, under the view's display names. A difference still says that it is one."""
        own, comparison = dict(self.view.label), self.selection.query.comparison
        named = dict(self.result.metrics)
        for name, metric in named.items() if own and self.view.y == "value" else ():
            subject, joint, baseline = metric.words, "", ""
            if comparison and JOINTS[comparison[0]] in subject:
                how, column, value, _ = comparison
                subject, joint, baseline = subject.rpartition(JOINTS[how])
                if value in own or (column in own and column != "metric"):
                    baseline = series_name(((column, value),), [column], own, own)
            label, unit = own.get(metric.name, subject), "" if metric.name in own else metric.unit
            named[name] = replace(metric, label=label + joint + baseline, unit=unit)
        return named

    @cached_property
    def labels(self) -> dict[str, str]:
        """What each metric, study and renamed value or column is called."""
        titles = [study.title for study in self.selection.studies]
        named = zip(self.view.studies, titles, strict=False)
        studies = {name: title for name, title in named if title and titles.count(title) == 1}
        metrics = {name: metric.words for name, metric in self.metrics.items()}
        return studies | self._given_labels | metrics

    @cached_property
    def layer_labels(self) -> dict[str, str]:
        """The name of each value of the axis on which all the series that have it agree."""
        if LABEL not in self.frame or self.result.axis not in self.result.keys:
            return {}
        labels, places = self.frame[LABEL].fillna(""), self.frame[self.result.axis]
        # Beyond the end of one network, the names of another would pass for those of both.
        if (
            labels.where(labels != "").groupby(places, observed=True).nunique() > 1
        ).sum() > _MOST_ENDS:
            return {}
        names = labels.groupby(places, observed=True)
        agreed = names.first()[names.nunique() == 1]
        return dict(agreed[agreed != ""].items())

    @cached_property
    def _given_labels(self) -> dict[str, str]:
        return dict(self.view.label)

    def label(self, column: str, value: str) -> str:
        own = self._given_labels
        if column in ("study", "metric"):
            return self.labels.get(value, value)
        if column == self.result.axis and value in self.layer_labels:
            return own.get(self.layer_labels[value], own.get(value, self.layer_labels[value]))
        known = self.selection.columns.get(column)
        is_size = known and known.kind == "attribute" and value.isdecimal() and len(value) > 6
        usual = short_number(float(value)) if is_size else self._rounded.get((column, value), value)
        return own.get(value, usual)

    @cached_property
    def _rounded(self) -> dict[tuple[str, str], str]:
        """By column and value."""
        columns = (own for own in self.selection.columns.items() if own[1].kind == "dimension")
        return {
            (name, v): short for name, own in columns for v, short in rounded(own.values).items()
        }

    def heading(self, column: str) -> str:
        """What a column is called on an axis or above a legend."""
        known = self.selection.columns.get(column)
        if not known and column in self.metrics:
            return self.metrics[column].title
        return self._given_labels.get(column) or (known.label if known else plain(column))

    def name(self, key: Key, columns: Collection[str] | None = None) -> str:
        named = tuple((column, self.label(column, value)) for column, value in key)
        headings = {column: self.heading(column) for column, _ in key}
        told = self.varying if columns is None else columns
        told = [name for name in told if self._twins.get(name) not in told]
        return series_name(named, told, headings=headings)

    @cached_property
    def _twins(self) -> dict[str, str]:
        """Each column that only repeats an earlier one, with that one."""
        pairs = combinations(self.varying, 2)
        return {b: a for a, b in pairs if all(one.of(a) == one.of(b) for one in self.series)}

    def value_title(self, members: Sequence[Series]) -> str:
        names = set().union(*(one["metric"].tolist() for one in members))
        metrics = [metric for name, metric in self.metrics.items() if name in names]
        title = metrics[0].title if len(metrics) == 1 else self._shared_title(metrics)
        # A figure travels without its caption, so its axis tells how a column was removed.
        steps = [
            _REDUCED.get(how, f"{how} {{}}").format(self.heading(n)) for n, how in self.view.reduce
        ]
        is_told = steps and self.view.y == "value"
        return self.view.ytitle or (f"{title}, {', '.join(steps)}" if is_told else title)

    def _shared_title(self, metrics: Sequence[Metric]) -> str:
        is_as_saved = metrics and self.view.y == "value" and not self.selection.query.comparison
        if not is_as_saved or not (quantity := shared_quantity(metrics)):
            return "value"
        return replace(metrics[0], label=quantity).title

    @cached_property
    def ramp(self) -> palette.Ramp | None:
        """Where the colours run along ordered values."""
        color, view = self.encoding.color, self.view
        is_axis = color == self.selection.axis
        return (
            palette.ramp(self.saved_order(color), self.drawn(color), is_axis, view.zscale)
            if color
            else None
        )

    @cached_property
    def colours(self) -> dict[str, str]:
        color = self.encoding.color
        return palette.colours(
            self.saved_order(color), self.drawn(color), self.view.paint, self.ramp
        )

    @cached_property
    def strokes(self) -> dict[str, str]:
        dash = self.encoding.dash
        return palette.strokes(self.saved_order(dash), self.drawn(dash), self.view.stroke)

    @cached_property
    def markers(self) -> dict[str, str]:
        """Shapes follow the colours, so that points which coincide do not hide each other."""
        order = self.saved_order(self.encoding.color)
        return {v: MARKERS[0 if self.ramp else i % len(MARKERS)] for i, v in enumerate(order)}

    def colour(self, series: Series) -> str:
        return self.colours.get(series.of(self.encoding.color), palette.GREY)

    def stroke(self, series: Series) -> str:
        if series.has(self.view.reference):
            return "dotted"
        return self.strokes[series.of(self.encoding.dash)]

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Those that are true of every chart of the view."""
        missing = (error.fact for error in self.selection.missing)
        found = [*missing, *self.selection.flags, *self.result.notes.all_warnings()]
        if lost := np.count_nonzero(
            np.isfinite(self.columns["value"]) & ~np.isfinite(self.columns[PLACE])
        ):
            found.append(f"Points left out for having no {plain(self.encoding.x)}: {lost:,}.")
        return tuple(found)

    def is_wide(self, kind: str) -> bool:
        """Of the charts shown together, the main one has the page's width to itself."""
        return kind == self.selection.main_kind
