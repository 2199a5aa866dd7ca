"""Apply a recipe to raw sheets. Nothing here guesses."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from layerscope.errors import ReadError
from layerscope.model.repeats import REPEAT_KINDS, RepeatKind, dependent_kind
from layerscope.model.study import SPREAD_COLUMNS, Study
from layerscope.read import (
    labelling,
    layers,
    numerals,
    placing,
    reshape,
    shifting,
    spread_rows,
    typed,
    words,
)
from layerscope.read.declarations import Settings, look_up
from layerscope.read.long_table import DIMENSION_ROLES, Table
from layerscope.read.recipe import Field, Recipe
from layerscope.read.sheet import Array, Column, Sheet, code_type
from layerscope.read.spread_rows import SpreadRows

_DERIVED = ("layer label", "row order", "joined texts")
_NUMBERS = ("value", *SPREAD_COLUMNS, "n")


@dataclass
class _Block:
    """The rows that one column of numbers adds to the table."""

    rows: Array | slice
    metric: Column
    series: str
    numbers: dict[str, Array]


def apply(sheets: Sequence[Sheet], recipe: Recipe) -> Study:
    """The study, as yet without its id and fingerprint. There is a sheet for each part."""
    return tidy(with_roles(sheets, recipe), recipe)


def with_roles(sheets: Sequence[Sheet], recipe: Recipe) -> Table:
    unfolded = [reshape.unfolded(s, *p.unfolds) for s, p in zip(sheets, recipe.parts, strict=True)]
    table = reshape.joined(unfolded, recipe.parts, recipe.settings)
    named = {column.name: column for column in table.columns}
    for field in recipe.fields:
        if field.origin in _DERIVED:
            made = table.derived(field.source, field.origin, [named[name] for name in field.of])
            made = labelling.labelled(made, recipe.settings)
            table.columns.append(named.setdefault(field.source, made))
        table.give(named[field.source], field.role, field.reason)
        if field.role == "axis":
            table.axis = placing.split(named[field.source], recipe.settings.order)
    return table


def tidy(table: Table, recipe: Recipe) -> Study:
    fields = dict(zip(table.columns, recipe.fields, strict=True))

    def names(*roles: str) -> tuple[str, ...]:
        return tuple(fields[column].name for column in table.having(*roles))

    (axis,), stated = names("axis"), recipe.settings
    keys = _key_columns(table, fields, stated)
    moves = shifting.of_rows(table, [part.file for part in recipe.parts], stated)
    shifting.check_apart(table, keys[axis], moves)
    keys = shifting.moved(keys, axis, moves + stated.shift)
    attributes = {fields[c].name: typed.attribute(c) for c in table.having("attribute")}
    kept = kept_rows(table, recipe)
    if not isinstance(kept, slice):
        for name in names(*DIMENSION_ROLES, "repeat"):
            left = keys[name][kept].remove_unused_categories()
            keys[name] = keys[name].set_categories(left.categories)
    scored = typed.outcomes(table, keys)
    scored = scored and {name: values[kept] for name, values in (scored | attributes).items()}
    spreads = spread_rows.stated_in(table, recipe.settings)
    blocks = [_block(table, column, fields, spreads, kept) for column in table.values()]
    _check_names_apart(table, blocks)
    saved = {name for block in blocks for name in block.metric.distinct}
    named = {name for field in recipe.fields for name in field.metrics.values()}
    metrics = {m.name: m for m in recipe.metrics if m.name in saved or m.name not in named}
    stacked = _stack(blocks, keys | attributes, [name for name in metrics if name in saved])
    if any(added := [shifting.of_column(column, stated) for column in table.values()]):
        stacked = shifting.moved(stacked, axis, np.repeat(added, [len(b.metric) for b in blocks]))
    dimensions = list(names(*DIMENSION_ROLES))
    if spreads and (name := fields[spreads.column].name) in dimensions:
        stacked[name] = stacked[name].remove_unused_categories()
    if recipe.series:
        sizes = [len(block.metric) for block in blocks]
        codes = np.repeat(np.arange(len(blocks), dtype=code_type(len(blocks))), sizes)
        stacked[recipe.series] = typed.categorical(codes, [block.series for block in blocks])
        dimensions.append(recipe.series)
    dimensions.sort(key=lambda name: {"model": 0, "dataset": 1}.get(name, 2))
    numbers = [name for name in _NUMBERS if name in stacked]
    order = [*dimensions, *keys, "metric", *numbers, *attributes]
    return Study(
        id="",
        fingerprint="",
        table=pd.DataFrame({name: stacked[name] for name in order}, copy=False),
        axis=axis,
        dimensions=tuple(dimensions),
        metrics=metrics,
        repeats=names("repeat"),
        repeat_kinds=_repeat_kinds(recipe),
        has_common_examples=bool(scored)
        or any(words.names_inputs(column.name) for column in table.having("example")),
        attributes=tuple(attributes),
        grid=next(iter(names("grid")), None),
        examples=pd.DataFrame(scored, copy=False) if scored else None,
        scored_metrics=tuple(name for name in metrics if name not in saved),
        example_dimensions=names("example_dimension"),
        headings=_headings(recipe),
        former_names=_former_names(recipe, (*metrics, *dimensions)),
        former_values={
            field.name: {old: new for old, new in labels.items() if new}
            for field in recipe.fields
            if (labels := labelling.stated_for(field.source, stated))
        },
        stack=table.axis.stack,
        later_dimensions=("component",) * (table.axis.was_whole and "component" in dimensions),
        spread_names=_spread_names(recipe, spreads),
        depths=dict(stated.depths),
        title=stated.title,
        source=stated.source,
        notes=stated.notes,
        flags=recipe.flags,
        default_view=stated.view,
        files=tuple(dict.fromkeys(part.file for part in recipe.parts if part.file)),
    )


def kept_rows(table: Table, recipe: Recipe) -> Array | slice:
    """`without` on a column such as `occurrence`, which is made after the others' rows are gone."""
    derived = [column for column in table.columns if column.origin in _DERIVED]
    kept = reshape.kept_by(derived, recipe.settings)
    return slice(None) if kept is None else kept


