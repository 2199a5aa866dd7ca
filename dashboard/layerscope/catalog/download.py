"""The corrections as a layerscope.toml for the served folder."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from layerscope.catalog import anchors, globs
from layerscope.catalog.entries import Entry
from layerscope.catalog.file_sheets import Loaded
from layerscope.catalog.grouping import Plan
from layerscope.read import declarations


def as_toml(entries: Iterable[Entry], loaded: Sequence[Loaded]) -> str:
    """Holds what the served folder's own file declares too, so that it can replace that file."""
    uploads = {file.source.path for file in loaded if file.source.is_upload}
    files = {file.source.name: file for file in loaded if not file.source.is_upload}
    listed = [e for e in entries if e.steps or e.plan.declared_in == declarations.FILE_NAME]
    text = f"version = {declarations.VERSION}\n"
    for entry in listed:
        if not uploads.isdisjoint(entry.plan.paths):
            text += f"\n# {entry.id!r} is not listed: it has uploads, which this folder lacks.\n"
        else:
            shares_table = sum(e.plan.settings is entry.plan.settings for e in listed) > 1
            text += _table(entry, files, shares_table)
            if said := anchors.unmet(entry.steps):
                text += f"# {' '.join(said.split())}\n"
    return text


def _table(entry: Entry, files: Mapping[str, Loaded], shares_table: bool) -> str:
    import tomli_w

    stated = entry.plan.settings_with(entry.correction)
    is_regrouped = any(step.action for step in entry.steps)
    if entry.plan.declared_in != declarations.FILE_NAME or shares_table or is_regrouped:
        own = globs.for_files(entry.built.study.files, list(files))
        stated = replace(stated, files=own, sections=_sections(entry.plan, files))
    # Asked for a list of studies, tomli_w writes short ones inline, which is hard to edit.
    table = tomli_w.dumps(replace(stated, id=entry.id, hidden=entry.is_hidden).as_table())
    return "\n[[study]]\n" + re.sub(r"(?m)^(\[+)", r"\1study.", table)


def _sections(plan: Plan, files: Mapping[str, Loaded]) -> tuple[str, ...]:
    """As the files are divided unasked: `keys` and `lines` apply to what these choose."""
    parts = {member: member.sheet.part or member.sheet.tab for member in plan.members}
    tables = {m for own in plan.members for m in files[own.name].members if m.sheet.columns}
    others = {m.sheet.part or m.sheet.tab for m in tables - parts.keys() if not plan.former_id}
    names = list(parts.values())
    if not (others or any(member.sheet.part for member in parts)):
        names = []
    elif not others.isdisjoint(names):
        names = [f"{member.name}#{part}" for member, part in parts.items()]
    return tuple(map(globs.escaped, dict.fromkeys(names)))
