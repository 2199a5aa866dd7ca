"""A view that has been checked against its studies."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, takewhile

from layerscope.errors import NotFoundError
from layerscope.lazy import cached_property
from layerscope.model.counting import one_apart, unlike_counts
from layerscope.model.encoding import Encoding
from layerscope.model.study import Study, title_of
from layerscope.model.view import Pair, View
from layerscope.query.columns import Column, layers_of, pairs_of
from layerscope.query.query import Query


@dataclass(frozen=True)
class Selection:
    studies: tuple[Study, ...]
    asked: View
    """The view as given, over the study's default view."""
    view: View
    """The same with every default spelled out: what a shared link holds."""
    columns: Mapping[str, Column]
    query: Query
    encoding: Encoding
    axis: str
    series: int = 0
    """How many are drawn."""
    partial: tuple[str, ...] = ()
    """What the filters leave out."""
    missing: tuple[NotFoundError, ...] = ()
    """Filter values that no longer exist."""

    @property
    def study(self) -> Study:
        return self.studies[0]

    @property
    def title(self) -> str:
        return title_of(self.studies)

    @cached_property
    def subsets(self) -> dict[str, tuple[str, ...]]:
        """The filters that leave out some value, other than a baseline."""
        compared, columns = pairs_of(self.view).values(), self.columns
        return {
            name: values
            for name, values in self.view.where
            if name in columns
            and any(v not in values and (name, v) not in compared for v in columns[name].values)
        }

    @property
    def is_narrowed(self) -> bool:
        """Whether values are left out that the view itself did not leave out."""
        return bool(self.partial and self.subsets.keys() - dict(self.asked.where))

    @property
    def is_agreement(self) -> bool:
        return self.query.parts[0].agreement is not None

    @property
    def has_best_layers(self) -> bool:
        """Whether a table of best layers would mean anything."""
        averaged = self.axis in self.view.pool or (self.axis, "mean") in self.view.reduce
        is_single = len(dict(self.view.where).get(self.axis, ())) == 1
        is_square = self.view.rows == f"{self.axis}_2"
        return not (self.is_agreement or averaged or is_single or is_square)

    @property
    def reduced_first(self) -> tuple[Pair, ...]:
        """The reductions that come before any of the layers, and so shape the curves."""
        return tuple(takewhile(lambda pair: pair[0] != self.axis, self.view.reduce))

    @property
    def is_directed(self) -> bool:
        """Whether a metric is known to be better one way. Otherwise no layer is called best."""
        return any(part.study.metrics[part.metric].direction for part in self.query.parts)

    @property
    def kinds(self) -> tuple[str, ...]:
        """The view's charts, the one that suits it best first."""
        view, x = self.view, self.columns.get(self.encoding.x)
        if view.kind or x is None:
            return (view.kind or "scatter",)
        if view.top:
            return ("bar", "heatmap")
        is_named = x.kind != "axis" and x.numbers is None
        main = "heatmap" if view.rows else "bar" if is_named else "line"
        return tuple(dict.fromkeys([main, "line", "heatmap", "bar"]))

    @property
    def main_kind(self) -> str:
        return self.kinds[0]

    @property
    def main(self) -> "Selection":
        """With only its main chart."""
        return replace(self, view=self.view.replace(kind=self.main_kind))

    @property
    def flags(self) -> tuple[str, ...]:
        """The reader's doubts, but for those on metrics not drawn and on series that are pooled."""
        queries = (self.query, *(other for _, other in self.query.beside))
        drawn = {part.metric for query in queries for part in query.parts}
        own = (
            f"{study.id}: {flag}" if len(self.studies) > 1 else flag
            for study in self.studies
            for flag in study.flags
            if not _names_only(flag, study.metrics.keys() - drawn)
            if not any(f"of “{name}” are read as series." in flag for name in self.view.pool)
        )
        return (*own, *_transposed(self.studies), *_counted_apart(self.studies))

    @property
    def credits(self) -> tuple[str, ...]:
        """The studies' sources and their authors' caveats."""
        sources = (f"Source: {s.source.rstrip('.')}." for s in self.studies if s.source)
        return tuple(dict.fromkeys([*sources, *(note for s in self.studies for note in s.notes)]))


def _transposed(studies: Sequence[Study]) -> Iterator[str]:
    """Of a pair of layers, the one whose column comes first is the axis."""
    for one, other in combinations(studies, 2):
        if (name := one.headings.get("layer")) and name == other.headings.get("layer_2"):
            yield (
                f"The {name} is the layer in {one.id}, but the second layer in {other.id}. "
                "On the data page, make the same column the layer in both."
            )


def _counted_apart(studies: Sequence[Study]) -> Iterator[str]:
    layers = list(map(layers_of, studies)) if studies[1:] else []
    if pair := one_apart(layers):
        said = unlike_counts([studies[at].id for at in pair], [layers[at] for at in pair])
        yield f"{said} The data page renumbers either."


def _names_only(flag: str, names: set[str]) -> bool:
    quoted = set(re.findall("“(.*?)”", flag))
    return bool(quoted) and quoted <= names
