"""The files that a study lacks: named like its own, but unread, unreadable or in another study.

A file that cannot be read has no shape to join a study by, so only its name can place it.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from layerscope.catalog.entries import Entry
from layerscope.catalog.file_sheets import Loaded
from layerscope.catalog.scan import Found, Source
from layerscope.config.limits import is_refusal
from layerscope.errors import quoted
from layerscope.read import decode, modules, paths, words
from layerscope.read.joining import Member

_FOLDER = "/"
_SETTINGS = frozenset({"settings", "config", "args", "readme"})
_LAYER_WORD = re.compile(r"(?<=[_-])layer[_-]?(?=0)", re.I)
_DISMISSED = "taken for no results"
_AT_NO_LAYER = "a table like the others, but at no layer"
_STRAYED = "shaped otherwise, so in another study, which the data page can join to this one"


@dataclass(frozen=True)
class _Absent:
    name: str
    """As the user sees it. A folder's ends in a slash."""
    why: str
    is_other: bool = False
    """It was read and is no such table, so only a name that differs by a number counts."""


def flagged(
    entries: Sequence[Entry], found: Found, loaded: Sequence[Loaded], unread: Sequence[Source]
) -> list[Entry]:
    absent = list(_absent(entries, found, loaded, unread))
    families: dict[tuple[str, int], list[_Family]] = {}
    for entry in entries if absent else ():
        if not entry.plan.is_upload:
            for kind, family in _families(entry).items():
                families.setdefault(kind, []).append(family)
    lacking: dict[Entry, dict[str, list[str]]] = {}
    for file in absent:
        for entry in _nearest(file, families):
            if file.why == _DISMISSED and entry.plan.declared_in:
                continue  # Its globs would have taken the file, had that been meant.
            lacking.setdefault(entry, {}).setdefault(file.why, []).append(file.name)
    for entry, name in _strays(entries):
        lacking.setdefault(entry, {}).setdefault(_STRAYED, []).append(name)
    halves = dict(_halves_of_sweeps(entries))
    return [_with_flags(entry, lacking.get(entry, {}), halves.get(entry)) for entry in entries]


def _absent(
    entries: Sequence[Entry], found: Found, loaded: Sequence[Loaded], unread: Sequence[Source]
) -> Iterator[_Absent]:
    yield from (_Absent(s.name, "still being read") for s in unread if not s.is_upload)
    yield from (_Absent(name, "empty or unreadable") for name in found.unreadable if name)
    dismissed = (item.path for item in found.skipped if item.is_dismissed)
    yield from (_Absent(name, _DISMISSED, is_other=True) for name in dismissed)
    used = {path for entry in entries for path in entry.plan.paths}
    by_path = (e for e in entries if any("layer" in part.path for part in e.built.recipe.parts[:1]))
    headers = {_header(entry.plan.members[0]) for entry in by_path}
    for file in loaded:
        if file.source.path in used or file.source.is_upload:
            continue
        if file.error:
            is_large = is_refusal(file.error)
            yield _Absent(file.source.name, "over a limit" if is_large else "empty or unreadable")
        elif any(_is_like(member, headers) for member in file.members):
            yield _Absent(file.source.name, _AT_NO_LAYER)
        else:
            yield _Absent(file.source.name, "not a table like the others", is_other=True)


def _is_like(member: Member, headers: Collection[tuple[str, ...]]) -> bool:
    """One column says little, unless the file is named after a module, as `fc.json` is."""
    header = _header(member)
    return header in headers and (len(header) > 1 or modules.is_name(paths.stem(member.name)))


def _header(member: Member) -> tuple[str, ...]:
    return tuple(column.name for column in member.sheet.columns if column.is_own)


