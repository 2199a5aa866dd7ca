"""The rules for deviations, intervals and counts, and for the metric that each belongs to."""

import numpy as np

from layerscope.errors import quoted
from layerscope.model.metrics import describe
from layerscope.model.study import SPREAD_COLUMNS
from layerscope.read import spread_rows, words
from layerscope.read.detect.draft import Draft
from layerscope.read.detect.measures import is_unnamed
from layerscope.read.sheet import Column

_COUNTS_OF_REPEATS = frozenset(
    {"n", "count", "n_seeds", "n_runs", "n_folds", "num_seeds", "num_runs"}
)
_ERRORS = ("error", "err", "errors", "error_value")
_MOSTLY = 0.9
_ENDS = ("low", "high")
_MOST_STATISTICS, _MOST_OWNERS = 100, 4


def find(draft: Draft) -> None:
    numeric = draft.measured() + draft.having("metric", "series")
    declared = draft.having(*SPREAD_COLUMNS, "n")
    found: dict[Column, tuple[str, Column]] = {}
    kinds = {_base_and_kind(c)[1] for c in draft.measured()}
    has_both_ends = kinds.union(draft.choices[c].role for c in declared).issuperset(_ENDS)
    for column in [*declared, *draft.measured()]:
        base, kind = _base_and_kind(column)
        if kind or column in declared:
            base = _base_by_new_name(draft, column, numeric) or base
        if column in declared:
            kind = draft.choices[column].role
        elif words.words(column.name)[-1:] == ("err",) and words.is_headline(base := base[:-4]):
            kind = "spread"
        elif kind in ("", "mean") or (kind in _ENDS and not has_both_ends):
            continue
        if metric := _owner(draft, column, base, [c for c in numeric if c is not column]):
            found[column] = (kind, metric)
    found |= _held_metrics(draft, found, numeric)
    for column, (kind, metric) in found.items():
        partner = {"low": "high", "high": "low"}.get(kind, kind)
        if column in declared or ((partner, metric) in found.values() and metric not in found):
            _attach(draft, column, kind, metric)
    _bare_error(draft)
    _counts_behind_spreads(draft)


def _base_and_kind(column: Column) -> tuple[str, str]:
    return words.split_statistic(words.split_unit(column.name)[0])


def _base_by_new_name(draft: Draft, spread: Column, numeric: list[Column]) -> str:
    """A spread may be renamed after its metric, which may have a new name itself."""
    if not (stated := words.split_statistic(draft.renamed(spread))[0]):
        return ""
    base, kind = _base_and_kind(spread)
    if kind not in _ENDS and any(words.plain(c.name) == base for c in numeric):
        return ""  # Its header has said whose it is.
    owners = [c for c in numeric if words.plain(draft.renamed(c)) == stated]
    owners += [c for c in numeric if words.plain(c.name) == stated]
    return words.plain(owners[0].name) if owners else ""


def _held_metrics(
    draft: Draft, found: dict[Column, tuple[str, Column]], numeric: list[Column]
) -> dict[Column, tuple[str, Column]]:
    """`auc_ci` is the interval of `auc_pooled` if it holds that, and misses `auc_mean`."""
    ends = {(kind, metric): column for column, (kind, metric) in found.items()}
    moved: dict[Column, tuple[str, Column]] = {}
    for (kind, metric), low in ends.items():
        high = ends.get(("high", metric))
        if kind != "low" or not high or _share_within(metric, low, high) > _MOSTLY:
            continue
        kin = (c for c in numeric if words.words(c.name)[:1] == words.words(metric.name)[:1])
        held = [c for c in kin if c not in found and _share_within(c, low, high) > _MOSTLY]
        if len(held) == 1 and not draft.renamed(low):
            moved |= {low: ("low", held[0]), high: ("high", held[0])}
        else:
            draft.flag(
                f"“{metric.name}” often lies outside the interval that is read as its own, from "
                f"{low.name} to {high.name}. If that is another metric's, rename its ends after it."
            )
    return moved


def _share_within(metric: Column, low: Column, high: Column) -> float:
    margin = np.minimum(metric.numbers - low.numbers, high.numbers - metric.numbers)
    known = margin[~np.isnan(margin)]
    return float((known > -1e-9).mean()) if known.size else 1.0


def _attach(draft: Draft, spread: Column, kind: str, metric: Column) -> None:
    if not draft.is_declared(spread):
        draft.give(spread, kind, f"it belongs to “{metric.name}”")
    draft.choices[spread].of = metric
    if metric not in draft.choices:
        draft.give(metric, "metric", "numbers with a spread")


