"""Which tables of a document a [[study]] is about, where it has `keys` and no `sections`."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from layerscope.config.limits import Limits
from layerscope.errors import ReadError
from layerscope.read import decode
from layerscope.read.declarations import Settings
from layerscope.read.joining import Member
from layerscope.read.redividing import successor
from layerscope.read.sheet import Dialect, Sheet

_known_parts: WeakKeyDictionary[Member, tuple[Dialect, set[str]]] = WeakKeyDictionary()


def tables_meant(members: list[Member], declared: Settings, limits: Limits) -> list[Member]:
    """Of each file, the main table under those keys, and those that they make one with it."""
    dialect = declared.dialect
    if declared.sections or not dialect.keys:
        return members
    by_file: dict[str, list[Member]] = {}
    for member in members:
        by_file.setdefault(member.path, []).append(member)
    meant = []
    for own in by_file.values():
        under = [m for m in own if any(_lies_under(m.sheet, place) for place in dialect.keys)]
        main = max(under or own, key=lambda member: member.sheet.weight)
        if main not in _known_parts or _known_parts[main][0] != dialect:
            _known_parts[main] = dialect, _parts_taken_in(main, own, dialect, limits)
        meant += [member for member in own if member.sheet.part in _known_parts[main][1]]
    return meant


def _lies_under(sheet: Sheet, place: str) -> bool:
    """The keys on the way to its numbers start their names, but for those that make a column."""
    values = {key for column in sheet.columns if column.origin == "key" for key in column.distinct}
    values.add("*")
    start = "".join(f"{key}." for key in place.split(".")[1:] if key not in values)
    return any(f"{name}.".startswith(start) for name in sheet.holds)


def _parts_taken_in(
    main: Member, tables: Sequence[Member], dialect: Dialect, limits: Limits
) -> set[str]:
    try:
        found = decode.read_again(main, dialect, limits) if tables[1:] else []
    except ReadError:  # Its study will say why.
        found = []
    heirs = {m: found and successor(m.sheet, found, dialect.keys).part for m in tables}
    return {member.sheet.part for member in tables if heirs[member] == heirs[main]}
