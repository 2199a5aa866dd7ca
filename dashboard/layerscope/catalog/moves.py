"""Carries ids, the history of links and corrections over to served paths that have moved.

All of those know a file by its whole path. Uploads need nothing here: `kept` gives their paths
under the state folder as it is named now.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

from layerscope.catalog import kept, marks, places
from layerscope.catalog.places import Place
from layerscope.errors import LayerscopeError

Move = Mapping[str, str]
"""Where each of some served paths is now."""
Ids = Mapping[str, list[str]]


def follow(state: kept.State, roots: Sequence[Path]) -> None:
    """Only paths with no history take over that of others, so two histories never mix."""
    now = sorted(map(str, roots))
    with suppress(LayerscopeError):
        if _find(state, now):
            # Workers start together: one makes the move, and the others wait for it here.
            with state.editing(kept.PLACES) as scopes:
                if found := _find(state, now):
                    old, move = found
                    _carry(state, old, new := places.scope_of(now), move)
                    place = replace(places.parse(scopes.pop(old, None)), roots=now)
                    scopes[new] = kept.repathed(asdict(place), lambda path: _moved(path, move))


def _find(state: kept.State, roots: list[str]) -> tuple[str, Move] | None:
    """The scope that these paths had before, and their move."""
    histories = state.entries(kept.EARLIER_IDS)
    if next(_served(histories.get(places.scope_of(roots), {})), None):
        return None
    found = []
    for scope, ids in histories.items():
        place = places.parse(state.entries(kept.PLACES).get(scope))
        place = place if place.roots else _worked_out(scope, ids, roots)
        count, move = _move(place, roots)
        found += [(count, scope, move)] if move else []
    return max(found)[1:] if found else None


def _served(ids: Ids) -> Iterator[str]:
    return (path for path in chain(*ids.values()) if not kept.UPLOAD_PATH.search(path))


def _worked_out(scope: str, ids: Ids, roots: list[str]) -> Place:
    """Where only ids are on record, the scope confirms a guess at one path that has moved."""
    files = dict.fromkeys(_served(ids), "")
    for old in {str(own) for path in files for own in (path, *Path(path).parents)}:
        for new in roots:
            if places.scope_of(then := [old if root == new else root for root in roots]) == scope:
                return Place(then, files)
    return Place()


def _move(place: Place, roots: list[str]) -> tuple[int, Move]:
    """How many files show it, and the move. There is none unless each path has its successor."""
    left = [root for root in place.roots if root not in roots]
    come = [root for root in roots if root not in place.roots]
    if len(left) != len(come):
        return 0, {}
    total, move = 0, {}
    for old in left:
        # A server that was running has seen all its files go.
        if not (files := _within(old, place.present) or _within(old, place.gone)):
            continue
        count, new = max((_count_moved(files, old, new), new) for new in come)
        if 2 * count < len(files):
            return 0, {}
        total, move[old] = total + count, new
        come.remove(new)
    return total, move


def _within(root: str, files: Mapping[str, marks.Mark]) -> dict[str, marks.Mark]:
    return {
        path: mark
        for path, mark in files.items()
        if _is_within(path, root) and not kept.UPLOAD_PATH.search(path)
    }


def _count_moved(files: Mapping[str, marks.Mark], old: str, new: str) -> int:
    # A copy is no move: another server may serve the original. A link left behind is no copy.
    if os.path.realpath(old) != new and any(map(os.path.exists, files)):
        return 0
    there = {_moved(path, {old: new}): mark for path, mark in files.items()}
    return sum(
        marks.fits(path, mark) if mark else os.path.exists(path)  # noqa: PTH110 (never raises)
        for path, mark in there.items()
    )


def _is_within(path: str, root: str) -> bool:
    return path == root or path.startswith(root.rstrip(os.sep) + os.sep)


def _moved(path: str, move: Move) -> str:
    old = max((root for root in move if _is_within(path, root)), key=len, default="")
    return move[old] + path[len(old) :] if old and not kept.UPLOAD_PATH.search(path) else path


def _carry(state: kept.State, old: str, new: str, move: Move) -> None:
    """The ids come last: until they are written, the next start finds the move again."""

    def moved(path: str) -> str:
        return _moved(path, move)

    with suppress(LayerscopeError):  # A damaged file must not cost the ids too.
        if any(moved(path) != path for own in state.corrections().values() for path in own.paths):
            with state.correcting() as records:
                records |= {
                    k: replace(r, paths=tuple(map(moved, r.paths))) for k, r in records.items()
                }
    with suppress(LayerscopeError), state.editing(kept.EARLIER_READINGS) as readings:
        readings[new] = kept.repathed(readings.pop(old, []), moved) + readings.get(new, [])
    with state.editing(kept.EARLIER_IDS) as ids:
        ids[new] = ids.get(new, {}) | kept.repathed(ids.pop(old, {}), moved)
