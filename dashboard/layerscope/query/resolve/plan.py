"""Writes a resolved view down as a Query."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from layerscope.errors import ViewError
from layerscope.model.view import BLANK, View
from layerscope.query.columns import PLACES, Column, Origin, index_of, pairs_of
from layerscope.query.estimate.outcomes import with_defaults
from layerscope.query.query import Agreement, Comparison, Part, Query
from layerscope.query.rows import matching, only


@dataclass(frozen=True)
class Plan:
    origins: Sequence[Origin]
    view: View
    columns: Mapping[str, Column]
    axis: str
    keys: Sequence[str]
    along: tuple[str, ...]
    x: str = ""
    index: pd.DataFrame | None = None
    """All the combinations that the data has, to tell which parts have rows."""

    def query(self, metrics: Sequence[str]) -> Query:
        view, filters = self.view, dict(self.view.where)
        parts = tuple(self._parts(metrics))
        query = Query(
            parts,
            tuple(key for key in self.keys if key not in (self.axis, "study", "metric")),
            self._attributes,
            self._dividing,
            tuple((name, values) for name, values in view.where if name not in self.columns),
            view.pool,
            self._comparison(),
            band=view.band,
        )
        others = [name for name in (self.x, view.text) if self._is_metric(name)]
        is_whole = "best" not in dict(view.reduce).values() and not view.top
        return replace(
            query,
            beside=tuple(
                (name, self._companion(query, name)) for name in dict.fromkeys(others) if name
            ),
            reduce=view.reduce,
            select=view.select,
            shows_selected=bool(
                view.select and is_whole and self._is_selected(*view.select, filters)
            ),
            along=self.along,
            units=view.units == "on",
            y=view.y,
            is_by_depth=view.x == "relative" or view.y == "best_depth",
            reference=view.reference,
            top=view.top,
            rank=view.rank if view.top else "highest",
        )

    def spelled(self, query: Query) -> View:
        """The view with the positive class and the threshold, where its parts agree on them."""
        changes = {}
        for field in ("positive", "threshold"):
            chosen = {getattr(part, field) for part in query.parts} - {"", None}
            if len(chosen) == len(self.origins) == 1:
                changes[field] = chosen.pop()
        return self.view.replace(**changes)

    @property
    def _attributes(self) -> tuple[str, ...]:
        """Those that are drawn."""
        view, kinds = self.view, {name: column.kind for name, column in self.columns.items()}
        drawn = [self.x, view.text, view.ticks, *(getattr(view, field) for field in PLACES)]
        return tuple(name for name, kind in kinds.items() if name in drawn and kind == "attribute")

    @property
    def _dividing(self) -> tuple[str, ...]:
        placed = {getattr(self.view, field) for field in PLACES}
        return tuple(name for name in self._attributes if name in placed)

    def _is_metric(self, name: str | None) -> bool:
        return name not in self.columns and any(name in origin.metrics for origin in self.origins)

    def _is_selected(self, name: str, value: str, filters: Mapping[str, Sequence[str]]) -> bool:
        return value in filters.get(name, self.view.metrics if name == "metric" else [value])

    def _comparison(self) -> Comparison | None:
        if not (pair := self.view.minus or self.view.divide):
            return None
        is_drawn = pair[0] in self.along and self._is_selected(*pair, dict(self.view.where))
        return Comparison("minus" if self.view.minus else "divide", *pair, is_drawn)

    def _companion(self, query: Query, metric: str) -> Query:
        """The same steps for another metric, but for those that run over the metrics."""
        is_kept = query.comparison and query.comparison.column != "metric"
        names = [name for name, _ in self.view.where if name in self.columns]
        names = [name for name in names if name not in ("study", "metric")]
        view = self.view.replace(where=tuple(p for p in self.view.where if p[0] != "metric"))
        own = replace(self, view=view, index=index_of(self.origins, [metric], names))
        if not (parts := tuple(own._parts([metric]))):
            field = "x" if metric == self.x else "text"
            raise ViewError(f"No selected row has {metric}. Choose another {field}.", field)
        return replace(
            query,
            parts=parts,
            carried=query.dividing,
            pool=tuple(name for name in query.pool if name != "metric"),
            comparison=query.comparison if is_kept else None,
        )

    def _parts(self, metrics: Sequence[str]) -> Iterator[Part]:
        """The filters are widened to take in a baseline, a reference and the rows to choose on."""
        view, filters = self.view, {n: set(v) for n, v in self.view.where if n in self.columns}
        for name, value in pairs_of(view).values():
            if name in filters:
                filters[name].add(value)
        index = None if self.index is None else only(self.index, matching(self.index, filters))
        for origin in self.origins:
            for metric in (name for name in metrics if name in origin.metrics):
                own = {"study": [origin.name], "metric": [metric]}
                if index is None or matching(index, own).any():
                    yield self._part(origin, metric, filters)
                elif (wider := self._for_baseline(own, filters)) is not None:
                    yield self._part(origin, metric, wider)

    def _for_baseline(
        self, source: Mapping[str, list[str]], filters: Mapping[str, set[str]]
    ) -> dict[str, set[str]] | None:
        """A study or metric that lacks a dimension is the baseline of all its values."""
        pairs = filter(None, (self.view.minus, self.view.divide, self.view.reference))
        if self.index is None or all(source.get(name) != [value] for name, value in pairs):
            return None
        rows = only(self.index, matching(self.index, source))
        wider = {column: own for column, own in filters.items() if (rows[column] != BLANK).any()}
        return wider if matching(rows, wider).any() else None

    def _part(self, origin: Origin, metric: str, filters: Mapping[str, set[str]]) -> Part:
        view, study, own_metric = self.view, origin.study, origin.metrics[metric]
        own = {column: filters[name] for name, column in origin.own(metric, list(filters)).items()}
        for column, values in origin.pins:
            own[column] = own.get(column, set(values)) & set(values)
        keys = origin.own(metric, [key for key in self.keys if key != self.axis])
        attributes = self._attributes
        for name in (*keys, *attributes):
            if name in origin.columns and (origin.columns[name][1] == "attribute") != (
                name in attributes
            ):
                raise ViewError(
                    f"“{name}” tells series apart in one study and only describes them in another. "
                    "Give it one role in both, on the data page.",
                    "study",
                )
        is_scored = own_metric in study.scored_metrics
        chosen = with_defaults(study, view, own_metric) if is_scored else View()
        return Part(
            study,
            (origin.name, study.fingerprint),
            own_metric,
            tuple((name, tuple(sorted(values))) for name, values in sorted(own.items())),
            tuple(keys.values()),
            bool(view.pool),
            chosen.positive,
            chosen.threshold,
            Agreement(view.between, view.at, view.agreement) if view.between else None,
            tuple(origin.own(metric, attributes).values()),
            tuple(origin.renames.items()),
            dividing=tuple(origin.own(metric, self._dividing).values()),
        )
