"""The `files` and `sections` of a [[study]]: which tables they list, and how to list some."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from operator import not_

from layerscope.read.declarations import Settings
from layerscope.read.joining import Member


def listed(members: Iterable[Member], folder: str, declared: Settings) -> list[Member]:
    own = [member for member in members if has_file(member.name, folder, declared)]
    tables = Counter(member.path for member in own)

    def is_chosen(member: Member) -> bool:
        is_only_table = tables[member.path] == 1 and not (member.sheet.part or member.sheet.tab)
        return is_only_table or not declared.sections or is_part(member, folder, declared.sections)

    return list(filter(is_chosen, own))


def place_in_lists(member: Member, folder: str, declared: Settings) -> tuple[int, int]:
    """The first table of a join gives the names that the others lack, as on the data page."""
    name = member.name.removeprefix(folder)
    sections = (is_part(member, folder, [glob]) for glob in declared.sections)
    return _first(sections), _first(_is_file(name, glob) for glob in declared.files)


def _first(fits: Iterable[bool]) -> int:
    return sum(1 for _ in takewhile(not_, fits))


def is_part(member: Member, folder: str, globs: Sequence[str]) -> bool:
    part, file = member.sheet.part or member.sheet.tab, f"{member.name.removeprefix(folder)}#"
    own = (glob.removeprefix(escaped(file)) for glob in globs)
    return any(part == glob or fnmatchcase(part, glob) for glob in own)


def has_file(name: str, folder: str, declared: Settings) -> bool:
    if not name.startswith(folder):
        return False
    return any(_is_file(name.removeprefix(folder), glob) for glob in declared.files)


def _is_file(name: str, glob: str) -> bool:
    glob = posixpath.normpath(glob)
    return name == glob or _matches(name.split("/"), glob.split("/"))


def _matches(parts: list[str], glob: list[str]) -> bool:
    """`*` stays within a name, `**` crosses folders, and a folder stands for all that is in it."""
    if not glob or glob == ["."]:
        return True
    if glob[0] == "**":
        return any(_matches(parts[start:], glob[1:]) for start in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], glob[0]) and _matches(parts[1:], glob[1:])


def escaped(name: str) -> str:
    """A glob that matches this name alone."""
    return re.sub(r"([*?[])", r"[\1]", name)


def for_files(names: Sequence[str], every_file: Sequence[str]) -> tuple[str, ...]:
    """One glob that also takes in later files of the kind, if it gives just these, in order."""
    paths = [name.split("/") for name in names]
    if len(names) > 1 and len(set(map(len, paths))) == 1:
        glob = [_shared_glob(set(level)) for level in zip(*paths, strict=True)]
        if [name for name in every_file if _matches(name.split("/"), glob)] == list(names):
            return ("/".join(glob),)
    return tuple(map(escaped, names))


def _shared_glob(names: set[str]) -> str:
    """Whole words that the names start with, a star, and their extension if they share one."""
    if len(names) == 1:
        return escaped(*names)
    start = re.sub(r"[^_-]*$", "", posixpath.commonprefix(sorted(names)), count=1)
    endings = {posixpath.splitext(name)[1] for name in names}
    return f"{escaped(start)}*{escaped(*endings) if len(endings) == 1 else ''}"
