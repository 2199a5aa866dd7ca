"""The one search for the key: the columns that, with the layer, tell every row from the others."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from layerscope.read import value_names, words
from layerscope.read.detect import measures, positions
from layerscope.read.detect.draft import Draft
from layerscope.read.sheet import Column
from layerscope.read.typed import is_sentence

MOST_SETTINGS = 64
_MOST_SERIES = 200
_MOST_NAMED = 40
_MOST_GROUPS = 12
_MOST_RERUNS = 12
_MOST_OFFERED = 3
_FEWEST_STEPS = 6


class Kind(NamedTuple):
    """A kind of column that can be part of the key."""

    score: int
    fits: Callable[[Draft, Column], object]
    role: str
    reason: str


def search(draft: Draft) -> None:
    """Add the best candidate, and of equals the one with fewest values, until the key is whole."""
    while not draft.completes():
        for kind in sorted(_KINDS, key=lambda kind: -kind.score):
            columns = [c for c in draft.free() if kind.fits(draft, c) and draft.is_needed(c)]
            columns.sort(key=lambda column: len(column.distinct))
            if columns and _take(draft, kind, columns):
                break
        else:
            return


def _take(draft: Draft, kind: Kind, columns: list[Column]) -> bool:
    taken, role = columns[:1], kind.role
    if kind.fits is _recurs:
        taken = _as_design(draft, columns)
    elif kind.fits is _completes_key and not draft.completes(*columns):
        taken = columns
    elif kind.fits is _is_ranking and (saved := _saved_rank(draft, columns[0])):
        taken, kind = [saved], kind._replace(reason="it is the place in a ranking")
    elif kind.fits is _is_setting:
        taken = [next((c for c in columns if _is_schedule(draft, columns, c)), columns[0])]
    elif kind.fits is _marks_examples:
        texts = (c for c in draft.free() if is_sentence(c) and draft.determines([c], columns[0]))
        taken = [next(filter(draft.is_crossed, texts), columns[0])]
    elif kind.fits is _runs_through_layers:
        draft.give(columns[0], "attribute", "each position has its own")
        taken = [draft.add("position", "row order", *draft.named_keys())]
        role = "dimension" if draft.having("grid") else role
    elif kind.fits is _is_local_name:
        taken = [next(filter(draft.completes, columns), columns[0])]
        role = "repeat" if draft.having("example") else role
    elif kind.fits is _is_text and columns[1:] and draft.completes(*columns):
        for text in columns:
            draft.give(text, "attribute", "it is part of the example")
        taken = [draft.add("texts", "joined texts", *columns)]
    for column in (column for column in taken if column not in draft.choices):
        draft.give(column, role, kind.reason)
        if kind.fits is _is_ranking:
            draft.choices[column].name = "rank"
        elif role == "dimension" and (
            column.origin == "list" or _are_too_many(column) or _numbers_texts(draft, column)
        ):
            draft.doubt_series(column, "example")
        elif role == "dimension" and _cuts_curves(draft, column):
            fact = f"Each time in “{column.name}” is read as a series, and has few of the layers."
            draft.doubt(fact, "it only says when a row was saved", column, "attribute")
        elif role == "repeat":
            draft.doubt_mean(column, "in each layer")
        elif (
            role == "example" and not words.is_text(column.name) and column.origin != "joined texts"
        ):
            draft.doubt_mean(column, "as examples")
    return bool(taken)


def _cuts_curves(draft: Draft, column: Column) -> bool:
    if column.is_numeric or not value_names.are_times(column.distinct):
        return False
    stems = draft.axis.stems
    return 2 * draft.count([stems, column]) < len(column.distinct) * len(stems.distinct)


def _numbers_texts(draft: Draft, column: Column) -> bool:
    """`index`, which only counts the questions."""
    texts = filter(is_sentence, draft.free()) if positions.is_index(column) else ()
    return any(draft.determines([c], column) and draft.determines([column], c) for c in texts)


def _are_too_many(column: Column) -> bool:
    return len(column.distinct) > _MOST_SERIES and words.plain(column.name) not in words.TIME


def _is_ranking(draft: Draft, column: Column) -> bool:
    """The place in a layer's top five says more than which token happens to be there."""
    if column.origin != "list":
        return False
    inside = draft.columns[draft.columns.index(column) + 1 :]
    are_tokens = [other.name for other in inside if other.is_own] == ["token", "value"]
    are_tokens = are_tokens and all(other.origin != "list" for other in inside)
    is_under_layer = draft.having("axis")[0] not in inside
    return is_under_layer and (words.is_ranking(column.under) or are_tokens)


