"""The first step: from the studies' rows to one row for each point."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from layerscope.model.metrics import describe
from layerscope.model.notes import Notes
from layerscope.model.result import CHANCE, LABEL, Result
from layerscope.model.study import SPREAD_COLUMNS, Study
from layerscope.model.view import BLANK
from layerscope.query import frames
from layerscope.query.estimate import sampling
from layerscope.query.estimate.curve import Curve
from layerscope.query.estimate.shared import of_shared_units
from layerscope.query.query import Part
from layerscope.query.rows import arrays_of, frame_of, group_rows, rows_to_scan, select
from layerscope.query.steps.agreement import agreements
from layerscope.query.steps.pairing import CURVE, points_of
from layerscope.stats.estimate import Ints

SAVED = {name: f"~saved {name}" for name in ("value", "n", *SPREAD_COLUMNS)}
"""The columns that keep what the file says of a point."""
# Influences are too large for the shared cache, so each process keeps its last few estimates.
_KEPT_BYTES = 128 * 2**20
_MOST_KEPT = 16
_kept: OrderedDict[str, tuple[Result | None, int]] = OrderedDict()
_guard = threading.Lock()
_HEAVY_ROWS = 5_000_000
_heavy = threading.RLock()
"""Such parts take gigabytes, so they go one at a time, and apart from their study's light ones."""
_locks: WeakKeyDictionary[Study, threading.RLock] = WeakKeyDictionary()


def estimated(parts: Sequence[Part]) -> Result:
    """A part is estimated once for all the queries that share it: charts, tables, best layers."""
    found = [_remembered(part) or _remembered(replace(part, shared_along=())) for part in parts]
    results, notes = [result for result in found if result], Notes()
    for result in results:
        notes.take_in(result.notes)
    axis = results[0].axis
    keys = (*dict.fromkeys(key for result in results for key in result.keys_but(axis)), axis)
    return Result(
        frames.stacked([result.frame for result in results], keys),
        keys,
        axis,
        {name: metric for result in results[::-1] for name, metric in result.metrics.items()},
        notes,
        tuple(dict.fromkeys(name for result in results for name in result.details)),
        tuple(dict.fromkeys(name for result in results for name in result.carried)),
    )


def completed(result: Result, keys: Sequence[str], carried: Sequence[str]) -> Result:
    """With blanks for the columns of a study that the filters have left no row of."""
    size = len(result.frame)
    more_keys = {name: frames.constant(BLANK, size) for name in keys if name not in result.keys}
    more = {name: np.nan for name in carried if name not in result.carried}
    if not (more_keys or more):
        return result
    keys = (*result.keys_but(result.axis), *more_keys, result.axis)
    frame = result.frame.assign(**more_keys, **more)
    return result.having(frame, keys=keys, carried=(*result.carried, *more))


def has_unshared_units(parts: Sequence[Part]) -> bool:
    having = (part for part in parts if part.study.repeats or part.study.has_common_examples)
    return any(_remembered(part) for part in having)


def is_heavy(part: Part) -> bool:
    """Whether its estimate may take seconds."""
    frame = part.study.rows_for(part.metric)
    if len(frame) <= _HEAVY_ROWS:
        return False
    filters = {name: values for name, values in part.filters if frame[name].dtype == "category"}
    return rows_to_scan(part.study, part.metric, filters) > _HEAVY_ROWS


def _remembered(part: Part) -> Result | None:
    name = repr(part)
    with _guard:
        lock = _locks.setdefault(part.study, threading.RLock())
        if name in _kept:
            _kept.move_to_end(name)
            return _kept[name][0]
    with _heavy if is_heavy(part) else lock:
        result, size = _kept.get(name) or _sized(_estimate(part))
    with _guard:
        _kept[name] = result, size
        while len(_kept) > _MOST_KEPT or (
            len(_kept) > 2 and sum(size for _, size in _kept.values()) > _KEPT_BYTES
        ):
            _kept.popitem(last=False)
    return result


def _sized(result: Result | None) -> tuple[Result | None, int]:
    curves = [] if result is None else set(arrays_of(result.frame)[CURVE])
    # A curve holds its samples or answers too, which are as large as its influences.
    return result, sum(2 * s.influence.nbytes for curve in curves for s in curve.estimate.sources)


def rows_in(part: Part) -> pd.DataFrame:
    """The rows that pass the part's filters, of which those on categories are the quickest."""
    filters, arrays = dict(part.filters), arrays_of(part.study.rows_for(part.metric))
    others = {name: filters.pop(name) for name in list(filters) if arrays[name].dtype != "category"}
    rows = select(part.study, part.metric, filters)
    for name, values in others.items():
        rows = rows[frames.as_text(rows[name]).isin(values)].reset_index(drop=True)
    return rows


