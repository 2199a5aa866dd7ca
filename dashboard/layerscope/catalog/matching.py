"""Which corrections belong to which files, and the splits and joins that they ask for."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from weakref import WeakKeyDictionary

from layerscope.catalog.grouping import Plan
from layerscope.catalog.records import Record, Records, folded
from layerscope.errors import ReadError, quoted
from layerscope.read import paths, words
from layerscope.read.joining import Member
from layerscope.read.trackers.finding import lasting_path

_UNNAMED = re.compile(r"value|index|(axis|key|columns?)(_\d+)?")
_DIALECT = {"separator", "header", "lines"}
_PARTED = (
    "What it was joined with is gone or renamed: {}. On the data page, join it anew, "
    "and undo or forget the earlier join."
)
_LEFT = (
    "Some of what was split off is gone or renamed: {}. Under another name it is with the rest "
    "again. On the data page, undo the split and make it anew."
)
_columns: WeakKeyDictionary[Member, tuple[str, ...]] = WeakKeyDictionary()


def shape_of(plan: Plan) -> tuple[str, ...]:
    first = plan.members[0]
    if first not in _columns:
        _columns[first] = tuple(sorted(n for n, c in first.columns.items() if not c.outer))
    return (plan.settings.id, first.sheet.section, *_columns[first])


def places(plan: Plan) -> list[str]:
    return list(map(lasting_path, plan.paths))


def following(record: Record, plan: Plan) -> Record:
    """The record, knowing the files that its study has now."""
    if record.is_apart:
        return record
    return replace(
        record,
        paths=tuple(sorted({*record.paths, *places(plan)})),
        shape=shape_of(plan),
        tabs=tuple(sorted({member.sheet.tab for member in plan.members} - {""})),
    )


def fit(record: Record, plan: Plan) -> float:
    """From 0 to 1, where the plan has just the section and the columns that were corrected."""
    return _likeness(record.shape, shape_of(plan))[0] if _is_same_part(record, plan) else 0


def matched(planned: Sequence[Plan], records: Records) -> list[Plan]:
    """The plans, split as asked, each with the keys of the records that correct it."""
    if not records:
        return list(planned)
    plans = _Plans(planned)
    for key, record in records.items():
        if record.is_apart:
            plans.split_off(key, record)
    apart = {plan for plan in plans.ordered() if plan.records}
    for key, record in records.items():
        if not record.is_apart:
            plans.claim(key, records, apart)
    return plans.ordered()


def joined(planned: Sequence[Plan], records: Records) -> list[Plan]:
    plans = list(planned)
    for key, record in records.items():
        for step in (step for step in record.steps if step.action == "join"):
            own, other = (
                next((p for p in plans if k in p.records), None) for k in (key, step.other)
            )
            if own and other and own is not other:
                plans[plans.index(own)] = together(own, other)
                plans.remove(other)
            elif (left := own or other) and own is not other:
                gone = records.get(step.other if own else key)
                names = gone.file_names if gone else [step.other_name]
                flags = (*left.flags, _PARTED.format(quoted(names)))
                plans[plans.index(left)] = replace(left, flags=flags)
    return plans


def together(own: Plan, other: Plan) -> Plan:
    return replace(
        own,
        members=own.members + other.members,
        is_joined=True,
        is_upload=own.is_upload and other.is_upload,
        flags=tuple(dict.fromkeys(own.flags + other.flags)),
        records=own.records + other.records,
    )


def only(plan: Plan, keep: Sequence[bool]) -> Plan:
    return replace(plan, members=tuple(compress(plan.members, keep)))


def parted(plan: Plan, files: set[str]) -> list[Plan]:
    """These files apart from its others."""
    parts = (only(plan, [(path in files) == side for path in plan.paths]) for side in (False, True))
    return [plan] if files.isdisjoint(plan.paths) else [part for part in parts if part.members]


class _Plans:
    def __init__(self, planned: Sequence[Plan]) -> None:
        self._order: dict[Plan, tuple[int, ...]] = {}
        self._by_place: dict[str, list[Plan]] = {}
        for number, plan in enumerate(planned):
            self._add(plan, (number,))

    def ordered(self) -> list[Plan]:
        return sorted(self._order, key=self._order.__getitem__)

    def _add(self, plan: Plan, order: tuple[int, ...]) -> None:
        if plan.members:
            self._order[plan] = order
            for place in set(places(plan)):
                self._by_place.setdefault(place, []).append(plan)

    def _divide(self, plan: Plan, key: str, is_own: Callable[[Member, str], bool]) -> Plan:
        """Give the record its own members of the plan, and leave the others to themselves."""
        keep = list(map(is_own, plan.members, places(plan)))
        order = self._order.pop(plan)
        own = only(plan, keep)
        self._add(only(plan, [not is_kept for is_kept in keep]), (*order, 0))
        self._add(own := replace(own, records=(*own.records, key)), (*order, 1))
        return own

    def _best(self, record: Record, barred: set[Plan]) -> Plan | None:
        """Of the plans that have some of its files, the one that it was made for."""
        shared: dict[Plan, int] = {}
        for place in record.paths:
            for plan in self._by_place.get(lasting_path(place), ()):
                if plan in self._order and plan not in barred and _is_same_part(record, plan):
                    shared[plan] = shared.get(plan, 0) + 1
        likeness = {plan: _likeness(record.shape, shape_of(plan)) for plan in shared}
        best = max(shared, key=lambda plan: (*likeness[plan], shared[plan]), default=None)
        # Among several tables, its own is the one that has kept most of its columns.
        return (
            best
            if best and (len(shared) == 1 or likeness[best][0] > 0.5 or not record.shape)
            else None
        )

    def split_off(self, key: str, record: Record) -> None:
        if plan := self._best(record, set()):
            absent = map(Path, sorted(set(record.paths) - set(places(plan))))
            if gone := [path.name for path in absent if not path.exists()]:
                order, flags = self._order.pop(plan), (*plan.flags, _LEFT.format(quoted(gone)))
                self._add(plan := replace(plan, flags=flags), order)
            self._take_alone(plan, key, set(record.paths), is_apart=True)

    def _take_alone(self, plan: Plan, key: str, files: set[str], is_apart: bool = False) -> None:
        own = self._divide(plan, key, lambda _, place: place in files)
        self._add(replace(own, records=(key,), is_apart=is_apart), self._order.pop(own))

    def claim(self, key: str, records: Records, barred: set[Plan]) -> None:
        """Studies that were corrected apart stay apart, even if their files come to look alike."""
        record = records[key]
        if not (plan := self._best(record, barred)):
            return
        files, theirs = _corrected([key], records), _corrected(plan.records, records)
        if files and theirs and files.isdisjoint(theirs):
            self._take_alone(plan, key, files)
        else:
            self._divide(plan, key, _kinship(record, plan))


def _corrected(keys: Sequence[str], records: Records) -> set[str]:
    """The files of those records that say how they are read or shown."""
    stating = (records[key] for key in keys if folded(records[key].steps))
    return {lasting_path(path) for record in stating for path in record.paths}


def _is_same_part(record: Record, plan: Plan) -> bool:
    if not plan.members[0].sheet.columns and not _DIALECT & folded(record.steps).keys():
        return False  # Its files are unreadable for now.
    has_tab = not record.tabs or any(member.sheet.tab in record.tabs for member in plan.members)
    return has_tab and (not record.shape or _is_same_section(record.shape, shape_of(plan)))


def _is_same_section(then: Sequence[str], now: Sequence[str]) -> bool:
    """A table with one column of numbers has that column's key at the end of its section."""
    shorter, longer = sorted((then[1], now[1]), key=len)
    outer, _, key = longer.rpartition(".")
    return shorter == longer or (shorter == outer and words.slug(key) in {*then[2:]} & {*now[2:]})


