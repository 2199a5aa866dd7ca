"""Turns what the user did to a control or a chart into a change of the link."""

import contextlib
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from layerscope.errors import LayerscopeError
from layerscope.model.edits import edit, texts_of
from layerscope.model.fields import Pair, format_number
from layerscope.model.kin import shared_quantity
from layerscope.model.study import Study
from layerscope.model.view import BLANK, FIELDS, View, field_of, parameters_of, query_of
from layerscope.query.columns import PLACES
from layerscope.query.first_view import KEEPING_THE_FIT
from layerscope.query.rows import is_number
from layerscope.web.explorer.lenient_link import problem_with
from layerscope.web.suggestions import synonyms
from layerscope.workspace import Workspace

MORE = {"more_studies": "study", "more_metrics": "metric"}
"""Controls for the studies and metrics after the first."""
_FIT = ("fit", "on")
_RANKS = {name: rank for rank, name in enumerate(FIELDS)}


def is_same(name: str, one: Any, other: Any) -> bool:
    """Whether two values of a control mean the same, as `75.0` and `75` do."""
    texts = [sorted(_texts(value)) for value in (one, other)]
    if name in FIELDS and FIELDS[name].control == "text":
        parse = FIELDS[name].codec.parse
        if not any(problem_with((name, text)) for own in texts for text in own):
            texts = [[parse(text) for text in own] for own in texts]
    return texts[0] == texts[1]


def _texts(value: Any) -> list[str]:
    return [str(one) for one in (value if isinstance(value, list | tuple) else [value]) if one]


