"""The rows that the lines under each layer of a log make."""

from collections import Counter, defaultdict

from layerscope.read import words
from layerscope.read.formats import layer_lines, statements
from layerscope.read.formats.layer_blocks import Block, Said
from layerscope.read.formats.layer_lines import Line
from layerscope.read.formats.statements import Record

Tables = dict[tuple[str, ...], dict[int, Line]]
"""By what tells a layer's rows apart, such as the epoch. Each row is at its first line."""


def tables(blocks: list[Block]) -> tuple[Tables, set[int]]:
    """With all the lines that went into them."""
    blocks = _without_summaries(blocks)
    keys = _varying_within(blocks)
    blocks = _without_summaries(_with_titles(blocks, keys))
    repeated = {name for block in blocks for name, count in _uses(block).items() if count > 1}
    found: Tables = {}
    for block in blocks:
        for number, row in _rows(block, keys, repeated).items():
            found.setdefault(tuple(sorted(keys & row.keys())), {})[number] = Line("", row)
    return found, {said.number for block in blocks for said in block.said}


def _without_summaries(blocks: list[Block]) -> list[Block]:
    """A name that only ever follows a pass's last layer is of its summary, or heads the next."""
    layers, inside, seen = defaultdict(set), set(), set()
    for place, (layer, lines) in enumerate(blocks, 1):
        seen.add(layer)
        is_last = place == len(blocks) or blocks[place].layer in seen - {layer}
        for name in (name for said in lines for name in said.record):
            layers[name].add(layer)
            inside |= set() if is_last and blocks[1:] else {name}
        seen = set() if is_last else seen
    kept = {name for name in inside if len(layers[name]) > 1 or words.is_metric(name)}
    return [Block(layer, [s for s in lines if kept & s.record.keys()]) for layer, lines in blocks]


def _varying_within(blocks: list[Block]) -> set[str]:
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
            and (statements.is_counter(name) or (name in leading and statements.may_be_key(name)))
        }
    return keys


def _uses(block: Block) -> Counter[str]:
    return Counter(name for said in block.said for name in said.record)


def _with_titles(blocks: list[Block], keys: set[str]) -> list[Block]:
    """`Accuracy` under `Train` and again under `Test` is two metrics."""
    titled = set()
    for block in blocks:
        titles = {(name, said.title) for said in block.said for name in said.record}
        counts = Counter(name for name, _ in titles)
        titled |= {name for name, count in _uses(block).items() if counts[name] == count > 1}
    titled -= keys | {"remark"}

    def renamed(said: Said) -> Said:
        pairs = said.record.items()
        record = {f"{said.title} {n}".lstrip() if n in titled else n: own for n, own in pairs}
        return said._replace(record=record)

    return [Block(layer, list(map(renamed, lines))) for layer, lines in blocks]


def _rows(block: Block, keys: set[str], repeated: set[str]) -> dict[int, Record]:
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