def _strays(entries: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    """`seed_3.csv` has a column more, so the mean of the other seeds is silently without it."""
    guessed = [e for e in entries if e.is_guessed and not e.plan.is_upload]
    alike: dict[str, dict[Entry, set[str]]] = {}
    for entry in guessed if guessed[1:] else ():
        for name in entry.built.study.files:
            alike.setdefault(_unnumbered(name), {}).setdefault(entry, set()).add(name)
    for studies in alike.values():
        sweeps = {entry: names for entry, names in studies.items() if len(names) > 1}
        for entry, names in sweeps.items():
            metrics = entry.built.study.metrics.keys()
            strays = {
                name
                for other, own in studies.items()
                if not metrics.isdisjoint(other.built.study.metrics)
                for name in own - names
            }
            yield from ((entry, name) for name in sorted(strays, key=words.natural))


def _halves_of_sweeps(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """`cdg_3/perf.json` and `cdg_layer_3/perf.json` differ only in how they give the layer."""
    alike: dict[Hashable, dict[bool, Entry]] = {}
    for entry in filter(_is_sweep_by_path, entries):
        is_spelled = "layer" in entry.built.recipe.parts[0].path
        names = set(map(_unnumbered, entry.built.study.files))
        forms = {part for name in names for part in name.split("/") if "0" in part}
        if is_spelled:
            forms = {_LAYER_WORD.sub("", own) for own in forms if _LAYER_WORD.search(own)}
        kind = (entry.plan.members[0].sheet.section, frozenset(entry.built.study.metrics))
        for form in forms:
            alike.setdefault((form, kind), {}).setdefault(is_spelled, entry)
    for sides in alike.values():
        yield from permutations(sides.values(), 2)


def _is_sweep_by_path(entry: Entry) -> bool:
    recipe = entry.built.recipe
    is_shown = entry.is_guessed and not (entry.aside or recipe.last_resort or entry.plan.is_upload)
    return is_shown and any(f.role == "axis" and f.origin == "path" for f in recipe.fields)


def _with_flags(entry: Entry, lacking: Mapping[str, list[str]], half: Entry | None) -> Entry:
    if half:
        flag = f"“{half.id}” has files like these, whose paths give the layer in another way."
        entry = entry.flagged(f"{flag} The data page joins them.", half.id)
    if not lacking:
        return entry
    flags = [f"The numbers lack {quoted(names, 5)} ({why})." for why, names in lacking.items()]
    return replace(entry, plan=replace(entry.plan, flags=(*entry.plan.flags, *flags)))


def _unnumbered(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _kind(name: str) -> tuple[str, int]:
    return _FOLDER if name.endswith("/") else decode.suffix(name), name.count("/")


class _Family:
    """The names of a study's files of one format at one depth, or of its folders at one depth."""

    def __init__(self, entry: Entry, names: set[str]) -> None:
        self.entry = entry
        self.patterns = set(map(_unnumbered, names))
        self.folders = {posixpath.dirname(name.rstrip("/")) for name in names}
        self.bases = {_unnumbered(posixpath.basename(name)) for name in names}
        self.first_words = {_first_word(base) for base in self.bases}
        self.are_settings = any(map(_is_settings, self.bases))
        self.top = posixpath.commonpath(list(self.folders))

    def likeness(self, file: _Absent) -> tuple[int, int]:
        """How much of a sibling the file is, and how near it lies. Zero for none."""
        folder, base = posixpath.split(_unnumbered(file.name))
        own_folder = posixpath.dirname(file.name.rstrip("/"))
        nearness = len(posixpath.commonpath([self.top, own_folder]))
        if posixpath.join(folder, base) in self.patterns:
            return 4, nearness
        if file.is_other:
            return 0, 0
        if not base:  # A folder, beside several of the study's own.
            return int(own_folder in self.folders and len(self.patterns) > 1), nearness
        if base in self.bases:
            return 3, nearness
        if own_folder not in self.folders or (_is_settings(base) and not self.are_settings):
            return 0, 0
        if _first_word(base) in self.first_words:
            return 2, nearness
        # Files named freely, as after models, may have a sibling of any name.
        return int(len(self.first_words) > 1 or file.why == _AT_NO_LAYER), nearness


def _is_settings(name: str) -> bool:
    return not _SETTINGS.isdisjoint(words.words(name))


def _first_word(name: str) -> str:
    return re.split(r"[-_. ]", name)[0]


def _families(entry: Entry) -> dict[tuple[str, int], _Family]:
    names: dict[tuple[str, int], set[str]] = {}
    files = {member.name for member in entry.plan.members}
    folders = {name[: end.end()] for name in files for end in re.finditer("/", name)}
    for name in files | folders:
        names.setdefault(_kind(name), set()).add(name)
    return {kind: _Family(entry, own) for kind, own in names.items()}


def _nearest(file: _Absent, families: Mapping[tuple[str, int], list[_Family]]) -> list[Entry]:
    scored = [(f.likeness(file), f.entry) for f in families.get(_kind(file.name), ())]
    best = max((score for score, _ in scored), default=(0, 0))
    nearest = [entry for score, entry in scored if score == best and best[0]]
    # `stage1.json` and `stage2.json` are a study each, so `stage3.json` is none's missing part.
    files = {frozenset(entry.plan.paths) for entry in nearest if file.is_other}
    return [] if len(files) > 1 and max(map(len, files)) == 1 else nearest
