"""Files divided and grouped as the first release had them, for what users linked or stored then.

Corrections are made just where a guess was poor, and those are the guesses that change. So the
tables that they name are made again, on demand, and are then read by today's rules.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from layerscope.catalog import file_sheets
from layerscope.catalog.file_sheets import Loaded
from layerscope.config.limits import Limits
from layerscope.errors import ReadError
from layerscope.read import decode, joining, words
from layerscope.read.joining import Member
from layerscope.read.sheet import Dialect, Sheet


class FormerTables:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._members: WeakKeyDictionary[Loaded, tuple[Member, ...]] = WeakKeyDictionary()

    def members(self, files: Iterable[Loaded]) -> list[Member]:
        """A table that is the same today is today's own member."""
        return [member for file in files for member in self._of(file) if member.sheet.columns]

    def _of(self, file: Loaded) -> tuple[Member, ...]:
        if file not in self._members:
            is_read_again = not file.error and _is_nested(file)
            self._members[file] = self._read(file) if is_read_again else file.members
        return self._members[file]

    def _read(self, file: Loaded) -> tuple[Member, ...]:
        source, first = file.source, file.members[0].sheet
        try:
            dialect = Dialect(is_former=True)
            sheets = decode.read_file(Path(source.path), source.name, self.limits, dialect)
        except ReadError:
            return file.members
        present = {_outline(member.sheet): member for member in file.members}
        return tuple(
            present.get(_outline(sheet))
            or file_sheets.member(
                source, replace(sheet, place=first.place, settings=first.settings)
            )
            for sheet in sheets
        )


def groups(members: Sequence[Member]) -> list[tuple[Member, ...]]:
    """Files joined only where they had just the same columns of text."""
    alike: dict[frozenset[str], list[Member]] = {}
    for member in members:
        texts = (name for name in member.shape.carried if not member.columns[name].is_numeric)
        alike.setdefault(member.shape.keys.union(texts), []).append(member)
    order = {member: place for place, member in enumerate(members)}
    found = (tuple(group) for own in alike.values() for group in joining.cluster(own))
    return sorted(found, key=lambda group: order[group[0]])


def _is_nested(file: Loaded) -> bool:
    """Flat tables and plain lists of records have always been one table each."""
    if not is_document(file):
        return False
    first, *others = file.members
    has_levels = "axis_0" in first.shape.keys or any("." in name for name in first.sheet.holds)
    return bool(others or has_levels or first.sheet.dialect.keys)


def is_document(file: Loaded) -> bool:
    return any(member.sheet.holds for member in file.members)


def _outline(sheet: Sheet) -> tuple[object, ...]:
    return sheet.section, sheet.part, len(sheet), *(column.name for column in sheet.columns)


def lacking(names: Collection[str], members: Sequence[Member]) -> int:
    """How many of these names of columns none of the tables has."""
    shapes = {member.shape for member in members}
    known = {name for shape in shapes for name in (*shape.keys, *shape.measured, *shape.carried)}
    return sum(known.isdisjoint({words.slug(name), words.usual_name(name)}) for name in names)
