"""From a point as a link names it to the cells of the files that it is made of."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from layerscope.catalog.looking import Excerpt, rows_behind
from layerscope.config.limits import Limits
from layerscope.errors import NotFoundError, not_found
from layerscope.model.result import KEPT
from layerscope.model.study import Study
from layerscope.model.view import BLANK, Pair, View, format_number
from layerscope.query import frames
from layerscope.query.columns import renames_in
from layerscope.query.estimate.outcomes import RANKING
from layerscope.query.links import find_study
from layerscope.query.resolve import Selection
from layerscope.workspace import Workspace

Combination = Mapping[str, str]
"""A value of each of some columns."""
_SOURCES = frozenset({"study", "metric"})


@dataclass(frozen=True)
class Behind:
    use: str
    """How the point is set against these rows. Empty for its own."""
    study: Study
    metric: str
    where: Mapping[str, Sequence[str]]
    excerpts: Sequence[Excerpt]
    count: int


def point_of(view: View, key: Sequence[Pair]) -> View:
    """The short link to the rows of one point of a view."""
    place = {column: [value] for column, value in key}
    if view.at is not None:
        place.setdefault("layer", [format_number(view.at)])
    studies, metrics = place.pop("study", view.studies), place.pop("metric", view.metrics)
    rows = View(study=studies[0], metric=metrics[0], where=view.where).filtered(place)
    rows = rows.replace(
        minus=view.minus, divide=view.divide, same=view.same, threshold=view.threshold
    )
    return rows.replace(kind="scatter", x=view.x) if view.kind == "scatter" else rows


def needs_its_steps(view: View) -> bool:
    """Whether filters alone cannot say which rows a point is made of.

    A click may name an attribute, which neither singles out a point nor holds for its baseline.
    """
    is_across_other = view.kind != "scatter" and view.x not in ("layer", "relative")
    is_compared = view.minus or view.divide
    return bool(view.reduce or _SOURCES.intersection(view.pool) or is_across_other or is_compared)


def behind(workspace: Workspace, view: View) -> Iterator[Behind]:
    """`view` is a short link, or a whole view whose `focus` names the point."""
    if not view.focus:
        yield from _groups(workspace, view, [{}])
        return
    selection = workspace.select(view, strict=True)
    view = selection.view
    for source, kept in _kept(workspace, selection).items():
        point = point_of(view, source)
        yield from _groups(workspace, point, kept)
        if view.select and "best" in dict(view.reduce).values():
            rivals = _without(kept, view.select[0], *dict(view.reduce))
            yield _rows(workspace, point_of(view, (*source, view.select)), "Chosen on", rivals)


def _kept(workspace: Workspace, selection: Selection) -> dict[tuple[Pair, ...], list[Combination]]:
    """For each study and metric that the point is made of: its keys, and what reductions left."""
    view, result = selection.view, workspace.result(replace(selection.query, is_traced=True))
    rows = result.frame
    for name, value in view.focus:
        if (name := selection.axis if name == "layer" else name) in result.keys:
            rows = rows[rows[name] == value]
        elif name in result.carried:
            rows = rows[[_is_same(own, value) for own in frames.as_text(rows[name])]]
    if rows.empty:
        raise NotFoundError("That point is no longer there. The files may have changed.")
    pooled = [
        [(name, value) for value in values]
        for name, values in (("study", view.studies), ("metric", view.metrics))
        if name in view.pool
    ]
    found: dict[tuple[Pair, ...], list[Combination]] = {}
    for key, left in zip(frames.keys_of(rows, result.keys), rows[KEPT], strict=True):
        for kept, *sources in product(left, *pooled):
            own = dict((*key, *kept, *sources))
            source = tuple((name, own.pop(name)) for name in sorted(_SOURCES & own.keys()))
            found.setdefault(source, []).append(own)
    return found


def _is_same(one: str, other: str) -> bool:
    """A place on an x axis is a number, however it is spelled."""
    numbers = frames.numbers_of([one, other])
    return one == other or (numbers is not None and numbers[0] == numbers[1])


def _without(kept: Sequence[Combination], *names: str) -> list[Combination]:
    return [{name: value for name, value in own.items() if name not in names} for own in kept]


def _groups(workspace: Workspace, view: View, kept: Sequence[Combination]) -> Iterator[Behind]:
    """The point's own rows and those of a scatter's other metric, then the baseline of each."""
    yield (first := _rows(workspace, view, "", kept))
    renames, sides = renames_in(first.study, view.same), {"": view}
    if view.kind == "scatter" and view.x in (renames.get(m, m) for m in first.study.metrics):
        across = view.replace(metric=view.x)
        yield _rows(workspace, across, "Across", kept)
        sides[", across"] = across
    if not (pair := view.minus or view.divide):
        return
    use, (column, value) = "Subtracted" if view.minus else "Divided by", pair
    for side, own in sides.items():
        if column == "study":  # Where it lacks a column, it stands against all that one's values.
            optional = dict(view.where).keys() | kept[0].keys()
            yield _rows(workspace, own.replace(study=value), use + side, kept, optional)
        elif column != "metric":
            theirs = own.filtered({column: [value]})
            yield _rows(workspace, theirs, use + side, _without(kept, column))
        elif not side:
            yield _rows(workspace, own.replace(metric=value), use, kept)


def _rows(
    workspace: Workspace,
    asked: View,
    use: str,
    kept: Sequence[Combination],
    optional: Collection[str] = (),
) -> Behind:
    asked = asked.filtered({name: [own[name] for own in kept] for name in kept[0]})
    same, asked = asked.same, asked.replace(same=(), minus=None, divide=None)
    study, view = find_study(workspace.studies(), asked)
    columns = {study.axis, *study.dimensions, *study.repeats, *study.attributes}
    saved = {name: other for other, name in renames_in(study, same).items()}
    metric = saved.get(view.metric, view.metric) or next(iter(study.metrics))
    subject = workspace.catalog.subject(study.id)
    if metric not in study.metrics or not subject.built:
        raise not_found("metric", metric, study.metrics)
    named = {saved.get(name, name): values for name, values in view.where}
    if "layer" in named and "layer" not in columns:  # Links call any axis so.
        named[study.axis] = named.pop("layer")
    for name in (name for name in columns if f"{name}_2" not in columns):
        if others := named.pop(f"{name}_2", ()):  # A cell of agreement is of two layers or series.
            named[name], kept = tuple(dict.fromkeys((*named.get(name, ()), *others))), [{}]
    # A column that only another study has is blank in this one.
    optional = {*optional, *(name for name, own in named.items() if BLANK in own)}
    where = {name: own for name, own in named.items() if name in columns or name not in optional}
    # One column's values are a filter. Those of several go together only as they were kept.
    own = {n: saved.get(n, n if n in columns or n != "layer" else study.axis) for n in kept[0]}
    own = {shown: name for shown, name in own.items() if name in where}
    among = [{own[n]: each[n] for n in own} for each in kept]
    limits = Limits.from_environment()
    by_score = metric in RANKING or view.threshold is not None
    found = rows_behind(subject.plan, subject.built.recipe, metric, where, limits, among, by_score)
    return Behind(use, study, metric, where, *found)