def _saved_rank(draft: Draft, place: Column) -> Column | None:
    """The records may state their own rank, counted from 1."""
    named = (c for c in draft.measured() if words.plain(c.name) == "rank")
    alike = (c for c in named if draft.determines([c], place) and draft.determines([place], c))
    return next(alike, None)


def _is_name(draft: Draft, column: Column) -> bool:
    """Text that comes back at each layer."""
    if column.is_numeric or is_sentence(column) or not draft.is_crossed(column):
        return False
    if not column.is_boolean:
        return _may_split(column)
    # Under a metric's name too, it is a design if it gives each example one row of either value.
    is_design = bool(draft.having("example")) and draft.completes(column)
    return (_may_split(column) or is_design) and _splits_evenly(draft, column)


def _names_series(draft: Draft, column: Column) -> bool:
    is_name = not words.is_token(column.name) and _is_name(draft, column)
    if is_name and len(column.distinct) > _MOST_NAMED and not draft.having("example"):
        # Nearly every prompt has an answer of its own.
        prompts = (c for c in draft.free() if is_sentence(c) and draft.determines([c], column))
        is_name = all(len(c.distinct) > 2 * len(column.distinct) for c in prompts)
    return is_name and (len(column.distinct) <= _MOST_SERIES or bool(draft.having("example")))


def _is_setting(draft: Draft, column: Column) -> bool:
    name = column.name
    is_result = words.is_headline(name) and not column.is_whole
    is_result = is_result or words.is_winner(name)
    is_result = is_result or (column.outer and words.words(name)[:1] == ("best",))
    if is_result or not (words.is_setting(name) or words.plain(name) == "rank"):
        return False
    # Each layer may have coefficients of its own, but then they leave no row unexplained.
    is_own = words.is_swept(name) and draft.completes(column) and not _is_fitted(draft, column)
    return draft.is_crossed(column) or is_own


def _is_fitted(draft: Draft, column: Column) -> bool:
    """A probe's `coef` never recurs, and most layers have one, where a sweep tries several."""
    is_new_each_time = column.is_numeric and len(column.distinct) == draft.rows
    is_sparse = 2 * draft.count(draft.key_columns()) > draft.rows
    return is_new_each_time and is_sparse and not measures.is_round(column)


def _is_schedule(draft: Draft, settings: list[Column], steps: Column) -> bool:
    """Whether these evenly logged steps decide a setting, as they do a decaying learning rate."""
    if words.plain(steps.name) not in words.TIME or len(steps.distinct) < _FEWEST_STEPS:
        return False
    others = [c for c in settings if words.plain(c.name) not in words.TIME]
    is_even = steps.is_whole and words.most((gaps := np.diff(np.unique(steps.numbers))) == gaps[1])
    return is_even and any(draft.determines([*draft.key_columns(), steps], c) for c in others)


def _is_text(draft: Draft, column: Column) -> bool:
    return not draft.having("example") and is_sentence(column)


def _is_whole_text(draft: Draft, column: Column) -> bool:
    """The best id, since it pairs examples across files that list different ones."""
    return _is_text(draft, column) and draft.completes(column)


def _is_outer_list(draft: Draft, column: Column) -> bool:
    if column.origin != "list" or draft.having("example"):
        return False
    return draft.columns.index(column) < draft.columns.index(draft.having("axis")[0])


def _names_items(draft: Draft, column: Column) -> bool:
    """More names than a chart has series, or neurons of which each layer has its own."""
    if draft.having("example"):
        return False
    if words.bare(column.name) in words.UNITS and column.is_whole:
        return draft.completes(column)
    return _is_name(draft, column) and len(column.distinct) > _MOST_SERIES


def _is_local_name(draft: Draft, column: Column) -> bool:
    """`19_24018`, a feature of layer 19."""
    if column.is_numeric or column.origin != "column" or not draft.is_local(column):
        return False
    # When or where a few reruns were saved names nothing that was measured.
    is_saved = value_names.are_times(column.distinct) or value_names.are_files(column.distinct)
    if is_saved and draft.rows <= _MOST_RERUNS * draft.count(draft.key_columns()):
        return False
    return _is_text_or_place(draft, column) or (_may_split(column) and not _is_nearly_whole(draft))


