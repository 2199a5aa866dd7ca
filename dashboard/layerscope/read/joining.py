"""Which sheets belong to one study."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from layerscope.lazy import cached_property
from layerscope.model.repeats import REPEAT_KINDS
from layerscope.read import layers, paths, reshape, words
from layerscope.read.declarations import Settings
from layerscope.read.sheet import Column, Dialect, Sheet

_OPTIONAL = ("dimension", "repeat", *REPEAT_KINDS, "attribute", "ignore", "group", "text")


class Shape(NamedTuple):
    """Sheets join where `kind` and `keys` are equal, and the measured columns overlap."""

    kind: Hashable
    keys: frozenset[str]
    measured: frozenset[str]
    carried: frozenset[str] = frozenset()
    """Numbers of the enclosing records and texts that never change, which are neither."""


@dataclass(frozen=True, eq=False)
class Member:
    """A sheet, and the file that it came from."""

    name: str
    """The file's path as the user sees it."""
    sheet: Sheet
    stamp: str = ""
    """Changes whenever the file does."""
    path: str = ""
    """Where the file is, to read it again in a declared dialect."""

    @cached_property
    def unfolded(self) -> Sheet:
        """The sheet as it is read if nothing is declared."""
        return reshape.unfolded(self.sheet, self.sheet.levels, self.sheet.guess)

    @cached_property
    def columns(self) -> dict[str, Column]:
        return reshape.by_common_name(self.unfolded.columns)

    @cached_property
    def shape(self) -> Shape:
        keys, measured, carried = set[str](), set[str](), set[str]()
        for name, column in self.columns.items():
            if column.origin == "constant" and name != "layer":
                continue
            if name in words.REMARKS or (name in words.INDEX and "layer" in self.columns):
                continue
            if self._numbers_layer_again(name):
                continue
            is_named = words.usual_name(name) or words.is_repeat(name)
            if column.origin != "column" or is_named:
                keys.add(name)
            elif column.is_numeric:
                (carried if column.outer else measured).add(name)
            else:
                # "status": "ok" in every row tells no rows apart.
                is_remark = len(column) > 2 and not (column.varies or name in words.DIMENSIONS)
                (carried if is_remark else keys).add(name)
        has_layer = "layer" in keys or any(
            column.texts and not column.is_numeric and layers.are_labels(column.texts)
            for column in self.unfolded.columns
        )
        in_path = not has_layer and paths.has_layer(self.name, self.sheet.tab)
        matrix = words.second_axis(paths.stem(self.name)) if "axis_1" in keys else ""
        kind = (in_path, self.sheet.section, matrix)
        return Shape(kind, frozenset(keys), frozenset(measured), frozenset(carried))

    def _numbers_layer_again(self, name: str) -> bool:
        """`layer_idx` beside `layer`, as a script adds it for sorting."""
        own, layer = self.columns[name], self.columns.get("layer")
        if not layer or own is layer or words.usual_name(name) != "layer":
            return False
        return words.plain(layer.name) == "layer" and len(own.distinct) == len(layer.distinct)


def cluster(members: Sequence[Member], declared: Settings | None = None) -> list[list[Member]]:
    """Sheets of one shape. Files that a user lists together need no metric in common, and may
    lack a column whose role is declared, unless that is a grid or the example."""
    if declared and declared.join:
        return [list(members)] if members else []
    if declared and (declared.dialect != Dialect() or declared.unfold or declared.shape):
        # Their shapes are not yet those that the user means.
        is_read_again = declared.dialect != Dialect() and not declared.sections
        by_part: dict[str, list[Member]] = {}
        for member in members:
            by_part.setdefault("" if is_read_again else member.sheet.part, []).append(member)
        return list(by_part.values())
    roles = declared.roles if declared else {}
    optional = {words.slug(name) for name, role in roles.items() if role in _OPTIONAL}
    # Under one header, a column that is empty or numeric in one file may be text in the next.
    texts: dict[Hashable, frozenset[str]] = {}
    shapes = dict.fromkeys(member.shape for member in members)
    keyed = {(shape.kind, name) for shape in shapes for name in shape.keys}
    for kind, keys, measured, carried in shapes:
        header = (kind, keys | measured | carried)
        varying = {name for name in carried if (kind, name) in keyed}
        texts[header] = texts.get(header, keys) | keys | varying
    by_shape: dict[Shape, list[Member]] = {}
    for member in members:
        kind, keys, measured, carried = member.shape
        keys = (
            texts[kind, keys | measured | carried] if len(keys | measured | carried) > 2 else keys
        )
        by_shape.setdefault(Shape(kind, keys - optional, measured - keys), []).append(member)
    clusters: list[tuple[frozenset[str], list[Member]]] = []
    # Only clusters that share a measured column are tried, as there may be hundreds of others.
    having: dict[Hashable, list[int]] = {}
    for (kind, keys, measured, _), alike in sorted(
        by_shape.items(), key=lambda item: -len(item[0][2])
    ):
        marks = [(kind, keys, name) for name in (measured if measured and not declared else [None])]
        for place in sorted({place for mark in marks for place in having.get(mark, ())}):
            others, joined = clusters[place]
            # A file's sections are never joined with one another: nothing would tell them apart.
            places = {(member.name, member.sheet.tab) for member in joined}
            is_apart = any((member.name, member.sheet.tab) in places for member in alike)
            if not is_apart and (declared or _overlap(measured, others)):
                joined += alike
                break
        else:
            for mark in marks:
                having.setdefault(mark, []).append(len(clusters))
            clusters.append((measured, alike))
    order = {member: index for index, member in enumerate(members)}
    groups = [sorted(joined, key=order.__getitem__) for _, joined in clusters]
    return sorted(groups, key=lambda group: order[group[0]])


def has_sections(members: Sequence[Member]) -> bool:
    """Whether some are of one file, as only a user's join makes them."""
    return len({(member.name, member.sheet.tab) for member in members}) < len(members)


def _overlap(fewer: frozenset[str], more: frozenset[str]) -> bool:
    return 2 * len(fewer & more) >= len(fewer | more) or (bool(fewer) and fewer <= more)
