"""Flatten nested objects and lists to tables.

The keys of an object are either fields, which name columns ({"acc": 0.8, "loss": 0.3}), or a level,
whose keys are values of one column ({"gpt2": …, "bert": …}). A list is always a level. Values under
the same levels make one table, which also gets the values of the records around it.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, product
from typing import Any

from layerscope.config.limits import Limits
from layerscope.errors import quoted
from layerscope.read import layers, words
from layerscope.read.formats import (
    failures,
    first_levels,
    frames,
    label_lists,
    nesting,
    printed_values,
    sweeps,
    unpacking,
)
from layerscope.read.formats.label_lists import Item, Scope
from layerscope.read.formats.tree import Path, Table, to_sheets
from layerscope.read.sheet import Dialect, Sheet, as_text

_MOST_ALIKE = 4
_MOST_OBJECTS = 12


def flatten(document: Any, limits: Limits, dialect: Dialect | None = None) -> list[Sheet]:
    heeds_keys, dialect = dialect is not None, dialect or Dialect()
    kind = _FirstWalk if dialect.is_former else _Walk
    root, walk = Table(), kind(limits, dialect.keys, set(sweeps.stated_in(document)))
    walk.visit(root, (), [(root.row(0, 0), frames.as_records(document), {})], 0, "$")
    # These say nothing of the rows, as links know those by their files' names.
    beside, notes = Table(), {} if dialect.is_former else frames.beside_split(document)
    if not all(isinstance(own, str) for own in notes.values()):
        walk.visit(beside, (), [(beside.row(0, 0), notes, {})], 0, "$.notes")
    found = Dialect(keys=walk.levels, is_former=dialect.is_former)
    stated = label_lists.stated_layers(document) if isinstance(document, dict) else []
    layers = tuple(map(as_text, stated))
    sheets = (sheet.flagged(*walk.flags) for sheet in to_sheets(root, beside))
    objects = _outermost(walk.objects) if heeds_keys else ()
    return [replace(s, dialect=found, stated_layers=layers, objects=objects) for s in sheets]


def _outermost(objects: Mapping[str, tuple[int, str]]) -> tuple[tuple[str, str], ...]:
    """Many with the same keys are the entries of a level, which is the one to name."""
    alike = Counter(objects.values())
    places = (place for place, own in objects.items() if alike[own] <= _MOST_ALIKE)
    outer = set(sorted(places, key=lambda place: objects[place][0])[:_MOST_OBJECTS])
    return tuple((place, own[1]) for place, own in objects.items() if place in outer)


class _Walk:
    """Visits all the values at one place of the structure together, so that they are read alike."""

    def __init__(
        self, limits: Limits, declared: Mapping[str, str], swept: set[sweeps.Sweep]
    ) -> None:
        self.limits, self.declared, self.swept = limits, declared, swept
        self.levels: dict[str, str] = {}
        """By place: `$` is the document, and `$.runs.*` each value or entry under "runs"."""
        self.objects: dict[str, tuple[int, str]] = {}
        """By place, how deep they lie and their first keys."""
        self.series: set[str] = set()
        """Keys that made a level somewhere in the document, and so make one wherever they are."""
        self.flags: list[str] = []

    def _samples(self, by_key: dict[str, list[Item]]) -> dict[str, Any]:
        sound = {
            key: _sample(chain((item for item in own if not failures.is_failure(item[1])), own))
            for key, own in by_key.items()
        }
        return dict(failures.typical(sound))

    def _first_entry(self, lists: list[Item]) -> Any:
        sound = (x for x in _entries(lists) if isinstance(x, str) or not failures.is_failure(x))
        return next(chain(sound, _entries(lists)), None)

    def _levels(self, samples: dict[str, Any], path: Path, is_inside: bool) -> list[nesting.Level]:
        return nesting.levels(samples, path, self.series, is_inside)

    def _are_norms(self, keys: list[str], table: Table) -> bool:
        """`l0` and `l1` under each layer, where the layers are spelled otherwise."""
        are_inside = table.name == "layer" and all(map(layers.LP_NORM.match, keys))
        return are_inside and not any(layers.LP_NORM.match(str(key)) for _, key in table.rows)

    def _kind_of_numbers(self, keys: list[str], place: str) -> Hashable:
        """Numbered keys share their rows only with those of the same kind."""
        are_sizes = sweeps.are_sizes(keys) or sweeps.are_beyond_layers(keys)
        return are_sizes, sweeps.name_at(place) not in ("", "layer")

    def _kind_of_lengths(self, table: Table, kind: Hashable, lengths: dict[int, int]) -> Hashable:
        return table.as_long(kind, lengths)

    def _unfused(self, value: dict[str, Any]) -> dict[str, Any]:
        return unpacking.unfused_among_notes(value)

    def _unpacked(self, path: Path, items: list[Item]) -> list[Item]:
        """With lists and objects that were saved as text, and rows such as ["L3", 0.2, 7]."""
        values = [value for _, value, _ in items]
        if isinstance(values[0], list) and frames.are_headed(values):
            return [(row, frames.as_records(rows), scope) for row, rows, scope in items]
        if _is_printed(values[0]) and all(type(value) is str for value in values):
            # "betas": "[0.9, 0.999]" is a setting, which may tell runs apart.
            is_curve = values[0].startswith("{") or any(map(words.is_by_layer, path[-1:]))
            if is_curve and printed_values.are_lists(values):
                return [(row, printed_values.unpacked(text), scope) for row, text, scope in items]
        elif unpacking.are_tables(values):
            return [(row, unpacking.as_records(rows), scope) for row, rows, scope in items]
        return items

    def _are_frames(self, items: list[Item], place: str) -> bool:
        """Whether these objects hold the columns of a table, as pandas' `to_dict` makes them."""
        values = [value for _, value, _ in items]
        if place in self.declared:
            are_tables = all(frames.is_split(own) or frames.columns_of(own) for own in values)
            return self.declared[place] == frames.COLUMNS and are_tables
        if frames.are_headed(values):
            return True
        # Further in, parallel lists are labelled by the lists in their sight.
        if not all(map(frames.columns_of if place == "$" else frames.has_numbered_rows, values)):
            return False
        if any(name and own.startswith(f"{place}.") for own, name in self.declared.items()):
            return False
        if any(map(frames.is_table, values)):
            return True
        self.flags += frames.doubts(values[0], place)
        return False

    def _frames(self, table: Table, path: Path, items: list[Item], depth: int, place: str) -> None:
        self.levels[place] = frames.COLUMNS
        notes: list[Item] = []
        records: list[Item] = []
        for row, value, scope in items:
            noted, rows = frames.notes_and_records(value)
            notes.append((row, noted, scope))
            records.append((row, rows, scope))
        self.visit(table, path, notes, depth, f"{place}.notes")
        self.visit(table, path, records, depth, place)

    def visit(self, table: Table, path: Path, items: list[Item], depth: int, place: str) -> None:
        self.limits.check("nesting", depth, "It is nested too deeply")
        items = self._unpacked(path, items) if items else items
        objects = [item for item in items if isinstance(item[1], dict) and item[1]]
        lists = [item for item in items if isinstance(item[1], list) and item[1]]
        scalars = {row: value for row, value, _ in items if not isinstance(value, dict | list)}
        if scalars:
            table.fill(path, scalars)
            self.limits.check("columns", len(table.fields), "It has too many different keys")
        if objects and self._are_frames(objects, place):
            self._frames(table, path, objects, depth, place)
        elif objects:
            self._objects(table, path, objects, depth + 1, place)
        if lists:
            self._lists(table, path, lists, depth + 1, place)

    def _objects(self, table: Table, path: Path, items: list[Item], depth: int, place: str) -> None:
        if (
            len(items) > 100
            and place not in self.declared
            and self._flat_records(table, path, items)
        ):
            return
        by_key: dict[str, list[Item]] = {}
        for row, fused, scope in items:
            value = unpacking.with_head_apart(self._unfused(fused))
            value = unpacking.with_spreads_inside(value)
            for (key, child), inner in zip(value.items(), self._scopes(value, scope), strict=True):
                by_key.setdefault(key, []).append((row, child, inner))
        samples = self._samples(by_key)
        if len(samples) > 1 or place in self.declared:
            self.objects[place] = depth, quoted(samples)
        if place in self.declared:
            name = self.levels[place] = self.declared[place]
            found_levels = [(name, list(samples))] if name else []
        else:
            is_inside = table.name in ("layer", *words.SELECTORS) and place.endswith(".*")
            found_levels = self._levels(samples, path, is_inside)
            found_levels = [own for own in found_levels if not self._are_norms(own[1], table)]
        for name, keys in found_levels:
            self.levels[place] = name
            # Sibling fields keyed alike share rows: {"acc": {"0": …}, "loss": {"0": …}}.
            identity: tuple[Hashable, ...] = (name, nesting.shape(samples[keys[0]]))
            if not nesting.numbered_level(keys):
                self.series.update(keys)
                identity += (len(path), table.sharing(identity, keys))
            elif name == "key":
                identity += (self._kind_of_numbers(keys, place),)
            level = table.child(identity, name, "key", ())
            every = {*keys, *(key for _, key in level.rows)}
            level.listed_as = sweeps.name_at(place) or sweeps.name_of_keys(every, self.swept)
            if name == "layer" and (strays := nesting.strays(samples, keys)):
                level.flags.append(
                    f"The keys {quoted(strays, 2)} stand among the layers but name none, "
                    "and are left out. Spell them as the others are, or as L9H6."
                )
            inside = [
                (level.row(row, key), child, scope)
                for key in keys
                for row, child, scope in by_key.pop(key)
            ]
            # Under "layers" or "models" lie labels, unless those are the keys and these the values.
            are_values = nesting.is_label(path) and nesting.holds_fractions(samples[keys[0]])
            below = (*path, "value") if are_values else path
            with self._spelled_out(place, keys):
                self.visit(level, below, inside, depth, f"{place}.*")
        # Plain values come first: they say what the lists beside them are for.
        for key in sorted(by_key, key=lambda key: not nesting.is_scalar(samples[key])):
            self.visit(table, (*path, key), by_key[key], depth, f"{place}.{key}")

    @contextmanager
    def _spelled_out(self, place: str, keys: list[str]) -> Iterator[None]:
        """Stated places may spell out a level's keys in place of `*`, if they say alike of each."""
        outer, starred = self.declared, dict[tuple[str, str], list[str]]()
        for own, key in product(outer, keys):
            if f"{own}.".startswith(f"{place}.{key}."):
                star = f"{place}.*{own.removeprefix(f'{place}.{key}')}"
                starred.setdefault((star, outer[own]), []).append(own)
        agreed = {said: places for said, places in starred.items() if len(places) == len(keys)}
        self.declared = {**outer, **dict(agreed.keys())}
        yield
        self.declared = outer
        for (star, name), places in agreed.items():
            self.levels |= dict.fromkeys(places if star in self.levels else (), name)

    def _scopes(self, value: dict[str, Any], outer: Scope) -> Iterable[Scope]:
        return label_lists.in_sight(value, outer)

    def _flat_records(self, table: Table, path: Path, items: list[Item]) -> bool:
        """A fast way through the commonest large case: like records of plain values."""
        rows, records = [item[0] for item in items], [item[1] for item in items]
        first = records[0]
        if any(record.keys() != first.keys() for record in records):
            return False
        columns = {key: [record[key] for record in records] for key in first}
        is_flat = not any({dict, list} & set(map(type, values)) for values in columns.values())
        is_flat = is_flat and not any(map(_is_printed, first.values()))
        if not is_flat or self._levels(first, path, False):
            return False
        for key, values in columns.items():
            table.fill((*path, key), dict(zip(rows, values, strict=True)))
        return True

    def _lists(self, table: Table, path: Path, items: list[Item], depth: int, place: str) -> None:
        if nesting.is_label(path) and len(items) > 1 and all(len(own) == 1 for _, own, _ in items):
            # Each record's "layers": [12].
            self.visit(
                table, path, [(row, own[0], scope) for row, own, scope in items], depth, place
            )
            return
        if unpacking.are_rankings([values for _, values, _ in items]):
            items = [
                (row, [{"token": key, "value": value} for key, value in pairs], scope)
                for row, pairs, scope in items
            ]
        elif keyed := _as_objects(items):
            self._objects(table, path, keyed, depth, place)
            return
        first = self._first_entry(items)
        if isinstance(first, dict):
            level = table.child(path, "record", "list", path)
            path = ()
        elif _is_interval(path, items):
            for side, index in (("low", 0), ("high", 1)):
                ends = [(row, _end(values, index), scope) for row, values, scope in items]
                self.visit(table, (*path[:-1], f"{path[-1]}_{side}"), ends, depth, place)
            return
        else:
            number = sum(outer.origin == "array axis" for outer in table.lineage())
            # Lists are parallel only where they are for the same layers.
            labels = repr([own for name, own in items[0][2].items() if words.may_be_layer(name)])
            kind = (labels, nesting.shape(first), isinstance(first, list) and len(first))
            alike = self._kind_of_lengths(table, kind, {row: len(own) for row, own, _ in items})
            level = table.child((kind, alike), f"axis_{number}", "array axis", ())
            lengths = {len(values) for _, values, _ in items}
            if lengths <= sweeps.depths(self.swept, path):
                level.listed_as = "layer"
        inside = [
            (level.row(row, index), value, scope)
            for row, values, scope in items
            for index, value in enumerate(values)
        ]
        self.limits.check("rows", len(level.rows), "It has too many rows")
        if not path or not nesting.is_label_list(path[-1], items[0][1]):
            label_lists.label(level, path, items, first)
        elif words.usual_name(path[-1]) == "layer":
            path = path[-1:]
        is_matrix = isinstance(first, list) and nesting.holds_fractions(first)
        if nesting.is_label(path) and (is_matrix or nesting.is_vector(path[-1], items[0][1])):
            path = (*path, "value")  # "heads": a matrix of their scores.
        self.visit(level, path, inside, depth, f"{place}.*")


