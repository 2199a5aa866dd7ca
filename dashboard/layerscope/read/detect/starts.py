"""One script numbers the layers from 0 and another from 1, so a curve lies one to the side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from layerscope.model.counting import Layers, one_apart, unlike_counts
from layerscope.model.view import BLANK
from layerscope.read import labelling, shifting
from layerscope.read.detect.draft import Draft
from layerscope.read.sheet import Array, Column

_MOST_LAYERS, _MOST_CURVES = 2000, 400


def unlike(draft: Draft, files: Sequence[str]) -> None:
    """It looks at the layers as they are drawn, so a move that is no longer right shows too."""
    (axis,), stated, stems = draft.having("axis"), draft.settings, draft.axis.stems
    keys = [c for c in draft.having("dimension", "repeat", "metric_name") if c.varies]
    if draft.is_declared(axis) or draft.axis.by_order or len(stems.distinct) > _MOST_LAYERS:
        return
    if not 1 < (count := draft.count([draft.source, *keys])) <= _MOST_CURVES:
        return
    is_full = draft.count([draft.source, *keys, stems]) == count * len(stems.distinct)
    if is_full and not stated.shifts:
        return
    curves = pd.factorize(draft.groups([draft.source, *keys])[0], sort=True)[0]
    rows = pd.Series(curves).drop_duplicates().sort_values().index.to_numpy()
    moves = np.broadcast_to(shifting.of_rows(draft, files, stated), draft.rows)[rows]
    layers = _layers_of(draft, curves, moves + stated.shift)
    if not (pair := one_apart(layers, from_anywhere=bool(moves.any()))):
        return
    # A file keeps its name whatever its columns come to be called, so is the first choice.
    columns = [own.take(rows) for own in (shifting.files_column(draft, files), *keys)]
    names = _names(columns, pair)
    flag = unlike_counts(names, [layers[at] for at in pair])
    draft.flag(flag)
    starts = np.array([min(own, default=np.nan) for own in layers])
    for start, added in ((0, -1), (1, 1)) if min(layers[pair[0]]) == 0 else ():
        is_moved = starts == start - added
        if column := next((c for c in columns if _singles_out(c, is_moved)), None):
            shifts = {column.name: _moves(draft, column, is_moved, added)}
            draft.offer_change(f"Count them all from {start}", {"shifts": shifts}, flag)


def _layers_of(draft: Draft, curves: Array, added: Array) -> list[Layers]:
    numbers = np.array([x.number if x.place == "numbered" else np.nan for x in draft.axis.labels])
    has = np.zeros((len(added), len(numbers)), dtype=bool)
    has[curves, draft.axis.stems.coded[0]] = True
    has &= np.isfinite(numbers)
    return [frozenset((numbers[row] + n).tolist()) for row, n in zip(has, added, strict=True)]


def _names(columns: Sequence[Column], pair: tuple[int, int]) -> list[str]:
    """What tells the two curves apart. A bare number needs its column's name."""

    def name(column: Column, at: int) -> str:
        value = column.distinct[column.coded[0][at]] or BLANK
        return f"{column.name} {value}" if column.is_numeric else value

    files, *keys = columns
    unlike = [c for c in keys if name(c, pair[0]) != name(c, pair[1])] or [files]
    return [", ".join(name(column, at) for column in unlike) for at in pair]


def _singles_out(column: Column, is_moved: Array) -> bool:
    codes = column.coded[0]
    return set(codes[is_moved]).isdisjoint(codes[~is_moved])


def _moves(draft: Draft, column: Column, is_moved: Array, added: int) -> dict[str, int]:
    so_far = shifting.of_values(column, draft.settings)
    saved = labelling.saved_values(column, draft.settings)
    return {
        value: int(so_far[code]) + added
        for code in np.unique(column.coded[0][is_moved])
        for value in saved[column.distinct[code]]
    }
