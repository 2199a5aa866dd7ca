"""The names that columns and metrics have in a study."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from layerscope.model.metrics import Metric, describe
from layerscope.model.study import (
    CLASS_METRICS,
    REGRESSION_METRICS,
    RESERVED_COLUMNS,
    SCORED_METRICS,
)
from layerscope.read import paths, typed, value_names, words
from layerscope.read.declarations import look_up
from layerscope.read.detect import layer_axis, measures, phrases, positions
from layerscope.read.detect.draft import Draft
from layerscope.read.detect.series import is_inner_key, series_value
from layerscope.read.long_table import DIMENSION_ROLES
from layerscope.read.recipe import Field
from layerscope.read.sheet import Column, free_name

_VAGUE = re.compile(r"(name|index|series|key|column|label|id|variable)(_\d+)?")
_TRIO = {"p": "P (precision)", "r": "R (recall)", "f": "F"}
_CONTAINERS = ("matrix", "array", "data", "grid", "heatmap")
"""Names that say how the numbers are stored, and not what they are."""
_MOST_LABELLED = 100
_COMPUTED = (*SCORED_METRICS, "agreement")
_NAMED_ROLES = (*DIMENSION_ROLES, "repeat", "attribute")


def decide(draft: Draft, shared_name: str) -> tuple[tuple[Field, ...], tuple[Metric, ...], str]:
    """The recipe's fields, its metrics in the order shown, and its dimension of series."""
    (names, first), headers = _column_names(draft), _header_metrics(draft)
    series = _series_dimension(draft, set(names.values())) if draft.having("series") else ""
    held = {c: _metrics_in(draft, headers[c][0], shared_name) for c in draft.values()}
    for column, own in held.items():
        names[column] = ", ".join(list(dict.fromkeys(own.values()))[:3])
    for column in draft.having("series"):
        value = series_value(draft, column)
        names[column] = draft.stated("names", column.name, value) or value
    fields = []
    for column in draft.columns:
        choice = draft.choices[column]
        role, name = choice.kind or choice.role, names.get(column, choice.name or choice.role)
        of = tuple(c.name for c in ([choice.of] if choice.of else draft.made_from.get(column, ())))
        field = Field(column.name, column.origin, role, name, choice.reason, column.sample, of)
        is_key = choice.role in ("axis", *DIMENSION_ROLES, "repeat", "metric_name")
        values = (column.unlabelled or column.distinct) if is_key else ()
        values = values if len(values) <= _MOST_LABELLED else ()
        place = phrases.unnamed(column, draft.columns)
        own, former = held.get(column, {}), first.get(column, "")
        fields.append(replace(field, metrics=own, values=values, place=place, first_name=former))
    return tuple(fields), _with_scored(draft, _saved_metrics(draft, held, headers)), series


def as_shown(flag: str, fields: Sequence[Field]) -> str:
    """A flag names a column as a correction must, and the chart beside it may call it otherwise."""
    for field in (field for field in fields if field.role in DIMENSION_ROLES):
        source, shown = f"“{field.source}”", f"“{field.name}”"
        flag = flag.replace(f"shown as {source}", f"shown as {shown}")
        if words.slug(field.source) != field.name and shown not in flag:
            flag = flag.replace(source, f"{source} (shown as {shown})", 1)
    return flag


def _metrics_in(draft: Draft, header: str, shared_name: str) -> dict[str, str]:
    if not (named := draft.one("metric_name")):
        return {"": header or _lone_metric(draft, shared_name)}
    is_lone = len(draft.having("metric", "series")) == 1
    suffix = "" if is_lone and not words.is_headline(header) else header
    if not suffix and header in draft.settings.names.values() and header not in words.VALUE:
        draft.flag(f"“{named.name}” names the metrics, so “{header}” is not used. Rename those.")
    joined = {text: "_".join(filter(None, (text, suffix))) or "value" for text in named.distinct}
    return {text: draft.stated("names", name) or name for text, name in joined.items()}


def _saved_metrics(
    draft: Draft, held: dict[Column, dict[str, str]], headers: dict[Column, tuple[str, str]]
) -> list[Metric]:
    found: dict[str, tuple[tuple[int, ...], Metric]] = {}
    named = draft.one("metric_name")
    for column, own in held.items():
        is_rivalled = len(held) > 1 and column not in draft.having("series")
        seen = (measures.dullness(draft, column), column.is_whole) if is_rivalled else (0, False)
        unit = column.parsed.unit or words.split_unit(column.name)[1]
        for code, name in enumerate(own.values()):
            largest = 1.0
            if "auc" in name.lower() or "auroc" in name.lower():
                values = column.numbers[named.coded[0] == code] if named else column.numbers
                largest = float(values.max(where=np.isfinite(values), initial=0.0))
            label = headers[column][1] if name == headers[column][0] else ""
            if name in _CONTAINERS and len(held) == 1:
                label = describe(_metric_nearby(draft) or name).label
            metric = _described(draft, name, label, unit, largest, column.name if label else name)
            if not named and _is_overruled(draft, column, metric):
                metric = replace(metric, label=column.name)
            found[name] = (_prominence(metric, *seen), metric)
    return [metric for _, metric in sorted(found.values(), key=lambda pair: pair[0])]


