"""The numbers of a view. This is what the cache keeps, and what charts and tables are made of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from layerscope.model.metrics import Metric
from layerscope.model.notes import Notes

if TYPE_CHECKING:
    import pandas as pd

# The frame's own columns. The tilde keeps them apart from any that a file has.
LABEL = "~label"
"""The name of a point's layer, or "" where it is the number."""
BAND = "~band"
"""A short name for what `low` and `high` are."""
CHANCE = "~chance"
P, P_HOLM = "~p", "~p_holm"
REFERENCE = "~reference"
"""The value of the reference series at this point."""
VERDICT = "~verdict"
"""A Verdict, on the best point of each series."""
IS_TIED = "~is_tied"
UNITS = "~units"
"""The ids and the values of the repeats or examples behind a point."""
KEPT = "~kept"
"""If asked for: each combination of the reduced columns' values that a point is made of."""
BEST_LAYER, BEST_DEPTH = "best_layer", "best_depth"
NUMBER_COLUMNS = frozenset({"value", "low", "high", "n"})


def column_for(name: str) -> str:
    """A metric that stands beside the drawn one may be called as a column of the frame is."""
    return f"{name}_" if name in NUMBER_COLUMNS else name


@dataclass(frozen=True)
class Verdict:
    """What can be said of a series' best point."""

    is_lowest: bool
    is_judged: bool
    """Whether the data could tell which points are tied with it."""
    lack: str
    """What ties cannot be judged without."""
    scope: str = ""
    """The variation that the tied set covers, where that is not the examples'."""
    held_out: float | None = None
    caveats: tuple[str, ...] = ()
    has_left_out: bool = False
    """Whether some points are drawn, but were not compared with it."""
    chosen_on: str = ""
    """The rows on which it is best and its ties are judged, where those are not its own."""
    lacks_best: bool = False
    """Whether those rows are better at a point that its own series does not have."""


@dataclass(frozen=True)
class Result:
    """`frame` has a row for each point, with `study`, `metric`, `value`, `low`, `high` and `n`.

    Its `keys` are categorical text, spelled as in links. The axis is one of them, like any other.
    """

    frame: pd.DataFrame
    keys: tuple[str, ...]
    """The columns that together tell the rows apart."""
    axis: str
    metrics: Mapping[str, Metric]
    notes: Notes
    details: tuple[str, ...] = ()
    """Further columns, which pointing at a point shows."""
    carried: tuple[str, ...] = ()
    """Further columns that are drawn or listed, and so survive each step."""
    averaged: tuple[str, ...] = ()
    """The columns that reductions have taken the mean of."""

    def having(self, frame: pd.DataFrame, **changes: Any) -> Result:
        return replace(self, frame=frame.reset_index(drop=True), **changes)

    def keys_but(self, *names: str) -> list[str]:
        return [key for key in self.keys if key not in names]