class Draft:
    """A link's parameters while they are being changed."""

    def __init__(self, workspace: Workspace, parameters: list[Pair]) -> None:
        self._workspace, self._studies = workspace, workspace.studies()
        self._before = self.parameters = parameters
        self.touched: set[str] = set()
        """The parameters that the user set, as opposed to those that a rule cleared."""
        self.moved: set[str] = set()
        """Graphs whose axes plotly.js has moved, so that they must be sent even if unchanged."""

    @property
    def is_changed(self) -> bool:
        return _in_order(self.parameters) != _in_order(self._before)

    def query(self) -> str:
        return query_of(_in_order(self.parameters))

    def cleared(self, earlier: Sequence[Pair]) -> list[Pair]:
        """Those of `earlier` that are gone without the user having asked for it."""
        names = {name for name, _ in earlier} - {*self.touched, "study", "metric", "fit"}
        return [pair for pair in self._before if pair[0] in names and pair not in self.parameters]

    def drop(self, names: Collection[str]) -> None:
        self.parameters = [pair for pair in self.parameters if pair[0] not in names]

    def set_control(self, name: str, value: Any) -> None:
        texts = _texts(value)
        if name in MORE:
            self.parameters = self._spelled_out(self.parameters)
            self._set(MORE[name], [*self._held(MORE[name])[:1], *texts])
            self._match_names()
        elif name == "study" and texts[:1] != self._held(name)[:1] and not self._held(name)[1:]:
            self._open(texts)
        elif name == "metric":
            self._drop_former_kin(texts)
            self._set(name, [*texts, *self._held(name)[1:]])
            self._match_names()
        elif name == "layers":
            self._set(name, [",".join(texts)] if texts else [])
        elif name == "order":
            pairs = [text.partition(":") for text in texts]
            held = {own for own, _ in self.parameters if own.startswith("order.")}
            for own in held | {f"order.{column}" for column, _, _ in pairs}:
                self._set(own, [value for column, _, value in pairs if own == f"order.{column}"])
        else:
            codec = field_of(name).codec
            chosen = [text for text in texts if text != codec.default]
            before = self._held(name)
            self._set(name, chosen or [""] * codec.keeps_blank)
            if name in ("pool", "reduce"):
                self._take_in_all({text.partition(":")[0] for text in {*chosen} - {*before}})

    def apply(self, gesture: Mapping[str, Any]) -> None:
        """A press of a button, or a click or drag on a chart, as assets/explorer.js reports it."""
        match gesture:
            case {"action": "set", "fields": str(fields)}:
                for name, text in parameters_of(fields):
                    self._set(name, [text] if text else [])
            case {"action": "reset"}:
                self._open(self._held("study")[:1])
            case {"action": "alone", "metric": str(name)}:
                self._keep_only(name)
                self.touched.update(PLACES)
            case {"action": "remove", "field": str(name), "entry": str(text)}:
                self.parameters = [pair for pair in self.parameters if pair != (name, text)]
                self.touched.add(name)
            case {"action": "add", "field": str(name), "parts": list(parts)}:
                self._add(name, *(str(part or "").strip() for part in parts))
            case {"action": "zoom", "kind": str(kind), "axes": dict(axes)}:
                for axis, dragged in axes.items():
                    self._zoom(kind, axis, _ends(**dragged))
            case {"action": "unzoom", "kind": str(kind)}:
                self._zoom(kind, "x", None)
                self._zoom(kind, "y", None)
            case {"action": "pick", "key": list(key), "column": str(column), "at": at}:
                self._pick(key, column, at, gesture)

    def _held(self, name: str) -> list[str]:
        return texts_of(self.parameters, name)

    def _set(self, name: str, texts: Sequence[str]) -> None:
        self.touched.add(name)
        base = self.parameters if name in KEEPING_THE_FIT else self._spelled_out(self.parameters)
        if (unique := list(dict.fromkeys(texts))) != texts_of(base, name):
            self.parameters = edit(base, name, unique)

    def _open(self, names: Sequence[str]) -> None:
        self.touched.add("study")
        self.parameters = [*(("study", name) for name in names), _FIT]

    def _spelled_out(self, parameters: list[Pair]) -> list[Pair]:
        """With the fields that `fit` stands for, so that a change leaves the others as they are."""
        if _FIT in parameters:
            with contextlib.suppress(LayerscopeError):  # The page says what is wrong.
                selection = self._workspace.select(View.from_parameters(parameters))
                return selection.asked.replace(metric=selection.view.metrics).parameters()
        return parameters

    def _take_in_all(self, columns: Collection[str]) -> None:
        """A first view picks the values that there is room for. A mean has room for all."""
        study = [("study", name) for name in self._held("study")[:1]]
        metric = [("metric", name) for name in self._held("metric")[:1]]
        for name in filter(self._held, (f"where.{column}" for column in columns)):
            fitted = map(self._spelled_out, ([*study, _FIT], [*study, *metric, _FIT]))
            if any({*self._held(name)} == {*texts_of(own, name)} for own in fitted):
                self._set(name, [])

    def _drop_former_kin(self, chosen: Sequence[str]) -> None:
        """Metrics that shared an axis for measuring one thing leave when the first is another."""
        known = {name: own for study in self._named() for name, own in study.metrics.items()}
        held = self._held("metric")
        is_shared = ["metric"] in (self._held("color"), self._held("dash"))
        if is_shared and held[1:] and known.keys() >= {*held, *chosen}:
            before, after = ([known[n] for n in names] for names in (held, [*chosen, *held[1:]]))
            if shared_quantity(before) and not shared_quantity(after):
                self._keep_only(held[0])

    def _keep_only(self, metric: str) -> None:
        self._set("metric", [metric])
        self.parameters = [p for p in self.parameters if p[0] not in PLACES or p[1] != "metric"]

    def _match_names(self) -> None:
        """A study that spells a shown metric otherwise brings its `same` along."""
        studies = self._named()
        if not studies[1:] and not self._held("same"):
            return
        names = {name for s in studies for name in (*s.metrics, *s.dimensions, s.axis)}
        kept = [text for text in self._held("same") if text.partition(":")[0] in names]
        pairs = (p for s in studies[1:] for m in self._held("metric") for p in synonyms(m, s))
        self._set("same", [*kept, *map(":".join, pairs)])

    def _add(self, name: str, first: str, *rest: str) -> None:
        if name == "label":
            self._set(f"label.{first.removesuffix(':')}", [text for text in rest if text])
        elif name in ("paint", "stroke"):
            value = first.removesuffix(":")
            others = [text for text in self._held(name) if text.rpartition(":")[0] != value]
            self._set(name, [*others, f"{value}:{rest[0]}".removeprefix(":")])
        else:  # A new line takes the place of one that was mistyped.
            valid = [text for text in self._held(name) if not problem_with((name, text))]
            self._set(name, [*valid, ":".join((first, *rest))])

    def _zoom(self, kind: str, axis: str, ends: Sequence[float] | None) -> None:
        others = [text for text in self._held("zoom") if not text.startswith(f"{kind}:{axis}:")]
        own = [":".join([kind, axis, *map(format_number, ends)])] if ends else []
        self._set("zoom", [*others, *own])
        self.moved.add(f"{kind}-graph")

    def _pick(self, key: list[Pair], column: str, at: float, gesture: Mapping[str, Any]) -> None:
        place = gesture.get("value") or self._spelled(column, at)
        if column == "layer" and gesture.get("marks"):
            # A click on a bar asks about that bar, and leaves its neighbours standing.
            standing = [format_number(layer) for layer in gesture.get("standing", ())]
            held = ",".join(self._held("layers")).split(",") if gesture.get("adds") else []
            layers = {text for text in (place, *standing, *held) if text}
            self._set("layers", [",".join(sorted(layers, key=_numeric))])
        self._set("focus", [":".join(pair) for pair in (*key, (column, place)) if pair[0]])

    def _spelled(self, column: str, number: float) -> str:
        """As the study has it, which may be `1e-3` or `0.10`."""
        own = (v for s in self._named() if column in s.dimensions for v in s.values(column))
        equal = (v for v in own if v != BLANK and is_number(v) and float(v) == number)
        return next(equal, format_number(number))

    def _named(self) -> list[Study]:
        return [self._studies[name] for name in self._held("study") if name in self._studies]


def _numeric(text: str) -> float:
    return math.inf if problem_with(("layers", text)) else float(text)


def _in_order(parameters: Sequence[Pair]) -> list[Pair]:
    """As `View.query` would have them, with unknown ones last."""
    return sorted(parameters, key=lambda p: (_RANKS.get(p[0].partition(".")[0], math.inf), p[0]))


def _ends(
    range: Sequence[float],
    scale: str = "linear",
    linear_width: float = 1,
    cells: Sequence[float] | None = None,
) -> list[float]:
    """A dragged range as a link spells it: whole cells, or three digits of the range."""
    low, high = sorted(range)
    if cells:
        middle = (low + high) / 2
        inner = min(low + 0.49, middle), max(high - 0.49, middle)
        return [cells[min(max(round(place), 0), len(cells) - 1)] for place in inner]
    if scale == "log":
        return [float(f"{10**end:.5g}") for end in (low, high)]
    if scale == "symlog":
        return [float(f"{linear_width * math.sinh(e * math.log(10)):.5g}") for e in (low, high)]
    digits = max(2 - math.floor(math.log10(high - low or 1)), 0)
    return [round(end, digits) for end in (low, high)]