def _is_id(draft: Draft, column: Column) -> bool:
    """`pair_id` or `seq_idx`, with more values than a legend holds."""
    is_named = words.words(column.name)[1:][-1:] in (("id",), ("idx",))
    is_free = is_named and not draft.having("example") and not words.is_setting(column.name)
    most = _MOST_GROUPS if words.plain(column.name) in words.GROUP else _MOST_NAMED
    return is_free and len(column.distinct) > most and draft.is_crossed(column)


def _is_text_or_place(draft: Draft, column: Column) -> bool:
    if column.origin == "list":
        return len(column.distinct) < draft.rows
    if column.is_numeric or (column.is_boolean and words.is_metric(column.name)):
        return False
    # For the sake of a run or two that were made twice, no text may break up all the curves.
    series = draft.series_keys() if _is_nearly_whole(draft) else []
    names_rows = draft.count([*series, column]) == draft.rows and draft.axis.stems.varies
    return not names_rows and _may_split(column)


def _is_nearly_whole(draft: Draft) -> bool:
    return draft.count(draft.key_columns()) > 0.9 * draft.rows


def _may_split(column: Column) -> bool:
    """A metric with many cells that are no numbers must not become a dimension."""
    has_truths = {"true", "false"} & {text.lower() for text in (column.texts or ())[:50]}
    is_averaged_truth = bool(has_truths) and not column.is_boolean
    if not (measures.is_value(column) or words.is_metric(column.name) or is_averaged_truth):
        return True
    return len(column.parsed.unreadable) + column.parsed.missing == len(column.distinct)


def _runs_through_layers(draft: Draft, tokens: Column) -> bool:
    """Whether every layer lists the same tokens in the same order, some of them twice."""
    if not (words.is_token(tokens.name) and _is_name(draft, tokens)) or draft.completes(tokens):
        return False
    if any(draft.usual(column) == "position" for column in draft.columns):
        return False
    place = draft.derived("position", "row order", draft.named_keys())
    return draft.determines([*draft.key_columns()[1:], place], tokens)


def _recurs(draft: Draft, column: Column) -> bool:
    """A number with an unknown name, whose values come back at each layer."""
    name = column.name
    if not column.is_numeric or column.origin not in ("column", "constant", "label"):
        return False
    if words.is_metric(name) or measures.is_unnamed(column) or words.is_winner(name):
        return False
    # A row's mean, written beside its layers, tells the rows apart only by accident.
    is_summary = words.split_statistic(name)[1] or (
        words.is_best(name) and not words.is_count(name)
    )
    if column.outer and (is_summary or positions.is_index(column)):
        return False
    most = min(12 if column.outer else MOST_SETTINGS, draft.rows / 2)
    if not (column.outer or words.is_setting(name)):
        # With two rows at each layer, a dozen fractions are a score of few examples.
        most = min(most, 3 * draft.rows / len(draft.axis.stems.distinct))
    if not column.is_whole and len(pd.unique(column.data[:5000])) > most:
        return False
    is_last = [column] == draft.measured() and not draft.having("metric", "score", "prediction")
    if is_last or measures.counts_rows(draft, column) or not draft.is_crossed(column):
        return False
    if column.is_filled.sum() < len(column.distinct):  # Only its blanks recur.
        return False
    return len(column.distinct) <= MOST_SETTINGS or _splits_evenly(draft, column)


def _marks_examples(draft: Draft, column: Column) -> bool:
    """Nobody sets 0.857682838: such a number was measured once for each example, and recurs."""
    if column.is_whole or column.parsed.unreadable or draft.having("example"):
        return False
    if not _recurs(draft, column) or not column.is_filled.all():
        return False
    # It may follow from a setting, as a uniform share does from the length.
    settings = [c for c in draft.free() if c.is_whole and _recurs(draft, c)]
    if any(draft.determines([setting], column) for setting in settings):
        return False
    values = np.unique(column.numbers)
    if len(values) < 4 or measures.is_round(column):
        return False
    # linspace and logspace give long fractions too, but in even steps.
    steps = (np.diff(values), np.diff(np.log(values[values > 0])))
    return not any(own[1:].size and np.allclose(own, own[0], rtol=0.01) for own in steps)


