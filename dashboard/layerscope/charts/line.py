"""The line chart: a value across the x column for each series."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from layerscope.charts import axes, captions, guides, legend, units, x_axis
from layerscope.charts.matrix import clicked_row
from layerscope.charts.plane import Plane
from layerscope.charts.scene import Scene
from layerscope.charts.series import BEST, PLACE, SIGNIFICANT, TIED, Series, X, joined
from layerscope.model.marks import Axis, Band, Chart, Line, Mark, Points, Symbol, Whiskers

_SPARSE = 16
_MOST_MARKED_SERIES = 40


def line_chart(scene: Scene) -> Chart:
    scene = clicked_row(scene)
    plane = Plane(scene, "line")
    panels = plane.panels(partial(_marks, scene))
    marked = any(isinstance(mark, Line) and mark.marker for p in panels for mark in p.marks)
    warnings = []
    if scene.view.yscale == "log" and (joined(scene.series, "low") <= 0).any():
        warnings.append("Bands that reach zero run off the bottom of the log axis.")
    if any(map(x_axis.has_twins, scene.series)):
        along, x = " and ".join(scene.encoding.along), scene.encoding.x
        warnings.append(f"A line joins several values of {along} that have the same {x}.")
    groups = [*legend.of_series(scene, "line", marked), *legend.of_symbols(scene, "ring")]
    return plane.chart(panels, groups, warnings=warnings)


def _marks(scene: Scene, members: list[Series], y: Axis) -> Iterator[Mark]:
    if scene.view.x != "relative":
        yield from map(guides.highlight, x_axis.chosen_places(scene).tolist())
    for series in (one for one in members if not one.has(scene.view.reference)):
        if len(series.rows) > 1:
            yield from units.unit_lines(series, series[X], scene.colour(series), y.scale)
        else:
            yield from units.unit_dots(series, series[X], 0, scene.colour(series), y.scale)
        yield from _spread(scene, series, y)
    lines = [_line(scene, series, y) for series in members]
    yield from lines
    for series, line in zip(members, lines, strict=True):
        yield from _points(scene, series, "wide ring" if line.marker else "ring", y)


def _line(scene: Scene, series: Series, y: Axis) -> Line:
    values = series["value"]
    visible = axes.on_scale(values, y.scale)
    is_whole = len(values) > 1 and visible.all()
    # A point between two gaps has no line to show it, so it always gets a marker.
    is_marked = _wants_markers(scene, series) or (not is_whole and _lone(visible).any())
    return Line(
        series[X],
        values if is_whole else np.where(visible, values, np.nan),
        scene.colour(series),
        scene.stroke(series),
        scene.markers[series.of(scene.encoding.color)] if is_marked else "",
        captions.hover(scene, series, names_points=x_axis.has_twins(series)),
    )


def _wants_markers(scene: Scene, series: Series) -> bool:
    if scene.view.markers != "auto":
        return scene.view.markers == "on"
    if len(scene.series) > _MOST_MARKED_SERIES or series.has(scene.view.reference):
        return False
    skips = 1 < len(series.rows) <= _SPARSE and np.diff(series[PLACE]).max() > 1
    return len(scene.places) <= _SPARSE or skips


def _lone(present: np.ndarray) -> np.ndarray:
    padded = np.concatenate([[False], present, [False]])
    lone: np.ndarray = present & ~padded[:-2] & ~padded[2:]
    return lone


def _spread(scene: Scene, series: Series, y: Axis) -> Iterator[Band | Whiskers]:
    """A band over each run of intervals; whiskers where one stands alone, or x has only names."""
    x, low, high, colour = series[X], series["low"], series["high"], scene.colour(series)
    present = np.isfinite(low) & axes.on_scale(high, y.scale)
    if not present.any():
        return
    if len(x) > 1 and present.all() and y.scale != "log" and not scene.named_places:
        yield Band(x, low, high, colour, series.key)
        return
    low = np.where(axes.on_scale(low, y.scale), low, y.limits[0])
    if (lone := present if scene.named_places else _lone(present)).any():
        yield Whiskers(x[lone], low[lone], high[lone], colour, series.key)
    changes = np.flatnonzero(np.diff(np.concatenate([[0], present & ~lone, [0]])))
    for start, end in zip(changes[::2], changes[1::2], strict=True):
        yield Band(x[start:end], low[start:end], high[start:end], colour, series.key)


def _points(scene: Scene, series: Series, ring: Symbol, y: Axis) -> Iterator[Points]:
    symbols: dict[Symbol, np.ndarray] = {}
    if scene.view.x == "relative":
        symbols["halo"] = np.isin(series[PLACE], scene.view.layers)
    symbols["diamond"] = series[SIGNIFICANT]
    if not series.has(scene.view.reference):
        symbols |= {ring: series[TIED], "star": series[BEST]}
    for symbol, marked in symbols.items():
        if not np.count_nonzero(marked):
            continue
        own = series.only(marked & axes.on_scale(series["value"], y.scale))
        if len(own.rows) and symbol == "halo":
            yield Points(own[X], own["value"], symbol, guides.HIGHLIGHT)
        elif len(own.rows):
            yield Points(own[X], own["value"], symbol, scene.colour(series), series.key)
