"""How two readings of the same files differ, for a correction that is about to be saved."""

from collections.abc import Collection

import numpy as np

from layerscope.model.study import SPREAD_COLUMNS, Study
from layerscope.read.build import Built
from layerscope.read.recipe import Recipe

_DRAWN = ("metric", "series")


def draw_alike(one: Study, other: Study) -> bool:
    """Whether two readings have the same keys and numbers, in whatever order."""
    if (set(one.row_keys), set(one.metrics)) != (set(other.row_keys), set(other.metrics)):
        return False
    ours, theirs = (
        {n: np.sort(own.table[n]) for n in (own.axis, "value", *SPREAD_COLUMNS) if n in own.table}
        for own in (one, other)
    )
    return ours.keys() == theirs.keys() and all(
        np.array_equal(ours[name], theirs[name], equal_nan=True) for name in ours
    )


def are_renumbered(one: Study, other: Study) -> bool:
    then, now = (own.table[own.axis] for own in (one, other))
    if not np.array_equal(one.table["value"], other.table["value"], equal_nan=True):
        then, now = then.drop_duplicates(), now.drop_duplicates()
    return len(then) == len(now) and not np.array_equal(then, now)


def lacks_all(joined: Built, side: Built) -> bool:
    """Whether all the rows of `side` were left out of the join."""
    return {(part.file, part.section) for part in side.recipe.parts} <= joined.emptied


def metrics_in_join(side: Recipe, joined: Recipe) -> dict[str, str]:
    """Those of one side that are renamed, with their new names: a blank, if they are not drawn."""
    now = {f.source: f.name if f.role in _DRAWN else "" for f in joined.fields}
    then = (field for field in side.fields if field.role in _DRAWN)
    return {f.name: now[f.source] for f in then if now.get(f.source, f.name) != f.name}


def other_roles(
    one: Recipe, other: Recipe, stated: Collection[str]
) -> dict[tuple[str, str], list[str]]:
    """By their role before and after, the columns whose role changes without being `stated`."""
    before, changed = {f.source: f.role for f in one.fields}, dict[tuple[str, str], list[str]]()
    for field in other.fields:
        roles = (before.get(field.source, field.role), field.role)
        # Between the hover and nowhere, no chart changes.
        is_drawn = not {"attribute", "ignore"}.issuperset(roles)
        if roles[0] != roles[1] and is_drawn and field.source not in stated:
            changed.setdefault(roles, []).append(field.source)
    return changed