class _FirstWalk(_Walk):
    """Divides a document as the first release did."""

    def _samples(self, by_key: dict[str, list[Item]]) -> dict[str, Any]:
        return {key: _sample(own) for key, own in by_key.items()}

    def _first_entry(self, lists: list[Item]) -> Any:
        return next(_entries(lists), None)

    def _levels(self, samples: dict[str, Any], path: Path, is_inside: bool) -> list[nesting.Level]:
        return first_levels.levels(samples, path, self.series)

    def _are_norms(self, keys: list[str], table: Table) -> bool:
        return False

    def _kind_of_numbers(self, keys: list[str], place: str) -> Hashable:
        return None

    def _kind_of_lengths(self, table: Table, kind: Hashable, lengths: dict[int, int]) -> Hashable:
        return tuple(lengths.items())

    def _unfused(self, value: dict[str, Any]) -> dict[str, Any]:
        return unpacking.unfused(value)

    def _unpacked(self, path: Path, items: list[Item]) -> list[Item]:
        return items

    def _are_frames(self, items: list[Item], place: str) -> bool:
        return self.declared.get(place) == frames.COLUMNS and super()._are_frames(items, place)

    def _scopes(self, value: dict[str, Any], outer: Scope) -> Iterable[Scope]:
        return [outer | label_lists.of(value)] * len(value)


def _is_printed(value: Any) -> bool:
    return isinstance(value, str) and printed_values.are_lists([value])


def _as_objects(items: list[Item]) -> list[Item]:
    """Empty unless every list stands for an object."""
    keyed: list[Item] = []
    for row, values, scope in items:
        if not (own := unpacking.as_object(values)):
            return []
        keyed.append((row, own, scope))
    return keyed


def _entries(lists: list[Item]) -> Iterator[Any]:
    return (entry for _, values, _ in lists for entry in values if entry is not None)


def _sample(items: Iterable[Item]) -> Any:
    return next((value for _, value, _ in items if value not in nesting.EMPTY), None)


def _is_interval(path: Path, items: list[Item]) -> bool:
    is_named = bool(path) and words.split_statistic(path[-1])[1] == "spread"
    return is_named and all(
        _is_pair(values) or all(map(_is_pair, values)) for _, values, _ in items
    )


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and nesting.is_scalar(value[0])


def _end(intervals: list[Any], index: int) -> Any:
    """Of one interval, or of each in a list."""
    return intervals[index] if _is_pair(intervals) else [own[index] for own in intervals]
