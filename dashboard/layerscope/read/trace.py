"""From a point on a chart back to the cells of its files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from layerscope.config.limits import Limits
from layerscope.errors import not_found
from layerscope.model.study import SPREAD_COLUMNS
from layerscope.model.view import BLANK
from layerscope.read import apply, decode, numerals, words
from layerscope.read.joining import Member
from layerscope.read.long_table import Table
from layerscope.read.recipe import Recipe
from layerscope.read.sheet import Array, Column


def cells_behind(
    members: Sequence[Member],
    recipe: Recipe,
    metric: str,
    where: Mapping[str, Sequence[str]],
    limits: Limits | None = None,
    among: Sequence[Mapping[str, str]] = (),
    by_score: bool = True,
) -> pd.DataFrame:
    """The raw cells of `metric` in the study's rows that have these values of its columns.

    `among` narrows them to some combinations of those values. `by_score` is whether a scored metric
    takes the scores, where there are predictions too. The cells of a value's band follow it, and
    share its number in the column `value`.
    The recipe is applied again to sheets whose cells are numbered, so this cannot drift from it.
    """
    sheets = decode.sheets_of(members, recipe.settings.dialect, limits or Limits.from_environment())
    owners = [
        (part, sheet, c)
        for part, sheet in zip(recipe.parts, sheets, strict=True)
        for c in sheet.columns
    ]
    starts = np.cumsum([0, *(len(column) for *_, column in owners)])
    numbers = map(np.arange, starts, starts[1:])
    traced = [
        replace(s, columns=tuple(replace(c, trace=next(numbers)) for c in s.columns))
        for s in sheets
    ]
    frame, keys = _numbered_rows(apply.with_roles(traced, recipe), recipe, metric, by_score)
    for name, texts in where.items():
        if name not in frame:
            raise not_found("column", name, keys)
        frame = frame[frame[name].isin(list(_spellings(frame[name], texts)))]
    if (kept := pd.DataFrame(among)).shape[1] > 1:
        named = [frame[name].map(_spellings(frame[name], kept[name].unique())) for name in kept]
        frame = frame[pd.MultiIndex.from_arrays(named).isin(pd.MultiIndex.from_frame(kept))]
    frame = frame.dropna(subset="value").drop_duplicates("value").sort_values("value")
    cells = frame[[name for name in ("value", *SPREAD_COLUMNS) if name in frame]].to_numpy()
    values, found = np.nonzero(~np.isnan(cells))[0], cells[~np.isnan(cells)].astype(np.int64)
    places, rows = np.searchsorted(starts, found, "right") - 1, []
    for place, row in zip(places.tolist(), (found - starts[places]).tolist(), strict=True):
        part, sheet, column = owners[place]
        saved = column.data[row].item()
        text = column.texts[saved] if column.texts else numerals.spell(saved)
        line = sheet.lines[row] if sheet.lines else None
        rows.append((part.file, part.section, row, line, column.name, text))
    names = ["file", "part", "row", "line", "column", "text"]
    return pd.DataFrame(rows, columns=names).assign(value=values)


def _numbered_rows(
    table: Table, recipe: Recipe, metric: str, by_score: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The metric's rows, with the numbers of cells for their values and bands; and their keys."""
    is_saved = any(metric in field.metrics.values() for field in recipe.fields)
    is_scored = not is_saved and any(own.name == metric for own in recipe.metrics)
    numbered = [] if is_scored else [*table.values(), *table.having(*SPREAD_COLUMNS)]
    for place, (column, field) in enumerate(zip(table.columns, recipe.fields, strict=True)):
        if column in numbered or (field.role, field.name) == ("attribute", metric):
            table.columns[place] = Column(column.name, _cells(column, ~np.isnan(column.numbers)))
            table.give(table.columns[place], field.role, field.reason)
    study = apply.tidy(table, recipe)
    frame = study.rows_for(metric)
    if is_scored:
        answers = (by_score and table.one("score")) or table.one("prediction")
        answers = answers or table.having("score")[0]
        role = table.choices[answers].role
        needed = frame[[role] if metric == "agreement" else [role, "label"]]
        is_used = (needed.notna() & (needed != "")).all(axis=1)
        cells = _cells(answers, True)[apply.kept_rows(table, recipe)]
        frame = frame.assign(value=cells)[is_used]
    elif is_saved:
        frame = frame[frame["metric"] == metric]
    else:  # A number on hover or a spread, which has no band of its own.
        spread = study.spread_names.get(words.plain(metric))
        if not (found := ("", metric) if metric in study.attributes else spread):
            raise not_found("metric", metric, study.metrics)
        owner, own = found
        frame = frame[frame["metric"] == owner] if owner else frame
        frame = frame.assign(value=frame[own], **dict.fromkeys(SPREAD_COLUMNS, np.nan))
    return frame, [study.axis, *study.dimensions, *study.repeats]


def _cells(column: Column, is_used: Array | bool) -> Array:
    """NaN where a row has no cell, as where its number is in a path."""
    trace = np.full(len(column), -1) if column.trace is None else column.trace
    return np.where(is_used & (trace >= 0), trace, np.nan)


def _spellings(column: pd.Series, texts: Sequence[str]) -> dict[object, str]:
    """The text that names each value. A place on an x axis is a number, however it is spelled."""
    values, wanted = column.dropna().unique().tolist(), set(texts)
    shown = {value: BLANK if value == "" else value for value in values}
    if spelled := {value: text for value, text in shown.items() if text in wanted}:
        return spelled
    named = dict(zip(numerals.parse(list(texts)).values.tolist(), texts, strict=True))
    numbers = numerals.parse(list(map(str, values))).values.tolist()
    return {value: named[n] for value, n in zip(values, numbers, strict=True) if n in named}
