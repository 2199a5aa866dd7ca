"""From raw sheets to one long table, as a recipe says. Nothing here guesses."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from layerscope.errors import ReadError, counted, quoted
from layerscope.read import numerals, patterns, widening, words
from layerscope.read.declarations import Settings, look_up
from layerscope.read.labelling import labelled
from layerscope.read.long_table import Table
from layerscope.read.recipe import Part
from layerscope.read.sheet import (
    Array,
    Column,
    Sheet,
    Unfold,
    code_type,
    concatenate,
    end_to_end,
    free_name,
    with_distinct_names,
)


def unfolded(sheet: Sheet, *steps: Unfold | None) -> Sheet:
    for step in filter(None, steps):
        columns = [Column(step.counter, np.arange(len(sheet)))] if step.counter else []
        columns += [c.renamed(step.renamed.get(c.name, c.name)) for c in sheet.columns]
        sheet = replace(sheet, columns=with_distinct_names(columns))
        sheet = _stacked(sheet, step) if step.headers else sheet
    return sheet


def _stacked(sheet: Sheet, step: Unfold) -> Sheet:
    """Put the columns of `step` under one another. A blank cell is no row, and never a zero."""
    blocks: dict[tuple[str, ...], dict[str, Column]] = {}
    others = {column.name: column for column in sheet.columns}
    for header, (*keys, measure) in step.headers.items():
        while measure in blocks.setdefault(tuple(keys), {}):
            measure += "_again"
        blocks[tuple(keys)][measure] = others.pop(header)
    rows = len(sheet)
    measures = [
        concatenate([own.get(measure, rows) for own in blocks.values()]).renamed(measure)
        for measure in dict.fromkeys(name for own in blocks.values() for name in own)
    ]
    filled = np.flatnonzero(np.logical_or.reduce([column.is_filled for column in measures]))
    block, source = np.divmod(filled, rows)
    kept = [replace(column.take(source), outer=True) for column in others.values()]
    new = [
        Column.of_codes(name, np.arange(len(blocks)), texts, origin="header").take(block)
        for name, texts in zip(step.into, zip(*blocks, strict=True), strict=True)
    ]
    if len(blank := np.setdiff1d(np.arange(rows), source)):
        lost = quoted((name for name, c in others.items() if c.is_filled[blank].any()), 20)
        sheet = sheet.without(f"{lost} of {counted(len(blank), 'row')} with no measurement.")
    # The measures come first so that they keep their names.
    named = with_distinct_names([*(column.take(filled) for column in measures), *kept, *new])
    return replace(sheet, columns=(*named[len(measures) :], *named[: len(measures)]))


def _shaped(sheet: Sheet, shape: str, file: str) -> list[Column]:
    """The axes of `shape`, in place of those that the array was saved with."""
    sizes = patterns.sizes(shape)
    rest, left = divmod(len(sheet), known := math.prod(filter(None, sizes.values())))
    if left or (rest != 1 and all(sizes.values())):
        raise ReadError(
            f"“{file}” has {len(sheet):,} values, which do not make “{shape}” ({known:,}). "
            "Change a size."
        )
    places = np.unravel_index(np.arange(len(sheet)), [size or rest for size in sizes.values()])
    axes = [Column(name, own, origin="key") for name, own in zip(sizes, places, strict=True)]
    return [*axes, *(column for column in sheet.columns if column.origin != "array axis")]


def by_common_name(columns: Sequence[Column]) -> dict[str, Column]:
    """By a name under which `Model` and `model_name` meet."""
    named: dict[str, Column] = {}
    plain, taken = {words.plain(column.name) for column in columns}, set[str]()
    for column in columns:
        usual = words.usual_name(column.name)
        has_claim = usual == words.plain(column.name) or usual not in plain
        is_usual = usual and has_claim and usual not in named
        name = usual if is_usual else free_name(words.slug(column.name), taken)
        named[name] = column
        taken.add(name)
    return named


def joined(sheets: Sequence[Sheet], parts: Sequence[Part], settings: Settings) -> Table:
    """The unfolded sheets end to end, with columns for what their paths and labels say."""
    sheets = [_without_lists(sheet, settings) for sheet in sheets]
    named = [
        by_common_name(_shaped(s, settings.shape, part.file) if settings.shape else s.columns)
        for s, part in zip(sheets, parts, strict=True)
    ]
    sizes = [len(sheet) for sheet in sheets]
    # Where no file gives its layer both in a column and in its path, those are one column.
    has_both = ("layer" in own and p.path.get("layer") for own, p in zip(named, parts, strict=True))
    merged = {"layer"} & {*chain(*named)} if settings.join and not any(has_both) else set()
    for name in {*words.SELECTORS, *merged} & {*chain(*named)} & parts[0].path.keys():
        # Joined with files that state their model, one that does not keeps that of its path.
        for held, part, size in zip(named, parts, sizes, strict=True):
            held.setdefault(name, Column(name, np.zeros(size, np.int8), (part.path[name],)))
    columns = list(with_distinct_names(end_to_end(named, sizes)))
    source = np.repeat(np.arange(len(sheets), dtype=code_type(len(sheets))), sizes)
    taken = {*chain(*named), *(words.slug(column.name) for column in columns)}
    for name in (name for name in parts[0].path if name not in merged):
        texts = sorted({part.path[name] for part in parts}, key=words.natural)
        code_of = {text: code for code, text in enumerate(texts)}
        codes = np.array([code_of[part.path[name]] for part in parts], code_type(len(texts)))
        own = f"path_{name}" if name in taken else name
        columns.append(Column.of_codes(own, codes[source], texts, origin="path"))
    columns = [labelled(column, settings) for column in columns]
    table = Table(columns, Column("source", source, ("",) * len(sheets)))
    # A label that is left out need not fit the pattern, and makes no column.
    if settings.widen or any(settings.split.values()):
        table = _without(table, settings)
    table = widening.widened(table, settings) if settings.widen else table
    columns = [_respelled(new) for column in table.columns for new in _split(column, settings)]
    columns = [_blanked(_ungrouped(c, settings), settings) for c in with_distinct_names(columns)]
    return _without(Table(columns, table.source), settings)


def _without_lists(sheet: Sheet, settings: Settings) -> Sheet:
    """With its lists ignored, a table has a row for each record again, and no copies."""
    places = [column for column in sheet.columns if column.origin == "array axis"]
    stated = (look_up(settings.roles, c.name) or "" for c in sheet.columns if c.is_own)
    if not places or set(map(settings.roles.get, stated)) != {"ignore"}:
        return sheet
    rows = np.flatnonzero(np.logical_and.reduce([place.data == 0 for place in places]))
    unsaid = [place for place in places if not look_up(settings.roles, place.name)]
    kept = (column.take(rows) for column in sheet.columns if column not in unsaid)
    return replace(sheet, columns=tuple(replace(column, outer=False) for column in kept))


def _with_texts(column: Column, texts: Sequence[str]) -> Column:
    merged = Column.of_codes(column.name, column.data, texts)
    return replace(column, data=merged.data, texts=merged.texts)


def _ungrouped(column: Column, settings: Settings) -> Column:
    mark = settings.thousands.get(look_up(settings.thousands, column.name) or "", "none")
    if mark == "none" or column.texts is None:
        return column
    grouped = re.compile(rf"(?<![\d.,])[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?!\d)")
    texts = [grouped.sub(lambda found: found[0].replace(mark, ""), t) for t in column.texts]
    return _with_texts(column, texts)


def _blanked(column: Column, settings: Settings) -> Column:
    if not (marks := settings.missing.get(look_up(settings.missing, column.name) or "")):
        return column
    numbers = numerals.parse(marks).values
    if column.texts is None:
        return replace(column, data=np.where(np.isin(column.data, numbers), np.nan, column.data))
    is_mark = np.isin(column.texts, marks) | np.isin(column.parsed.values, numbers)
    texts = ["" if gone else text for text, gone in zip(column.texts, is_mark, strict=True)]
    return _with_texts(column, texts)


def _respelled(column: Column) -> Column:
    """20 and 20.0 are one value, as where two runs saved a step in different types."""
    texts = column.texts if column.texts and len(column.texts) < 1000 else ()
    known = set(texts)
    whole = [t[:-2] if t.endswith(".0") and t[:-2] in known else t for t in texts]
    if len(set(whole)) == len(texts) or not column.is_numeric:
        return column
    return _with_texts(column, whole)


def _split(column: Column, settings: Settings) -> list[Column]:
    """The parts of a column's labels, in its place."""
    pattern = settings.split.get(look_up(settings.split, column.name) or "", "")
    if pattern in ("", "none"):
        return [column]
    codes, texts = column.coded
    expression = patterns.compiled(pattern)
    found = list(map(expression.fullmatch, texts))
    if misfits := [text for text, own in zip(texts, found, strict=True) if text and not own]:
        raise ReadError(
            f"In “{column.name}”, {quoted(misfits, 2)} does not match the pattern "
            f"“{pattern}”. Widen the pattern."
        )
    parts = {name: [own[name] if own else "" for own in found] for name in expression.groupindex}
    made = {"origin": "label", "trace": column.trace}
    columns = (Column.of_codes(name, codes, own, **made) for name, own in parts.items())
    # A part with the name of the whole must not be labelled twice.
    return [
        own if column.unlabelled and own.name == column.name else labelled(own, settings)
        for own in columns
    ]


def _without(table: Table, settings: Settings) -> Table:
    if (rows := kept_by(table.columns, settings)) is None:
        return table
    source = replace(table.source, data=table.source.data[rows])
    return Table([column.take(rows) for column in table.columns], source)


def kept_by(columns: Sequence[Column], settings: Settings) -> Array | None:
    """The rows that `without` leaves, judged by these columns. None stands for all."""
    unwanted = [
        np.isin(column.distinct, settings.without[key])[column.coded[0]]
        for column in columns
        if (key := look_up(settings.without, column.name))
    ]
    if not (is_unwanted := np.logical_or.reduce(unwanted)).any():
        return None
    if is_unwanted.all():
        raise ReadError("“without” leaves out every row. List fewer values.")
    return np.flatnonzero(~is_unwanted)
