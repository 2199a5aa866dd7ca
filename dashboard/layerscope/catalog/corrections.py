"""Apply the corrections that were matched to each study, and account for those that were not."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from layerscope.catalog import matching
from layerscope.catalog.anchors import steps_for, strangers, unmet
from layerscope.catalog.entries import Builder, Entry
from layerscope.catalog.grouping import Plan
from layerscope.catalog.records import Record, Records, Step, folded
from layerscope.errors import ReadError, quoted
from layerscope.read import declarations
from layerscope.read.build import Built
from layerscope.read.declarations import Settings


def settings_of(steps: Sequence[Step]) -> Settings:
    """Without `hidden`, which changes nothing that would have to be read again."""
    return replace(declarations.from_table(folded(steps), "the correction"), hidden=False)


def mended(plan: Plan, records: Records, builder: Builder) -> Built | None:
    """The study of files that give none without their correction."""
    with suppress(ReadError):
        if steps := steps_for(plan, records):
            return builder.build(plan, settings_of(steps))
    return None


def applied(entry: Entry, records: Records, builder: Builder) -> Entry:
    if not (steps := steps_for(entry.plan, records)):
        return entry
    entry = replace(entry, steps=steps)
    if said := unmet(steps):
        entry = entry.flagged(f"{said} Check it on the data page.")
    if said := strangers(steps):
        entry = entry.flagged(said)
    try:
        correction = settings_of(steps)
        return replace(entry, built=builder.build(entry.plan, correction), correction=correction)
    except ReadError as error:
        return entry.flagged(f"Your corrections no longer fit and are not applied. {error}")


def previewed(
    plan: Plan, steps: Sequence[Step], change: Mapping[str, Any], builder: Builder
) -> Built:
    """The study with `change` after the earlier `steps`, if the files can be read so."""
    if fixed := sorted({"id", "files", "sections", "join"} & change.keys()):
        raise ReadError(f"{quoted(fixed)} can be set only in {declarations.FILE_NAME}.")
    correction = settings_of([*steps, Step(change)])
    try:
        return builder.build(plan, correction)
    except ReadError as error:
        raise ReadError(f"It cannot be read that way. {error}") from error


def tried(plan: Plan, steps: Sequence[Step], change: Mapping[str, Any], builder: Builder) -> Built:
    """As `previewed`, provided that the study has all that `change` names."""
    built = previewed(plan, steps, change, builder)
    for table, key in built.unused:
        if key in change.get(table, ()):
            raise ReadError(f"The study has nothing called “{key}”. Check its spelling.")
    return built


def orphans(
    records: Records, planned: Sequence[Plan], served: Collection[str]
) -> dict[str, Record]:
    """Those that correct nothing now, but for those of folders served by other servers."""
    in_use = {key for plan in planned for key in plan.records}
    return {
        key: record
        for key, record in records.items()
        if key not in in_use and record.steps
        if any(p in served for p in record.paths) or not any(Path(p).exists() for p in record.paths)
    }


def may_be_heir(plan: Plan, record: Record) -> bool:
    """Whether the plan has the files that the record was made for, or files like them."""
    if plan.records:
        return False
    if not set(record.paths).isdisjoint(plan.paths):
        return True
    return _has_like_files(plan, record)


def _has_like_files(plan: Plan, record: Record) -> bool:
    then, now = ({*(p.parent for p in own), *(p.name for p in own)} for own in _paths(record, plan))
    return not then.isdisjoint(now) and record.shape[1:] == matching.shape_of(plan)[1:]


def counterparts(record: Record, plan: Plan) -> set[str]:
    return {counterpart(path, plan) for path in record.paths} - {""}


def counterpart(path: str, plan: Plan) -> str:
    """The one file of the plan whose path ends most like it, if there is one."""
    alike = {own: _shared_ending(path, own) for own in matching.places(plan)}
    most = max(alike.values())
    best = [own for own, count in alike.items() if count == most]
    return best[0] if most and len(best) == 1 else ""


def _shared_ending(one: str, other: str) -> int:
    pairs = zip(Path(one).parts[::-1], Path(other).parts[::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _paths(record: Record, plan: Plan) -> tuple[list[Path], list[Path]]:
    return list(map(Path, record.paths)), list(map(Path, plan.paths))


def with_orphans_flagged(entries: Sequence[Entry], lost: Records) -> list[Entry]:
    flagged = []
    for entry in entries:
        for record in lost.values():
            if may_be_heir(entry.plan, record):
                entry = entry.flagged(
                    f"The corrections made for “{record.id}” are not applied, as its files are "
                    "gone or changed. Apply them to this study, or forget them, on the data page."
                )
            elif (
                record.is_apart and not entry.plan.is_apart and _has_like_files(entry.plan, record)
            ):
                names = quoted(record.file_names)
                entry = entry.flagged(
                    f"What was split from it is gone or renamed: {names}. If that is back in it, "
                    "split it off again. Then forget the earlier split on the data page."
                )
        flagged.append(entry)
    return flagged
