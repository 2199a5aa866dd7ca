"""Printed lines, read by the patterns that a user has declared."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise

from layerscope.errors import ReadError, quoted
from layerscope.read import numerals, patterns, words
from layerscope.read.formats import cell_rows
from layerscope.read.formats.statements import LONGEST, Record, is_condition, is_counter
from layerscope.read.sheet import Column, Dialect, Sheet

Match = tuple[int, Record]
"""Which pattern a line fits, and what it gives."""


def read(lines: dict[int, str], declared: tuple[str, ...]) -> Sheet:
    """The last pattern makes rows, as does any with layers of its own. The others are headings."""
    expressions = [patterns.compiled(pattern) for pattern in declared]
    matches: dict[int, Match] = {}
    for number, line in lines.items():
        for kind in reversed(range(len(expressions)) if len(line) < LONGEST else ()):
            if found := expressions[kind].fullmatch(line):
                matches[number] = kind, _parts(found)
                break
    last = len(declared) - 1
    if not (own := [lines[number] for number, (kind, _) in matches.items() if kind == last]):
        raise ReadError(
            f"No line matches the pattern “{declared[-1]}”. {_cure(lines, declared[-1])}"
        )
    of_rows = {last, *(kind for kind in range(last) if _has_own_layers(matches, kind, last))}
    rows, used = _rows({n: (last if k in of_rows else k, r) for n, (k, r) in matches.items()}, last)
    in_rows = {name for kind in of_rows for name in expressions[kind].groupindex}
    rows = _merged(rows, in_rows) if len(of_rows) > 1 else rows
    names = dict.fromkeys(name for expression in expressions for name in expression.groupindex)
    above = (record for kind, record in matches.values() if kind != last)
    is_gathered = any(map(_measures, above))
    return Sheet(
        tuple(Column.of_texts(n, (row.get(n, "") for row in rows.values())) for n in names),
        flags=_misfits([line for number, line in lines.items() if number not in matches], own),
        dialect=Dialect(lines=declared),
        lines=None if is_gathered else list(rows),
        passed_over=cell_rows.with_numbers({n: own for n, own in lines.items() if n not in used}),
    )


def _parts(found: re.Match[str]) -> Record:
    """In `Conv + Relu 0.2 0.4` the spaces belong to the name, not to the last number."""
    parts = found.groupdict()
    *names, last = parts
    if " " not in parts[last].strip() or numerals.is_number(parts[last]):
        return parts
    run = [last]
    while names and found.string[found.end(names[-1]) : found.start(run[0])].isspace():
        run.insert(0, names.pop())
    name, *numbers = found.string[found.start(run[0]) : found.end(last)].rsplit(None, len(run) - 1)
    # One number alone may end a remark, as in `fc 0.12 at step 500`.
    is_name = not any(map(numerals.is_number, name.split()))
    is_better = numbers[1:] and is_name and all(map(numerals.is_number, numbers))
    return parts | dict(zip(run, (name, *numbers), strict=True)) if is_better else parts


def _rows(matches: Mapping[int, Match], last: int) -> tuple[dict[int, Record], set[int]]:
    """By line, and all the lines that went into them.

    A number under a heading ends with it, so a layer never takes the one before's `Accuracy`.
    """
    inner = _inner_kinds(matches, last)
    rows, used, held = dict[int, Record](), set[int](), dict[int, int]()

    def add_row(at: int) -> None:
        rows[at] = {n: v for own in sorted(held.values()) for n, v in matches[own][1].items()}
        used.update(held.values())

    def end(heading: int) -> None:
        kinds = [own for own in inner.get(heading, ()) if own in held]
        numbers = [own for own in kinds if _is_measured(matches[held[own]][1])]
        # A block that lacks its last line keeps the numbers that it has.
        if numbers and heading in held and held[heading] not in used:
            add_row(max(held[own] for own in numbers))
        for own in numbers:
            del held[own]

    for number, (kind, _) in matches.items():
        end(kind)
        held[kind] = number
        if kind == last:
            add_row(number)
            del held[kind]
    for kind in reversed(inner):
        end(kind)
    return rows, used


def _has_own_layers(matches: Mapping[int, Match], kind: int, last: int) -> bool:
    """Whether, as a heading, it would lose its numbers or give them to another layer's row."""
    own = [match for match in matches.values() if match[0] in (kind, last)]
    named = dict(own)
    layers = [n for n in named.get(kind, ()) if n in named[last] and words.may_be_layer(n)]
    if not (layers and any(_measures(record) for at, record in own if at == kind)):
        return False
    return own[-1][0] == kind or any(
        (before == kind == after) or (before == kind and above[layers[0]] != below[layers[0]])
        for (before, above), (after, below) in pairwise(own)
    )


