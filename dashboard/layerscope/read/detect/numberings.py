"""Several columns may speak of layers. Some rank them or count them, and some disagree."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from layerscope.errors import quoted
from layerscope.read import layers, placing, words
from layerscope.read.detect.draft import Draft
from layerscope.read.detect.positions import MOST_LAYERS
from layerscope.read.sheet import Array, Column

_RANKED = re.compile("rank|order|sorted|important|sensitive|pruned|removed|dropped", re.I)
_LEVEL = re.compile(r"l(\d)[ _:-]+([a-z].*)", re.I)
_SHAPE = re.compile(r"(?=.*_(?:d\d\d+|h\d{3,})_)(?=.*_h\d+_).*_(l[1-9]\d*)_", re.I)


def set_rankings_aside(draft: Draft) -> None:
    """`layer_order`, beside the scores that it sorts, does not say which layer each score is at."""
    if all(column.origin != "array axis" for column in draft.columns):
        return
    for column in draft.measured():
        is_named = words.may_be_layer(column.name) and _RANKED.search(column.name)
        if (
            is_named
            and column.is_whole
            and column.is_filled.all()
            and _sorts_a_measure(draft, column)
        ):
            draft.give(column, "attribute", "a ranking of the layers")


def _sorts_a_measure(draft: Draft, column: Column) -> bool:
    first = slice(len(column.distinct))
    places = (column.numbers[first] - column.numbers[first].min()).astype(int)
    if _is_sorted(places) or sorted(places) != list(range(len(places))):
        return False
    scores = [c.numbers[first] for c in draft.measured() if not c.is_whole]
    if any(map(_is_sorted, scores)):
        return False  # They were sorted along with it.
    orders = (places, places.argsort())
    return any(_is_sorted(own[order]) for own in scores for order in orders)


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def is_share(draft: Draft, column: Column) -> bool:
    """The list `layer_outlier_pct` was measured. One of depths is in order, or of round numbers."""
    places = [c for c in draft.columns if c.origin == "array axis"]
    if not (places and words.mentions_layer(column.name) and column.is_numeric):
        return False
    numbers = column.numbers
    steps = np.diff(numbers)[np.diff(places[-1].data) == 1]
    is_round = np.allclose(numbers, numbers.round(3), rtol=0, equal_nan=True)
    return bool((steps > 0).any() and (steps < 0).any() and not is_round)


def sizes_matrices(draft: Draft, column: Column) -> bool:
    """Each run's `depth` of 4, 8 or 16 is both sides of its matrices, which are then by layer."""
    places = [c for c in draft.columns if c.origin == "array axis"]
    is_stated = any(draft.is_declared(c) or draft.renamed(c) for c in (column, *places))
    if is_stated or len(places) != 2 or not (column.outer and column.is_whole):
        return False
    lengths = (pd.Series(c.data).groupby(column.numbers).max() + 1 for c in places)
    return all(set(own - own.index) in ({0}, {1}) for own in lengths)


def only_counts(draft: Draft, column: Column, others: Sequence[Column]) -> bool:
    """`enumerate` gives 0, 1, 2 beside the layers 4, 8, 12."""
    if not column.is_whole or set(column.distinct) != set(map(str, range(len(column.distinct)))):
        return False
    named = (own for own in others if own.is_whole and words.plain(own.name) == "layer")
    return any(_disagree(draft, column, own) for own in named)


def _disagree(draft: Draft, one: Column, other: Column) -> bool:
    """Each gives the other, and by more than where the count starts."""
    size = len(one.distinct)
    if one is other or size < 3 or not size == len(other.distinct) == draft.count([one, other]):
        return False
    labels = [[layers.parse(text) for text in own.distinct] for own in (one, other)]
    if any(x.place != "numbered" or x.stack != own[0].stack for own in labels for x in own):
        return False
    rows = np.unique(one.coded[0], return_index=True)[1]
    pairs = zip(one.coded[0][rows], other.coded[0][rows], strict=True)
    return len({labels[0][a].number - labels[1][b].number for a, b in pairs}) > 1


