"""A line that names a layer and no more, and the lines of numbers that belong to it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from layerscope.read import paths, words
from layerscope.read.formats import layer_lines, statements
from layerscope.read.formats.layer_lines import Line
from layerscope.read.formats.statements import LONGEST, MARK, Record

_HEADING = re.compile(
    r"[-=#*>\[ ]*((?:[a-z]+ ){0,5})(?:layer|block)(?:[ _]|: ?(?:layer[-_]?)?)?(-?\d+)"
    r"(?: ?/ ?\d+| of \d+)?((?: [a-z]+){0,2})(?:[-=#*<\]:.! ]*|: +\d+%\|.*)",
    re.I,
)
_PAST = re.compile(r"ed\b|\b(done|complete|end)\b", re.I)
_LEAD = re.compile(r"\[?([^\W\d][\w .-]{0,30}?)[:\]] +")
_AS_TOOLS_PRINT = {
    # Keras' bar, a row of Lightning's test results, and the totals of scikit-learn's report.
    re.compile(r"^\d+/\d+ \S+ (?:- )?\d+s \S+/step - "): "",
    re.compile(r"^│ +([\w/]+) +│ +(\S+) +│$"): r"\1: \2",
    re.compile(r"^accuracy {20,}([\d.]+) +\d+$"): r"overall accuracy: \1",
    re.compile(r"^(macro|weighted) avg +([\d.]+) +([\d.]+) +([\d.]+) +\d+$"): (
        r"\1 precision: \2, \1 recall: \3, \1 f1: \4"
    ),
}
_LONGEST_TITLE = 60


class _Said(NamedTuple):
    number: int
    """Of its line."""
    title: str
    """The last line of plain words above it, within its block."""
    record: Record


class _Block(NamedTuple):
    layer: str
    said: list[_Said]


def read(lines: Mapping[int, str], taken: Collection[int]) -> tuple[dict[int, Line], set[int]]:
    """The rows, each at its first line, and all the lines that went into them.

    Those that are `taken` give a layer and its numbers themselves.
    """
    headings = _headings(lines)
    blocks = _of_layers(list(_blocks(lines, headings, taken))) if headings else []
    keys = _varying_within(blocks)
    blocks = _of_layers(_with_titles(blocks, keys))
    repeated = {name for block in blocks for name, count in _uses(block).items() if count > 1}
    rows = {n: Line("", row) for block in blocks for n, row in _rows(block, keys, repeated).items()}
    used = {said.number for block in blocks for said in block.said}
    return rows, (used | headings.keys() if rows else set())


def _headings(lines: Mapping[int, str]) -> dict[int, re.Match[str]]:
    """Those whose words stand beside several layers. `Best layer: 3` is none."""
    found = {n: own for n, line in lines.items() if (own := _HEADING.fullmatch(line[:LONGEST]))}
    layers = Counter(around for around, _ in {(own.group(1, 3), own[2]) for own in found.values()})
    return {
        number: own
        for number, own in found.items()
        if layers[own.group(1, 3)] > 1 and not words.is_best(f"{own[1]} layer")
    }


def _blocks(
    lines: Mapping[int, str], headings: Mapping[int, re.Match[str]], taken: Collection[int]
) -> Iterator[_Block]:
    between, title, is_open = [list[_Said]()], "", True
    for number, line in lines.items():
        if number in headings:
            between.append([])
            title, is_open = "", True
        elif words.is_best(line[:_LONGEST_TITLE].partition(":")[0]) and _HEADING.fullmatch(line):
            is_open = False
        elif number in taken or not is_open or len(line) >= LONGEST:
            continue
        elif record := _stated(line):
            between[-1].append(_Said(number, title, record))
        elif len(line) < _LONGEST_TITLE and not re.search(r"\d\.\d", line):
            title = " ".join(paths.telling_words(line)[:4]) or title
    own = between[:-1] if _close_blocks(headings.values(), between) else between[1:]
    yield from map(_Block, (heading[2] for heading in headings.values()), own)


def _close_blocks(headings: Collection[re.Match[str]], between: list[list[_Said]]) -> bool:
    """`Finished layer 3` follows its numbers, so none stand below the last such line."""
    first, second, last = ({n for said in between[at] for n in said.record} for at in (0, 1, -1))
    are_past = all(_PAST.search(f"{own[1]} {own[3]}") for own in headings)
    return are_past and len(first & second) > len(last & second)


def _stated(line: str) -> Record:
    """`Train: acc=0.7` gives "Train acc"."""
    for form, plain in _AS_TOOLS_PRINT.items():
        line = form.sub(plain, line)
    line = MARK.sub("", line).lstrip("-*• ")
    lead = _LEAD.match(line)
    if (
        lead
        and not re.search(r" -?[\d.]+$", lead[1])
        and (led := statements.whole(line[lead.end() :]))
    ):
        return {n if _may_be_key(n) else f"{lead[1]} {n}": own for n, own in led.items()}
    record = layer_lines.with_lone_value(line)
    # Without a colon, `Loaded 500` is prose, and `gpt2 0.8` a row of a table.
    is_metric = re.search(r"\d\.\d", line) and any(map(words.is_metric, record))
    is_stated = re.search("[:=]", line) or is_metric or all(map(_may_be_key, record))
    is_other = any(words.usual_name(name) == "layer" for name in record)
    return record if is_stated and not is_other else {}


def _may_be_key(name: str) -> bool:
    return statements.is_counter(name) or words.is_run_setting(name) or name == "remark"


def _of_layers(blocks: list[_Block]) -> list[_Block]:
    """A name that stands under one layer only is of a closing summary, or heads the next run."""
    layers = defaultdict(set)
    for layer, lines in blocks:
        for name in (name for said in lines for name in said.record):
            layers[name].add(layer)
    kept = {name for name, own in layers.items() if len(own) > 1}
    return [_Block(layer, [s for s in lines if kept & s.record.keys()]) for layer, lines in blocks]


def _varying_within(blocks: list[_Block]) -> set[str]:
    """Epochs, folds and the like. One that is stated once for each layer tells no rows apart."""
    keys = set()
    for block in blocks:
        stated = Counter(
            n for n, _ in {pair for said in block.said for pair in said.record.items()}
        )
        leading = {next(iter(said.record)) for said in block.said}
        keys |= {
            name
            for name, count in stated.items()
            if count > 1
            and (statements.is_counter(name) or (name in leading and _may_be_key(name)))
        }
    return keys


def _uses(block: _Block) -> Counter[str]:
    return Counter(name for said in block.said for name in said.record)


def _with_titles(blocks: list[_Block], keys: set[str]) -> list[_Block]:
    """`Accuracy` under `Train` and again under `Test` is two metrics."""
    titled = set()
    for block in blocks:
        titles = {(name, said.title) for said in block.said for name in said.record}
        counts = Counter(name for name, _ in titles)
        titled |= {name for name, count in _uses(block).items() if counts[name] == count > 1}
    titled -= keys | {"remark"}

    def renamed(said: _Said) -> _Said:
        pairs = said.record.items()
        record = {f"{said.title} {n}".lstrip() if n in titled else n: own for n, own in pairs}
        return said._replace(record=record)

    return [_Block(layer, list(map(renamed, lines))) for layer, lines in blocks]


def _rows(block: _Block, keys: set[str], repeated: set[str]) -> dict[int, Record]:
    """A name that comes again at one place starts another row, so no number is lost."""
    rows: dict[int, Record] = {}
    under_way: dict[frozenset[tuple[str, str]], Record] = {}
    above: Record = {}
    for number, _, record in block.said:
        place = {name: own for name, own in record.items() if name in keys}
        values = {name: own for name, own in record.items() if name not in keys}
        if not values.keys() - {"remark"}:
            above |= place
            continue
        if (values.keys() - {"remark"}) & repeated:
            place = above | place
        row = under_way.get(at := frozenset(place.items()))
        if row is None or (row.keys() - {"remark"}) & values.keys():
            row = under_way[at] = rows[number] = {"layer": block.layer} | place
        row |= values
    return {n: row for n, row in rows.items() if layer_lines.is_measured(row | {"layer": ""})}
