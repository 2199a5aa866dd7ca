"""Whether what stands side by side, as headers, keys or files, is series or metrics."""

import re

import numpy as np
import pandas as pd

from layerscope.errors import quoted
from layerscope.read import layers, modules, paths, value_names, words
from layerscope.read.detect.draft import Draft
from layerscope.read.detect.measures import is_unnamed, is_value
from layerscope.read.sheet import Column

_APART = 20
_PRECISION = re.compile(
    r"(i?q\d_(\d|k(_[sml])?|x*[sm]|nl)|(u?int|b?float|fp|bf|nf|bnb[a-z]*)\d\d?|w\d+a\d+)\*?", re.I
)
_PART = re.compile(
    r"(\w+\.)*(\w+_proj|c_(attn|fc)|act(ivation)?_fn|(fc|kernel)_?\d|w_?[qkvo123]|[qkvo]"
    r"|query|key)",
    re.I,
)
INNER_KEY = re.compile(r"layer_\d")
_SAMPLE = 2000


def headers_as_series(draft: Draft) -> None:
    """One column for each model, with the metric named elsewhere or not at all."""
    is_measured = not all(column.is_boolean for column in draft.having("series"))
    guessed = [c for c in draft.having("metric") if not (c.is_boolean and is_measured)]
    has_average = _one_averages_others(guessed)
    is_settled = any(draft.is_declared(c) or (is_unnamed(c) and not has_average) for c in guessed)
    if not guessed or is_settled or draft.having("score", "prediction"):
        return
    names = [series_value(draft, column) for column in guessed]
    # A vague name is not enough: the columns P, R and F of scores.csv are no models.
    around = [*draft.context, *(t for c in _metric_paths(draft) for t in c.distinct)]
    is_known = bool(draft.having("metric_name")) or any(map(words.is_headline, around))
    # A letter is too short to name a series, and a phrase describes a quantity of its own.
    are_names = all(len(name) > 1 and len(name.split()) < 5 for name in names)
    kind = value_names.series_name(names, has_average or (is_known and are_names))
    is_by_words = kind == "series" and not (is_known or has_average)
    if is_by_words and all(column.is_whole for column in guessed):
        kind = ""  # `original_answer` beside `token_position`.
    if not (kind or draft.having("series")):
        return
    # The dimension that the headers make is no column, yet is shown and corrected like one.
    made = [n for n in (kind, "series") if n and n not in map(draft.usual_or_own, draft.columns)]
    role = draft.stated("roles", *made)
    if role == "metric_name" and not draft.having("series"):
        return
    if role not in ("", "dimension"):
        draft.flag(
            f"“{made[0]}” is made of headers, so cannot take the role “{role}”. "
            f'First make it a column: unfold = "{{{made[0]}}}".'
        )
    are_conditions = words.most(not words.CONDITIONS.isdisjoint(words.words(n)) for n in names)
    is_doubted = is_by_words and not are_conditions
    is_nameless = not (is_known or has_average or any(map(paths.metric_in, draft.context)))
    if kind not in ("", "model") and is_nameless:
        is_doubted = is_doubted or _differ_in_size(guessed)
    if kind and is_doubted and not role:
        flag = f"Nothing names the numbers, and {quoted(names, 2)} are read as series."
        roles = {made[0]: "metric_name"} if made else {c.name: "metric" for c in guessed}
        draft.offer_change("Read them as metrics", {"roles": roles}, flag)
    for column in guessed:
        draft.give(column, "series", f"its header names a {kind or 'series'}, not a metric")


def _differ_in_size(columns: list[Column]) -> bool:
    sizes = pd.DataFrame(dict(enumerate(c.numbers[:_SAMPLE] for c in columns))).abs().median()
    return bool(sizes.max() > _APART * sizes.min())


def _one_averages_others(columns: list[Column]) -> bool:
    """Only numbers of one kind are averaged across a row."""
    others = [column for column in columns if not is_unnamed(column)]
    if len(others) < 2 or len(others) != len(columns) - 1:
        return False
    average = next(filter(is_unnamed, columns)).numbers
    means = np.mean([column.numbers for column in others], axis=0)
    return bool(np.allclose(means, average, rtol=0.01, atol=1e-3))


def series_value(draft: Draft, column: Column) -> str:
    """A header without its unit, and without the `_mean` that sets it apart from its `_std`."""
    name = words.split_unit(column.name)[0]
    if found := re.fullmatch(r"(.+)[_ .](?:mean|avg|estimate)", name, re.I):
        return found[1]
    found = re.fullmatch(r"(?:mean|avg)[_ .](.+)", name, re.I)
    if found and any(choice.of is column for choice in draft.choices.values()):
        return found[1]
    return name


