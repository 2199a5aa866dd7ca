"""What a script prints: `Layer 3: acc = 0.81`, `acc = 0.81` on each line, or a report's tables."""

import re
from dataclasses import replace

from layerscope.config.limits import Limits
from layerscope.errors import quoted
from layerscope.read import numerals, paths, words
from layerscope.read.formats import (
    cell_rows,
    layer_blocks,
    layer_lines,
    layer_runs,
    line_patterns,
    module_lines,
    nested,
    printed_values,
    report_tables,
    statements,
)
from layerscope.read.formats.layer_lines import Line
from layerscope.read.formats.layer_runs import ASSIGNMENT
from layerscope.read.formats.statements import LONGEST, Record
from layerscope.read.sheet import Dialect, Sheet, cleaned

_ANY_FORM = re.compile(r"[=:]|(?:layer|block)\w*[\s|│┃║]|(?:layer|block|l)[\s_#]*-?\d", re.I)
_LONGEST_TITLE = 5
_LONGEST_FRAME = 2
"""Lines around a table, where some are below it."""


def read(text: str, limits: Limits, dialect: Dialect, is_log: bool) -> list[Sheet]:
    """No sheets where the text has none of these forms. A log may be of a single layer."""
    numbered = {
        number: cleaned(line).replace("\xa0", " ")
        for number, line in enumerate(text.splitlines(), 1)
    }
    if dialect.lines:
        return [line_patterns.read(numbered, dialect.lines)]
    if not _ANY_FORM.search(text):
        return []
    tidied = {number: layer_lines.tidied(line) for number, line in numbered.items()}
    by_layer, are_blocks = _by_layer(tidied, limits, fewest=1 if is_log else 2)
    readings = [by_layer or _stated(numbered, tidied, limits), _tabled(numbered, tidied, limits)]
    # Lines for fewer layers than a table has are an excerpt, such as the top ten. And what is
    # printed under each layer along the way gives way to a closing table.
    sheets = max(readings[::-1] if are_blocks else readings, key=_depth)
    is_open = not text.endswith(("\n", "\r")) and _may_be_cut(list(tidied.values())[-2:])
    flag = f"Line {len(numbered)} has no line break, and its last number may be half written."
    return [replace(own.flagged(flag), ending="open") if is_open else own for own in sheets]


def _may_be_cut(lines: list[str]) -> bool:
    """`ppl=1` under `ppl=121.7`."""
    ends = [re.search(r"(?<![\w.])(\d+)(\.\d+)?\.?$", line[-40:]) for line in lines]
    before, last = ends if len(ends) == 2 else (None, None)
    return bool(before and last and before[2] and not last[2] and len(last[1]) < len(before[1]))


def _depth(sheets: list[Sheet]) -> int:
    found = (len(c.distinct) for s in sheets for c in s.columns if c.name in ("layer", "name"))
    return max(found, default=len(sheets))


def _by_layer(tidied: dict[int, str], limits: Limits, fewest: int) -> tuple[list[Sheet], bool]:
    """The sheets, and whether all their numbers stand below a line that names the layer.

    There, a layer's epochs or folds make a table apart from what is stated once for the layer.
    """
    plain = {
        n: statements.respelled(own) if len(own) < LONGEST else own for n, own in tidied.items()
    }
    inline = layer_lines.understood(plain)
    rows, used = layer_blocks.read(plain, inline)
    if len(found := dict(sorted((inline | rows).items()))) < fewest:
        return [], False
    rest = {n: line for n, line in tidied.items() if n not in found and n not in used}
    tables = _by_counters(found, rows)
    sheets = []
    for counters, own in tables.items():
        lines = dict(sorted((rest | dict.fromkeys(own, "")).items()))
        leads = {line.lead for line in own.values()}
        caption = "" if len(leads) > 1 else min(leads)
        part = "_".join(["by", *counters]) if counters != min(tables, key=len) else ""
        sheets += [
            replace(sheet, caption=caption, part="_".join(filter(None, (part, sheet.part))))
            for sheet in _of_results(lines, own, limits)
        ]
    return [sheet.flagged(*_unlike_units(sheet)) for sheet in sheets], not inline


def _unlike_units(sheet: Sheet) -> list[str]:
    """`850 ms` at one layer and `1.2 s` at the next."""
    named: dict[str, list[str]] = {}
    for column in sheet.columns:
        name, unit = words.split_unit(column.name)
        named.setdefault(name, []).append(unit)
    return [
        f"“{name}” is printed in {quoted(units)}, and each unit makes a curve. Print it in one."
        for name, units in named.items()
        if units[1:]
    ]


def _by_counters(
    found: dict[int, Line], of_blocks: dict[int, Line]
) -> dict[tuple[str, ...], dict[int, Line]]:
    """The fewest first."""
    tables: dict[tuple[str, ...], dict[int, Line]] = {}
    for number, line in found.items():
        names = line.record.keys() - {"layer"} if number in of_blocks else ()
        counters = map(words.slug, filter(statements.is_counter, names))
        tables.setdefault(tuple(sorted(counters)), {})[number] = line
    return dict(sorted(tables.items(), key=lambda table: len(table[0])))


