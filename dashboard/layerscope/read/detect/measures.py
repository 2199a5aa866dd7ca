"""The rules for columns of numbers: metrics, and what only looks like a metric."""

import re

import numpy as np
import pandas as pd

from layerscope.errors import ReadError, quoted
from layerscope.read import placing, value_names, words
from layerscope.read.detect import numberings
from layerscope.read.detect.draft import Draft
from layerscope.read.long_table import DIMENSION_ROLES
from layerscope.read.sheet import Column

_RESULT_ROLES = ("metric", "series", "score", "prediction")
_FEW_VALUES = 12
_SAMPLE = 2000
_ROUNDING = 2e-6
"""What a sum in float32 may be off by."""
_PLACE = words.FRACTIONS | {"pos", "position"}


def is_value(column: Column) -> bool:
    """Whether its name leaves no doubt that it holds results."""
    return is_unnamed(column) or words.is_headline(column.name)


def is_unnamed(column: Column) -> bool:
    return words.plain(column.name) in words.VALUE


def is_round(column: Column) -> bool:
    """Whether a person could have typed its numbers."""
    values = np.unique(column.numbers)
    return words.most(np.isclose(values, values.round(4), rtol=1e-7, atol=0))


def metrics(draft: Draft) -> None:
    own = [c for c in draft.free() if c.is_own]
    candidates = [c for c in own if c.is_numeric or (c.is_boolean and _is_outcome(draft, c))]
    reasons = {column: _why_no_metric(draft, column) for column in candidates}
    if all(reasons.values()) and not draft.having(*_RESULT_ROLES):
        # A count or a flat line is a result where there is no other.
        reasons |= {column: "" for column in candidates if _could_be_result(column)}
    for column, reason in reasons.items():
        draft.give(column, "attribute" if reason else "metric", reason or "measured numbers")
    found = draft.having(*_RESULT_ROLES)
    if draft.rows == 1:
        # One row of unknown numbers beside "layer": 12 is a run's settings.
        found = [c for c in found if words.is_metric(c.name) or is_value(c) or draft.is_declared(c)]
    if not found:
        causes = [
            f"“{column.name}” holds {quoted(column.parsed.unreadable, 1)}, not a number. "
            "A cell of several numbers needs a “split”, and a role for each part. "
            for column in own
            if column.parsed.unreadable and (words.is_metric(column.name) or is_value(column))
        ]
        raise ReadError(
            f"It has layers but no measured numbers. {''.join(causes[:1])}If a column holds them, "
            "give it the role “metric” in layerscope.toml."
        )


def unsure_metrics(draft: Draft) -> None:
    """Beside real measurements, a few whole numbers under an unknown name are often a setting."""
    guessed = [c for c in draft.having("metric") if not draft.is_declared(c) and not is_value(c)]
    few = [c for c in guessed if c.is_whole and not words.is_metric(c.name)]
    few = [c for c in few if not any(map(words.is_headline, words.words(c.name)[-1:]))]
    few = [c for c in few if not (words.split_statistic(c.name)[1] or words.is_count(c.name))]
    few = [c for c in few if len(c.distinct) <= min(draft.rows / 2, _FEW_VALUES)]
    if few and len(few) < len(draft.having("metric")):
        names = quoted(c.name for c in few)
        flag = f"The whole numbers in {names} are read as measurements, but may be settings."
        roles = {"roles": {c.name: "attribute" for c in few}}
        draft.offer_change(f"Show {names} only on hover", roles, flag)


def changing_total(draft: Draft) -> None:
    """Beside nothing but other whole numbers, a `total` that changes may be the score itself."""
    are_counts = all(column.is_whole for column in draft.values())
    for column in draft.having("attribute") if are_counts and draft.has_curves() else ():
        is_open = words.plain(column.name) == "total" and not draft.is_declared(column)
        if is_open and column.is_whole and not draft.is_flat(column):
            fact = f"“{column.name}” changes with the layer, but is read as a count of examples."
            draft.doubt(fact, "it was measured", column, "metric")


def _is_outcome(draft: Draft, column: Column) -> bool:
    """Whether true and false are something measured, to be averaged as 1 and 0."""
    return words.is_metric(column.name) or (
        bool(draft.having("example"))
        and not draft.determines(draft.having("example", *DIMENSION_ROLES), column)
    )


def _could_be_result(column: Column) -> bool:
    name = column.name
    if words.is_bookkeeping(name) or words.is_histogram(name) or _restates_layer(name):
        return False
    if column.is_whole and words.is_choice(name):
        return False
    return column.varies or not (words.is_setting(name) or words.is_count(name))