def _merged(rows: Mapping[int, Record], in_rows: set[str]) -> dict[int, Record]:
    """A point's first `acc` and its first `loss` share a row, as do its second of each."""
    merged, lines, seen = dict[int, Record](), dict[object, int](), Counter[object]()
    # A heading that only later rows stand under tells them apart, and is nothing measured.
    unshared = in_rows - set.intersection(*map(set, rows.values()))
    for number, row in rows.items():
        measures = {*_measures(row), *(n for n in row.keys() & unshared if not is_counter(n))}
        point = frozenset((name, own) for name, own in row.items() if name not in measures)
        turn = max((seen[point, name] for name in measures), default=number)
        for name in measures:
            seen[point, name] = turn + 1
        merged.setdefault(lines.setdefault((point, turn), number), {}).update(row)
    return merged


def _measures(record: Record) -> list[str]:
    numbers = (name for name, own in record.items() if numerals.is_number(own))
    return [name for name in numbers if not (is_condition(name) or words.may_be_layer(name))]


def _is_measured(record: Record) -> bool:
    return any(numerals.is_number(own) and not is_condition(n) for n, own in record.items())


def _inner_kinds(matches: Mapping[int, Match], last: int) -> dict[int, list[int]]:
    """For each heading, those that come after it, and again under most of its lines."""
    kinds = [kind for kind, _ in matches.values() if kind != last]
    counts, order = Counter(kinds), list(dict.fromkeys(kinds))

    def follows(inner: int, outer: int) -> bool:
        own = [kind for kind in kinds if kind in (inner, outer)]
        return 2 * list(pairwise(own)).count((outer, inner)) > counts[outer]

    return {
        outer: [kind for kind in order[place + 1 :] if kind > outer and follows(kind, outer)]
        for place, outer in enumerate(order)
    }


def _cure(lines: dict[int, str], pattern: str) -> str:
    """A pattern is of a whole line, and people leave out the logger's prefix."""
    for wider in (f"*{pattern}", f"{pattern}*", f"*{pattern}*"):
        with suppress(ReadError):
            fits = patterns.compiled(wider).fullmatch
            if any(fits(line) for line in lines.values() if len(line) < LONGEST):
                return f"It must cover the whole line, as “{wider}” does."
    return "Widen the pattern."


def _misfits(rest: list[str], rows: list[str]) -> tuple[str, ...]:
    """Lines that start as most rows do were probably meant to be rows too."""

    def start(line: str) -> str:
        return re.sub(r"\d+", "0", line[:40])[:6]

    usual, count = Counter(map(start, rows)).most_common(1)[0]
    if 2 * count <= len(rows):
        return ()
    lost = [line for line in rest if start(line) == usual]
    flag = (
        f"Of the lines that start as the rows do, {len(lost):,} do not match the pattern and are "
        f"left out, the first being {quoted(lost[:1])}. Widen the pattern."
    )
    return (flag,) if any(re.search(r"\d\.\d|\d%|\d\)", line) for line in lost) else ()