def _bare_error(draft: Draft) -> None:
    """`error` is the ± of a lone score, but a metric beside a loss or as 1 − accuracy."""
    names = {*_ERRORS, *(f"{words.plain(c.name)}_error" for c in draft.measured())}
    errors = [c for c in draft.measured() if words.plain(c.name) in names]
    others = [c for c in draft.measured() + draft.having("metric") if c not in errors]
    others = [c for c in others if is_unnamed(c) or words.is_metric(c.name)]
    if len(errors) != 1 or len(others) != 1 or draft.having(*SPREAD_COLUMNS):
        return
    (error,), (metric,) = errors, others
    if draft.having("metric_name") and not is_unnamed(metric):
        return
    direction = describe(metric.name).leaning
    is_score = direction == "higher" or is_unnamed(metric) or words.plain(metric.name) == "score"
    sizes = [np.nanmedian(np.abs(c.numbers)) for c in (error, metric) if not c.is_empty]
    totals = (error.numbers + metric.numbers)[:1000]
    is_rest = any(np.allclose(totals[~np.isnan(totals)], all_, rtol=0.02) for all_ in (1, 100))
    if is_score and not is_rest and len(sizes) == 2 and sizes[0] < sizes[1] and not error.is_whole:
        _attach(draft, error, "spread", metric)
        fact = f"“{error.name}” is read as the ± of “{metric.name}”."
        draft.doubt(fact, "it is measured in its own right", error, "metric")


def _owner(draft: Draft, column: Column, base: str, numeric: list[Column]) -> Column | None:
    names = {c: words.split_unit(c.name)[0] for c in numeric}
    centres = [c for c in numeric if words.split_statistic(names[c])[1] in ("", "mean")]
    for name in (base, base.removeprefix("ci_")):  # `ci_f1_lower`
        for candidate in numeric:
            if words.plain(names[candidate]) == name:
                return candidate
    for candidate in centres:
        if words.split_statistic(names[candidate])[0] == base and (base or is_unnamed(candidate)):
            return candidate
    for candidate in centres:  # `a_mean_active` beside `a_std_active`.
        if "_".join(w for w in words.words(names[candidate]) if w != "mean") == base != "":
            return candidate
    means = [c for c in centres if words.plain(names[c]).startswith(f"{base}_mean_")]
    if len(means) == 1:  # `scores_mean_effect` beside `scores_std`.
        return means[0]
    is_end = words.split_statistic(column.name)[1] in _ENDS
    inside = [c for c in centres if is_end and _lies_within(c, base, [column, *numeric])]
    if base and not draft.is_declared(column):
        # `cv_std` beside `cv_accuracy`, where the base itself names no quantity.
        own = [c for c in centres if words.plain(names[c]).rpartition("_")[0] == base]
        is_error = words.split_statistic(column.name)[1] == "sem"  # Which is no result by itself.
        own = [c for c in own if is_error or words.is_headline(c.name)]
        own = [] if words.is_metric(base) else own
        first = words.words(base.removeprefix("ci_"))[:1]
        own = [c for c in inside if words.words(c.name)[:1] == first] or own
        own = own or [c for c in inside if _lies_within(c, base, [column, *numeric], centred=True)]
        return own[0] if len(own) == 1 else None
    metrics = [
        c
        for c in centres
        if not words.is_count(c.name)
        and not words.is_setting(c.name)
        and not words.is_bookkeeping(c.name)
    ]
    if not draft.is_declared(column) and len(inside := [c for c in inside if c in metrics]) == 1:
        return inside[0]
    if len(metrics) == 1:
        return metrics[0]
    before = [c for c in metrics if draft.columns.index(c) < draft.columns.index(column)]
    if before:
        _offer_other_owners(draft, column, before[-1], metrics)
    return before[-1] if before else None


def _offer_other_owners(draft: Draft, spread: Column, owner: Column, metrics: list[Column]) -> None:
    flag = f"“{spread.name}” is read as the spread of “{owner.name}”, the metric before it."
    draft.flag(flag)
    draft.cures[flag] = "If it is another's, put that metric's name in its header."
    kind = draft.choices[spread].role if spread in draft.choices else ""
    kind = kind or words.split_statistic(spread.name)[1]
    # An interval's ends would have to move together.
    for other in [c for c in metrics if c is not owner][:_MOST_OWNERS] * (kind in ("std", "sem")):
        names = {spread.name: f"{words.plain(draft.renamed(other) or other.name)}_{kind}"}
        draft.offer_change(f"It is that of “{other.name}”", {"names": names}, flag)


def _lies_within(metric: Column, base: str, columns: list[Column], centred: bool = False) -> bool:
    """An interval that has no metric's name is that of the one which it holds."""
    ends = {words.split_statistic(c.name): c for c in columns}
    if not (low := ends.get((base, "low"))) or not (high := ends.get((base, "high"))):
        return False
    below, above = metric.numbers - low.numbers, high.numbers - metric.numbers
    is_central = not centred or (np.abs(above - below) <= (above + below) / 2).mean() > 0.5
    return bool(is_central and not metric.is_empty and _share_within(metric, low, high) > _MOSTLY)