def _repeat_kinds(recipe: Recipe) -> dict[str, RepeatKind]:
    """Folds stay folds under another name."""
    renamed = (f for f in recipe.fields if f.role == "repeat" and not dependent_kind(f.name))
    kinds = {f.name: kind for f in renamed if (kind := dependent_kind(f.source))}
    return kinds | {f.name: kind for f in recipe.fields for kind in REPEAT_KINDS if f.role == kind}


def _headings(recipe: Recipe) -> dict[str, str]:
    pair = [f for f in recipe.fields if f.role in ("axis", "grid")]
    pair = [f for f in pair if f.name in ("layer", "layer_2")]
    own = [f for f in pair if f.origin == "column" and words.may_be_layer(f.source)]
    own = [f for f in own if not words.usual_name(f.source) and words.slug(f.source) != f.name]
    headings = {f.name: " ".join(words.words(f.source)) for f in own} if pair[1:] else {}
    # A matrix of vowels in a folder for each layer has the name that its links use, and no layers.
    is_by_file = any(f.role == "axis" and f.origin == "path" for f in pair)
    for field in (f for f in pair if is_by_file and f.origin == "header" and f.values):
        if all(layers.parse(text).place == "named" for text in field.values):
            headings[field.name] = "column"
    return headings


def _former_names(recipe: Recipe, names: Collection[str]) -> dict[str, str]:
    stated = recipe.settings
    renamed = {old: new for old, new in stated.names.items() if new in names}
    # Bare keys and positions are called `index` until a list of their values names them.
    bare = [f for f in recipe.fields if f.source.startswith(("key", "columns"))]
    bare += [f for f in recipe.fields if f.source.startswith("axis_") and f.origin == "label"]
    by_role = ([f.name for f in bare if f.role == own] for own in ("dimension", "example", "grid"))
    keyed = next(filter(None, by_role), [])
    former = {"index": keyed[0]} if len(keyed) == 1 else {}
    former |= {field.first_name: field.name for field in recipe.fields if field.first_name}
    # The names that a column on hover would have as a key or as a metric.
    for field in (field for field in recipe.fields if field.role == "attribute"):
        other = words.usual_name(field.source) or words.slug(words.without_axis(field.source))
        former[other] = field.name
    former |= {field.source: field.name for field in recipe.fields} | renamed
    examples = (look_up(stated.names, f.source) for f in recipe.fields if f.role == "example")
    former |= {stated.names[key]: "example" for key in examples if key}
    return {old.lower(): new for old, new in former.items()}


