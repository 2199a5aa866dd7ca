"""Columns and other readings, in words for someone who knows the file but not our names for it."""

import re
from collections.abc import Sequence

from layerscope.model.metrics import plain
from layerscope.read.sheet import Column

_BARE = re.compile(r"(key|columns|series)(_\d+)?")
_OFFERS = {
    "axis": "Take {} as the layer",
    "dimension": "Tell series apart by {}",
    "repeat": "Average over {}",
    "example": "Average over {}",
    "seed": "Average over {} as seeds",
    "fold": "Average over {} as folds",
    "bootstrap": "Read {} as bootstrap replicates",
    "metric": "Draw {} as a metric",
    "metric_name": "Read {} as names of metrics",
    "attribute": "Show {} only on hover",
}


def unnamed(column: Column, columns: Sequence[Column]) -> str:
    """Where it lies in the file, if that has no name for it."""
    is_bare = column.origin in ("key", "header") and _BARE.fullmatch(column.name)
    if not (is_bare or column.origin in ("array axis", "list")):
        return ""
    size = f"the {len(column.distinct):,}"
    if column.origin == "array axis":
        axes = sorted(own.name for own in columns if own.origin == "array axis")
        if len(axes) == 2:
            return f"{size} {'rows' if column.name == axes[0] else 'columns'} of the matrix"
        return f"{size} entries of {f'the {plain(column.name)}' if axes[1:] else 'each list'}"
    if column.origin == "list":
        return f"{size} records" + (f" of “{column.under}”" if column.under else "")
    return f"{size} {column.origin}s ({column.sample})"


def name(column: Column, columns: Sequence[Column]) -> str:
    return unnamed(column, columns) or f"“{column.name}”"


def offer(role: str, subject: str) -> str:
    if (role, subject) == ("dimension", "them"):
        return "Draw them as series"
    return _OFFERS[role].format(subject)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