def _counts_behind_spreads(draft: Draft) -> None:
    owners = {draft.choices[c].of for c in draft.having(*SPREAD_COLUMNS)}
    if not owners and not any(column.parsed.spreads for column in draft.measured()):
        return
    for column in draft.measured():
        base, _, last = words.plain(column.name).rpartition("_")
        own = [c for c in owners if c and base and words.split_statistic(c.name)[0] == base]
        if words.plain(column.name) in _COUNTS_OF_REPEATS or (own and last in ("n", "count")):
            draft.give(column, "n", "a count beside a spread")
            draft.choices[column].of = own[0] if own else None


def one_of_each_kind(draft: Draft) -> None:
    """Of two that fill one place in a band, the plainer claim wins, or else the later."""
    rivals = draft.having(*SPREAD_COLUMNS, "n")
    bases = [_base_and_kind(c)[0] for c in rivals]
    claims = {}
    for column, base in zip(rivals, bases, strict=True):
        owner = draft.choices[column].of
        is_named = owner and set(words.words(base)) & set(words.words(owner.name))
        # Going by the base keeps the two ends of an interval together.
        claims[column] = (
            not owner,
            not draft.is_declared(column),
            not is_named,
            -bases.index(base),
        )
    kept: list[Column] = []
    for column in sorted(rivals, key=claims.__getitem__):
        choice = draft.choices[column]
        alike = (c for c in kept if draft.choices[c].role == choice.role)
        held = {draft.choices[c].of for c in alike if (c.is_filled & column.is_filled).any()}
        owners = [choice.of] if choice.of else draft.values()
        if held and (None in held or held.issuperset(owners)):
            draft.give(column, "attribute", f"another column is the “{choice.role}” already")
        else:
            kept.append(column)


def unused_in_cells(draft: Draft) -> list[str]:
    """Only a metric's `0.8 ± 0.1` makes a band, and only where no column does."""
    lost = []
    for column in draft.having("metric", "series", "score", "prediction", "attribute"):
        cells = column.parsed.spreads if column.is_numeric else {}
        is_replaced = any(
            (other.is_filled & ~np.isnan(own[column.data])).any()
            for kind, own in cells.items()
            for other in draft.having(kind)
            if draft.choices[other].of in (column, None)
        )
        if is_replaced or (cells and column not in draft.values()):
            why = "another column is its band" if is_replaced else "only a metric has a band"
            lost.append(f"The ± or interval in the cells of “{column.name}”: {why}.")
    return lost


def declared_rows(draft: Draft) -> None:
    for column in draft.columns:
        if draft.stated("spreads", column.name) and column not in draft.choices:
            name = "index" if column.origin == "array axis" else ""
            draft.give(column, "dimension", "it says which rows are spreads", name)


def offer_rows(draft: Draft) -> None:
    """Only offered, because a link may ask for those rows as a series or a metric."""
    for column in draft.having("dimension", "metric_name"):
        if len(column.distinct) > _MOST_STATISTICS or draft.stated("spreads", column.name):
            continue
        if column.origin == "array axis":
            kinds = _by_values(column, draft.values())
            own = "the last two of each three" if len(kinds) > 1 else "the second of each pair"
        else:
            kinds = _by_names(column.distinct)
            own = quoted(kinds)
        if kinds:
            draft.withdraw(column)  # Averaging a mean with its spread is no cure.
            flag = f"In “{column.name}”, {own} may be a spread, but is drawn as a curve."
            flag = "" if draft.is_declared(column) else flag
            draft.offer_change(f"Draw {own} as the band", {"spreads": {column.name: kinds}}, flag)


def _by_names(texts: tuple[str, ...]) -> dict[str, str]:
    kinds = {text: words.split_statistic(text)[1] for text in texts}
    spreads = (text for text in texts if kinds[text] in SPREAD_COLUMNS)
    found = {text: kinds[text] for text in spreads if spread_rows.namesake(text, texts)}
    # Without a lower end, `hi` is Hindi.
    has_both = set(_ENDS) <= set(found.values())
    return {text: kind for text, kind in found.items() if has_both or kind not in _ENDS}


def _by_values(place: Column, values: list[Column]) -> dict[str, str]:
    """[0.8, 0.02] or [0.8, 0.7, 0.9], throughout."""
    sizes = np.bincount(place.coded[0])
    if not values or set(place.distinct) not in ({"0", "1"}, {"0", "1", "2"}) or np.ptp(sizes):
        return {}
    entries = np.hstack([[c.numbers[place.data == i] for i in range(len(sizes))] for c in values])
    first, *rest = entries[:, np.isfinite(entries).all(axis=0)]
    if len(first) < 4:
        return {}
    if rest[1:]:
        is_inside = (rest[0] <= first) & (first <= rest[1])
        return {"1": "low", "2": "high"} if is_inside.all() else {}
    is_small = (rest[0] >= 0).all() and 3 * np.median(rest[0]) < np.median(np.abs(first))
    return {"1": "spread"} if is_small else {}
