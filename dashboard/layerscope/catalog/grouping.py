"""Decide which files make which study: first as declared, then by their shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

from layerscope.catalog import globs, refused_texts, stated_keys
from layerscope.catalog.file_sheets import Loaded
from layerscope.catalog.former_tables import FormerTables, is_document, lacking
from layerscope.catalog.scan import Found, Source
from layerscope.catalog.snapshot import Skipped
from layerscope.config.limits import MEGABYTE
from layerscope.errors import ReadError, quoted
from layerscope.lazy import cached_property
from layerscope.read import declarations, decode, joining, shifting
from layerscope.read.build import digest
from layerscope.read.declarations import Settings
from layerscope.read.joining import Member
from layerscope.read.sheet import Dialect


@dataclass(frozen=True, eq=False)
class Plan:
    members: tuple[Member, ...]
    settings: Settings = field(default_factory=Settings)
    declared_in: str = ""
    is_upload: bool = False
    flags: tuple[str, ...] = ()
    records: tuple[str, ...] = ()
    """The keys of the stored corrections that belong to it."""
    is_apart: bool = False
    """Whether a user has split its files off another study."""
    is_joined: bool = False
    """Whether a user has made it of several studies."""
    former_id: str = ""
    """Its id, if it is a study of the first release, kept for a correction or a link."""

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Where each member's file is."""
        return tuple(member.path for member in self.members)

    @property
    def part(self) -> str:
        sheet = self.members[0].sheet
        return sheet.part or sheet.tab

    def settings_with(self, correction: Settings | None) -> Settings:
        """All that a user has said of it: in a layerscope.toml, by a correction and by a join."""
        stated = self.settings.overlaid(correction) if correction else self.settings
        return replace(stated, join=True) if self.is_joined else stated

    @cached_property
    def key(self) -> str:
        """Names it in a link while it has no id, the same in every process."""
        return digest((self.paths[0], self.members[0].sheet.section, self.part, self.settings.id))


def make_plans(
    found: Found, loaded: Sequence[Loaded], is_complete: bool, former: FormerTables
) -> tuple[list[Plan], list[Skipped]]:
    served = [
        m for file in loaded if not file.source.is_upload for m in file.members if m.sheet.columns
    ]
    plans, skipped, claimed, broken = [], [], set[Member](), []
    for source in found.settings:
        folder = source.name.removesuffix(declarations.FILE_NAME)
        try:
            stated = _declarations(source)
        except ReadError as error:
            skipped.append(Skipped(source.name, str(error)))
            under = {member for member in served if member.name.startswith(folder)}
            broken.append((under, f"“{source.name}” is not applied. {error}"))
            continue
        for declared in (shifting.under(folder, own) for own in stated):
            members = globs.listed(served, folder, declared)
            members = _as_divided_then(members, loaded, folder, declared, former) or members
            members = stated_keys.tables_meant(members, declared, former.limits)
            claimed.update(members)
            if declared.dialect != Dialect():
                members = _to_read_again(members, loaded, folder, declared)
            if declared.join:
                members.sort(key=partial(globs.place_in_lists, folder=folder, declared=declared))
            for group in joining.cluster(members, declared):
                plans.append(Plan(tuple(group), declared, source.name))
            if not members and is_complete and source.path not in found.partly_served:
                listed = quoted(declared.files + declared.sections)
                cause = f"No readable file matches {listed}. Paths are relative to this file."
                if own := [m for m in served if globs.has_file(m.name, folder, declared)]:
                    cause = _why_no_section(own, loaded, folder, declared)
                    broken.append((set(own), f"Part of “{source.name}” is not applied. {cause}"))
                skipped.append(Skipped(source.name, cause))
    for group in joining.cluster([member for member in served if member not in claimed]):
        flags = tuple(flag for concerned, flag in broken if not concerned.isdisjoint(group))
        plans.append(Plan(tuple(group), flags=flags))
    refused = refused_texts.groups(loaded, {path for plan in plans for path in plan.paths})
    plans += (Plan(tuple(file.stand_in for file in own)) for own in refused)
    for file in loaded:
        if file.source.is_upload:
            plans += upload_plans(file)
    return plans, skipped