def _has_every_unit(part: Part) -> bool:
    """At every layer, as the estimate that is shown can tell without another look at the rows."""
    study = part.study
    has_both = study.repeats and "example" in study.rows_for(part.metric)
    if part.shared_along != (study.axis,) or has_both:
        return False

    def is_full(curve: Curve) -> bool:
        units = curve.examples.ids if curve.examples else curve.units
        return units is not None and bool((curve.estimate.counts == len(units)).all())

    shown = _remembered(replace(part, shared_along=()))
    return shown is not None and all(map(is_full, shown.frame[CURVE].unique()))


def _estimate(part: Part) -> Result | None:
    """None for a part of shared repeats and examples, if all of them are shared."""
    if _has_every_unit(part):
        return None
    notes = Notes()
    rows = everything = rows_in(part)
    for column in part.shared_along:
        if (kept := of_shared_units(rows, part, column)) is not None:
            rows = rows[kept].reset_index(drop=True)
    if part.shared_along and rows is everything:
        return None
    result = agreements(rows, part, notes) if part.agreement else _points(rows, part, notes)
    shown = _remembered(replace(part, shared_along=())) if part.shared_along else None
    if shown and _best_by_series(result).isna().sum() > _best_by_series(shown).isna().sum():
        return None  # The shared examples may be of one class, which gives no AUROC.
    return _in_the_views_names(result, part)


def _best_by_series(result: Result) -> pd.Series:
    series = group_rows(result.frame, result.keys_but(result.axis))[0]
    return result.frame["value"].groupby(series).max()


def _in_the_views_names(result: Result, part: Part) -> Result:
    renames, size = dict(part.renames), len(result.frame)

    def shown(*names: str) -> tuple[str, ...]:
        return tuple(renames.get(name, name) for name in names)

    (name, axis), metric = shown(part.metric, result.axis), result.metrics[part.metric]
    if name != metric.name:
        metric = replace(metric, name=name, label=describe(name).label)
    named = {"study": frames.constant(part.version[0], size), "metric": frames.constant(name, size)}
    # A metric may be called `value` or `n`, as columns of the table are.
    columns = {*result.keys, *result.details, *result.carried}.intersection(renames)
    arrays = {renames[n] if n in columns else n: own for n, own in arrays_of(result.frame).items()}
    frame, keys = frame_of(arrays | named), (*named, *shown(*result.keys))
    more = shown(*result.details), shown(*result.carried)
    return Result(frame, keys, axis, {name: metric}, result.notes, *more)


def _points(rows: pd.DataFrame, part: Part, notes: Notes) -> Result:
    study, metric = part.study, part.study.metrics[part.metric]
    curves = sampling.curves(rows, part, notes)
    keys, details = (*part.keys, study.axis), tuple(a for a in study.attributes if a in rows)
    arrays, taken = arrays_of(rows), np.concatenate([curve.rows for curve in curves])
    columns: dict[str, Any] = {key: frames.as_text(arrays[key][taken]) for key in keys}
    columns |= {name: arrays[name][taken] for name in details}
    columns |= {own: arrays[name][taken] for name, own in SAVED.items() if name in arrays}
    if study.label_column in arrays:
        columns[LABEL] = np.asarray(arrays[study.label_column][taken], dtype=object)
    columns |= points_of(curves) | {CHANCE: _chances(columns.get("chance"), curves, metric.chance)}
    if part.carried or (details and len(rows) > len(taken)):
        point_of, first = group_rows(rows, keys)
        points = point_of[taken]
        # What one seed or example has must not pass for the point's.
        firsts = first[point_of]
        details = tuple(n for n in details if n in part.carried or _is_same(arrays[n], firsts))
        for name in part.carried:
            typical = frames.typical(rows[name], point_of, notes, name in part.dividing)
            columns[name] = typical[points]
    metrics = {part.metric: metric}
    return Result(frame_of(columns), keys, study.axis, metrics, notes, details, part.carried)


def _is_same(column: Any, others: Ints) -> bool:
    """Whether each row has the value of its row in `others`."""
    values = np.asarray(getattr(column, "codes", column))
    spans = (slice(0, None, 1 + len(values) // 1000), slice(None))  # Most differ in a sample.
    is_float = values.dtype.kind == "f"
    return all(np.array_equal(values[own], values[others[own]], is_float) for own in spans)


def _chances(column: Any, curves: Sequence[Curve], known: float | None) -> np.ndarray:
    """A column `chance` gives the level of each series on which it is constant."""
    sizes = [len(curve.rows) for curve in curves]
    own = [known if curve.chance is None else curve.chance for curve in curves]
    levels = np.repeat(np.array(own, dtype=float), sizes)
    if column is None:
        return levels
    saved = pd.to_numeric(pd.Series(column).astype(object), errors="coerce")
    first = saved.groupby(np.repeat(np.arange(len(curves)), sizes)).transform("first")
    is_constant = (
        (saved == first).groupby(np.repeat(np.arange(len(curves)), sizes)).transform("all")
    )
    return np.where(is_constant, saved, levels)
