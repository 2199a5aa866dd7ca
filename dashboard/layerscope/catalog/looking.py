"""A study's files as they were saved, for a page to show beside what was made of them."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from layerscope.catalog.grouping import Plan
from layerscope.catalog.refused_texts import is_text
from layerscope.config.limits import Limits
from layerscope.errors import ReadError
from layerscope.read import decode, numerals, trace
from layerscope.read.joining import Member
from layerscope.read.recipe import Recipe
from layerscope.read.sheet import Column, Dialect, Sheet

MOST_COLUMNS = 60
_FIRST_ROWS = 10
_FIRST_BYTES = 16_000
_LOG_BYTES = 1_000_000
_LOG_LINES = 20_000
_LONGEST_CELL = 60
_LONGEST_LINE = 240
MOST_VALUES_BEHIND = 300


@dataclass(frozen=True)
class Excerpt:
    """Some rows of one table of one file."""

    file: str
    part: str
    headers: tuple[str, ...]
    rows: Mapping[int, tuple[str, ...]]
    """By their line in the file where `has_lines`, else by their place in the table from 1."""
    has_lines: bool
    size: tuple[int, int]
    """The whole table's rows and columns."""
    marked: frozenset[tuple[int, str]] = frozenset()


def sheet_of(member: Member, dialect: Dialect, limits: Limits) -> Sheet:
    """In the `dialect`, unless the file cannot be read so."""
    with suppress(ReadError):
        return decode.sheets_of([member], dialect, limits)[0]
    return member.sheet


def first_rows(name: str, sheet: Sheet) -> Excerpt:
    return _excerpt(name, sheet, range(min(len(sheet), _FIRST_ROWS)), ())


def first_lines(member: Member, limits: Limits) -> list[str]:
    """Many of what may be a log, a few of other text, and none of a file that is not text."""
    suffix = decode.suffix(member.name)
    if decode.is_notebook(member.name):
        texts = (own.text for own in decode.outputs_by_layer(member.path) if not own.is_table)
        lines = [line for text in texts for line in text.splitlines()]
        return [_cut(line, _LONGEST_LINE) for line in lines[:_LOG_LINES]]
    if is_text(member.name) or suffix in (".json", ".jsonl", ".yaml", ".yml"):
        may_be_log = is_text(member.name) and suffix not in (".csv", ".tsv")
        with suppress(OSError, ReadError), Path(member.path).open("rb") as stream:
            start = io.BytesIO(stream.read(_LOG_BYTES if may_be_log else _FIRST_BYTES))
            lines = decode.File(start, member.name, limits, Dialect()).data.decode().splitlines()
            most = _LOG_LINES if may_be_log else _FIRST_ROWS + 6
            return [_cut(line, _LONGEST_LINE) for line in lines[:most]]
    return []


def rows_behind(
    plan: Plan,
    recipe: Recipe,
    metric: str,
    where: Mapping[str, Sequence[str]],
    limits: Limits,
    among: Sequence[Mapping[str, str]] = (),
    by_score: bool = True,
) -> tuple[list[Excerpt], int]:
    """The first rows that the chosen points are made of, and how many values there are in all."""
    found = trace.cells_behind(plan.members, recipe, metric, where, limits, among, by_score)
    members = {(p.file, p.section): m for p, m in zip(recipe.parts, plan.members, strict=True)}
    excerpts, first = [], found[found["value"] < MOST_VALUES_BEHIND]
    for place, own in first.groupby(["file", "part"], sort=False):
        sheet = sheet_of(members[place], recipe.settings.dialect, limits)
        marked = list(zip(own["row"].tolist(), own["column"].tolist(), strict=True))
        excerpts.append(_excerpt(place[0], sheet, sorted(set(own["row"].tolist())), marked))
    return excerpts, found["value"].nunique()


def _excerpt(
    name: str, sheet: Sheet, rows: Sequence[int], marked: Sequence[tuple[int, str]]
) -> Excerpt:
    wanted = {header for _, header in marked}
    # What a document says once would push its results out of sight.
    columns = sorted(sheet.columns, key=lambda column: column.origin == "constant")
    shown = [c for n, c in enumerate(columns) if n < MOST_COLUMNS or c.name in wanted]
    lines = sheet.lines
    # One printed line may give several rows, which then go by their places.
    has_lines = lines is not None and len({lines[row] for row in rows}) == len(rows)
    numbers = {row: lines[row] if lines is not None and has_lines else row + 1 for row in rows}
    return Excerpt(
        name,
        sheet.part or sheet.tab,
        tuple(column.name for column in shown),
        {numbers[row]: tuple(_cell(column, row) for column in shown) for row in rows},
        has_lines,
        (len(sheet), len(sheet.columns)),
        frozenset((numbers[row], header) for row, header in marked),
    )


def _cell(column: Column, row: int) -> str:
    value = column.data[row].item()
    return _cut(column.texts[value], _LONGEST_CELL) if column.texts else numerals.spell(value)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"
