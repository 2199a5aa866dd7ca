"""From a view to a Query and an Encoding, with every default that depends on the data filled in."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from layerscope.errors import NotFoundError, ViewError, not_found
from layerscope.model.encoding import Encoding
from layerscope.model.result import column_for
from layerscope.model.study import Study
from layerscope.model.view import View
from layerscope.query.columns import (
    PLACES,
    Origin,
    columns_in,
    index_of,
    named_columns,
    origins_of,
    pairs_of,
    shared_metrics,
)
from layerscope.query.frames import count
from layerscope.query.links import with_axis
from layerscope.query.query import AGREEMENT
from layerscope.query.resolve import across, channels, checks, narrowing
from layerscope.query.resolve.plan import Plan
from layerscope.query.resolve.selection import Selection as Selection
from layerscope.query.resolve.settling import Settling
from layerscope.query.rows import matching

_MOST_MARKED_SERIES = 16


def resolve(studies: Sequence[Study], asked: View, most_series: int) -> Selection:
    origins = origins_of(studies, asked)
    axis = origins[0].shown(studies[0].axis)
    asked = with_axis(asked, axis, origins[0].columns)
    view = asked.replace(metric=asked.metrics or _first_metric(origins, asked))
    baselines = [value for name, value in pairs_of(view).values() if name == "metric"]
    metrics = list(dict.fromkeys([*view.metrics, *baselines]))
    checks.check_metrics(origins, metrics)
    state = Settling(origins, columns_in(origins, metrics), axis, view)
    missing = _check(state, metrics)
    state.keys = _keys(state)
    everything = index_of(origins, metrics, _indexed(state))
    state.index = state.filtered(everything)
    x, along = across.settle_x(state)
    narrowing.drop_baselines(state, along)
    unnarrowed = state.index
    along = channels.assign_channels(state, along)
    lines = narrowing.lines_of(state, along)
    if view.all == "off" and not view.top:
        asked = narrowing.fit_first_view(state, asked, lines)
        narrowing.fit_matrix(state, lines, most_series)
    series = view.top or count(state.index, lines)
    if view.all == "off":
        channels.check_series(series, most_series)
    narrowing.spell_filters(state, along, unnarrowed)
    across.settle_tokens(state, x)
    plan = Plan(origins, state.view, state.columns, axis, state.keys, along, x, everything)
    query = plan.query(metrics)
    view, text = plan.spelled(query), state.view.text or ""
    return Selection(
        tuple(studies),
        asked,
        view,
        state.columns,
        replace(query, best="marks") if _marks_best(state, x, along, series) else query,
        Encoding(
            column_for(x),
            along,
            text=column_for(text) if text in dict(query.beside) else text,
            **{name: getattr(view, name) or "" for name in (*PLACES, "ticks")},
        ),
        axis,
        series,
        narrowing.left_out(state, everything),
        missing,
    )


def whole(study: Study, metric: str) -> Selection:
    """Every series of a metric, however many: for tables, which have no need to be readable."""
    view, axis = View(study=study.id, metric=metric), study.axis
    origins = origins_of([study], view)
    columns = columns_in(origins, [metric])
    query = Plan(origins, view, columns, axis, study.dimensions, (axis,)).query([metric])
    return Selection((study,), view, view, columns, query, Encoding(axis, (axis,)), axis)


def is_agreement(study: Study, metric: str) -> bool:
    return metric == AGREEMENT and metric in study.scored_metrics


def plain_metrics(study: Study) -> list[str]:
    """All but agreement, which is a matrix of its own."""
    return [name for name in study.metrics if not is_agreement(study, name)]


def _first_metric(origins: Sequence[Origin], view: View) -> str:
    """The first that every study has, with rows under the view's filters."""
    first, metrics = origins[0], shared_metrics(origins) or list(origins[0].metrics)
    dimensions = [first.shown(name) for name in first.study.dimensions]
    filters = {name: values for name, values in view.where if name in dimensions}
    found = (m for m in metrics if matching(index_of([first], [m], list(filters)), filters).any())
    return next(found, metrics[0])


def _check(state: Settling, metrics: Sequence[str]) -> tuple[NotFoundError, ...]:
    view, origins, columns, derived = state.view, state.origins, state.columns, []
    if any(is_agreement(o.study, o.metrics.get(name, "")) for o in origins for name in metrics):
        checks.check_agreement(view, len(origins) == len(metrics) == 1)
        between, known = view.between or state.axis, (state.axis, *origins[0].study.dimensions)
        if between not in known:
            raise not_found("axis or dimension", between, known).about("between")
        if state.axis in (view.facet, view.dash, view.facet_2):
            raise ViewError(
                f"Agreement leaves no {state.axis} to divide by. Choose another.", "facet"
            )
        derived = [f"{between}_2"]
        view = view.replace(between=between, color=derived[0], rows=derived[0])
    else:
        view = view.replace(between="")
    place = checks.place_of(origins)
    missing = checks.check_names(view, columns, place, derived)
    checks.check_steps(view, columns, state.axis)
    checks.check_text(view, columns, shared_metrics(origins), place)
    # Repeats are averaged first anyway. Only after a choice does their mean give other numbers.
    repeats = [name for name, column in columns.items() if column.kind == "repeat"]
    first_means = dict(takewhile(lambda pair: pair[1] == "mean", view.reduce))
    state.view = view.replace(
        pool=tuple(name for name in view.pool if name not in repeats),
        reduce=tuple(p for p in view.reduce if p[0] not in repeats or p[0] not in first_means),
    )
    across.settle_metric_on_x(state, shared_metrics(origins))
    return missing


def _keys(state: Settling) -> list[str]:
    """Repeats, and dimensions that divide the examples, stay apart only if the view uses them."""
    view = state.view
    used = {name for field, name in named_columns(view) if not field.startswith("where.")}
    used |= {view.between, view.x, view.text or "", view.ticks or ""}
    together = {o.shown(name) for o in state.origins for name in o.study.example_dimensions}
    together |= {name for name, column in state.columns.items() if column.kind == "repeat"}
    return [
        name
        for name, column in state.columns.items()
        if column.kind != "attribute" and (name in used or name not in together)
    ]


def _indexed(state: Settling) -> list[str]:
    """The axis multiplies the index, so it is left out of the usual view, which runs along it."""
    view, columns = state.view, state.columns
    named = {name for field, name in named_columns(view) if field not in ("pool", "reduce")}
    if view.x != "layer" and view.x in columns:
        named |= {view.x, state.axis} if state.axis in state.free else {view.x}
    if any(
        name in columns and columns[name].kind == "attribute" for name in (view.x, view.rows or "")
    ):
        named.add(state.axis)
    named |= {name for name in state.keys if name != state.axis}
    return [
        name
        for name, column in columns.items()
        if column.kind == "dimension" or (name in named and name not in channels.NAMED)
    ]


def _marks_best(state: Settling, x: str, along: Sequence[str], series: int) -> bool:
    """Left to itself, mark the best only where the marks can be read and mean something."""
    view = state.view
    is_ranked = view.between or view.top or view.y != "value" or state.is_scatter
    if is_ranked or len(along) != 1 or view.best == "off" or along[0] == "metric":
        return False
    is_plain = not (view.rows or view.minus or view.divide or view.color == x)
    is_single = len(dict(view.where).get(x, "..")) == 1
    is_readable = is_plain and series <= _MOST_MARKED_SERIES and not is_single
    return view.best == "on" or (x == state.axis and is_readable)
