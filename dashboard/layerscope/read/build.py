"""From sheets to a recipe, and through it to a study."""

import hashlib
import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from layerscope.config.limits import Limits
from layerscope.errors import ReadError, counted, quoted
from layerscope.model.study import Study
from layerscope.read import decode, paths, reshape, shifting, typed, words
from layerscope.read.apply import tidy
from layerscope.read.declarations import BY_COLUMN, Settings, look_up
from layerscope.read.detect import (
    headers,
    joined_axes,
    joined_paths,
    naming,
    numberings,
    roles,
    spreads,
)
from layerscope.read.detect.draft import Draft, Reshape
from layerscope.read.joining import Member, has_sections
from layerscope.read.long_table import DIMENSION_ROLES
from layerscope.read.recipe import Field, Part, Recipe
from layerscope.read.sheet import Sheet, Unfold
from layerscope.read.trackers import wandb
from layerscope.read.trackers.run_settings import instead_of_numbers, with_conditions

Selection = dict[str, frozenset[str]]
_MOST_ALIKE = 2
_MOST_RESHAPES = 30
"""A rule that asked for the same again and again would hang the server."""


@dataclass(frozen=True, eq=False)
class Built:
    study: Study
    """Without its id, which depends on the other studies."""
    recipe: Recipe
    shared_name: str
    """What the names of all its files have in common."""
    selections: dict[str, Selection]
    """For each file, the values that it has of each dimension and repeat that differs by file."""
    unused: tuple[tuple[str, str], ...]
    """The entries of the settings that matched nothing, as (table, key)."""
    emptied: frozenset[tuple[str, str]]
    """In a join, the tables of which no row is left, as (file, section)."""


def detect(members: Sequence[Member], declared: Settings, limits: Limits) -> Recipe:
    """Decide all that `declared` leaves open."""
    return _detect(members, declared, limits)[0]


def build(members: Sequence[Member], declared: Settings, limits: Limits) -> Built:
    """Detect and apply in one go, which reshapes the sheets only once."""
    recipe, draft, shared_name = _detect(members, declared, limits)
    limits.check("rows", draft.rows * len(draft.values()), "It has too many values")
    stamps = [
        (member.name, member.stamp, member.sheet.section, member.sheet.tab) for member in members
    ]
    fingerprint = digest((stamps, recipe.fields, recipe.settings.as_table()))
    study, selections = tidy(draft, recipe), _selections(draft, recipe)
    former = _filled_by_paths(members, selections) | dict(study.former_values)
    study = replace(study, fingerprint=fingerprint, former_values=former)
    stated = [
        (table, key)
        for table in (*BY_COLUMN, "metrics", "keys")
        for key in getattr(declared, table)
    ]
    models = study.values("model") if "model" in study.dimensions else []
    unused = [entry for entry in stated if entry not in draft.used_keys]
    unused += [("depths", model) for model in declared.depths if model and model not in models]
    emptied = _emptied(draft, recipe.parts) if declared.join else frozenset()
    return Built(study, recipe, shared_name, selections, tuple(unused), emptied)


def _emptied(draft: Draft, parts: Sequence[Part]) -> frozenset[tuple[str, str]]:
    sizes = np.bincount(draft.source.data, minlength=len(parts))
    return frozenset((p.file, p.section) for p, size in zip(parts, sizes, strict=True) if not size)


def _filled_by_paths(
    members: Sequence[Member], selections: dict[str, Selection]
) -> dict[str, dict[str, str]]:
    """The first release left the model blank where a file stated none, beside others that did."""
    found = {}
    for name in words.SELECTORS:
        values: dict[bool, set[str]] = {True: set(), False: set()}
        for member in (own for own in members if name in selections[own.name]):
            values[name in member.columns] |= selections[member.name][name]
        if values[True] and len(values[False]) == 1 and values[False].isdisjoint(values[True]):
            found[name] = {"": min(values[False])}
    return found


def from_paths(
    members: Sequence[Member], raw: Sequence[Sheet], declared: Settings
) -> tuple[dict[str, list[str]], tuple[str, ...]]:
    """The columns that have one value for each member, and what the paths share."""
    places = [m.name if declared.pattern else m.sheet.place or m.name for m in members]
    if declared.join and not declared.pattern:
        places = joined_paths.with_layers_spelled(members, places)
    tables = (declared.labels, declared.without)
    models = {name for own in tables for name in own.get(look_up(own, "model") or "", ())}
    reading = paths.read(places, [sheet.tab for sheet in raw], declared.pattern, models)
    columns = instead_of_numbers(reading.columns, [dict(sheet.settings) for sheet in raw], declared)
    return with_conditions(columns, [dict(sheet.conditions) for sheet in raw]), reading.shared


