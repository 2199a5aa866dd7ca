"""From a grid of cells to a sheet: its rows, its totals, and the names of its columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile, pairwise, zip_longest

import numpy as np

from layerscope.errors import ReadError, counted, quoted
from layerscope.read import numerals, words
from layerscope.read.detect import header_levels, headers
from layerscope.read.formats import arrays, stacked
from layerscope.read.formats.table_bounds import (
    FRACTION,
    UNIT,
    Layout,
    Row,
    filled,
    find_layout,
    is_blank,
    is_header,
    is_on_its_side,
)
from layerscope.read.sheet import Column, Dialect, Sheet, cleaned, with_distinct_names


def from_rows(
    rows: Sequence[Row], header: str = "", has_row_names: bool = False, starts: Sequence[int] = ()
) -> Sheet:
    """With `has_row_names`, the header may lack a cell above the first column.

    `starts` has the file's line for each row, where a row may take several.
    """
    starts = starts or range(1, len(rows) + 1)
    if header == "left" or (not header and is_on_its_side(rows)):
        return _turned(rows, has_row_names, starts)
    layout = find_layout(rows if header else rows[:200], header)
    if joined := stacked.side_by_side(rows, layout):
        # A row's numbers are then on several lines.
        return replace(from_rows(joined, header, has_row_names, starts), lines=None)
    corners = stacked.corners(rows, layout)
    titles = {} if corners else stacked.titles(rows, layout)
    is_repeated = stacked.any_of([*layout.header, *(rows[line - 1] for line in corners | titles)])
    body = {
        line: row
        for line, row in enumerate(rows[layout.start :], layout.start + 1)
        if not is_blank(row) and not is_repeated(row)
    }
    if not body:
        raise ReadError("It has a header but no rows.")
    flags = stacked.take_out_others(body, rows, layout, titles, starts)
    above = rows[: layout.start - len(layout.header)]
    if not header and sum(not is_header(row) and not is_blank(row) for row in above) > 1:
        count = starts[len(above)] - 1
        flags.append(f"The first {count} lines hold numbers, but are passed over as a title.")
    if layout.header and _ends_in_total(list(body.values())):
        flags.append(f"Line {starts[body.popitem()[0] - 1]} is a total and is left out.")
    is_unnumbered = not layout.header or len(layout.header[0]) == 1
    if is_unnumbered and max(body) - min(body) >= len(body):
        flags.append("Empty lines between the rows are passed over, and do not count as layers.")
    layout, width = _fitted(layout, body, has_row_names, starts, flags)
    columns = [
        Column.of_texts(name, (row[index] if index < len(row) else "" for row in body.values()))
        for index, name in enumerate(column_names(layout, width))
    ]
    sheet = finish(layout, columns)
    if corners:
        series = stacked.names_by_line("series", corners, body)
        sheet = replace(sheet, columns=(series, columns[0].renamed("index"), *sheet.columns[1:]))
    if titles:
        name = "metric" if all(map(words.is_metric, titles.values())) else "series"
        titled = stacked.names_by_line(name, titles, body)
        sheet = replace(sheet, columns=with_distinct_names([*sheet.columns, titled]), caption="")
    others = [n for n, row in enumerate(rows, 1) if n not in body and not is_repeated(row)]
    passed_over = with_numbers({line: " ".join(rows[line - 1]) for line in others})
    lines = list(body) if len(sheet) == len(body) else None
    return replace(sheet.flagged(*flags), lines=lines, passed_over=passed_over).on_lines(starts)


def _turned(rows: Sequence[Row], has_row_names: bool, starts: Sequence[int]) -> Sheet:
    """Each row is a column. A lone cell is a title or a note."""
    body = {n: row for n, row in enumerate(rows, 1) if not is_blank(row) and filled(row)[1:]}
    fields = list(body.values())
    if has_row_names and fields[1:] and len(fields[0]) + 1 == len(fields[1]):
        fields[0] = ["", *fields[0]]
    if fields and not fields[0][0] and all(map(words.is_metric, filter(None, fields[0]))):
        fields[0] = ["metric", *fields[0][1:]]
    grid = [own for own in zip_longest(*fields, fillvalue="") if filled(own)]
    if not grid:
        raise ReadError("No line has a name and values, so the header cannot be at the left.")
    rest = with_numbers({n: " ".join(row) for n, row in enumerate(rows, 1) if n not in body})
    turned = replace(from_rows(grid, "1"), dialect=Dialect(header="left"), lines=None)
    return replace(turned, passed_over=rest).on_lines(starts)


def with_numbers(lines: Mapping[int, str]) -> tuple[int, ...]:
    return tuple(line for line, text in lines.items() if re.search(r"\d", text))


def _surplus_name(layout: Layout, body: Sequence[Row]) -> int | None:
    """The name that no row has a cell for, if the other names then fit their cells better."""
    if len(layout.header) != 1 or {len(row) + 1 for row in body} != {len(layout.header[0])}:
        return None
    names = layout.header[0]
    columns = [Column.of_texts("", own) for own in zip(*body[:200], strict=True)]

    def misfits(surplus: int) -> int:
        return sum(
            (words.is_metric(name) and not c.is_numeric)
            + (words.usual_name(name) in words.SELECTORS and c.is_numeric)
            + (words.usual_name(name) in ("layer", "head") and c.is_numeric and not c.is_whole)
            for name, c in zip([*names[:surplus], *names[surplus + 1 :]], columns, strict=True)
        )

    best = min(reversed(range(len(names))), key=misfits) if len(names) < 100 else len(columns)
    return best if best < len(columns) else None


def _fitted(
    layout: Layout,
    body: Mapping[int, Row],
    has_row_names: bool,
    starts: Sequence[int],
    flags: list[str],
) -> tuple[Layout, int]:
    """The header as it fits the rows, and the table's width. Doubts are added to `flags`."""
    if any(row[-1] == "\\" for row in layout.header):
        raise ReadError("pandas has wrapped its columns. Save it with to_csv or to_string.")
    if (surplus := _surplus_name(layout, list(body.values()))) is not None:
        (names,) = layout.header
        layout = replace(layout, header=([*names[:surplus], *names[surplus + 1 :]],))
        flags.append(
            f"Every row has one cell fewer than the header, and fits it best without "
            f"“{names[surplus]}”. If another name has no cells, remove that one."
        )
    width = max(map(len, layout.header or body.values()))
    long = [line for line, row in body.items() if any(map(str.strip, row[width:]))]
    if has_row_names and len(long) == len(body) and _are_named(list(body.values()), width):
        if body[long[0]][0] == "0" and words.may_be_layer(layout.header[0][0]):
            flags.append(
                "Every row has one cell more than the header, and its first is read as a row "
                "number. If that is the layer, add the missing name to the header."
            )
        return replace(layout, header=tuple(["", *row] for row in layout.header)), width + 1
    if long:
        raise ReadError(
            f"Line {starts[long[0] - 1]} has {len(body[long[0]])} cells, but the header has "
            f"{width}. Put quotes around cells that hold the separator, or save one table in each "
            f"file. {stacked.OR_LINES}"
        )
    named = width - _blank_tail(layout)
    if short := [starts[line - 1] for line, row in body.items() if len(row) < named]:
        lacking = f"{len(short):,} rows lack" if short[1:] else "1 row lacks"
        flags.append(f"From line {short[0]}, {lacking} cells, which count as blank.")
    return layout, width


