"""The rule for columns that divide the repeats into groups, which are not to be averaged."""

import numpy as np

from layerscope.read import value_names, words
from layerscope.read.detect import measures
from layerscope.read.detect.dimensions import DECIDED, numbers_pieces
from layerscope.read.detect.draft import Draft
from layerscope.read.detect.repeats import differ_only_in_numbers, only_names_runs
from layerscope.read.sheet import Column
from layerscope.read.typed import is_sentence


def of_runs(draft: Draft) -> None:
    """Runs that differ in a condition or a setting are no repeats of one another."""
    repeats = draft.having("repeat")
    # Each fold holds other examples, so much differs between them.
    are_folds = all(words.bare(column.name).endswith("fold") for column in repeats)
    demoted = [c for c in draft.having("attribute") if draft.choices[c].reason == DECIDED]
    # Who averages over `component` wants that mean, and not one for each kind of component.
    is_asked_for = all(_is_design(draft, c) for c in repeats if c.varies)

    def may_divide(column: Column) -> bool:
        name, series = column.name, draft.series_keys()
        is_record = words.is_bookkeeping(name) or words.is_repeat(name) or words.is_best(name)
        is_record = is_record or column.origin == "list" or words.plain(name) in words.REMARKS
        if is_record or measures.is_value(column):
            return False
        if column.origin == "path" and column in demoted and numbers_pieces(draft, column):
            return False
        if not column.is_numeric:
            return True
        runs = [*series, *repeats]
        return draft.count(runs) < draft.rows and draft.determines(runs, column)

    # Sifted before they are sorted, since listing the distinct values of results takes long.
    candidates = filter(may_divide, [*draft.free(), *demoted] if repeats else ())
    for column in filter(may_divide, sorted(candidates, key=lambda c: len(c.distinct))):
        name, series = column.name, draft.series_keys()
        is_fixed = draft.determines([*series, draft.axis.stems], column)
        if is_fixed or not draft.determines([*series, *repeats], column):
            continue
        if only_names_runs(draft, column):
            continue
        runs_per_value = draft.count([*series, *repeats]) / draft.count([*series, column])
        names_declared_runs = runs_per_value <= 1 and draft.is_declared(repeats[0])
        divides = _is_condition(column, runs_per_value) and not names_declared_runs
        is_setting = column.is_numeric and words.is_setting(name) and not words.is_count(name)
        if divides and (is_setting or not is_asked_for):
            draft.give(column, "dimension", "it divides the repeats into groups")
        elif divides or (not are_folds and _may_be_condition(column)):
            fact = (
                f"“{name}” differs between the values of “{repeats[0].name}”, which are averaged."
            )
            draft.doubt(fact, "it is a setting", column, "dimension")


def _is_design(draft: Draft, repeat: Column) -> bool:
    """Declared a repeat, though it names models, parts or settings. A `job` is a run's own id."""
    name = repeat.name
    is_named = draft.usual(repeat) or words.plain(name) in words.DIMENSIONS
    is_named = is_named or words.is_setting(name)
    is_made = repeat.origin in ("key", "header", "layer label") and not repeat.is_numeric
    return draft.is_declared(repeat) and bool(is_named or is_made) and not words.is_repeat(name)


def _is_condition(column: Column, runs_per_value: float) -> bool:
    name = column.name
    if not column.is_numeric:
        return (
            (runs_per_value > 1 and not is_sentence(column))
            or column.is_boolean
            or bool(value_names.series_name(column.distinct, False))
        )
    # A threshold or a last epoch may be a run's outcome, and folds differ a little in size.
    if words.plain(name) in words.TIME | {"threshold"}:
        return False
    if words.is_count(name):
        return runs_per_value >= 2 and _is_wide(column)
    return words.is_setting(name) or (runs_per_value >= 2 and not words.is_metric(name))


def _may_be_condition(column: Column) -> bool:
    if words.is_count(column.name) and not _is_wide(column):
        return False
    return measures.is_round(column) if column.is_numeric else not differ_only_in_numbers(column)


def _is_wide(count: Column) -> bool:
    return count.is_numeric and bool(np.nanmax(count.numbers) >= 2 * np.nanmin(count.numbers))
