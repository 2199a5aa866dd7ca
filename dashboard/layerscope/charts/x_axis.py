"""The x axis: a number line, or evenly spaced columns, with the names of their places."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from layerscope.charts import axes
from layerscope.charts.scene import Scene
from layerscope.charts.series import PLACE, Series, X, joined
from layerscope.charts.zoom import zoomed
from layerscope.errors import ViewError
from layerscope.model.marks import Axis, Ticks
from layerscope.model.scales import round_steps
from layerscope.model.view import BLANK, format_number
from layerscope.query.names import short_number
from layerscope.query.rows import arrays_of, is_number
from layerscope.stats.estimate import Floats

_MOST_NUMBERED = 14


def place_names(scene: Scene, members: Sequence[Series], ticks: str) -> dict[float, str]:
    """The places that go by a name, their own or that in `ticks`, not by their number."""
    x = scene.encoding.x
    if ticks and (
        tokens := steady(joined(members, PLACE), [t for one in members for t in one[ticks]])
    ):
        names = {place: scene.label(ticks, token) for place, token in tokens.items()}
        if scene.named_places and len(set(names.values())) < len(names):
            own = scene.named_places
            return {at: f"{name} · {scene.label(x, own[int(at)])}" for at, name in names.items()}
        return names
    if scene.named_places:
        return {float(i): scene.label(x, value) for i, value in enumerate(scene.named_places)}
    if arrays_of(scene.frame)[x].dtype != "category":
        return {}
    named = ((value, scene.label(x, value)) for value in scene.drawn(x) if value != BLANK)
    return {float(value): label for value, label in named if label != value}


def steady(places: Floats, texts: Sequence[str]) -> dict[float, str]:
    """Each place's text, if every place has just one."""
    pairs = dict.fromkeys(zip(places.tolist(), texts, strict=True))
    found = dict(pairs.keys())
    return found if len(found) == len(pairs) else {}


def check_numbers(scene: Scene) -> None:
    """Refuses what only a number line can have."""
    view = scene.view
    asked = {"xscale": view.xscale != "linear", "vline": view.vline}
    asked |= {"xmin": view.xmin is not None, "xmax": view.xmax is not None}
    for field in (field for field, is_set in asked.items() if is_set and scene.named_places):
        raise ViewError(
            f"The values of {scene.encoding.x} are names, and {field} needs numbers. "
            "Clear it, or choose another x.",
            field,
        )


def check_distinct(scene: Scene, kind: str) -> None:
    """Two points of one series cannot share a cell or a bar."""
    if scene.encoding.x not in scene.result.keys and any(map(has_twins, scene.series)):
        along = " and ".join(scene.encoding.along)
        raise ViewError(
            f"Several values of {along} have the same {scene.encoding.x}, and a {kind} has room "
            f"for one. Put {along} across the chart.",
            "x",
        )


def has_twins(series: Series) -> bool:
    return len(set(series[PLACE].tolist())) < len(series.rows)


def number_line(scene: Scene, members: Sequence[Series], kind: str) -> Axis:
    check_numbers(scene)
    view, names = scene.view, place_names(scene, members, scene.encoding.ticks)
    if scene.named_places:
        axis = columns_axis(scene, scene.places, names, ticks=scene.encoding.ticks)
        return zoomed(axis, view, kind, "x")
    is_relative = view.x == "relative" and scene.is_along_axis
    title = view.xtitle or ("relative depth" if is_relative else scene.heading(scene.encoding.x))
    reach = np.concatenate([joined(members, X), [guide.position for guide in view.vline]])
    axis = replace(
        zoomed(axes.fitted(view, "x", title, reach), view, kind, "x"), column=_column(scene)
    )
    if is_relative or axis.scale != "linear" or scene.encoding.x not in scene.result.keys:
        return axis
    span = axis.limits[1] - axis.limits[0]
    return replace(axis, ticks=_ticks(np.unique(joined(members, PLACE)), names, span), ordered=True)


def _ticks(places: Floats, names: Mapping[float, str], span: float) -> Ticks | None:
    """None leaves them to the renderer, which follows a zoom."""
    if not names and (span > _MOST_NUMBERED or (places % 1).any()):
        return None
    if len(names) * 2 > len(places):
        chosen = places.tolist()
    else:
        step = next(round_steps(max(span / _MOST_NUMBERED, 1)))
        numbers = np.arange(math.ceil(places[0] / step) * step, places[-1] + 1, step).tolist()
        chosen = sorted([*names, *(n for n in numbers if all(abs(n - m) >= step for m in names))])
    return tuple((place, names.get(place, format_number(place))) for place in chosen)


def columns_axis(
    scene: Scene,
    places: Floats,
    names: Mapping[float, str],
    seen: slice | None = None,
    ticks: str = "",
) -> Axis:
    """For `places` that stand evenly spaced at 0, 1, 2…"""
    view, seen = scene.view, seen or slice(0, len(places))
    labels = [names.get(place) or short_number(place) for place in places[seen].tolist()]
    is_tokens = bool(ticks and names)
    return Axis(
        view.xtitle if view.xtitle and view.x != "relative" else scene.heading(scene.encoding.x),
        (seen.start - 0.5, seen.stop - 0.5),
        ticks=tuple(enumerate(labels, seen.start)),
        column=_column(scene),
        ordered=not (scene.named_places or is_tokens),
        values=tuple(scene.named_places),
    )


def trimmed(seen: slice, filled: np.ndarray) -> slice:
    """Without the blank rows or columns at its ends."""
    filled = filled[(filled >= seen.start) & (filled < seen.stop)]
    return slice(int(filled.min()), int(filled.max()) + 1) if len(filled) else seen


def relative_remark(scene: Scene) -> list[str]:
    said = (
        f"This chart runs across the {scene.result.axis}s, as only lines can show relative depth."
    )
    return [said] if scene.view.x == "relative" and not scene.view.top else []


def _column(scene: Scene) -> str:
    return "layer" if scene.is_along_axis else scene.encoding.x


def column_of(position: float, places: Floats) -> float | None:
    """Where a position falls among evenly spaced places; None if outside them."""
    if not places[0] <= position <= places[-1]:
        return None
    return float(np.interp(position, places, np.arange(len(places))))


def chosen_places(scene: Scene) -> Floats:
    """The layers that the user has marked; on another x, the place that was clicked."""
    if scene.is_along_axis:
        return scene.places[np.isin(scene.places, scene.view.layers)]
    return clicked_place(scene)


def clicked_place(scene: Scene) -> Floats:
    """One, or none."""
    value = dict(scene.view.focus).get(_column(scene))
    if value and value != BLANK and is_number(value) and not scene.named_places:
        value = format_number(float(value))  # The study may spell it 0.10 or 1e-3.
    names = scene.named_places or map(format_number, scene.places.tolist())
    return scene.places[[name == value for name in names]]