def _parts(
    members: Sequence[Member], declared: Settings, limits: Limits, to_layer: Mapping[Member, Unfold]
) -> tuple[list[Part], list[Sheet], list[Sheet], tuple[str, ...]]:
    """Each member's part of the recipe, its sheet raw and unfolded, and what the paths share."""
    limits.check("rows", sum(len(member.sheet) for member in members), "It has too many rows")
    raw = decode.sheets_of(members, declared.dialect, limits)
    columns, shared = from_paths(members, raw, declared)
    if has_sections(members):
        columns = {**columns, "section": [sheet.part for sheet in raw]}
    parts, sheets = [], []
    for index, (member, sheet) in enumerate(zip(members, raw, strict=True)):
        steps = (sheet.levels, headers.chosen(sheet, declared), to_layer.get(member))
        is_guessed = sheet is member.sheet and steps[1] is sheet.guess and not steps[2]
        sheets.append(member.unfolded if is_guessed else reshape.unfolded(sheet, *steps))
        path = {name: values[index] for name, values in columns.items()}
        unfolds = tuple(filter(None, steps))
        parts.append(Part(member.name, sheet.part or sheet.tab, sheet.dialect, unfolds, path))
    if "{" in declared.unfold and all(
        part.unfolds == ((s.levels,) if s.levels else ())
        for part, s in zip(parts, raw, strict=True)
    ):
        raise ReadError(f"No header of numbers matches “{declared.unfold}”. Widen the pattern.")
    return parts, raw, sheets, shared


def _read_alone(
    members: Sequence[Member], declared: Settings, limits: Limits
) -> dict[Member, Draft]:
    """Each kind of table is read from all the files that have it, whose names may give layers."""
    kinds: dict[Member, Hashable] = {
        m: (m.sheet.part, m.shape.kind, m.shape.keys, *(c.name for c in m.sheet.columns))
        for m in members
    }
    alike: dict[Hashable, dict[tuple[str, str], Member]] = {}
    for member, kind in kinds.items():
        alike.setdefault(kind, {})[member.name, member.sheet.tab] = member
    alone = {}
    for kind, own in alike.items() if len(alike) > 1 else ():
        with suppress(ReadError):  # Some of the files may only be readable with the others.
            alone[kind] = _detect([*own.values()], declared, limits)[1]
    return {member: alone[kind] for member, kind in kinds.items() if kind in alone}


def _detect(
    members: Sequence[Member], declared: Settings, limits: Limits
) -> tuple[Recipe, Draft, str]:
    declared = wandb.heeding(members[0].sheet, declared)
    alone = _read_alone(members, declared, limits) if declared.join else {}
    to_layer = joined_axes.renamings(alone, declared)
    parts, raw, sheets, shared = _parts(members, declared, limits, to_layer)
    context = (raw[0].section, shared[0], raw[0].caption, *shared[1:])
    settings, flags = declared, _flags_by_file(parts, [sheet.flags for sheet in sheets])
    for _ in range(_MOST_RESHAPES):
        draft = Draft(reshape.joined(sheets, parts, settings), settings, context, bool(raw[0].part))
        try:
            roles.infer(draft, [part.file for part in parts])
            numberings.offer_stated_layers(draft, [m.sheet.stated_layers for m in members])
            break
        except Reshape as wanted:
            settings = settings.overlaid(wanted.settings)
            flags += [wanted.flag] if wanted.flag else []
        except ReadError as error:
            # What was odd about the rows is often why the columns make no sense.
            raise ReadError(" ".join([str(error), *flags[:1]])) from error
    else:
        raise ReadError(
            "Its reading does not settle. Undo the last correction, or state more roles."
        )
    if not all(map(draft.is_declared, draft.values())):
        flags[:0] = _flags_by_file(parts, [sheet.guesses for sheet in sheets])
    names = [
        *(c.name for s in sheets for c in s.columns),
        *parts[0].path,
        *(c.name for c in draft.columns),
    ]
    for table in ("split", "without", "missing", "thousands"):
        draft.used_keys |= {
            (table, key) for key in getattr(declared, table) if look_up(dict.fromkeys(names), key)
        }
    for made in (c for c in draft.made_from if look_up(declared.split, c.name)):
        flags.append(f"“{made.name}” is made from other columns, so is not split. Split those.")
    for name in (*(c.name for c in draft.columns if c.unlabelled), *settings.split, settings.widen):
        draft.stated("labels", name)
    for name in shifting.reached(draft, [part.file for part in parts], settings):
        draft.stated("shifts", name)
    draft.used_keys |= {("keys", place) for sheet in raw for place in sheet.dialect.keys}
    if to_layer:
        joined_axes.note_heeded(draft, to_layer.values())
    if to_layer and not draft.is_declared(draft.having("axis")[0]):
        doubts = joined_axes.doubts(alone)
        flags += _by_file(parts, [[doubts[m]] if m in doubts else [] for m in members])
    fields, metrics, series = naming.decide(draft, shared[0])
    rivals = headers.alternatives(raw[0], declared)
    not_used = _by_file(parts, [sheet.unused for sheet in sheets])
    not_used += [
        f"“{f.source}”: {f.reason}." for f in fields if f.role == "ignore" and f.origin == "column"
    ]
    not_used += [
        f"Rows whose “{name}” is {quoted(own, 20)}: they are left out."
        for name, own in settings.without.items()
        if own
    ]
    not_used += [
        f"Cells of “{name}” that hold {quoted(own, 20)}: they count as missing."
        for name, own in settings.missing.items()
        if own
    ]
    not_used += spreads.unused_in_cells(draft)
    if draft.values()[1:] and draft.having("attribute"):
        blank = ~np.logical_or.reduce([column.is_filled for column in draft.values()])
        if lost := [c.name for c in draft.having("attribute") if c.is_filled[blank].any()]:
            not_used.append(
                f"{quoted(lost, 20)} of {counted(blank.sum(), 'row')} with no measurement."
            )
    facts = {own: naming.as_shown(own, fields) for own in draft.flags}
    whole = {own: f"{fact} {draft.cures.get(own, '')}".rstrip() for own, fact in facts.items()}
    recipe = Recipe(
        tuple(parts),
        replace(settings, order=draft.axis.order),
        fields,
        metrics,
        series,
        flags=(
            *flags,
            *(rival.flag for rival in rivals if rival.flag),
            *whole.values(),
        ),
        facts={whole[own]: fact for own, fact in facts.items() if own in draft.cures},
        alternatives=(
            *rivals,
            *(replace(own, flag=whole.get(own.flag, "")) for own in draft.alternatives),
        ),
        not_used=tuple(not_used),
        last_resort=draft.last_resort,
        minor=draft.minor,
        unsure=draft.unsure,
        sections=tuple(dict.fromkeys(m.sheet.part for m in members if m.sheet.part)),
    )
    return recipe, draft, shared[0]