def _are_named(rows: Sequence[Row], width: int) -> bool:
    """R and DataFrame.to_string write no header above their row names."""
    names = [row[0] for row in rows]
    are_distinct = len(set(names)) == len(names) and {len(row) for row in rows} == {width + 1}
    return are_distinct and (names[0] in "01" or not numerals.is_number(names[0]))


def is_total(cell: str) -> bool:
    return cell.strip(" :").lower() in ("total", "totals", "sum", "grand total")


def _ends_in_total(body: Sequence[Row]) -> bool:
    """A last row that alone is called "Total", or that adds up every column."""
    *above, last = body
    if len(above) < 2:
        return False
    first = filled(last)[0]
    if is_total(last[first]):
        return not any(first < len(row) and is_total(row[first]) for row in above)
    if len(above) < 4 or len(filled(last)) < 2 or any(len(row) != len(last) for row in above):
        return False
    for index in filled(last):
        numbers = numerals.parse([row[index] for row in body]).values
        if not numbers[-1] or not np.isclose(np.nansum(numbers[:-1]), numbers[-1], rtol=1e-4):
            return False
    return True


def _blank_tail(layout: Layout) -> int:
    return min((len(row) - 1 - filled(row)[-1] for row in layout.header), default=0)


def column_names(layout: Layout, width: int) -> list[str]:
    last = layout.header[-1] if layout.header else ()
    return [cleaned(last[index]) if index < len(last) else "" for index in range(width)]


def finish(layout: Layout, columns: Sequence[Column]) -> Sheet:
    """Name the columns of a table's body after its header."""
    header = [[*map(cleaned, row), *[""] * (len(columns) - len(row))] for row in layout.header]
    used = [i for i, c in enumerate(columns) if not c.is_empty or any(row[i] for row in header)]
    if not header and used:
        # An empty column inside a matrix still holds its place.
        used = list(range(used[0], used[-1] + 1))
    columns = [columns[index] for index in used]
    header = [[row[index] for index in used] for row in header]
    twins = [column for column in columns if words.plain(column.name) == "layer"]
    if len(header) == 1 and any(not np.array_equal(c.numbers, twins[0].numbers) for c in twins[1:]):
        raise ReadError("It has two columns “layer”. Rename one, or save one table in each file.")
    if not header:
        sheet = _headerless(columns)
    elif len(header) == 1:
        names = {"": "index", "0": "value" if len(columns) <= 2 else "0"}
        own = [names.get(column.name, column.name) for column in columns]
        twice = (name for name, count in Counter(own).items() if count > 1)
        bare = {name: name for name in twice if words.is_spread(name)} | {"±": "pm", "+/-": "pm"}
        own[1:] = [f"{left} {bare[name]}" if name in bare else name for left, name in pairwise(own)]
        sheet = Sheet(tuple(map(Column.renamed, columns, own)), flags=_unheaded(columns))
    else:
        sheet = _several_rows(header, columns)
    return replace(sheet, caption=layout.caption, dialect=Dialect(header=layout.lines))


