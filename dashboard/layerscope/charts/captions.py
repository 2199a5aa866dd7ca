"""A chart's caption, and what pointing at a series tells."""

import numpy as np

from layerscope.charts.scene import Scene
from layerscope.charts.series import PLACE, Series
from layerscope.model.marks import Hover
from layerscope.model.result import P_HOLM
from layerscope.model.view import BLANK


def caption(scene: Scene, *more: str, has_band: bool = True) -> tuple[str, ...]:
    notes = scene.result.notes
    shared = [name for name in scene.apart if name not in (*scene.varying, "study", "metric")]
    firsts = ((name, scene.columns[name][0]) for name in shared)
    fixed = [f"{scene.heading(n)}: {scene.label(n, v)}" for n, v in firsts if v != BLANK]
    said = ["; ".join(fixed) + "."] if fixed else []
    bandless = dict.fromkeys(notes.bandless.get(text, text) for text in notes.caption)
    said += notes.caption if has_band else filter(None, bandless)
    if is_tested(scene):
        said.append(f"◆ marks p < 0.05, Holm-adjusted over {_family(scene)}.")
    return (*said, *scene.selection.partial, *more)


def is_tested(scene: Scene) -> bool:
    return P_HOLM in scene.columns and not np.isnan(scene.columns[P_HOLM]).all()


def _family(scene: Scene) -> str:
    query = scene.selection.query
    if query.top:
        return "all the points that were ranked"
    return f"each series' {'layers' if query.along == (scene.result.axis,) else 'points'}"


def hover(scene: Scene, series: Series, names_points: bool = False) -> Hover:
    """`names_points` is for a series whose points a place on x does not tell apart."""
    texts = scene.texts[series.rows].tolist()
    along = [name for name in scene.encoding.along if names_points and name not in scene.apart]
    rows = zip(*(series[name].tolist() for name in along), strict=True)
    points = [tuple(zip(along, row, strict=True)) for row in rows]
    return Hover(scene.names[series.key], texts, series[PLACE], series.key, points)