def _metric_paths(draft: Draft) -> list[Column]:
    return [column for column in _unnamed_parts(draft) if _name_metrics(draft, column)]


def _unnamed_parts(draft: Draft) -> list[Column]:
    return [
        column
        for column in draft.having("dimension")
        if column.origin in ("path", "key", "layer label")
        and not draft.is_declared(column)
        and not words.usual_name(column.name)
        and not (column.origin == "layer label" and modules.are_parts(column.distinct))
    ]


def _name_metrics(draft: Draft, column: Column) -> bool:
    """One known name is enough where the numbers are of quite different sizes."""
    known = list(map(words.is_metric, column.distinct))
    values = draft.having("series")[:1] or draft.having("metric")
    # Among the settings in a long name, `l2` is a penalty.
    is_plain = any(words.is_metric(t) and not words.words(t)[4:] for t in column.distinct)
    if words.most(known) or not is_plain or len(values) != 1:
        return words.most(known)
    return _ratio_of_sizes(values[0], column) > _APART


def metric_in_path(draft: Draft) -> None:
    """accuracy.npy beside loss.npy."""
    values = draft.having("metric")
    is_nameless = all(words.is_statistic(c.name) or words.plain(c.name) == "score" for c in values)
    if is_nameless and (values or draft.having("series")) and not draft.having("metric_name"):
        for column in (_metric_paths(draft) or _fields_of_layer(draft))[-1:]:
            draft.give(column, "metric_name", "it names metrics, and the numbers have no name")
            _doubt_metrics_in_path(draft, column)
        for column in () if draft.having("metric_name") else _unnamed_parts(draft):
            known = [t for t in column.distinct if words.is_metric(t) and not _is_module_path(t)]
            if known and column.name != "split":
                fact = f"Nothing names the numbers, and {quoted(known[:1])} is read as a series."
                draft.doubt(fact, "each is a metric", column, "metric_name")


def _doubt_metrics_in_path(draft: Draft, column: Column) -> None:
    """`high_acc_cka.txt` holds no accuracy, and `imdb/acc_imdb.csv` no metric of its own."""
    if column.origin != "path" or draft.renamed(column):
        return
    fact = f"{quoted(column.distinct, 2)} in the paths are read as metrics."
    is_qualified = any(words.words(text)[1:] for text in column.distinct)
    if is_qualified and (shared := next(filter(words.is_headline, draft.context[:1]), "")):
        draft.doubt(fact, f"they are series of “{shared}”", column, "dimension", "them")
    for folder in (c for c in draft.having("attribute") if c.origin == "path" and c.varies):
        pairs = set(zip(column.coded[0].tolist(), folder.coded[0].tolist(), strict=True))
        named = {column.distinct[a]: folder.distinct[b] for a, b in sorted(pairs)}
        labels = {text: _without_words(text, own) for text, own in named.items()}
        is_spelled = all(labels.values()) and all(text != own for text, own in labels.items())
        if is_spelled and len(set(labels.values())) < len(labels) and not draft.is_declared(folder):
            cure = f"If “{folder.name}” tells series apart, label them without it."
            table = {"labels": {column.name: labels}}
            draft.offer_change("Draw a curve for each folder", table, fact, cure)


def _without_words(text: str, part: str) -> str:
    return f"_{text}_".replace(f"_{part}_", "_", 1).strip("_")


def _is_module_path(text: str) -> bool:
    return "." in text and modules.is_name(text)


def _fields_of_layer(draft: Draft) -> list[Column]:
    """Under a layer, "density": {"mean": …} is a metric just as "density": 0.3 is."""
    if any(map(words.is_metric, draft.context)) or any(c.name == "value" for c in draft.values()):
        return []
    inner = draft.columns[draft.columns.index(draft.having("axis")[0]) :]
    keys = [c for c in inner if c.origin == "key" and c in draft.having("dimension")][-1:]
    keys = [c for c in keys if not (c.is_numeric or draft.is_declared(c) or draft.renamed(c))]
    return [
        c for c in keys if _is_guessed_key(c) and not value_names.series_name(c.distinct, False)
    ]


def _is_guessed_key(column: Column) -> bool:
    return column.name.startswith("series") or is_inner_key(column)