def _is_overruled(draft: Draft, column: Column, metric: Metric) -> bool:
    """Among columns that name their metrics, `mean` may not be what the file is called after."""
    is_stated = metric.name in draft.settings.names.values()
    is_plain = metric.label == metric.name and not (metric.leaning or is_stated)
    others = (c for c in draft.having("metric") if c is not column)
    rivals = (c for c in others if metric.name == "value" or words.is_metric(c.name))
    return measures.is_unnamed(column) and is_plain and next(rivals, None) is not None


def _with_scored(draft: Draft, saved: list[Metric]) -> tuple[Metric, ...]:
    """With those that are computed from the examples. A saved column keeps its name and links."""
    outcomes = [*draft.having("label"), *draft.having("prediction")]
    leading: tuple[str, ...] = ()
    last: tuple[str, ...] = ("agreement",) if draft.having("score", "prediction") else ()
    if draft.is_regression:
        is_alone = len(saved) == 1
        leading, last = (REGRESSION_METRICS, ()) if is_alone else ((), REGRESSION_METRICS)
    elif last and draft.having("label"):
        leading = (
            ("auroc", "average_precision", "accuracy") if draft.having("score") else ("accuracy",)
        )
        leading += ("f1",) if len(typed.classes(*outcomes)) <= 2 else ()
        last += CLASS_METRICS
    names = {metric.name for metric in saved}
    first, rest = (
        [_described(draft, n, "", "", 1.0, n) for n in own if n not in names]
        for own in (leading, last)
    )
    return (*first, *saved, *rest)


def _column_names(draft: Draft) -> tuple[dict[Column, str], dict[Column, str]]:
    """The names of the axis, dimensions, repeats and attributes; and those of the first release."""
    wanted = {column: _wanted(draft, column) for column in draft.having(*_NAMED_ROLES)}
    guessed = {
        column: draft.stated("names", own) or own
        for column, own in draft.first_guesses.items()
        if not draft.renamed(column)
    }
    first = {c: own for c, own in _distinct(draft, wanted | guessed).items() if c in guessed}
    # `index` never passes to another axis: a link could not tell which of them it means.
    for column in (c for c in first if wanted.get(c) == "index"):
        own = free_name("index", {name for c, name in first.items() if c is not column})
        wanted[column] = draft.stated("names", own) or own
    return _distinct(draft, wanted), first


def _distinct(draft: Draft, wanted: dict[Column, str]) -> dict[Column, str]:
    axis = _unreserved(layer_axis.axis_name(draft))
    names = {draft.having("axis")[0]: axis}
    taken = {words.slug(axis), f"{words.slug(axis)}_label"}
    attributes = draft.having("attribute")
    in_order = (column for column in draft.columns if column in wanted)
    for column in sorted(in_order, key=lambda c: (not draft.renamed(c), c in attributes)):
        names[column] = free_name(_unreserved(wanted[column]), taken)
        taken.add(words.slug(names[column]))
    return names


def _wanted(draft: Draft, column: Column) -> str:
    choice = draft.choices[column]
    own = choice.name or (draft.usual(column) if choice.role != "attribute" else "")
    if choice.role == "grid" and not own and words.may_be_layer(column.name):
        own = f"{layer_axis.axis_name(draft)}_2"
    is_made_up = column.origin == "row order" or positions.UNNAMED.fullmatch(column.name)
    is_vague = _VAGUE.fullmatch(words.slug(column.name)) or (is_made_up and column.is_labelled)
    if not own and choice.role == "dimension" and is_vague:
        kind = value_names.kind_of(column.distinct[:200])
        if kind not in {draft.usual(other) or other.name for other in draft.columns}:
            own = kind
    if not own and choice.role == "repeat" and is_made_up and column.origin != "path":
        own = choice.kind
    if column.origin == "path" and column.name.endswith("split") and _name_runs(column.distinct):
        own = "experiment"
    if choice.role == "dimension" and own == layer_axis.axis_name(draft):
        own = "component"
    own = own or ("part" if is_inner_key(column) else "")
    own = own or words.slug(column.name) or "column"
    stated = draft.renamed(column) or draft.stated("names", own)
    keyed = [c for c in draft.having("dimension") if c.name.startswith("key")]
    is_only_index = own == "index" and keyed == [column]
    if is_only_index or own == words.slug(column.name) == "layer_2":
        own = positions.listed_setting(column) or own
    return stated or draft.stated("names", own) or own


