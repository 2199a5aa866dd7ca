"""The scatter plot: one metric against another, with a dot for each point."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from layerscope.charts import axes, captions, legend, palette
from layerscope.charts.panels import Facets
from layerscope.charts.plane import Plane
from layerscope.charts.scene import Scene
from layerscope.charts.series import SIGNIFICANT, Series, X, joined
from layerscope.model.marks import INK, Axis, Chart, Dots, Mark, Points, Whiskers
from layerscope.model.notes import listed

_MOST_TOLD = 12


def scatter_chart(scene: Scene) -> Chart:
    plane = Plane(scene, "scatter")
    groups = [*legend.of_series(scene, "dot"), *legend.of_symbols(scene, "ring")]
    caption = correlations(plane.facets)
    if scene.encoding.x in scene.result.metrics and np.isfinite(scene.columns["low"]).any():
        caption.append(f"The intervals of {scene.labels[scene.encoding.x]} are not drawn.")
    return plane.chart(plane.panels(partial(_marks, scene)), groups, caption)


def _marks(scene: Scene, members: list[Series], y: Axis) -> Iterator[Mark]:
    color = scene.encoding.color
    for whole in members:
        series = whole.only(axes.on_scale(whole["value"], y.scale))
        x, values, low, high = (series[name] for name in (X, "value", "low", "high"))
        if (present := np.isfinite(low + high)).any():
            low = np.where(axes.on_scale(low, y.scale), low, y.limits[0])
            yield Whiskers(x[present], low[present], high[present], palette.GREY, series.key)
        if len(x):
            by = series[color] if color else [""] * len(x)
            colours = [scene.colours.get(value, palette.GREY) for value in by]
            marker = legend.dot_marker(scene.stroke(series))
            hover = captions.hover(scene, series, names_points=True)
            yield Dots(x, values, colours, marker, hover)
        if (marked := series[SIGNIFICANT]).any():
            yield Points(x[marked], values[marked], "diamond", INK, series.key)


def correlations(facets: Facets) -> list[str]:
    """Over all the dots of each panel, but for a reference's."""
    scene, told = facets.scene, []
    if scene.named_places:
        return []
    for facet in facets.filled:
        members = [one for one in facet.members if not one.has(scene.view.reference)]
        pairs = pd.DataFrame({name: joined(members, name) for name in (X, "value")})
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
        is_defined = len(pairs) > 2 and pairs.nunique().min() > 1
        rho = (
            f"{pairs.rank().corr().iloc[0, 1]:.2f}".replace("-", "−") if is_defined else "undefined"
        )
        name = scene.name(facet.key, facets.by)
        told.append(f"{rho}{name and ' for ' + name} ({len(pairs):,} points)")
    return [
        f"Spearman's ρ is {listed(told, _MOST_TOLD)}.",
        "No p-value is given, as the points are not independent.",
    ]