def completed_by(draft: Draft, labels: Column) -> Column | None:
    """A column of layers that is blank for some rows which `labels` numbers, and else agrees."""
    named = [c for c in draft.measured() if words.usual_name(c.name) == "layer"]
    if not (gappy := [column for column in named if not column.is_filled.all()]):
        return None
    parsed, codes = list(map(layers.parse, labels.distinct)), labels.coded[0]
    own = np.array([x.number if x.certain and x.place == "numbered" else np.nan for x in parsed])
    own, stated = own[codes], gappy[0].numbers
    is_blank = np.isnan(stated)
    is_new = is_blank & np.isfinite(own)
    if not (is_new.any() and np.array_equal(own[~is_blank], stated[~is_blank])):
        return None
    # `classifier.0` and `L2+L3` were left blank on purpose, unless their file numbers no layer.
    forms = np.array([f"{x.stack}#{x.component}" for x in parsed])[codes]
    is_doubted = is_new & np.isin(draft.source.data, draft.source.data[~is_blank])
    return gappy[0] if np.isin(forms[is_doubted], forms[~is_blank]).all() else None


def are_other(draft: Draft, axis: Column, rival: Column) -> bool:
    """Whether some of the values may belong to the layers of a column that lost to the axis."""
    if draft.is_declared(axis) or draft.is_declared(rival):
        return False
    is_unused = draft.choices[rival].role in ("attribute", "ignore")
    is_open = is_unused and words.usual_name(rival.name.removeprefix("path_")) == "layer"
    return is_open and not only_counts(draft, rival, [axis]) and _disagree(draft, axis, rival)


def beyond_any_depth(draft: Draft) -> None:
    """A few numbers in the hundreds are neurons or features, whatever stands above them."""
    (axis,) = draft.having("axis")
    if draft.is_declared(axis) or draft.axis.by_order or draft.choices[axis].name != "layer":
        return
    numbers = {label.number for label in draft.axis.labels if label.place == "numbered"}
    if (last := max(numbers, default=0)) > max(MOST_LAYERS, 10 * len(numbers)):
        draft.minor = f"Its layers reach {last:,.0f}, so they may be neurons, widths or steps."
        draft.offer_change("Hide this study", {"hidden": True}, draft.minor)


def levels_as_layers(draft: Draft) -> None:
    """`L0_clean`, `L1_blatant`, `L2_roleplay`: levels have a word each, and layers mostly none."""
    (axis,) = draft.having("axis")
    is_guessed = axis.origin in ("key", "header") or not words.may_be_layer(axis.name)
    if not (is_guessed and axis.distinct[2:]) or draft.is_declared(axis) or draft.renamed(axis):
        return
    found = [own.groups() for text in axis.distinct if (own := _LEVEL.fullmatch(text))]
    if not found or {len(set(own)) for own in zip(*found, strict=True)} != {len(axis.distinct)}:
        return
    is_said = any(map(words.mentions_layer, draft.context[:2]))
    is_said = is_said or any(layers.is_end(word) for _, word in found)
    is_counted = np.ptp([int(number) for number, _ in found]) == len(found) - 1
    if is_counted and not (is_said or layers.name_operations(axis.distinct)):
        flag = f"{quoted(axis.distinct, 2)} are read as layers, but may number levels."
        draft.offer_change("Hide this study", {"hidden": True}, flag)


def depths_in_paths(draft: Draft, files: Sequence[str]) -> None:
    """`L4_D128_H4` and `h512_l10` give a network's shape."""
    (axis,) = draft.having("axis")
    is_open = not (draft.settings.pattern or draft.is_declared(axis) or draft.renamed(axis))
    shapes = (_SHAPE.match(re.sub(r"\W", "_", f"_{name}")) for name in files)
    if axis.origin == "path" and is_open and all(found := list(shapes)) and found[0]:
        flag = f"“{found[0][1]}” in the paths is read as the layer, but may be a network's depth."
        table = {"names": {axis.name: "n_layers"}}
        if any(column.origin == "array axis" for column in draft.columns):
            table["roles"] = {axis.name: "dimension"}  # The layers are then in the arrays.
        draft.offer_change("It is a depth", table, flag)


def stacks_along_curves(draft: Draft) -> None:
    """The encoder's layer 3 and the decoder's 1 and 2 share no number, and would be one curve."""
    for column in draft.having("attribute"):
        stacks = [text.lower() for text in column.distinct[:3]] if column.texts else []
        if sorted(stacks) != ["decoder", "encoder"] or draft.is_declared(column):
            continue
        places = placing.positions(draft.axis, None)[0]
        is_early = column.coded[0] == stacks.index("encoder")
        if places[is_early].max() > places[~is_early].min() and not draft.is_flat(column):
            fact = f"Each curve mixes the layers of the encoder and the decoder (“{column.name}”)."
            draft.doubt(fact, "they are to be apart", column, "dimension")


