"""Views worth a look, worked out from a study's columns. Each is an ordinary link.

No row is read here, so that the overview stays quick with hundreds of studies.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from layerscope.catalog import Snapshot
from layerscope.model.fields import Pair
from layerscope.model.study import Study
from layerscope.model.view import View
from layerscope.query.links import listed_studies
from layerscope.query.resolve import plain_metrics
from layerscope.query.rows import is_number
from layerscope.workspace import Workspace

_SPELLINGS = {"acc": "accuracy", "auc": "auroc", "rocauc": "auroc", "ppl": "perplexity"}
_VALIDATION = r"val|valid|validation|dev"
_TIME = r"(global_|train(ing)?_)?(step|epoch|iter|iteration)s?|checkpoint|ckpt|tokens(_seen)?"
_SIZE = r"(n_|num_)?(params|parameters)|(model_)?size|flops"
_CONTROL = r"control|shuffled?|permuted|random([ _-]\w+)?"
_NAMELESS = ("value", "score", "effect", "mean")
"""Two studies that share such a name need not measure the same thing."""
_MOST_COMPARED = 12
_MOST_PANELS = 6


class Suggestion(NamedTuple):
    text: str
    view: View


def listed(studies: Mapping[str, Study], also: Collection[str] = ()) -> Mapping[str, Study]:
    offered = {*also, *(study.id for study in listed_studies(studies))}
    return {name: study for name, study in studies.items() if name in offered}


@lru_cache(4096)
def meaning(metric: str) -> str:
    """One spelling for the names under which people save the same metric."""
    word = re.sub(r"[^a-z0-9]", "", metric.lower()) or metric
    word = word.removesuffix("score") or word
    return _SPELLINGS.get(word, word)


def synonyms(metric: str, other: Study) -> list[Pair]:
    """The `same` that `other` needs to be drawn with `metric`."""
    if metric in other.metrics:
        return []
    return [(name, metric) for name in other.metrics if meaning(name) == meaning(metric)][:1]


class Suggester:
    def __init__(self, studies: Mapping[str, Study]) -> None:
        self._made: dict[tuple[Study, str], list[Suggestion]] = {}
        self._alike: dict[tuple[object, ...], list[Study]] = defaultdict(list)
        for study in listed(studies).values():
            for kind in {_kind(study, metric) for metric in plain_metrics(study)}:
                self._alike[kind].append(study)

    def suggest(self, study: Study, metric: str = "") -> list[Suggestion]:
        """For `metric`, or else for the one that the study opens with."""
        metrics = plain_metrics(study)
        opening = re.search(r"(?:^|&)metric=([^&]*)", study.default_view)
        wanted = (metric, opening[1] if opening else "", *metrics)
        if not (metric := next((name for name in wanted if name in metrics), "")):
            return []
        if (study, metric) not in self._made:
            self._made[study, metric] = self._suggest(study, metric)
        return self._made[study, metric]

    def _suggest(self, study: Study, metric: str) -> list[Suggestion]:
        ideas = _Ideas(study, metric)
        found = [*ideas.of_the_best(), *ideas.over_time(), *ideas.of_heads(), *ideas.of_controls()]
        return [*found, *ideas.of_two_metrics(), *ideas.together(self._partner(study, metric))]

    def _partner(self, study: Study, metric: str) -> Study | None:
        """Of the other studies of this metric, the one with the most in common."""

        def likeness(other: Study) -> tuple[int, int]:
            shared = [
                name for name in ("model", "dataset") if name in own and name in other.dimensions
            ]
            values = sum(len(set(study.values(name)) & set(other.values(name))) for name in shared)
            return values, -len(own.symmetric_difference(other.dimensions))

        own = set(study.dimensions)
        others = [s for s in self._alike[_kind(study, metric)][:_MOST_COMPARED] if s.id != study.id]
        return None if meaning(metric) in _NAMELESS else max(others, key=likeness, default=None)


_suggesters: WeakKeyDictionary[Snapshot, Suggester] = WeakKeyDictionary()


def suggester_of(workspace: Workspace, snapshot: Snapshot) -> Suggester:
    """Made once for a snapshot, since it looks at every study."""
    if snapshot not in _suggesters:
        _suggesters[snapshot] = Suggester(workspace.studies(snapshot))
    return _suggesters[snapshot]


def _kind(study: Study, metric: str) -> tuple[object, ...]:
    """Matrices go together only if they have the same columns, and no percentage with a share."""
    is_percentage = study.metrics[metric].highest == 100
    return study.axis, study.grid and study.dimensions, meaning(metric), is_percentage


def _named(pattern: str, names: Iterable[str]) -> str:
    return next((name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)), "")


class _Ideas:
    def __init__(self, study: Study, metric: str) -> None:
        self.study, self.metric = study, metric
        values = {name: study.values(name) for name in study.dimensions}
        self.varying = {name: own for name, own in values.items() if len(own) > 1}
        self.numeric = [name for name, own in self.varying.items() if all(map(is_number, own))]
        self.direction = study.metrics[metric].direction

    def _idea(self, text: str, **fields: Any) -> Suggestion:
        return Suggestion(text, View(**{"study": self.study.id, "metric": self.metric, **fields}))

    def _value_like(self, pattern: str) -> Pair | None:
        pairs = ((name, _named(pattern, values)) for name, values in self.varying.items())
        return next((pair for pair in pairs if pair[1]), None)

    def of_the_best(self) -> Iterator[Suggestion]:
        if not self.direction or self.study.grid:
            return
        best: dict[str, Any] = {"reduce": (("layer", "best"),)}
        kept: dict[str, tuple[str, ...]] = {}
        if choosing := self._value_like(_VALIDATION):
            split, others = choosing[0], [v for v in self.varying[choosing[0]] if v != choosing[1]]
            reported = _named(r"test\w*", others) or _named(r"(?!train).*", others)
            if reported:
                best["select"], kept[split] = choosing, (reported,)
        if control := self._value_like(_CONTROL):
            kept[control[0]] = tuple(v for v in self.varying[control[0]] if v != control[1])
        best["where"] = tuple(sorted(kept.items()))
        spent = {pair[0] for pair in (choosing, control) if pair} | set(self.numeric)
        names = sorted((n for n in self.varying if n not in spent), key=lambda n: n != "model")
        text = "Leaderboard, chosen on validation" if "select" in best else "Leaderboard"
        if len(names) > 1:
            yield self._idea(text, kind="heatmap", rows=names[0], x=names[1], **best)
        elif names:
            yield self._idea(text, kind="bar", x=names[0], **best)
        elif "select" in best:
            yield self._idea("Best layer, chosen on validation", select=choosing)
        sizes = [a for a in self.study.attributes if is_numeric(self.study, a)] + self.numeric
        if size := _named(_SIZE, sizes):
            colour = next((name for name in names if name != "model"), None)
            yield self._idea("Scaling", kind="line", x=size, xscale="log", color=colour, **best)

    def over_time(self) -> Iterator[Suggestion]:
        if time := _named(_TIME, self.numeric):
            steps = sorted(float(step) for step in self.varying[time] if step[-1].isdigit())
            is_geometric = len(steps) > 3 and steps[-1] > 8 * steps[len(steps) // 2]
            scale = "linear" if not is_geometric else "log" if steps[0] > 0 else "symlog"
            yield self._idea("Over training", kind="line", x=time, xscale=scale, color="layer")
            yield self._idea(f"At the last {time}", reduce=((time, "last"),))

    def of_heads(self) -> Iterator[Suggestion]:
        if unit := _named(r"(\w+_)?(head|neuron|expert|feature)", self.varying):
            rank = {"higher": "highest", "lower": "lowest", None: "largest"}[self.direction]
            yield self._idea(f"Top {unit.rpartition('_')[2]}s", kind="bar", top=10, rank=rank)

    def of_controls(self) -> Iterator[Suggestion]:
        affixes = {
            name.removeprefix(self.metric).removesuffix(self.metric).strip(" _"): name
            for name in self.study.metrics
            if name != self.metric and (name.startswith(self.metric) or name.endswith(self.metric))
        }
        if affix := _named(_CONTROL, affixes):
            both = (self.metric, affixes[affix])
            yield self._idea("Selectivity", metric=both, minus=("metric", both[1]))
        elif baseline := self._value_like(_CONTROL):
            is_probe = self.direction == "higher"
            text = "Selectivity" if is_probe else f"Minus {baseline[1]}"
            yield self._idea(text, minus=baseline)

    def of_two_metrics(self) -> Iterator[Suggestion]:
        taken = (self.metric, "prediction", *self.study.scored_metrics)
        others = [name for name in self.study.metrics if name not in taken]
        if others and not self.study.grid:
            shown = (self.metric, *others)[:_MOST_PANELS]
            yield self._idea("Metrics side by side", kind="line", metric=shown, facet="metric")
            text = f"Scatter against {self.study.metrics[others[0]].words}"
            yield self._idea(text, kind="scatter", x=others[0], color="layer")

    def together(self, other: Study | None) -> Iterator[Suggestion]:
        if other:
            same = tuple(synonyms(self.metric, other))
            both = (self.study.id, other.id)
            yield self._idea(f"Together with {other.title or other.id}", study=both, same=same)


def is_numeric(study: Study, attribute: str) -> bool:
    return attribute in study.table and study.table[attribute].dtype.kind in "iuf"
