"""Whether a study is a last resort, or gives way to plainer results of the same files."""

from collections.abc import Sequence

import numpy as np

from layerscope.read import words
from layerscope.read.detect import layer_axis, positions
from layerscope.read.detect.draft import Draft
from layerscope.read.formats import model_summary
from layerscope.read.formats.nesting import SETTINGS
from layerscope.read.sheet import Column

_FEWEST_WEIGHTS = 256
_FEW_SETTINGS = 6
_WIDTHS = frozenset({"d_model", "d_ff", "d_mlp", "n_embd", "hidden_size", "hidden_dim"})
NO_CURVES = "It has one layer for each model and dataset, and other studies have curves."
_ERROR_BARS = "It holds only error bars."


def last_resort(draft: Draft) -> None:
    """Once every column has its role, it can show that the table holds no results by layer."""
    (axis,), values = draft.having("axis"), draft.values()
    if draft.is_declared(axis):
        return
    is_guessed = words.usual_name(axis.name) != "layer" and (draft.rows > 1 or draft.is_nested)
    # A few picked heads make no curve, but a heatmap.
    names_heads = axis.origin == "key" or words.usual_name(axis.name) == "head"
    is_guessed = is_guessed and (draft.is_nested or not (names_heads and draft.having("grid")))
    # A document's "layer": 12 is copied down to all its sections, settings and all.
    is_one = axis.origin in ("constant", "path") or (axis.outer and not axis.varies)
    is_copied = draft.is_nested and is_one
    if (is_guessed or is_copied) and not draft.has_curves():
        draft.last_resort = f"Each series has one “{axis.name}”, so there are no curves."
    elif values and axis.origin == "key" and all(words.is_of_one_layer(c.name) for c in values):
        draft.last_resort = f"“{values[0].name}” is of one layer, so its keys are something else."
    elif (
        values and draft.is_nested and all(c.is_whole and words.lists_picks(c.name) for c in values)
    ):
        draft.last_resort = f"“{values[0].name}” only lists what was picked."
    elif values and axis.origin == "array axis" and all(_are_classes(draft, c) for c in values):
        draft.last_resort = f"“{values[0].name}” lists the class of each example."
    elif picks := _lists_of_layers(draft, values):
        draft.last_resort = f"“{picks}” only lists layers."
    elif winners := _list_of_winners(draft, axis):
        draft.last_resort = f"“{winners}” holds only the best layers, so there are no curves."
    elif values and draft.is_nested and all(_is_place(draft, c) for c in values):
        draft.last_resort = f"“{values[0].name}” is a place or a setting, and no measurement."
    elif is_guessed and _are_words_of_lines(draft):
        draft.last_resort = "It looks like a log, whose lines were split into words."
    elif [c.name for c in draft.columns if c.is_own] == list(model_summary.COLUMNS):
        draft.last_resort = "It is a model's summary, which only counts parameters."
    elif _are_settings(draft, axis, values):
        draft.last_resort = "It holds the settings of the runs, and nothing that they measured."
    elif draft.is_nested:
        draft.minor = draft.minor or _why_minor(draft, values)
        if draft.minor == _ERROR_BARS:  # Some curve lacks them, so its study must tell.
            draft.unsure = draft.minor
    if _has_chosen_layers(draft) and not (draft.minor and len(draft.axis.stems.distinct) == 1):
        draft.minor = NO_CURVES


def _has_chosen_layers(draft: Draft) -> bool:
    """One for each model and dataset. Examples or a sweep there make charts of their own."""
    dimensions, stems = draft.having("dimension"), draft.axis.stems
    is_swept = any(words.is_setting(c.name) and c.distinct[2:] for c in dimensions)
    if is_swept or draft.having("grid", "example", "score", "prediction") or stems.distinct[3:]:
        return False
    return draft.determines([c for c in dimensions if draft.usual(c) in words.SELECTORS], stems)


def of_lists(draft: Draft, place: Column, is_named: bool) -> None:
    """Each layer's list may hold results by something, or weights, ids or a curve of its own."""
    size = len(place.distinct)
    values = [c for c in draft.measured() if not words.is_histogram(c.name)]
    names = [c.name for c in values]
    keys = [text for c in draft.columns if c.origin == "key" for text in c.distinct[:20]]
    picks = [name for name in (*names, *keys) if words.names_units(name)]
    is_result = any(words.is_metric(name) and not words.lists_picks(name) for name in names)
    is_roc = {"fpr", "tpr"} <= {word for name in names for word in words.words(name)}
    is_counted = any(map(words.names_units, positions.counts_of(draft, place)))
    if picks and all(column.is_whole for column in values):
        draft.minor = f"“{picks[0]}” holds only what was picked."
    elif is_roc:
        draft.minor = "Its lists are ROC curves."
    elif is_named or is_result:
        return
    elif size > _FEWEST_WEIGHTS and size % 64 == 0 and _are_vectors(draft, values):
        draft.last_resort = f"It looks like activations or weights: vectors of {size:,} numbers."
    elif not is_counted:
        draft.unsure = f"Nothing says what the {size:,} entries of its lists are."


def _are_vectors(draft: Draft, values: Sequence[Column]) -> bool:
    """By name, or because they lie around 0 and nothing says that they are scores."""
    if words.name_vectors([column.name for column in values]):
        return True
    if len(values) != 1 or values[0].name != "value" or any(map(words.is_metric, draft.context)):
        return False
    return bool(abs(np.nanmean(values[0].numbers)) < np.nanstd(values[0].numbers) / 20)


