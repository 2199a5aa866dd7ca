"""The titles that views get when nobody types one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from layerscope.model.metrics import plain
from layerscope.model.view import FIELDS, View, field_of

if TYPE_CHECKING:
    from layerscope.query.resolve import Selection
_MOST_NAMED = 3
_PLACE_OF_THE_BEST = {"best_layer": "best layer for", "best_depth": "depth of the best layer for"}


def metric_names(selection: Selection) -> dict[str, str]:
    """What each metric of the studies is called in this view."""
    same, names = dict(selection.view.same), dict[str, str]()
    for study in selection.studies:
        names |= {name: m.words for name, m in study.metrics.items() if name not in names}
    labels = dict(selection.view.label)
    return {name: labels.get(name, words) for name, words in names.items() if name not in same}


def default_title(selection: Selection) -> str:
    """What one chart shows: its studies, metrics and kind, and how its data were narrowed."""
    view = selection.view
    x = selection.encoding.x if selection.encoding.x in selection.columns else view.x
    if view.title:
        return view.title
    names = dict(view.label) | metric_names(selection)

    def called(column: str) -> str:
        return names.get(column) or plain(column)

    def told(column: str, value: str) -> str:
        from layerscope.query.names import series_name  # The app starts before pandas is there.

        return series_name(((column, value),), [column], names, names)

    baselines = [pair for pair in (view.minus, view.divide) if pair]
    subject = ", ".join(called(name) for name in view.metrics if ("metric", name) not in baselines)
    if view.y in _PLACE_OF_THE_BEST:
        subject = f"{_PLACE_OF_THE_BEST[view.y]} {subject}"
    if x != selection.axis and not (view.top or selection.is_agreement):
        subject += f" {'against' if selection.main_kind == 'scatter' else 'by'} {called(x)}"
    facts = [FIELDS["kind"].codec.choices[selection.main_kind].lower()]
    for name, values in view.where:
        column = selection.columns.get(name)
        if len(values) <= _MOST_NAMED and not (column and len(values) >= len(column.values)):
            is_plain = name in ("model", "dataset")
            listed = ", ".join(names.get(value, value) for value in values)
            facts.append(listed if is_plain else f"{called(name)} {listed}")
    facts += [f"minus {told(*view.minus)}"] if view.minus else []
    facts += [f"divided by {told(*view.divide)}"] if view.divide else []
    for name, how in view.reduce if view.y == "value" else ():
        facts.append(f"{how} {'over ' * (how in ('max', 'min', 'mean'))}{called(name)}")
    facts += [f"{view.top} {view.rank}"] if view.top else []
    return f"{selection.title}: {subject} ({'; '.join(facts)})"


def told_apart(title: str, view: View, taken: Mapping[str, str]) -> str:
    """`title`, with what sets `view` apart from the one that `taken` gives for that title."""
    if title in taken:
        title = " · ".join([title, *_differences(view, View.parse(taken[title]))[:2]])
    numbered = (f"{title} · {number}" for number in range(2, len(taken) + 2))
    return next(name for name in (title, *numbered) if name not in taken)


def _differences(view: View, other: View) -> list[str]:
    own, others = view.parameters(), other.parameters()
    said = []
    for parameter in dict.fromkeys(name for name, _ in [*own, *others]):
        now, then = ([v for name, v in pairs if name == parameter] for pairs in (own, others))
        if now != then:
            field = field_of(parameter)
            name = parameter.partition(".")[2] or field.label.lower()
            values = [field.codec.choices.get(value, value) or "none" for value in now]
            listed = ", ".join(values) if len(values) <= _MOST_NAMED else f"{len(values)} values"
            said.append(f"{name}: {listed or 'default'}")
    return said