def _of_results(lines: dict[int, str], found: dict[int, Line], limits: Limits) -> list[Sheet]:
    """With the conditions that hold throughout, which may tell this log from the next."""
    own = {number: line.record for number, line in found.items()}
    held = layer_runs.conditions(lines, found)
    records = layer_runs.records(lines, held, found)
    first, *others = held.values()
    fixed = {n: value for n, value in first.items() if all(own[n] == value for own in others)}
    return [
        replace(s, conditions=tuple(fixed.items())) for s in _sheets(records, own, lines, limits)
    ]


def _stated(numbered: dict[int, str], tidied: dict[int, str], limits: Limits) -> list[Sheet]:
    lines = list(filter(None, numbered.values()))
    pairs = [ASSIGNMENT.fullmatch(line[:LONGEST]) for line in lines]
    values = {pair[1]: pair[2] for pair in pairs if pair}
    # A first line of two names is the header of a table whose separator is a colon.
    if len(values) == len(lines) and any(map(numerals.is_number, values.values())):
        first_value = next(iter(values.values()))
        is_table = not numerals.is_number(first_value) and any(map(numerals.is_number, values))
        if not is_table:
            return nested.flatten(values, limits)
    own = module_lines.understood(tidied)
    return _sheets(module_lines.by_module(list(own.values())), own, tidied, limits) if own else []


def _tabled(raw: dict[int, str], lines: dict[int, str], limits: Limits) -> list[Sheet]:
    """Several tables are series or metrics, as runs of printed lines are."""
    if not (tables := report_tables.found_in(lines)):
        return []
    found = {number: row for table in tables for number, row in table.rows.items()}
    starts = [table.start for table in tables]
    lines = {n: own for n, own in lines.items() if not (n in starts or report_tables.is_rule(own))}
    is_logged = all(raw[number] != lines[number] for number in found)
    if len(tables) == 1 and not is_logged and _is_whole_file(tables[0], lines):
        return []
    sheets = _of_results(lines, found, limits)
    lost = [line for table in tables for line in table.misfits]
    flags = [_unfitting(lost)] if lost else []
    if any(line and number not in found for number, line in lines.items()):
        noun, verb = ("tables", "are") if starts[1:] else ("table", "is")
        flags.append(f"Only the {noun} from line {starts[0]} on {verb} read.")
    above = [line for n, line in lines.items() if n < starts[0] and line]
    is_titled = above and paths.metric_in(above[-1][:LONGEST])
    caption = "" if starts[1:] else " ".join(above[-1:] if is_titled else above)[:LONGEST]
    return [replace(sheet, flags=tuple(flags), caption=caption) for sheet in sheets]


def _is_whole_file(table: report_tables.Table, lines: dict[int, str]) -> bool:
    """Then it is delimited text, which may have a title, blank cells and a last row of totals."""
    if report_tables.BOX.match(lines[min(table.rows)]):
        return False
    rest = [number for number, line in lines.items() if line and number not in table.rows]
    if sum(bool(re.search(r":  +\d", lines[number])) for number in rest) > _LONGEST_FRAME:
        return False  # Aligned values would pass for a table of their own.
    below = sum(number > table.start for number in rest) - len(table.misfits)
    return len(rest) - len(table.misfits) <= (_LONGEST_FRAME if below else _LONGEST_TITLE)


def _unfitting(lost: list[str]) -> str:
    return (
        f"Of the lines that name a layer, {len(lost):,} are not understood and are left "
        f"out, the first being {quoted(lost[:1])}. Write them as the others are."
    )


def _sheets(
    records: list[Record], found: dict[int, Record], lines: dict[int, str], limits: Limits
) -> list[Sheet]:
    """Rows know their lines where each line gave one record, and they kept their order."""
    rest = {number: line for number, line in lines.items() if number not in found}
    pairs = zip(records, found.values(), strict=False)
    own = list(found) if all(line.items() <= record.items() for record, line in pairs) else []
    flags = _passed_over(list(filter(None, rest.values())))
    listed = [{name: _listed(text) for name, text in record.items()} for record in records]
    sheets = [s.without(*cell_rows.passed_over(rest)) for s in nested.flatten(listed, limits)]
    return [replace(s, flags=flags, lines=own if len(own) == len(s) else None) for s in sheets]


def _listed(text: str) -> object:
    return printed_values.unpacked(text) if statements.LIST.fullmatch(text) else text


def _passed_over(lines: list[str]) -> tuple[str, ...]:
    flags = [_unfitting(lost)] if (lost := layer_lines.lost(lines)) else []
    if recurring := _recurring_numbers(set(lines).difference(lost), lines):
        flags.append(
            f"{len(recurring):,} lines like {quoted(recurring[:1])} are at no layer, and are "
            "left out. If they hold results, give a pattern for the “lines”."
        )
    flag = "Only the lines that give a layer and its numbers are read."
    return tuple(flags or [flag] * bool(lines))


def _recurring_numbers(left: set[str], lines: list[str]) -> list[str]:
    """The commonest kind of line that names a metric and has other numbers each time."""
    kinds: dict[str, list[str]] = {}
    for line in (line for line in lines if line in left and len(line) < LONGEST):
        if re.search(r"\d\.\d", line) and "%|" not in line:
            kinds.setdefault(re.sub(r"[-\d.\s]+", " ", line), []).append(line)
    varying = (own for kind, own in kinds.items() if len(set(own)) > 2 and words.is_metric(kind))
    return max(varying, key=len, default=[])
