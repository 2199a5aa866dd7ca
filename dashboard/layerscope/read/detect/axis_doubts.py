"""Flags and offers about the other columns that could have been the axis."""

from layerscope.errors import quoted
from layerscope.read.detect import numberings, phrases, positions
from layerscope.read.detect.draft import Draft
from layerscope.read.sheet import Column


def offer_rivals(draft: Draft) -> None:
    """A runner-up is flagged if it came close, and is neither a second axis nor the same one."""
    (axis,) = draft.having("axis")
    for column, is_close in reversed(draft.rivals.items()):
        role = draft.choices[column].role
        if is_close and role in ("dimension", "metric"):
            doubt_axis(draft, column)
        elif numberings.are_other(draft, axis, column):
            fact = f"“{axis.name}” is read as the layer, but “{column.name}” has other numbers"
            draft.doubt(f"{fact} ({column.sample}).", "the values go with those", column, "axis")
        elif role != "ignore" and column.varies and not _is_offered(draft, column):
            draft.offer(column, "axis")


def unless_said(draft: Draft) -> None:
    """A second axis may have turned out to be none, and so to have no flag."""
    if draft.is_guess_deferred and not (draft.having("grid") or draft.first_guesses):
        draft.flag(draft.axis_guess)


def history_among_layers(draft: Draft) -> None:
    """Eight epochs of a network of eight layers make lists of one length."""
    (axis,), values = draft.having("axis"), draft.values()
    guessed = [c for c in values if not (draft.is_declared(c) or draft.is_declared(axis))]
    history = [column.name for column in positions.by_epoch(draft, axis, guessed)]
    if 0 < len(history) < len(values):
        flag = f"The lists of {quoted(history)} may be by epoch, but are drawn by layer."
        draft.offer_change("Leave those out", {"roles": dict.fromkeys(history, "ignore")}, flag)


def _is_offered(draft: Draft, column: Column) -> bool:
    return any(own.table == {"roles": {column.name: "axis"}} for own in draft.alternatives)


def doubt_axis(draft: Draft, *others: Column) -> None:
    (axis,) = draft.having("axis")
    fact = f"“{axis.name}” is read as the layer."
    if place := phrases.unnamed(axis, draft.columns):
        fact = f"Nothing names the layers, so {place} are taken for them."
    draft.flag(fact)
    draft.is_guess_deferred = False
    for other in others:
        draft.doubt(fact, "that is wrong", other, "axis")