def _are_classes(draft: Draft, column: Column) -> bool:
    name = words.plain(" ".join(draft.context[:1]) if column.name == "value" else column.name)
    is_named = name in ("labels", "targets") or (name in words.LABEL and "true" in name)
    is_named = is_named and not any(map(words.mentions_layer, draft.context[:1]))
    return is_named and column.is_whole and 4 * len(column.distinct) < len(column)


def _lists_of_layers(draft: Draft, values: Sequence[Column]) -> str:
    """`selected_layers.json`, or a list of layers for each model: no number is twice in a list."""
    is_listed = any(column.origin == "array axis" for column in draft.columns)
    if not (is_listed and values and all(column.is_whole for column in values)):
        return ""
    names = [n for n in draft.context[:2] if words.is_choice(n) and _is_of_layers(n)]
    for keys in (c.distinct for c in draft.series_keys() if c.origin == "key"):
        if all(map(_is_of_layers, keys)):
            names += [key for key in keys if not (words.is_metric(key) or words.is_count(key))]
    lists = [draft.source, *draft.series_keys()]
    are_distinct = all(draft.count([*lists, column]) == draft.rows for column in values)
    return names[0] if names and are_distinct and values[0].name == "value" else ""


def _is_of_layers(name: str) -> bool:
    """`selected_layers`, but not `selected_per_layer`."""
    own = words.words(name)
    return "layers" in own and {"by", "per"}.isdisjoint(own)


def _list_of_winners(draft: Draft, axis: Column) -> str:
    """`best_by_split` has a record for each split, each at a layer of its own."""
    name = next((c.under for c in reversed(draft.columns) if c.origin == "list"), "")
    if not (words.lists_picks(name) and axis.is_own):
        return ""
    *_, key = words.plain(name).replace("_per_", "_by_").partition("_by_")
    own = [c for c in draft.columns if not c.is_numeric and words.plain(c.name) == key]
    return name if own and not words.may_be_layer(key) and draft.count(own) == draft.rows else ""


def _is_place(draft: Draft, column: Column) -> bool:
    """A layer, a unit's number, or an even grid such as 0, 0.25, 0.5."""
    if draft.is_declared(column) or words.is_metric(column.name):
        return False
    if column.is_whole:
        is_layer = words.may_be_layer(column.name) and layer_axis.holds_layers(column)
        return is_layer or words.plain(column.name) in words.UNITS
    is_grid = len(column) > 3 and positions.is_grid(column)
    return is_grid and len(set(np.diff(column.numbers).round(6))) == 1


def _are_words_of_lines(draft: Draft) -> bool:
    """Mostly text, in rows of unlike length, few of which reach a number."""
    own = [c for c in draft.columns if c.origin == "column"]
    if draft.is_nested or len(own) < 4 or words.most(c.is_numeric for c in own):
        return False
    return all(c.is_filled.mean() < 0.5 for c in (own[-1], *draft.values()))


def _are_settings(draft: Draft, axis: Column, values: Sequence[Column]) -> bool:
    def is_set(column: Column) -> bool:
        is_flat = words.is_run_setting(column.name) and draft.is_flat(column)
        return (
            is_flat
            or _lists_places(column)
            or (words.is_swept(column.name) and draft.is_crossed(column))
        )

    if values and (all(map(is_set, values)) or _describe_files(draft, axis, values)):
        return not any(map(draft.is_declared, values))
    is_named = any(words.plain(name) in SETTINGS for name in draft.context[:1])
    is_fixed = axis.origin == "path" and not any(column.varies for column in values)
    is_brief = draft.rows < _FEW_SETTINGS and all(column.is_whole for column in values)
    return is_named and draft.rows > 1 and (is_fixed or is_brief)


def _describe_files(draft: Draft, axis: Column, values: Sequence[Column]) -> bool:
    are_of_runs = draft.rows > 1 and all(map(_describes_run, values))
    return are_of_runs and draft.determines([draft.source], axis)


def _describes_run(column: Column) -> bool:
    """The network's size, or a switch that never changes."""
    is_size = words.counts_layers(column.name) or words.plain(column.name) in _WIDTHS
    return column.is_whole if is_size else column.is_boolean and not column.varies


def _lists_places(column: Column) -> bool:
    """Three `positions` beside three `layers` are both what was tried."""
    is_named = words.words(column.name)[-1:] in (("positions",), ("seeds",))
    is_few = column.is_whole and len(column) < _FEW_SETTINGS
    return is_named and is_few and positions.is_grid(column) and not words.is_count(column.name)


def _why_minor(draft: Draft, values: Sequence[Column]) -> str:
    series = draft.series_keys()
    if draft.count([draft.axis.stems, *series]) < 1.5 * draft.count(series):
        return "Most of its series have one layer."
    if not values or draft.having("score", "prediction"):
        return ""
    lists = [column.under for column in draft.columns if column.origin == "list"]
    if lists and words.is_ranking(lists[-1]) and draft.having("axis")[0].is_own:
        return f"“{lists[-1]}” holds only what was picked."
    if all(draft.is_flat(c) and not words.is_metric(c.name) for c in values):
        return "It is the same at every layer."
    if all(words.is_timing(column.name) for column in values):
        return "It holds only how long the run took."
    if all(words.is_spread(column.name) for column in values):
        return _ERROR_BARS
    is_excerpt = all(words.lists_picks(column.name) for column in values)
    return f"“{values[0].name}” holds only what was picked." if is_excerpt else ""