def _restates_layer(name: str) -> bool:
    own = set(words.words(name))
    is_place = (words.mentions_layer(name) or "depth" in own) and bool(own & _PLACE)
    is_depth = re.fullmatch(
        r"(.*layer_|normali[sz]ed_|norm_)?depth|layer_labels", words.plain(name)
    )
    return bool(is_depth or words.usual_name(name) == "layer" or (is_place and "by" not in own))


def _is_shifted_layer(draft: Draft, column: Column) -> bool:
    """`block_end`, where a file's blocks are equally long, or a count from the last layer."""
    fewest = 3 if words.mentions_layer(column.name) else 8
    if not column.is_whole or len(column.distinct) < fewest:
        return False
    places, files = placing.positions(draft.axis, None)[0], [draft.source]
    files = files if draft.count([*files, column]) >= fewest * draft.count(files) else []
    shifts = (Column("", column.numbers + sign * places) for sign in (-1, 1))
    # A layer that failed has a blank there.
    keys = [*files, Column("", np.isnan(column.numbers).astype(np.int8))]
    is_mostly_filled = column.is_filled.mean() > 0.5
    return any(draft.determines(keys if is_mostly_filled else files, own) for own in shifts)


def _is_flat_index(draft: Draft, column: Column) -> bool:
    """A number through the whole network: the layer times its width, plus the head or unit."""
    units = [c for c in draft.having("dimension", "grid", "example") if c.is_whole]
    if not (units and column.is_whole and len(column.distinct) >= _FEW_VALUES):
        return False
    places = placing.positions(draft.axis, None)[0]
    offsets = (column.numbers - unit.numbers for unit in units)
    return any(
        own.max() > 0 and (own * places.max() == own.max() * places).all() for own in offsets
    )


def _is_span(draft: Draft, column: Column) -> bool:
    """`n_removed`, beside the first and the last layer removed."""
    ends = [c for c in draft.having("axis", "grid") if c.is_whole]
    is_named = words.is_metric(column.name) and not words.mentions_layer(column.name)
    if len(ends) < 2 or not column.is_whole or is_named:
        return False
    return bool(np.ptp(column.numbers - np.abs(ends[0].numbers - ends[1].numbers)) == 0)


def counts_rows(draft: Draft, column: Column) -> bool:
    """Under any name, a row number goes up by one even where the layers start again."""
    if not column.is_whole or words.is_metric(column.name):
        return False
    is_next = np.diff(column.take(np.arange(min(draft.rows, _SAMPLE))).numbers) == 1
    restarts = np.diff(draft.axis.stems.coded[0][:_SAMPLE]) < 0
    return bool(restarts.sum() > 1 and is_next.mean() > 0.9 and is_next[restarts].mean() > 0.6)


def _why_no_metric(draft: Draft, column: Column) -> str:
    name = column.name
    if words.plain(name) in words.CHANCE:
        return "the chance level"
    if words.is_histogram(name):
        return "a histogram"
    if _is_span(draft, column):
        return "the distance between the two layers"
    # Before its other words count, as those of `top1_token_id` or `accuracy_num_total` would.
    if column.is_whole and words.words(name)[-2:] == ("token", "id"):
        return "an id or a record of the run"
    if column.is_whole and not column.varies and {"n", "num"} & set(words.words(name)[:-1]):
        return "a count"
    is_setting = words.is_setting(name) and (column.is_whole or not column.varies)
    if is_value(column) and not is_setting and words.words(name)[0] not in ("n", "num"):
        return ""
    if words.is_count(name) and column.is_whole:
        # A count of what each layer has is a result. A count of the examples is the same for all.
        is_result = not (words.counts_examples(name) or words.counts_layers(name))
        is_result = is_result and words.plain(name) != "n_iter"  # A solver's, in scikit-learn.
        is_result = is_result and _changes_along_curves(draft, column)
        return "" if is_result else "a count"
    # A selectivity index, or the intrinsic dimension.
    is_fraction = words.words(name)[-1:] in (("index",), ("id",), ("date",)) and not column.is_whole
    is_fraction = is_fraction and bool(
        words.words(name)[-1] == "index" or not is_round(column) or np.nanmax(column.numbers) <= 1
    )
    points_at = words.plain(name) in words.UNITS or words.words(name)[-1:] == ("indices",)
    # A header `index` is called `index_2` beside the unnamed index that pandas saves.
    is_index = name == "index_2" and any(own.name == "index" for own in draft.columns)
    is_index = is_index or bool(re.search(r"_(idx|id)_\d+$", words.plain(name)))
    points_at = points_at or words.is_winner(name) or is_index
    is_id = words.is_bookkeeping(name) and not (words.is_metric(name) or is_fraction)
    if is_id or (points_at and column.is_whole) or _is_flat_index(draft, column):
        return "an id or a record of the run"
    is_restated = _restates_layer(name) and not numberings.is_share(draft, column)
    if is_restated or _is_shifted_layer(draft, column):
        return "another way to give the layer"
    if column.is_whole and words.is_choice(name):
        return "the number of a chosen layer"
    is_answer = words.words(name)[1:][-1:] in (("prediction",), ("answer",))
    if is_answer and draft.having("example") and not words.is_metric(name) and is_round(column):
        return "what the model answered"
    if counts_rows(draft, column):
        return "it counts the rows"
    return "" if value_names.looks_like_model(name) else _why_values_are_no_metric(draft, column)


