"""From what the page sends to a change: only what the user altered, so that the rest stays guessed.

Each input `KIND:KEY` comes with `was:KIND:KEY`, which holds what the page showed. `draft` is the
change that the page was already previewing. A button adds its `take`, or takes out its `drop`.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from werkzeug.datastructures import MultiDict

from layerscope.catalog.records import Step, folded, less, merged
from layerscope.errors import LayerscopeError
from layerscope.model.repeats import REPEAT_KINDS
from layerscope.model.study import SPREAD_COLUMNS
from layerscope.read import declarations, patterns
from layerscope.read.declarations import Settings
from layerscope.read.recipe import Field, Recipe
from layerscope.read.sheet import Sheet
from layerscope.read.shifting import FILES, stated_for

_NAMED = ("axis", "dimension", "grid", "repeat")
_MOVABLE, _MOST_MOVED = ("dimension", "metric_name", "repeat", *REPEAT_KINDS), 40
_TEXTS = ("title", "pattern", "unfold", "shape", "widen", "header", "order")
_DAMAGED = "The page sent a damaged correction. Load it again."
Change = dict[str, Any]


def change_in(form: MultiDict[str, str]) -> Change:
    draft = less(_parsed(form.get("draft")), dropped(form))
    change = merged(merged(draft, _inputs(form)), _parsed(form.get("take")))
    if role := form.get("give"):
        if not (chosen := form.getlist("column")):
            raise LayerscopeError("Tick one or more columns first.")
        change = merged(change, {"roles": dict.fromkeys(chosen, role)})
    declarations.from_table(folded([Step(change)]), "the correction")
    return change


def dropped(form: Mapping[str, str]) -> Change:
    return _parsed(form.get("drop"))


def with_names_as_curves(change: Change, sheet: Sheet) -> Change:
    """One curve each, of a column of names, is one for each name."""
    stated = change.get("roles", {})
    names = [c.name for c in sheet.columns if stated.get(c.name) == "series" and not c.is_numeric]
    return merged(change, {"roles": dict.fromkeys(names, "dimension")}) if names else change


def with_headers_freed(change: Change, form: Mapping[str, str], saved: Mapping[str, Any]) -> Change:
    """A new pattern for the headers replaces curves picked one by one, whose roles would bar it."""
    pattern, roles = change.get("unfold", ""), saved.get("roles", {}) | change.get("roles", {})
    is_new = "{" in pattern and pattern != _parsed(form.get("draft")).get("unfold")
    if not (is_new and "series" in roles.values()):
        return change
    fits = patterns.compiled(pattern).fullmatch
    freed = [name for name, role in roles.items() if role in ("series", "metric") and fits(name)]
    return merged(change, {"roles": dict.fromkeys(freed, "")})


def confirming(recipe: Recipe, draft: Change) -> Change:
    """Makes the guesses the user's own. A stated role stops the rules that went with its guess."""
    order, has_stacks = recipe.settings.order, any(f.source == "stack" for f in recipe.fields)
    # A stated spread would not say whose it is.
    flags, beside = " ".join(recipe.flags), (*SPREAD_COLUMNS, "n")
    stated = (f for f in recipe.fields if f.role not in beside or f"“{f.source}”" in flags)
    axes, without = (f.source for f in recipe.fields if f.role == "axis"), recipe.settings.without
    change = {
        "roles": {field.source: field.role for field in stated},
        "names": {field.source: field.name for field in recipe.fields if field.role in _NAMED},
        "without": {name: list(without[name]) for name in axes if name in without},
        "order": order if order != "number" or has_stacks else "",
        "missing": {n: [] for own in recipe.alternatives for n in own.table.get("missing", ())},
        "thousands": {n: "none" for a in recipe.alternatives for n in a.table.get("thousands", ())},
    }
    return merged({key: value for key, value in change.items() if value}, draft)


def _parsed(text: str | None) -> Change:
    try:
        return dict(json.loads(text or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise LayerscopeError(_DAMAGED) from None


def _inputs(form: Mapping[str, str]) -> Change:
    change: Change = {}
    for name, text in form.items():
        kind, _, key = name.partition(":")
        if form.get(f"was:{name}", text) == text:
            continue
        if kind in ("roles", "names", "split", "keys"):
            change.setdefault(kind, {})[key] = text.strip()
        elif kind in ("labels", "shifts"):
            stated = text.strip() if kind == "labels" else _shift(text.strip())
            change = merged(change, {kind: _nested(key, stated)})
        elif kind in ("label", "unit", "direction", "chance"):
            value = _chance(text.strip()) if kind == "chance" else text.strip()
            change.setdefault("metrics", {}).setdefault(key, {})[kind] = value
        elif kind == "lines":
            change[kind] = [line.strip() for line in text.splitlines() if line.strip()]
        elif kind in (*_TEXTS, "separator"):
            change[kind] = text if kind == "separator" else text.strip()
    return change


def _nested(key: str, stated: str | int) -> Change:
    """`key` lists a column, and perhaps one of its values."""
    try:
        column, *value = map(str, json.loads(key))
    except (ValueError, TypeError, RecursionError):
        raise LayerscopeError(_DAMAGED) from None
    return {column: {value[0]: stated} if value else stated}


def shift_inputs(
    fields: Sequence[Field], files: Sequence[str], stated: Settings
) -> Iterator[tuple[str, str, str]]:
    """For each curve that can be moved alone: its name, that of its input, and its move so far."""
    is_by_file = len(files) <= _MOST_MOVED and bool(files[1:] or FILES in stated.shifts)
    keys = [[FILES, file] for file in files if is_by_file]
    series = (f for f in fields if f.role in _MOVABLE)
    series = (
        f for f in series if not (is_by_file and f.origin == "path") or f.source in stated.shifts
    )
    groups = [[[f.source, value] for value in f.values] for f in series]
    groups.append([[f.source] for f in fields if f.role in ("metric", "series")])
    keys += [key for own in groups if 1 < len(own) <= _MOST_MOVED for key in own]
    for name, *value in keys:
        added = stated_for(name, stated)
        if isinstance(added, Mapping):
            added = added.get(value[0], 0) if value else 0
        parts = value if name == FILES else [name, *(own or "(blank)" for own in value)]
        yield ": ".join(parts), f"shifts:{json.dumps([name, *value])}", str(added or "")


def _shift(text: str) -> int:
    if not re.fullmatch(r"([-+−]?\d{1,4})?", text):
        raise LayerscopeError(f"“{text}” is no whole number of layers. Try 1 or -1.")
    return int(text.replace("−", "-") or 0)


def _chance(text: str) -> float | str:
    try:
        return "none" if text in ("", "none") else float(text)
    except ValueError:
        raise LayerscopeError(f"The chance level “{text}” is no number. Try 0.5.") from None


def with_one_axis(change: Change, saved: Mapping[str, Any], declared: Settings) -> Change:
    """The column that was last made the axis takes that role from any other."""
    chosen = [name for name, role in change.get("roles", {}).items() if role == "axis"]
    if not chosen:
        return change
    roles = {**declared.roles, **saved.get("roles", {}), **change["roles"]}
    others = [name for name, role in roles.items() if role == "axis" and name != chosen[-1]]
    # What layerscope.toml says cannot be taken back, only overruled.
    freed = {name: "dimension" if declared.roles.get(name) == "axis" else "" for name in others}
    return merged(change, {"roles": freed})