def _as_design(draft: Draft, numbers: list[Column]) -> list[Column]:
    """Those that are settings: each layer has as many rows of them, which no outcome would."""
    keys = draft.key_columns()
    found: list[Column] = []
    for column in numbers:
        if not draft.determines([*keys, *found], column):
            found.append(column)
    codes, _ = draft.groups([*keys, *found])
    sizes = Column("", np.bincount(codes)[codes])
    is_even = draft.determines([*keys[1:], *found], sizes)
    # Some settings may have been run twice.
    is_nearly_whole = is_even and 2 * draft.count([*keys, *found]) > draft.rows
    is_exact = len(sizes.distinct) == 1
    for prompts in (c for c in draft.free() if found and _are_prompts(draft, c)):
        # What changes with the layer for one prompt was measured, and so may be what each has.
        is_fixed = all(draft.determines([draft.source, prompts], column) for column in found)
        if not is_fixed or (not is_exact and 2 * draft.count(found) > len(prompts.distinct)):
            return []
    return found if is_nearly_whole or is_exact else []


def _are_prompts(draft: Draft, column: Column) -> bool:
    """Texts that each layer has once, and that alone tell its rows apart."""
    is_given = words.is_text(column.name) and _is_whole_text(draft, column)
    return is_given and draft.is_crossed(column)


def _completes_key(draft: Draft, column: Column) -> bool:
    """Whole numbers of which every layer has every value, however unevenly they are combined."""
    stems = draft.axis.stems
    has_many_rows = draft.rows > _MOST_NAMED * draft.count(draft.key_columns())

    def is_set(own: Column) -> bool:
        if draft.usual(own) in ("head", "position") and own.is_whole:
            return True
        is_number = own.is_whole and not (words.is_metric(own.name) or measures.is_unnamed(own))
        if is_number and has_many_rows and draft.is_crossed(own):
            return True
        return is_number and draft.count([stems, own]) == len(stems.distinct) * len(own.distinct)

    settings = list(filter(is_set, draft.measured()))
    is_not_all = len(settings) < len(draft.measured()) or bool(draft.having("metric"))
    if column not in settings or not is_not_all:
        return False
    # In a large sweep, a point or two may have been run twice.
    needed = 0.999 * draft.rows if has_many_rows else draft.rows
    return draft.count([*draft.key_columns(), *settings]) >= needed


def _splits_evenly(draft: Draft, *columns: Column) -> bool:
    """Whether each point has as many rows of each value, as a design has and no outcome has."""
    sizes = np.bincount(draft.groups([*draft.key_columns(), *columns])[0])
    return len(np.unique(sizes[sizes > 0])) == 1


_OWN_VALUES = "each has its own values by layer"
_KINDS = (
    Kind(95, _is_id, "example", "its values name the things measured"),
    Kind(92, _is_ranking, "dimension", "it is the place in a ranking, from 0"),
    Kind(90, _names_series, "dimension", "its names tell series apart"),
    Kind(80, _is_setting, "dimension", "a setting that tells series apart"),
    Kind(75, _marks_examples, "example", "each example keeps its value throughout"),
    Kind(70, _recurs, "dimension", "a number that recurs at each layer and tells series apart"),
    Kind(65, _is_whole_text, "example", _OWN_VALUES),
    Kind(62, _is_outer_list, "example", _OWN_VALUES),
    Kind(60, _is_text, "example", _OWN_VALUES),
    Kind(58, _names_items, "example", "its values name the things measured"),
    Kind(56, _is_local_name, "example", "its values name the things measured"),
    Kind(55, _runs_through_layers, "grid", "the same tokens run through each layer"),
    Kind(50, _is_text_or_place, "dimension", "it tells apart rows that nothing else does"),
    Kind(45, _completes_key, "dimension", "whole numbers that tell apart what nothing else does"),
)


def nearly_keys(draft: Draft) -> list[Column]:
    """The numbers that recur at each layer, those first that tell most rows apart."""
    found = [c for c in draft.free() if _recurs(draft, c) and draft.is_needed(c)]
    return sorted(found, key=lambda c: -draft.count([*draft.key_columns(), c]))[:_MOST_OFFERED]