def _changes_along_curves(draft: Draft, column: Column) -> bool:
    """A blank, where a layer was not tested, is no change. Lone numbers cannot show one."""
    if not draft.has_curves() or draft.is_flat(column):
        return False
    if column.is_filled.all():
        return True
    curves = pd.Series(column.numbers).groupby(draft.groups(draft.key_columns()[1:])[0])
    return bool(curves.nunique().max() > 1 or curves.count().max() < 2)


def _why_values_are_no_metric(draft: Draft, column: Column) -> str:
    name, stems, series = column.name, draft.axis.stems, draft.series_keys()
    # A few curves of two points, among single points, may agree by chance.
    is_telling = 1.5 * draft.count(draft.key_columns()[1:]) <= draft.rows or not column.varies
    # `is_correct` may be true throughout. `norm_preserving` is then a switch.
    is_outcome = column.is_boolean and bool(
        column.varies or draft.having("example") or words.is_metric(words.words(name)[-1])
    )
    if draft.is_flat(column) and not is_outcome and (column.is_whole or is_telling):
        return "it is the same at every layer"
    if is_telling and _is_flat_but_for_rounding(draft, column):
        return "it is the same at every layer, but for rounding"
    is_keys = name.lower() == "k" and {"q", "v"} <= {c.name.lower() for c in draft.columns}
    if words.is_setting(name) and not (words.is_metric(name) or is_keys):
        is_chosen = words.is_swept(name) or words.plain(name) in words.TIME
        if words.is_swept(name) and not column.is_whole and len(column.distinct) == draft.rows > 3:
            draft.doubt(f"“{name}” is read as a setting.", "it was measured", column, "metric")
        if is_chosen or 2 * len(column.distinct) <= len(stems.distinct):
            return "a setting"
    if _is_width(column):
        return "a size of the network"
    is_rank = words.is_order(name) or (
        "rank" in words.words(name) and len(column.distinct) == draft.rows > _FEW_VALUES
    )
    is_rank = is_rank and column.is_whole and not draft.having("example")
    is_rank = is_rank and bool(np.nanmax(column.numbers) <= 2 * draft.rows)
    if is_rank and draft.count([*draft.key_columns()[1:], column]) == draft.rows:
        return "a ranking of the layers"
    has_repeats = draft.having("repeat") and draft.count([stems, *series]) < draft.rows
    if has_repeats and not words.is_metric(name) and draft.determines([stems, *series], column):
        return "it is the same in every repeat"
    return ""


def _is_flat_but_for_rounding(draft: Draft, column: Column) -> bool:
    """The length of a unit vector is 1.0000001 at one layer and 0.99999994 at the next."""
    # A cosine of 0.9999991 is a finding.
    if words.words(column.name)[-1:] != ("norm",) or column.is_whole or not column.is_numeric:
        return False
    curves = draft.groups(draft.key_columns()[1:])[0]
    if np.bincount(curves, column.is_filled).max() < 3:
        return False
    for rows in (slice(_SAMPLE), slice(None)):  # A few rows are enough to show that it is not.
        numbers = pd.Series(column.numbers[rows])
        firsts = numbers.groupby(curves[rows]).transform("first")
        if not np.allclose(numbers, firsts.where(numbers.notna()), _ROUNDING, 0, equal_nan=True):
            return False
    return True


def _is_width(column: Column) -> bool:
    """No measurement comes out as a multiple of 64 every time."""
    is_free = column.is_whole and not words.is_metric(column.name) and len(column) > 3
    is_sized = bool({"dim", "dims", "width", "d"} & set(words.words(column.name)))
    return is_free and is_sized and not np.nan_to_num(column.numbers % 64).any()


def dullness(draft: Draft, column: Column) -> int:
    """2 for a metric whose curves are flat, 1 for one whose series all coincide, else 0."""
    if draft.is_flat(column):
        return 2
    stems = draft.axis.stems
    has_rivals = draft.count([stems, *draft.series_keys()]) > len(stems.distinct)
    return int(has_rivals and draft.determines([stems], column))
