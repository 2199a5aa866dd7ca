"""Spells out the layer where one side of a join has it as a bare number in its paths.

Only the files decide this, and no correction, since those name the columns that the paths give.
"""

import re
from collections.abc import Sequence

from layerscope.read import paths, words
from layerscope.read.joining import Member

_NUMBER = re.compile(r"(?:(?<![^_])-)?(?<![A-Za-z\d.])\d+(?:\.0)?(?![A-Za-z\d]|\.\d)")
Spot = tuple[int, int]
"""Of a number in a path: its folder and its place there, both counted from the end."""


def with_layers_spelled(members: Sequence[Member], places: Sequence[str]) -> list[str]:
    """`cdg_3` as `cdg_layer_3`. A path that has no number there is left as it is."""
    pairs = list(zip(members, places, strict=True))
    named = {m.shape.keys for m, place in pairs if paths.has_layer(place)}
    bare = {place: _numbers(place) for m, place in pairs if _lacks_layer(m, place, named)}
    values: dict[Spot, set[str]] = {}
    for spot, number in (pair for own in bare.values() for pair in own.items()):
        values.setdefault(spot, set()).add(number[0])
    varying = sorted((s for s in values if len(values[s]) > 1), key=lambda s: -len(values[s]))
    levels = {level for place in places for level in _levels_of_layer(place)}
    # Among several numbers, it lies where the other side has its own, and has the most values.
    is_clear = not varying[1:] or (levels == {varying[0][0]})
    if not varying or len(bare) == len(places) or not is_clear:
        return list(places)
    starts = {place: own[varying[0]].start() for place, own in bare.items() if varying[0] in own}
    return [f"{p[: starts[p]]}_layer_{p[starts[p] :]}" if p in starts else p for p in places]


def _lacks_layer(member: Member, place: str, named: set[frozenset[str]]) -> bool:
    """It has one row, or is like the tables whose paths name their layer."""
    has_axis = any(words.may_be_layer(name) or words.is_ordered(name) for name in member.columns)
    is_stated = has_axis or paths.has_layer(place)
    return not is_stated and (len(member.unfolded) == 1 or member.shape.keys in named)


def _numbers(place: str) -> dict[Spot, re.Match[str]]:
    """Those that no word names, as `seed` does in `seed_3`."""
    found: dict[Spot, re.Match[str]] = {}
    spaced, end = place.replace("/", "_"), len(place)
    for level, part in enumerate(reversed(place.split("/"))):
        start = end - len(part)
        numbers = _NUMBER.finditer(spaced, start, end)
        bare = [n for n in numbers if not _is_named(place[start : n.start()])]
        found |= {(level, at): number for at, number in enumerate(reversed(bare))}
        end = start - 1
    return found


def _is_named(before: str) -> bool:
    word = "".join(words.words(before)[-1:])
    return bool(paths.take_apart(f"{word}_1").named)


def _levels_of_layer(place: str) -> list[int]:
    parts = enumerate(reversed(place.split("/")))
    return [level for level, part in parts if paths.has_layer(part)]