def _spread_names(recipe: Recipe, rows: SpreadRows | None) -> dict[str, tuple[str, str]]:
    metrics = {field.source: field.metrics for field in recipe.fields}
    found = {
        f"{text}_{field.source}" if text else field.source: (metric, field.role)
        for field in recipe.fields
        if field.role in SPREAD_COLUMNS and field.of
        for text, metric in metrics[field.of[0]].items()
    }
    found |= {new: found[old] for old, new in recipe.settings.names.items() if old in found}
    for text, (owner, kind) in rows.owners.items() if rows else ():
        found |= {own[text]: (own[owner], kind) for own in metrics.values() if text in own}
    shorter = {words.without_axis(name): own for name, own in found.items()}
    return {words.plain(name): own for name, own in (shorter | found).items()}


def _key_columns(table: Table, fields: dict[Column, Field], settings: Settings) -> dict[str, Any]:
    keys = {}
    for column in table.having(*DIMENSION_ROLES, "repeat"):
        keys[fields[column].name] = typed.key(column, fields[column].role, fields[column].name)
    for role in ("example", "group"):
        if found := table.one(role):
            keys[role] = typed.key(found, role, role)
    if (text := table.one("text")) and "example" in keys:
        keys["text"] = typed.text(text)
    axis = fields[table.having("axis")[0]].name
    named = {fields[c].name: c for c in table.having(*DIMENSION_ROLES, "repeat", "attribute")}
    keys[axis], labels = placing.positions(table.axis, named.get("model", named.get("path_model")))
    labels = labels if table.axis.by_order else _with_renumbered(labels, table, settings)
    if labels:
        keys[f"{axis}_label"] = typed.categorical(labels.data, list(labels.distinct))
        # A label such as `R2` may stand beside a bare 2.
        placed = Column(axis, keys[axis])
        is_shared = len(placed.distinct) < len(table.axis.labels)
        if is_shared and table.count([placed, *table.key_columns()[1:]]) < table.rows:
            raise ReadError(f"Two labels of “{axis}” give one number. Spell each layer one way.")
    return keys


def _with_renumbered(labels: Column | None, table: Table, settings: Settings) -> Column | None:
    """`pool1` keeps its name when it is given a place. `L3` would contradict its new number."""
    (column,) = table.having("axis")
    if not column.unlabelled:
        return labels
    stated, names = labelling.stated_for(column.name, settings), dict[str, list[str]]()
    for text in column.unlabelled:
        is_numbered = numerals.is_number(text) or layers.parse(text).certain
        is_name = layers.is_module(text) or not is_numbered
        if is_name and stated.get(text) and (not labels or numerals.is_number(stated[text])):
            names.setdefault(stated[text], []).append(text)
    texts = [own[0] if len(own := names.get(text, [])) == 1 else "" for text in column.distinct]
    if not any(texts):
        return labels
    codes = column.coded[0]
    if labels:
        first_rows = np.unique(codes, return_index=True)[1]
        texts = [
            own or labels.distinct[labels.coded[0][row]]
            for own, row in zip(texts, first_rows, strict=True)
        ]
    return Column.of_codes("label", codes, texts)