def is_inner_key(column: Column) -> bool:
    """A key such as "per_layer" gives its name to every level of keys under it."""
    is_named = column.origin == "key" and INNER_KEY.fullmatch(column.name)
    return bool(is_named) and not (column.is_whole or layers.are_labels(column.distinct))


def unnamed_series(draft: Draft) -> None:
    """Keys are taken for series by their likeness, which several metrics have too."""
    # A log's headings make the column `series`.
    keys = (
        c for c in draft.having("dimension")[::-1] if c.origin == "key" or _are_unlike(draft, c)
    )
    last = next(keys, None)
    if last is None or draft.is_declared(last) or draft.renamed(last) or not last.varies:
        return
    names = [c.name for c in draft.values()]
    is_nameless = all(
        name == "value" or words.usual_name(words.without_per(name)) for name in names
    )
    is_named = any(map(words.is_metric, draft.context)) or draft.stated("names", *names)
    if _is_guessed_key(last) and is_nameless and not is_named and not draft.having("metric_name"):
        fact = f"Nothing names the numbers, and {quoted(last.distinct, 2)} are read as series."
        draft.doubt(fact, "they are metrics", last, "metric_name", "them")


def _are_unlike(draft: Draft, column: Column) -> bool:
    values = draft.values()
    return column.name == "series" and len(values) == 1 and _ratio_of_sizes(values[0], column) > 5


def _ratio_of_sizes(values: Column, by: Column) -> float:
    """Between the typical numbers of the largest and of the smallest series."""
    sizes = pd.Series(np.abs(values.numbers)).groupby(by.coded[0]).median()
    return float(sizes.max()) / max(float(sizes.min()), 1e-300)


def of_one_kind(draft: Draft) -> None:
    """Only offered, because a link or a label may name `int8` or `q_proj` as a metric."""
    names = [column.name for column in draft.having("metric") if not draft.is_declared(column)]
    for kind, form in (("precisions", _PRECISION), ("parts of a block", _PART)):
        if names[2:] and all(form.fullmatch(n) and not words.is_metric(n) for n in names):
            _offer_curves(draft, names, _as_metrics(names, f"name {kind}, so they may be series"))


def of_one_unit(draft: Draft) -> None:
    """Methods side by side, all in percent. One that never changes is their baseline."""
    found = (c for c in draft.having("metric", "attribute") if c.is_own and c.is_numeric)
    columns = [c for c in found if c.texts and c.parsed.unit]
    is_named = any(draft.is_declared(c) or words.is_metric(c.name) for c in columns)
    is_alike = len({c.parsed.unit for c in columns}) == 1 and {*draft.values()} <= {*columns}
    is_open = not (is_named or draft.having("metric_name", "series"))
    if is_open and is_alike and columns[2:] and draft.values()[1:]:
        names = [column.name for column in columns]
        flag = f"{quoted(names, 2)} have one unit, so they may be series of one metric."
        _offer_curves(draft, names, flag)


def _as_metrics(names: list[str], but: str) -> str:
    return f"{quoted(names, 2)} are read as metrics, but {but}."


def _offer_curves(draft: Draft, names: list[str], flag: str) -> None:
    table = {"roles": dict.fromkeys(names, "series")}
    if all(own.table != table for own in draft.alternatives):
        draft.offer_change("Draw one curve for each", table, flag)


def metrics_alike(draft: Draft) -> None:
    """Columns of unknown names that rise and fall together, on one scale, may be methods."""
    columns = draft.having("metric")
    names = [column.name for column in columns]
    is_named = any(is_value(c) or draft.is_declared(c) or len(c.name) == 1 for c in columns)
    if len(columns) < 3 or is_named or any(map(words.is_metric, names)):
        return
    is_one_name = len({re.sub(r"\d+", "", name) for name in names}) == 1  # hits@1, hits@5
    has_one_end = words.shared_start(words.words(name)[::-1] for name in names)
    is_headless = all(re.fullmatch(r"column_\d+", name) for name in names)
    if draft.having("metric_name") or (is_one_name and not is_headless) or has_one_end:
        return
    numbers = pd.DataFrame({column.name: column.numbers[:_SAMPLE] for column in columns})
    sizes = numbers.abs().median()
    if sizes.max() < 3 * sizes.min() and (numbers.corr(min_periods=4) > 0.5).all(axis=None):
        why = "are so alike that they may be series" + " or runs" * is_headless
        _offer_curves(draft, names, flag := _as_metrics(names, why))
        if is_headless and not draft.settings.unfold:
            draft.offer_change("Average over them", {"unfold": "column_{run}"}, flag)