def end_of_span(draft: Draft) -> None:
    """Sorted keys put `block_end` before `block_start`, and a span is mostly drawn at its start."""
    (axis,) = draft.having("axis")
    for column in () if draft.is_declared(axis) else draft.having("attribute"):
        is_start = words.end_of(column.name) == words.plain(axis.name) and column.varies
        if is_start and not draft.is_declared(column):
            fact = f"Each span of layers is drawn at its “{axis.name}”."
            draft.doubt(fact, "it belongs at its start", column, "axis")


def dashes_in_paths(draft: Draft, files: Sequence[str]) -> None:
    """`f"layer{n}"` gives `layer-1` for the last layer, and `f"layer-{n}"` for the first."""
    for column in (c for c in draft.columns if c.origin == "path" and c.is_numeric):
        spelled = re.compile(rf"(?i)(?<![a-z]){re.escape(column.name)}(-?)[1-9]\d*")
        found = [own for name in files if (own := spelled.search(name))]
        dashed = [own[0] for own in found if own[1]]
        is_layer = column in draft.having("axis") and column.numbers.min() == 1
        is_open = not (draft.settings.pattern or draft.is_declared(column) or column.is_labelled)
        if dashed and is_open and (is_layer or len(dashed) < len(found)):
            draft.flag(
                f"The dash in {quoted(dashed[:1])} is read as a hyphen. For a minus, name the "
                f"parts of the paths with a “pattern” that has {column.name}{{{column.name}}}."
            )


def offer_stated_layers(draft: Draft, stated: Sequence[Sequence[str]]) -> None:
    """Values at 0, 1, 2 from a run that tried layers 4, 8, 12. `stated` has each file's layers."""
    (axis,) = draft.having("axis")
    if not any(stated) or not axis.is_whole or axis.is_labelled or draft.settings.shift:
        return
    fitting = []
    for source, own in enumerate(stated):
        places = np.unique(axis.numbers[draft.source.data == source]) if own else ()
        if own and np.array_equal(places, range(len(own))) and list(map(float, own)) != [*places]:
            fitting.append(own)
    if not fitting:
        return
    flag = (
        f"The layers are counted from 0, but the run lists as many others: {quoted(fitting[0], 4)}."
    )
    if fitting.count(fitting[0]) == len(stated):
        labels = {axis.name: {str(place): layer for place, layer in enumerate(fitting[0])}}
        draft.offer_change("Take the layers from that list", {"labels": labels}, flag)
    else:
        draft.flag(f"{flag} The files differ in it, so split the study and renumber each part.")


def last_as_minus_one(draft: Draft) -> None:
    """A script that tries 5, 10, 20 and then −1 counts that from the end, as Python does."""
    (axis,) = draft.having("axis")
    is_settled = axis.is_labelled or draft.settings.shift or axis.origin == "path"
    if is_settled or not axis.is_whole or len(axis.distinct) < 3:
        return
    if not any(text.startswith(("-", "−")) for text in axis.distinct):
        return
    *before, last = pd.unique(axis.numbers[np.isfinite(axis.numbers)])
    if last == -1 and before[0] >= 0 and before == sorted(before):
        flag = "Layer −1 comes last in the file and may be the last layer, but is drawn first."
        labels = {
            axis.name: {text: "last" for text in axis.distinct if text.startswith(("-", "−"))}
        }
        draft.offer_change("Draw it after the others", {"labels": labels}, flag)


def fractions_as_layers(draft: Draft) -> None:
    """A sublayer may be 3.5 and a depth 0.25, but 32.11 is a head and −0.312 a measurement."""
    (axis,) = draft.having("axis")
    is_guessed = words.may_be_layer(axis.name) and not draft.is_declared(axis)
    if not (is_guessed and axis.is_numeric) or axis.is_whole or axis.is_labelled:
        return
    numbers = axis.numbers[np.isfinite(axis.numbers)]
    if not (numbers % 0.25).any() or (numbers.min() >= 0 and numbers.max() <= 1):
        return
    flag = f"“{axis.name}” is read as the layer, but holds fractions ({axis.sample})."
    draft.flag(flag)
    if axis.texts and all(re.fullmatch(r"\d{1,3}\.\d{1,3}", text) for text in axis.texts):
        split = {axis.name: "{layer}.{head}"}
        draft.offer_change("Read each as a layer and a head", {"split": split}, flag)
