"""Gives one name to the layers of tables that a user has joined, where each has its own."""

from collections.abc import Iterable, Mapping, Sequence

from layerscope.read import joining, placing, words
from layerscope.read.declarations import BY_COLUMN, Settings, look_up
from layerscope.read.detect.draft import Draft
from layerscope.read.detect.layer_axis import axis_name
from layerscope.read.joining import Member
from layerscope.read.sheet import Unfold, free_name

_AS_A_WHOLE = ("roles", "names")
_BY_VALUE = tuple(table for table in BY_COLUMN if table not in _AS_A_WHOLE)


def renamings(alone: Mapping[Member, Draft], declared: Settings) -> dict[Member, Unfold]:
    """`alone` has each table as it is read by itself. A setting needs its column's name."""
    axes = {member: draft.having("axis")[0].name for member, draft in alone.items()}
    by_value = _named(axes.values(), declared, _BY_VALUE)
    # Within one file, what a section calls its `depth` is the others' layer.
    are_alike = joining.has_sections(list(alone)) or all(map(_is_layer, set(alone.values())))
    if len(set(axes.values())) < 2 or by_value[1:] or not are_alike:
        return {}
    common, *_ = *by_value, *_named(axes.values(), declared, _AS_A_WHOLE), "layer"
    return {member: _renaming(alone[member], axis, common) for member, axis in axes.items()}


def doubts(alone: Mapping[Member, Draft]) -> dict[Member, str]:
    """A guessed axis stays a guess under its new name, unless another table has just its layers."""
    places = {d: set(placing.positions(d.axis, None)[0].tolist()) for d in set(alone.values())}
    known = [own for draft, own in places.items() if not draft.axis_guess]
    return {m: d.axis_guess for m, d in alone.items() if d.axis_guess and places[d] not in known}


def note_heeded(draft: Draft, unfolds: Iterable[Unfold]) -> None:
    """What was said of a column that is now the common axis has had its effect."""
    (axis,) = draft.having("axis")
    renamed = (pair for own in unfolds for pair in own.renamed.items())
    for name in {old for old, new in renamed if new == axis.name}:
        for table in _AS_A_WHOLE:
            draft.stated(table, name)


def _named(names: Iterable[str], declared: Settings, tables: Sequence[str]) -> list[str]:
    stated = {key: "" for table in tables for key in getattr(declared, table)}
    return list({words.slug(name): name for name in names if look_up(stated, name)}.values())


def _is_layer(draft: Draft) -> bool:
    """A depth or a count of layers is none, unless the user has picked it."""
    (axis,) = draft.having("axis")
    is_count = words.words(axis.name)[:1] == ("layers",) and not words.usual_name(axis.name)
    return draft.is_declared(axis) or (axis_name(draft) == "layer" and not is_count)


def _renaming(draft: Draft, axis: str, common: str) -> Unfold:
    """Another column of that name, such as the one layer that a document states, makes way."""
    taken = {words.slug(column.name) for column in draft.columns}
    in_the_way = (c.name for c in draft.columns if words.slug(c.name) == words.slug(common))
    renamed = dict.fromkeys(in_the_way, free_name(common, taken)) | {axis: common}
    return Unfold((), {}, renamed, common * (draft.having("axis")[0].origin == "row order"))