def _likeness(then: Sequence[str], now: Sequence[str]) -> tuple[float, bool]:
    before, after = set(then[2:]), set(now[2:])
    return len(before & after) / max(len(before | after), 1), then[:1] == now[:1]


def _kinship(record: Record, plan: Plan) -> Callable[[Member, str], bool]:
    """Tables with no headers all look alike, so only its name can show a new one to belong."""
    known = set(map(lasting_path, record.paths))
    is_plain = plan.declared_in or not all(map(_UNNAMED.fullmatch, shape_of(plan)[2:]))
    if is_plain or known.issuperset(places(plan)):
        return lambda *_: True
    names = {_words(posixpath.basename(path.replace("\\", "/"))) for path in known}
    common = frozenset.intersection(*names) if len(names) > 1 else frozenset()
    pattern = folded(record.steps).get("pattern")

    def is_kin(member: Member, place: str) -> bool:
        own = _words(member.name)
        is_named_alike = own in names or bool(common and common <= own)
        return place in known or is_named_alike or bool(pattern and _fits(member.name, pattern))

    return is_kin


def _words(name: str) -> frozenset[str]:
    """Those of a file's name, without its model, seed and numbers."""
    return frozenset(re.sub(r"\d+", "", word) for word in paths.take_apart(paths.stem(name)).rest)


def _fits(name: str, pattern: str) -> bool:
    try:
        paths.read([name], [""], pattern)
    except ReadError:
        return False
    return True