def _why_no_section(
    others: Sequence[Member], loaded: Sequence[Loaded], folder: str, declared: Settings
) -> str:
    paths = {member.path for member in others}
    for member in (m for file in loaded if file.source.path in paths for m in file.members):
        if globs.is_part(member, folder, declared.sections):
            return f"“{member.sheet.tab}” cannot be read. {' '.join(member.sheet.flags)}"
    parts = quoted(dict.fromkeys(m.sheet.part or m.sheet.tab for m in others), 8)
    return f"There is no section {quoted(declared.sections)}. Choose from: {parts}."


def _as_divided_then(
    members: list[Member],
    loaded: Sequence[Loaded],
    folder: str,
    declared: Settings,
    former: FormerTables,
) -> list[Member]:
    """The first release's tables, if they have more of what the declaration names."""

    def misfit(own: Sequence[Member]) -> tuple[int, int]:
        missing = sum(
            not any(globs.is_part(m, folder, [glob]) for m in own) for glob in declared.sections
        )
        return missing, lacking({*declared.roles, *declared.names}, own)

    def listed(files: Sequence[Loaded]) -> list[Member]:
        return globs.listed(former.members(files), folder, declared)

    if declared.dialect != Dialect() or not any(now := misfit(members)):
        return []
    served = (file for file in loaded if not file.source.is_upload)
    files = [file for file in served if globs.has_file(file.source.name, folder, declared)]
    documents = list(filter(is_document, files))
    # A name for a part of the path fits no table, and must not have every file read twice.
    tried = documents if now[0] else documents[:1]
    return listed(files) if tried and misfit(listed(tried)) < now else []


def _to_read_again(
    members: list[Member], loaded: Sequence[Loaded], folder: str, declared: Settings
) -> list[Member]:
    """In another dialect a file has other tables, and one that was refused may be readable."""
    for file in (file for file in loaded if not file.source.is_upload):
        tabs = [m for m in file.members if declared.sections and not m.sheet.columns]
        refused = tabs if file.members else [file.stand_in]
        members = [*members, *globs.listed(refused, folder, declared)]
    alike: dict[object, list[Member]] = {}
    for m in members:
        alike.setdefault((m.name, m.sheet.tab, declared.sections and m.sheet.part), []).append(m)
    return [max(own, key=lambda member: member.sheet.weight) for own in alike.values()]


def upload_plans(file: Loaded) -> list[Plan]:
    groups = joining.cluster([member for member in file.members if member.sheet.columns])
    return [Plan(tuple(group), is_upload=True) for group in groups]


def declared_files(found: Found) -> Callable[[str], bool]:
    """Tells whether a layerscope.toml lists the file of some name."""
    tables = _tables(found)
    return lambda name: any(globs.has_file(name, *table) for table in tables)


def declared_extensions(found: Found) -> set[str]:
    return {decode.suffix(glob) for _, declared in _tables(found) for glob in declared.files}


def _tables(found: Found) -> list[tuple[str, Settings]]:
    """Each [[study]] that can be read, with its folder."""
    tables = []
    for source in found.settings:
        with suppress(ReadError):
            folder = source.name.removesuffix(declarations.FILE_NAME)
            tables += [(folder, declared) for declared in _declarations(source)]
    return tables


@lru_cache(maxsize=256)
def _declarations(source: Source) -> list[Settings]:
    if source.stamp[0] > 10 * MEGABYTE:
        raise ReadError("It is over 10 MB, too large for settings. Use globs in “files”.")
    try:
        return declarations.parse(decode.decoded(Path(source.path).read_bytes()))
    except OSError as error:
        raise ReadError(f"It cannot be opened: {error.strerror}.") from error