def _block(
    table: Table,
    column: Column,
    fields: dict[Column, Field],
    spreads: SpreadRows | None,
    kept: Array | slice,
) -> _Block:
    field = fields[column]
    numbers = {"value": column.numbers}
    numbers |= {kind: values[column.data] for kind, values in column.parsed.spreads.items()}
    for spread in sorted(table.having(*SPREAD_COLUMNS, "n"), key=lambda c: fields[c].of):
        if fields[spread].of in ((column.name,), ()):
            saved, held = spread.numbers, numbers.get(kind := fields[spread].role)
            # Files may spell one spread differently, and each then fills its own rows.
            is_apart = held is not None and np.isnan(saved + held).all()
            numbers[kind] = np.fmax(saved, numbers[kind]) if is_apart else saved
    if named := table.one("metric_name"):
        codes, texts = named.coded
        metric = Column.of_codes("metric", codes, [field.metrics[text] for text in texts])
        is_merged = len(metric.distinct) < len(texts)
        if is_merged and table.count([metric, *table.key_columns(without=named)]) < table.rows:
            raise ReadError("Two metrics are given one name, and would share points. Rename one.")
    else:
        metric = Column("metric", np.zeros(table.rows, np.int8), (field.metrics[""],))
    rows = _measured_rows(table, column, numbers["value"])
    if not isinstance(kept, slice):
        rows = np.intersect1d(np.arange(table.rows)[rows], kept)
    if spreads:
        numbers |= spreads.beside(column.numbers)
        rows = np.intersect1d(np.arange(table.rows)[rows], np.flatnonzero(spreads.kinds == ""))
    own = metric if isinstance(rows, slice) else metric.take(rows)
    series = field.name if field.role == "series" else ""
    return _Block(rows, own, series, {kind: values[rows] for kind, values in numbers.items()})


def _measured_rows(table: Table, column: Column, values: Array) -> Array | slice:
    """Leave out blanks that mean "does not apply": a shallower model, an absent metric."""
    if len(table.values()) == 1 or not (missing := np.isnan(values)).any():
        return slice(None)
    if table.choices[column].role == "series":
        return np.flatnonzero(column.is_filled)
    series, bound = table.groups([table.source, *table.having(*DIMENSION_ROLES, "metric_name")])
    has_values = np.zeros(bound, dtype=bool)
    has_values[series[~missing]] = True
    return np.flatnonzero(has_values[series] | (column.is_filled if column.texts else False))


def _check_names_apart(table: Table, blocks: list[_Block]) -> None:
    """Two columns may make one metric only where they never fill the same row."""
    filled: dict[tuple[str, str], list[_Block]] = {}
    for block in blocks:
        for name in block.metric.distinct:
            filled.setdefault((name, block.series), []).append(block)
    for (name, series), sharing in filled.items():
        if len(sharing) > 1:
            rows = np.concatenate([np.arange(table.rows)[block.rows] for block in sharing])
            if len(np.unique(rows)) < len(rows):
                raise ReadError(
                    f"Two columns would both be the curve “{series}”. Rename one. For curves of "
                    "several metrics, name the parts of the headers instead."
                    if series
                    else f"Two columns would both be the metric “{name}”. Rename one."
                )


def _stack(blocks: list[_Block], columns: dict[str, Any], order: list[str]) -> dict[str, Any]:
    if len(blocks) == 1 and isinstance((only := blocks[0]).rows, slice):
        metric = typed.categorical(only.metric.data, list(only.metric.distinct), order)
        return {**columns, "metric": metric, **only.numbers}
    everything = np.arange(len(next(iter(columns.values()))), dtype=np.int32)
    rows = np.concatenate([everything[:0], *(everything[block.rows] for block in blocks)])
    stacked = {name: values[rows] for name, values in columns.items()}
    index, small = {name: code for code, name in enumerate(order)}, code_type(len(order))
    codes = (np.array([index[m] for m in b.metric.distinct], small)[b.metric.data] for b in blocks)
    stacked["metric"] = typed.categorical(np.concatenate([np.zeros(0, small), *codes]), order)
    for kind in {"value", *(kind for block in blocks for kind in block.numbers)}:
        parts = [b.numbers.get(kind, np.full(len(b.metric), np.nan)) for b in blocks]
        stacked[kind] = np.concatenate([np.zeros(0), *parts])
    return stacked