def _name_runs(texts: Sequence[str]) -> bool:
    """Names such as `0302_antonyms_train_n80` mention their split, and differ in more."""
    splits = {words.SPLITS.intersection(words.words(text)) for text in texts}
    return len(splits) < len(texts) and any(len(words.words(text)) > 2 for text in texts)


def _unreserved(name: str) -> str:
    return f"{name}_" if name in RESERVED_COLUMNS else name


def _series_dimension(draft: Draft, taken: set[str]) -> str:
    """The dimension whose values are the headers of the `series` columns."""
    kind = value_names.kind_of([series_value(draft, c) for c in draft.having("series")])
    own = kind if kind and kind not in taken else "series"
    return free_name(_unreserved(draft.stated("names", own, "series") or own), taken)


def _lone_metric(draft: Draft, shared_name: str) -> str:
    """The name for numbers that have none: what the file's name or title says, or `value`."""
    own = _metric_nearby(draft) or "value"
    return draft.stated("names", own, "value", shared_name) or own


def _metric_nearby(draft: Draft) -> str:
    return next(filter(None, map(paths.metric_in, draft.context)), "")


def _header_metrics(draft: Draft) -> dict[Column, tuple[str, str]]:
    """The name and label of each column's metric; both "" where its header does not say."""
    is_nested = any(column.origin in ("array axis", "key") for column in draft.columns)
    labels = {}
    for column in (c for c in draft.values() if c not in draft.having("series")):
        label = "" if measures.is_unnamed(column) else series_value(draft, column)
        labels[column] = words.without_axis(label) if is_nested else label
    wanted = Counter(map(words.slug, labels.values()))
    named = dict.fromkeys(draft.having("series"), ("", ""))
    for column, label in labels.items():
        label = label if wanted[words.slug(label)] == 1 else column.name
        name = words.slug(label)
        renamed = draft.stated("names", column.name, name) if column.name != "value" else ""
        is_classifier = draft.having("score", "prediction") and not draft.is_regression
        if is_classifier and (renamed or name) in _COMPUTED:
            renamed = f"saved_{renamed or name}"
        # The mean is half of the name in `true_mean`, and in `delta_mean` beside `delta_zero`.
        is_vague = not words.is_metric(name) or any(n.startswith(f"{name}_") for n in wanted)
        is_mean = label and words.split_statistic(column.name) == (words.plain(name), "mean")
        is_clipped = name in ("per", "by", "all") or (label != column.name and "_per_" in name)
        label = column.name if is_clipped or (is_mean and is_vague) else label
        named[column] = (renamed, "") if renamed else (name, label)
    return named


def _described(
    draft: Draft, name: str, label: str, unit: str, largest: float, header: str
) -> Metric:
    metric = describe(name, largest)
    if name in _TRIO and {words.slug(c.name) for c in draft.having("metric")} >= _TRIO.keys():
        metric = replace(metric, label=_TRIO[name], direction="higher")
    elif label and metric.label == name:
        metric = replace(metric, label=label)
    if (chance := _saved_chance(draft)) is not None:
        metric = replace(metric, chance=chance)
    stated: dict[str, Any] = {"unit": unit}
    earlier = [header, *(old for old, new in draft.settings.names.items() if new == name)]
    for key in filter(None, (look_up(draft.settings.metrics, own) for own in (*earlier, name))):
        draft.used_keys.add(("metrics", key))
        stated |= draft.settings.metrics[key]
    stated |= {key: None for key in ("direction", "chance") if stated.get(key) in ("none", "")}
    return replace(metric, **stated)


def _saved_chance(draft: Draft) -> float | None:
    """A column `chance` counts where it has one value, and there is one metric for it to mean."""
    if len(draft.having("metric")) != 1 or draft.having("metric_name", "score", "prediction"):
        return None
    for column in draft.having("attribute"):
        is_single = column.is_numeric and words.plain(column.name) in words.CHANCE
        if is_single and len(column.distinct) == 1 and np.isfinite(column.numbers[0]):
            return float(column.numbers[0])
    return None


def _prominence(metric: Metric, dullness: int, is_whole: bool) -> tuple[int, ...]:
    """A sort key that puts AUROC or accuracy before a loss, a loss before a norm or a size, and
    what was measured before its baseline."""
    own = set(words.words(metric.name))
    if leaning := metric.leaning:
        is_side_effect = bool({"ppl", "perplexity", "train"} & own)
        kind = 2 if is_side_effect else 0 if leaning == "higher" else 1
    else:
        kind = 3 if own & {"norm", "min", "max", "time", "rank"} else 2
    is_size = is_whole and not words.is_metric(metric.name)
    return dullness, is_size, kind, bool(own & {"baseline", "control", "random", "shuffled"})
