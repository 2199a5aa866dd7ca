"""The rules for the labels of the chosen axis: their doubts, and what else they hold."""

import math
import re
from dataclasses import replace

import numpy as np

from layerscope.errors import ReadError, quoted
from layerscope.read import labelling, layers, modules, numerals, placing, spans, words
from layerscope.read.detect.draft import Draft, Reshape
from layerscope.read.sheet import Column

_MOST_SERIES = 1000
_BASELINES = frozenset({"all", "baseline", "pretrained", "untrained", "original"})


def renumbered(draft: Draft) -> None:
    """Further layers may have come since the others were renumbered."""
    column = draft.having("axis")[0]
    if not column.is_labelled:
        return
    if draft.settings.shift:
        raise ReadError(
            f"The layers of “{column.name}” are both labelled and shifted, so none would be where "
            "its label says. Undo the count from 1, or the “shift”, and label them all."
        )
    stated = labelling.stated_for(column.name, draft.settings)
    places = {int(text): stated.get(text) for text in column.unlabelled if text.isdecimal()}
    reached = -math.inf
    for place, label in sorted(places.items()):
        if not label and place <= reached:
            draft.flag(
                f"Position {place} of “{column.name}” has no label, so is drawn at layer "
                f"{place}, among those before it. Give it its layer."
            )
            return
        reached = max(reached, numerals.parse([label]).values[0] if label else place)


def _model(draft: Draft) -> Column | None:
    return next((c for c in draft.columns if draft.usual(c) == "model"), None)


def _one_stack_each(draft: Draft) -> bool:
    """`transformer.h.3` of one model and `model.layers.3` of another are both layer 3."""
    model, (column,) = _model(draft), draft.having("axis")
    if not (model and model.varies) or any(map(layers.is_module, column.distinct)):
        return False
    rows = (np.flatnonzero(model.coded[0] == code) for code in range(len(model.distinct)))
    return all(placing.split(column.take(own)).is_one_stack for own in rows)


def _order_flag(draft: Draft, column: Column) -> str:
    model = _model(draft)
    listed, guessed = (
        placing.positions(replace(draft.axis, order=order), model)[0] for order in ("file", "name")
    )
    fact = f"The labels in “{column.name}” have no single numbering"
    if (listed == guessed).all():
        draft.flag(flag := f"{fact}, so each is placed by its order in the file, from 0.")
    else:
        flag = f"{fact}, and their order is guessed from their names, against that of the file."
        draft.offer_change("Keep the order of the file", {"order": "file"}, flag)
    return flag


def _doubt_strangers(draft: Draft, column: Column) -> None:
    """A table of what was tuned lists `pretrained` and `all_params` beside its modules."""
    unnumbered = (text for text in column.distinct if not re.search(r"\d", text))
    others = [t for t in unnumbered if not (modules.is_name(t) or re.search("[./]", t))]
    is_few = 2 * len(others) < len(column.distinct)
    if is_few and any(_BASELINES.intersection(words.words(text)) for text in others):
        flag = f"Each “{column.name}” is drawn as a layer, though {quoted(others, 2)} may be none."
        draft.offer_change("Leave those out", {"without": {column.name: others}}, flag)


def numbering_of_series(draft: Draft) -> None:
    """Whether there is one stack or several shows only once the series are known."""
    axis, (column,) = draft.axis, draft.having("axis")
    if axis.by_order and not draft.settings.order and _one_stack_each(draft):
        raise Reshape("", order="number")
    stack = next((extra for extra in axis.extras if extra.name == "stack"), None)
    if stack and not draft.completes() and draft.completes(stack):
        if (added := draft.add("stack", "layer label", column)) not in draft.choices:
            draft.give(added, "dimension", f"the numbers in “{column.name}” start again")
        _offer_one_axis(draft, column)


def _offer_one_axis(draft: Draft, column: Column) -> None:
    if not draft.settings.order:
        flag = f"The labels in “{column.name}” have several numberings, told apart by “stack”."
        draft.offer_change("Place them one after another instead", {"order": "name"}, flag)