def _by_file(parts: Sequence[Part], remarks: Sequence[Sequence[str]]) -> list[str]:
    """Each remark once, after the files that it is about."""
    files: dict[str, dict[str, None]] = {}
    for part, own in zip(parts, remarks, strict=True):
        for remark in own:
            files.setdefault(remark, {})[part.file] = None
    is_lone = len({part.file for part in parts}) == 1
    return [text if is_lone else f"{quoted(own, 2)}: {text}" for text, own in files.items()]


def _flags_by_file(parts: Sequence[Part], flags: Sequence[Sequence[str]]) -> list[str]:
    """Of many that differ only in their numbers, the first stands for all."""
    alike: dict[str, dict[str, str]] = {}
    for part, own in zip(parts, flags, strict=True):
        for flag in own:
            alike.setdefault(re.sub(r"\d+", "0", flag), {}).setdefault(part.file, flag)
    many = {kind: own for kind, own in alike.items() if len(set(own.values())) > _MOST_ALIKE}
    rest = [[f for f in own if re.sub(r"\d+", "0", f) not in many] for own in flags]
    merged = (
        f"“{first}”, and likewise {quoted(others, 2)}: {own[first]}"
        for own in many.values()
        for first, *others in [own]
    )
    return [*_by_file(parts, rest), *merged]


def fields_without_roles(members: Sequence[Member]) -> tuple[Field, ...]:
    """What the user can give a role to, where the rules found no study."""
    parts, _, sheets, _ = _parts(members, Settings(), Limits.from_environment(), {})
    columns = reshape.joined(sheets, parts, Settings()).columns
    fields = [Field(c.name, c.origin, "", "", "", c.sample) for c in columns]
    if all(words.slug(c.name) != "row" for c in columns):
        fields.append(Field("row", "row order", "", "", "", "0, 1, 2, …"))
    return tuple(fields)


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()[:20]


def _selections(draft: Draft, recipe: Recipe) -> dict[str, Selection]:
    selections: dict[str, Selection] = {part.file: {} for part in recipe.parts}
    for column, field in zip(draft.columns, recipe.fields, strict=True):
        if field.role in DIMENSION_ROLES and len(selections) > 1:
            own = typed.key(column, field.role, field.name)
            spelled = own.categories.tolist()
            pairs = np.unique(draft.source.data.astype(np.int64) * len(spelled) + own.codes)
            for part, code in zip(*np.divmod(pairs, len(spelled)), strict=True):
                found = selections[recipe.parts[part].file]
                found[field.name] = found.get(field.name, frozenset()) | {spelled[code]}
    return selections
