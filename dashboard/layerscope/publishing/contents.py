"""What a site will show: its figures, and every chart that a reader can switch each one to."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from layerscope.charts.ordering import shown_order
from layerscope.errors import LayerscopeError, ViewError, discreet
from layerscope.export.titles import default_title, metric_names, told_apart
from layerscope.model.board import Board
from layerscope.model.edits import edited
from layerscope.model.view import View
from layerscope.query.columns import origins_of, pairs_of, shared_metrics
from layerscope.query.query import AGREEMENT
from layerscope.query.resolve import Selection
from layerscope.workspace import Workspace

SWITCHES = ("model", "dataset", "metric")
# These were set by eye for the saved data. On other data they would clip it, or mislead.
_FITTED_BY_EYE = ["title", "hline", "vline", "xmin", "xmax", "ymin", "ymax", "zmin", "zmax", "zoom"]


@dataclass(frozen=True)
class Switch:
    column: str
    options: tuple[tuple[str, ...], ...]
    """The values that each option selects."""
    labels: tuple[str, ...]
    saved: int
    """The option that the figure was saved with."""


@dataclass(frozen=True)
class Figure:
    title: str
    notes: str
    view: View
    switches: tuple[Switch, ...] = ()

    @property
    def saved(self) -> tuple[int, ...]:
        return tuple(switch.saved for switch in self.switches)

    @property
    def most_charts(self) -> int:
        return math.prod(len(switch.options) for switch in self.switches)

    def choices(self) -> Iterator[tuple[int, ...]]:
        """Every way to set the switches, the saved one first."""
        yield self.saved
        every = itertools.product(*(range(len(switch.options)) for switch in self.switches))
        yield from (choice for choice in every if choice != self.saved)

    def switched(self, choice: Sequence[int]) -> View:
        view, is_within_saved = self.view, True
        for switch, option in zip(self.switches, choice, strict=True):
            if option != switch.saved:
                values = switch.options[option]
                name = "metric" if switch.column == "metric" else f"where.{switch.column}"
                view = edited(view, name, *values)
                is_within_saved &= set(values) <= set(switch.options[switch.saved])
        if is_within_saved:
            return view
        return view.replace(**{name: getattr(View(), name) for name in _FITTED_BY_EYE})


@dataclass(frozen=True)
class Section:
    title: str
    notes: str
    figures: tuple[Figure, ...]


def board_section(workspace: Workspace, board: Board, switches: Sequence[str] = ()) -> Section:
    figures = []
    for place, item in enumerate(board.items, start=1):
        try:
            selection = workspace.alone(View.parse(item.view))
            title = item.title or default_title(selection)
            figures.append(_figure(selection, switches, title, item.notes))
        except ViewError as error:
            raise ViewError(
                f"View {place} of the board “{board.title}” cannot be drawn. {discreet(error)} "
                "Change or remove it on the board."
            ) from None
    return Section(board.title, board.notes, tuple(figures))


def views_section(workspace: Workspace, views: Sequence[View], switches: Sequence[str]) -> Section:
    """A study's first view is headed by the study's title, and any other by what it shows."""
    figures: list[Figure] = []
    for view in views:
        workspace.select(view, strict=True)
        selection = workspace.alone(view)
        is_first = view == View(study=view.study) and not selection.view.title
        title = selection.title if is_first else default_title(selection)
        title = told_apart(title, selection.view, {f.title: f.view.query() for f in figures})
        figures.append(_figure(selection, switches, title))
    return Section("", "", tuple(figures))


def check_switches(workspace: Workspace, names: Sequence[str]) -> None:
    studies = workspace.studies().values()
    known = {"metric"}.union(*((study.axis, *study.dimensions) for study in studies))
    for name in names:
        if name not in known:
            raise LayerscopeError(
                f"There is no dimension “{name}” to switch. Give none, or any of: "
                f"{', '.join(sorted(known))}."
            )


def _figure(selection: Selection, columns: Sequence[str], title: str, notes: str = "") -> Figure:
    switches = (_switch(column, selection) for column in dict.fromkeys(columns))
    return Figure(title, notes, selection.view, tuple(s for s in switches if len(s.options) > 1))


def _switch(column: str, selection: Selection) -> Switch:
    """Each value on its own, and what was saved if that is several."""
    view = selection.view
    names = _metrics(selection) if column == "metric" else _values(column, selection)
    saved = view.metrics if column == "metric" else dict(view.where).get(column, tuple(names))
    # One value of a column that runs across the chart would leave a single point.
    if column in selection.encoding.along and set(names) <= set(saved):
        names = {}
    if len(set(names.values())) < len(names):
        names = {name: name for name in names}
    options: list[tuple[str, ...]] = [(name,) for name in names]
    labels = list(names.values())
    if saved not in options:
        shown = len(set(saved) & set(names))
        options.insert(0, saved)
        labels.insert(0, "All" if shown == len(names) else f"{shown} of {len(names)}")
    return Switch(column, tuple(options), tuple(labels), options.index(saved))


def _metrics(selection: Selection) -> dict[str, str]:
    """Those that can take the saved one's place."""
    view = selection.view
    if any(column == "metric" for column, _ in pairs_of(view).values()):
        return {}  # A control belongs to its own metric.
    shared = set(shared_metrics(origins_of(selection.studies, view)))
    # Agreement is another kind of figure, with other axes.
    kept = set() if selection.is_agreement else shared - {AGREEMENT, selection.view.x}
    return {k: v for k, v in metric_names(selection).items() if k in kept or k in view.metrics}


def _values(column: str, selection: Selection) -> dict[str, str]:
    """A baseline is never drawn alone, so it is no option."""
    view, labels = selection.view, dict(selection.view.label)
    if column not in selection.columns or selection.columns[column].kind == "attribute":
        return {}
    baselines = {value for name, value in pairs_of(view).values() if name == column}
    values = shown_order(selection.columns[column].values, dict(view.order).get(column, ()))
    return {value: labels.get(value, value) for value in values if value not in baselines}
