"""One ordered table of rules gives every column its role. No rule knows a particular file."""

import re
from collections.abc import Sequence

from layerscope.errors import ReadError, quoted
from layerscope.model.repeats import REPEAT_KINDS
from layerscope.read import words
from layerscope.read.detect import (
    axis_doubts,
    axis_labels,
    conditions,
    dimensions,
    displaced,
    examples,
    keys,
    layer_axis,
    matrices,
    measures,
    numberings,
    occurrences,
    odd_values,
    outcome_checks,
    positions,
    repeats,
    series,
    spreads,
    standing,
    starts,
)
from layerscope.read.detect.draft import DECLARED, Draft
from layerscope.read.sheet import Column

_SINGLE_ROLES = (
    *("axis", "grid", "metric_name"),
    *("example", "group", "label", "score", "prediction", "text"),
)


def infer(draft: Draft, files: Sequence[str]) -> None:
    """What the user states comes first, then what names say, and last what the values show."""
    declared(draft)
    layer_axis.find_axis(draft, files)
    for rule in _RULES:
        rule(draft)
    dimensions.negated_names(draft, files)
    dimensions.half_named_paths(draft, files)
    dimensions.unnamed_folders(draft, files)
    numberings.dashes_in_paths(draft, files)
    numberings.depths_in_paths(draft, files)
    starts.unlike(draft, files)
    if (divider := draft.one("example_dimension")) and not draft.having("example"):
        raise ReadError(
            f"“{divider.name}” cannot divide the examples, because no column names any. "
            "Give one the role “example”, or make this a “dimension”."
        )


def declared(draft: Draft) -> None:
    for column in draft.columns:
        draft.declare(column)
        if column.origin == "header" and column.name in REPEAT_KINDS:
            stated = {draft.stated("roles", header) for header in column.distinct}
            if stated == {column.name}:
                draft.give(column, column.name, DECLARED)
    for role in _SINGLE_ROLES:
        if len(rivals := draft.having(role)) > 1:
            names = quoted(column.name for column in rivals)
            cure = "Make the second a “grid”." if role == "axis" else "Only one can have it."
            raise ReadError(f"{names} are each given the role “{role}”. {cure}")
    for column in draft.free():
        if column.is_empty:
            rest = " in the rows that are kept" * any(draft.settings.without.values())
            draft.give(column, "ignore", f"it is empty{rest}")


def one_axis(draft: Draft) -> None:
    axis, *others = draft.having("axis")
    if others:
        raise ReadError(
            f"“{others[0].name}” is a part of the labels in “{axis.name}”, so cannot be the axis. "
            f"Split “{axis.name}” with a pattern first."
        )


def row_index(draft: Draft) -> None:
    for column in draft.free():
        if positions.is_index(column) and not column.outer and not draft.is_crossed(column):
            draft.give(column, "ignore", "it only counts the rows")


def leftovers(draft: Draft) -> None:
    for column in draft.free():
        is_constant = column.origin == "constant" and len(column.distinct) == 1
        if column.origin in ("list", "array axis") or positions.is_index(column):
            draft.give(column, "ignore", "it only counts the rows")
        elif is_constant and words.plain(column.name) not in words.CHANCE:
            draft.give(column, "ignore", "it is the same throughout")
        else:
            draft.give(column, "attribute", "the series and the layer decide it")
            if measures.is_value(column) and column.parsed.unreadable and _has_digits(column):
                draft.flag(
                    f"“{column.name}” is not read as a metric, because it holds "
                    f"{quoted(column.parsed.unreadable, 2)}. Write plain numbers there."
                )


def _has_digits(column: Column) -> bool:
    """Words alone, as under `error_kind` or `top1`, were not meant to be numbers."""
    return words.most(bool(re.search(r"\d", text)) for text in column.distinct[:50])


_RULES = (
    axis_labels.renumbered,
    axis_labels.rest_of_labels,
    one_axis,
    row_index,
    dimensions.metric_names,
    dimensions.model_and_dataset,
    repeats.named,
    spreads.declared_rows,
    matrices.heads_and_positions,
    examples.example_id,
    examples.classifier,
    examples.group_and_text,
    matrices.second_layer,
    dimensions.named_dimensions,
    examples.example_dimensions,
    matrices.unnamed_axes,
    spreads.find,
    keys.search,
    dimensions.rounding_errors,
    examples.describe_texts,
    examples.conditions_as_examples,
    dimensions.redundant,
    conditions.of_runs,
    axis_labels.numbering_of_series,
    occurrences.coinciding_rows,
    outcome_checks.settings_of_examples,
    measures.metrics,
    series.headers_as_series,
    series.metric_in_path,
    repeats.saved_means,
    repeats.replicates,
    repeats.timed_steps,
    repeats.named_in_values,
    repeats.within_names,
    repeats.marked_in_paths,
    repeats.numbered_samples,
    repeats.numbered_folders,
    dimensions.files_without_grid,
    spreads.offer_rows,
    measures.unsure_metrics,
    measures.changing_total,
    series.unnamed_series,
    series.of_one_kind,
    series.of_one_unit,
    series.metrics_alike,
    spreads.one_of_each_kind,
    leftovers,
    displaced.by_lists,
    displaced.by_keys,
    odd_values.unclear,
    odd_values.unlike_units,
    odd_values.placeholders,
    outcome_checks.no_class_in_common,
    outcome_checks.classes_never_predicted,
    dimensions.single_points,
    dimensions.too_many_models,
    dimensions.models_along_curves,
    dimensions.plainer_names,
    dimensions.repeated_files,
    dimensions.unclear_spellings,
    numberings.last_as_minus_one,
    numberings.fractions_as_layers,
    numberings.beyond_any_depth,
    numberings.levels_as_layers,
    numberings.stacks_along_curves,
    numberings.end_of_span,
    axis_doubts.unless_said,
    axis_doubts.history_among_layers,
    axis_doubts.offer_rivals,
    standing.last_resort,
)