def _unheaded(columns: Sequence[Column]) -> tuple[str, ...]:
    """A header that was merged over several columns leaves blanks to its right."""
    named = list(dropwhile(lambda column: not column.name, columns))
    blank = [at for at, c in enumerate(named) if not c.name and c.is_numeric and not c.is_whole]
    if not blank:
        return ()
    return (
        f"{counted(len(blank), 'column')} of numbers after “{named[blank[0] - 1].name}” with no "
        "header: read as “index” and so on. Name them, or give the header's lines.",
    )


def _headerless(columns: Sequence[Column]) -> Sheet:
    if not all(column.is_numeric and not column.parsed.spreads for column in columns):
        return _labelled(columns)
    if unreadable := [text for column in columns for text in column.parsed.unreadable]:
        fact = f"It has no header, and {quoted(unreadable)} is no number."
        raise ReadError(f"{fact} Add one. {stacked.OR_LINES}")
    matrix = np.column_stack([column.numbers for column in columns])
    start = int(np.isfinite(matrix).any(axis=0).argmax())
    if arrays.counts_layers(matrix[:, start], matrix[:, start + 1 :]):
        return _labelled([columns[start].renamed("index"), *columns[start + 1 :]])
    first, *rest = columns[0].distinct
    if len(columns) == 1 and first == "0" and rest and all("." in text for text in rest):
        flag = "The first line, “0”, is read as the header that pandas writes, not as a value."
        return replace(arrays.from_array(matrix[1:]), flags=(flag,))
    return arrays.from_array(matrix)


def _labelled(columns: Sequence[Column]) -> Sheet:
    named = [c.renamed(c.name or f"column_{index + 1}") for index, c in enumerate(columns)]
    if sum(column.is_numeric and column.name != "index" for column in named) == 1:
        named = [c.renamed("value") if c.is_numeric and c.name != "index" else c for c in named]
    flags = ("There is no header, so the columns are numbered.",) if len(named) > 2 else ()
    return Sheet(tuple(named), flags=flags)


def _several_rows(header: list[list[str]], columns: Sequence[Column]) -> Sheet:
    if all(UNIT.fullmatch(cell) or not cell for cell in header[-1]):
        units = [cell if cell != "%" else "(%)" for cell in header.pop()]
        header[-1] = [f"{a} {b}".strip() for a, b in zip(header[-1], units, strict=True)]
    # pandas gives the index a row of names of its own, and names the other rows above them.
    has_index_row = (
        len(header) > 1
        and not any(
            below and above and column.is_numeric and not column.is_whole
            for below, above, column in zip(header[-1], header[-2], columns, strict=True)
        )
        and not all(header[-1][1:])
    )
    index_names = header.pop() if has_index_row else [""] * len(columns)
    named, levels = [], dict[Column, list[str]]()
    level_names = spanning = [""] * len(header)
    for index, column in enumerate(columns):
        texts = [row[index] for row in header]
        name = index_names[index] or next(filter(None, reversed(texts)), "")
        is_measured = column.is_numeric and not (column.is_whole or words.may_be_layer(name))
        is_key = headers.labels_rows(column.renamed(name)) and not is_measured  # `pos` is a task.
        if index_names[index] or not name or is_key:
            named.append(column.renamed(name or "index"))
            level_names = texts if index_names[index] and any(texts) else level_names
        else:
            # A merged cell leaves blanks to its right.
            spanning = [text or left for text, left in zip(texts, spanning, strict=True)]
            levels[column] = [*spanning[:-1], texts[-1]]
    return header_levels.from_levels(named, levels, level_names)


def without_thousands(sheet: Sheet, separator: str = "") -> Sheet:
    """1,234 is a thousand where commas separate the cells, or other columns have decimal points."""
    seen = {
        found[1]
        for c in sheet.columns
        for t in (c.texts or ())[:50]
        if (found := FRACTION.fullmatch(t))
    }
    mark = "," if separator == "," or seen == {"."} else "." if seen == {","} else ""
    columns, flags = list(sheet.columns), list(sheet.flags)
    for index, column in enumerate(columns if mark else ()):
        marked = [text for text in column.texts or () if mark in text]
        if marked and all(
            re.fullmatch(rf"-?[1-9]\d{{0,2}}([{mark}]\d{{3}})+", text) for text in marked
        ):
            if column.parsed.either_way or mark == ".":
                flags.append(
                    f"In “{column.name}”, the “{mark}” of “{marked[0]}” is read as marking "
                    "thousands. If it is a decimal mark, use the same one in every column."
                )
            texts = [text.replace(mark, "") for text in column.distinct]
            columns[index] = Column.of_codes(column.name, column.data, texts)
    return replace(sheet, columns=tuple(columns), flags=tuple(flags))