def rest_of_labels(draft: Draft) -> None:
    """`mlp` in `blocks.3.mlp` and the 6 in `L9H6` tell series apart."""
    column = draft.having("axis")[0]
    if draft.axis.by_order and not draft.settings.order:
        flag = _order_flag(draft, column)
        if _has_numbers(draft.axis) or _has_numbers(placing.split(column, "number")):
            text = "Place the labels by their numbers, and leave out those that have none"
            draft.offer_change(text, {"order": "number"}, flag)
        _doubt_strangers(draft, column)
    elif draft.axis.has_stacks:
        _offer_one_axis(draft, column)
    dashed = [text for text in column.distinct if re.fullmatch(r"(?i)(layer|l)-\d+", text)]
    if dashed and not any(text.endswith("-0") for text in dashed):
        draft.flag(f"The dash in “{dashed[0]}” is read as a hyphen. For a minus, write layer_-1.")
    nines = [label.number for label in draft.axis.labels if label.place == "last" and label.number]
    if nines and not draft.settings.order:
        draft.flag(f"Layer {nines[0]:g} is read as the output, and drawn after the last layer.")
    _doubt_several(draft, column)
    extras = [(extra, column) for extra in draft.axis.extras]
    if not draft.axis.has_stacks or _one_stack_each(draft):
        extras = [own for own in extras if own[0].name != "stack"]
    stated = draft.having("attribute")
    for other in (c for c in [*draft.free(), *stated] if _spells_out_layer(draft, c)):
        parts = placing.split(other).extras
        if other not in stated:
            draft.give(other, "attribute", "it spells out the layer")
        # Of a column that was declared to be on hover, only the parts that have roles count.
        extras += [
            (e, other) for e in parts if other not in stated or draft.stated("roles", e.name)
        ]
    for extra, source in extras:
        twins = [c for c in draft.columns if draft.usual_or_own(c) == extra.name]
        if any(twin is not source and draft.determines([twin], extra) for twin in twins):
            continue
        added = draft.add(extra.name, "layer label", source)
        if added in draft.choices:
            continue
        is_own = len(added.distinct) > 2 and draft.determines([added], draft.axis.stems)
        # The rest of an id such as `L3_F5827` is found at one layer, so makes no curve.
        is_id = source is not column and draft.count([draft.source, source]) == draft.rows
        # `embedding_output` beside `block_3_output` would cut the curve in two.
        is_own = is_own or (source is not column and added.varies)
        if is_own and draft.determines([draft.axis.stems], added) and extra.name != "head":
            draft.give(added, "attribute", "each layer has its own")
        elif source is not column and not added.varies:
            draft.give(added, "attribute", "it is the same throughout")
        elif selector := _selector_spelled(draft, added):
            draft.give(added, "attribute", f"it spells out “{selector.name}”")
        elif is_id and extra.name != "head" and draft.is_local(added):
            draft.give(added, "attribute", "it names one thing in one layer")
        elif len(added.distinct) > _MOST_SERIES and not draft.having("example"):
            draft.give(added, "example", "its values name the things measured")
            draft.doubt_mean(added, "as examples")
        else:
            role = "grid" if extra.name == "head" and not draft.having("grid") else "dimension"
            draft.give(added, role, f"the rest of the labels in “{source.name}”", extra.name)


def _doubt_several(draft: Draft, column: Column) -> None:
    spanned = spans.among(column.distinct)
    is_by_number = not (draft.axis.by_order or draft.is_declared(column))
    if is_by_number and not all(own.is_step for own in spanned.values()):
        draft.flag(f"Each span of layers ({column.sample}) is drawn at its first.")
    others = [] if draft.axis.by_order else [t for t in column.distinct if t not in spanned]
    listing = layers.go_on_to_others(others)
    if several := [text for text in others if layers.names_several(text) or text in listing]:
        flag = f"{quoted(several, 2)} in “{column.name}”: several layers are drawn at one of them."
        draft.flag(flag)
        if len(several) < len(column.distinct):
            text = "Leave out the rows that are of several layers"
            draft.offer_change(text, {"without": {column.name: several}}, flag)


def _has_numbers(axis: placing.Axis) -> bool:
    return sum(label.place == "numbered" for label in axis.labels) > 1


def _selector_spelled(draft: Draft, rest: Column) -> Column | None:
    """`logreg/L3`, beside a column that says that the model is `logreg`."""
    selectors = (c for c in draft.free() if draft.usual(c) in words.SELECTORS or _is_named(c))
    alike = (c for c in selectors if set(c.distinct) == set(rest.distinct) and c.varies)
    return next((c for c in alike if draft.determines([c], rest)), None)


def _is_named(column: Column) -> bool:
    return column.origin == "column" and words.plain(column.name) in words.DIMENSIONS


def _spells_out_layer(draft: Draft, column: Column) -> bool:
    if column.origin != "column" or column.is_numeric or not layers.are_labels(column.distinct):
        return False
    return column.varies and draft.determines([column], draft.axis.stems)
