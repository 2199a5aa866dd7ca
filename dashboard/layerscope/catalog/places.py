"""Where the served paths were and what their files held, so that a move is told from a new file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from layerscope.catalog import kept, marks
from layerscope.catalog.entries import Entry
from layerscope.catalog.marks import Mark
from layerscope.catalog.scan import Source
from layerscope.errors import LayerscopeError
from layerscope.read.build import digest

_MARKED_FILES = 3
"""Of each study."""
_MARK = re.compile(r"(\d{1,15}:\w+)?")


@dataclass(frozen=True)
class Place:
    """One set of served paths, with the marks of some of its files."""

    roots: list[str] = field(default_factory=list)
    present: dict[str, Mark] = field(default_factory=dict)
    gone: dict[str, Mark] = field(default_factory=dict)


def scope_of(roots: Iterable[Path | str]) -> str:
    """Several sets of served paths may share one state folder. This names each."""
    return digest(sorted(map(str, roots)))


def parse(entry: Any) -> Place:
    with suppress(KeyError, TypeError, AttributeError):
        place = Place(list(map(str, entry["roots"])), entry["present"], entry["gone"])
        if all(map(_MARK.fullmatch, (place.present | place.gone).values())):
            return place
    return Place()


class Places:
    """As with the rest of the history, errors pass quietly."""

    def __init__(self, state: kept.State, roots: Sequence[Path]) -> None:
        self._state, self._roots, self._scope = state, sorted(map(str, roots)), scope_of(roots)
        self._marked: dict[Source, Mark] = {}

    def _known(self) -> Place:
        with suppress(LayerscopeError):
            return parse(self._state.entries(kept.PLACES).get(self._scope))
        return Place()

    def remember(
        self, entries: Sequence[Entry], files: Sequence[Source], ids: Mapping[str, list[str]]
    ) -> None:
        """Marks are kept for as long as one of the `ids` names their files."""
        known = self._known()
        before = known.gone | known.present
        chosen = {path for e in entries for path in sorted(set(e.plan.paths))[:_MARKED_FILES]}
        self._marked = {
            file: self._marked.get(file)
            or marks.renewed(file.path, file.stamp[0], before.get(file.path, ""))
            for file in files
            if file.path in chosen
        }
        present = {file.path: mark for file, mark in self._marked.items()}
        named = {path for paths in ids.values() for path in paths} - {f.path for f in files}
        place = Place(self._roots, present, {p: mark for p, mark in before.items() if p in named})
        if place != known and (present or place.gone):
            with suppress(LayerscopeError), self._state.editing(kept.PLACES) as scopes:
                scopes[self._scope] = asdict(place)
