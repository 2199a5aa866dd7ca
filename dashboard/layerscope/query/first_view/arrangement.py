"""Where a link's defaults would hide or tangle series, channels that show more of them clearly."""

import math
import re

import pandas as pd

from layerscope.model.view import BLANK, View
from layerscope.query.first_view.curves import LAYERS, POINTS, SHORTEST, Curves
from layerscope.query.frames import count, numbers_of, varying
from layerscope.query.resolve import Selection
from layerscope.query.resolve.channels import commonest, evenly
from layerscope.query.rows import is_number, matching, series_index, shown, values_in

_COLOURS = 10
_DASHES = 3
_PANELS = 12
_MATRICES = 4
_ROWS = 48
_LINES_IN_PANEL = 12
_LINES = 72
_FEWEST_ON_RAMP, _MOST_ON_RAMP = 6, 32
_CONTROL = re.compile(r"(random|shuffled|untrained|control)([ _-](init|labels|weights))?", re.I)
"""Never shown alone at first."""


def arranged(usual: Selection, view: View, curves: Curves) -> View:
    """`usual` is what the defaults make of `view`."""
    series = curves.series
    if not curves.layers or _is_clear(usual, series):
        return view
    index = series_index(usual.study, usual.view.metric)
    if usual.view.rows:
        panels = usual.view.facet
        is_few = panels and count(index, [panels]) <= _MATRICES and len(series) <= 2 * _LINES
        if is_few and usual.subsets.keys() == {panels}:
            return view.replace(facet=panels)
        return _with_fullest(usual, view, series)
    # A lone point may be a baseline, and is worth a colour while they last. It is worth no panel.
    many = [n for n in curves.dimensions if count(series, [n]) > _COLOURS]
    series = _with_curves(series, [n for n in many if not _is_ramp(values_in(series, n))])
    channels, _ = _channels(series)
    series = _with_curves(series, [channels[c] for c in ("facet", "facet_2") if c in channels])
    free, (channels, rooms) = _independent(series), _channels(series)
    for name in free:
        series = series[matching(series, {name: _fullest(series, name, rooms.get(name, 1))})]
    if "facet" in channels and len(series) < 1.5 * count(series, [channels["facet"]]):
        return _with_fullest(usual, view, curves.series)  # A panel for each line compares nothing.
    filters = {}
    for name in dict.fromkeys([*free, *curves.dimensions]):
        if count(series, [name]) < count(index, [name]):
            filters[name] = values_in(series, name)
            index = index[matching(index, filters)]
    return view.replace(**channels).filtered(filters)


def _is_clear(usual: Selection, series: pd.DataFrame) -> bool:
    view = usual.view
    if usual.partial or view.rows:
        return not usual.partial
    panel = series.groupby(view.facet, observed=True).size().max() if view.facet else len(series)
    is_wasteful = view.color and view.color not in _independent(series)
    return not is_wasteful and (not view.dash or panel <= _LINES_IN_PANEL)


def _with_curves(series: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Without the values of `names` that have too few layers for a curve."""
    curves = series[series[POINTS] >= min(SHORTEST, series[POINTS].max())]
    return series[matching(series, {name: values_in(curves, name) for name in names})]


def _independent(series: pd.DataFrame) -> list[str]:
    """Without those that follow from another, as a family does from the model."""
    names = varying(series, [name for name in series if name not in (POINTS, LAYERS)])
    for name in reversed(list(names)):
        if any(count(series, [n, name]) == count(series, [n]) for n in names if n != name):
            names.remove(name)
    return names


def _channels(series: pd.DataFrame) -> tuple[dict[str, str], dict[str, int]]:
    """The dimension on each channel, and how many of its values there is room for."""
    values = {name: values_in(series, name) for name in _independent(series)}
    sizes = {name: len(own) for name, own in values.items()}
    if not sizes:
        return {}, {}
    ramps = [name for name, own in values.items() if _is_ramp(own)]
    colour = min(sizes, key=lambda n: (n not in ramps, sizes[n] > _COLOURS, n == "dataset"))
    others = sorted((n for n in sizes if n != colour), key=lambda n: (n != "dataset", -sizes[n]))
    if not others and not ramps and sizes[colour] > _COLOURS:
        return {"rows": colour}, {colour: _ROWS}
    channels = {"color": colour}
    rooms = {colour: _FEWEST_ON_RAMP if ramps else min(sizes[colour], _COLOURS)}
    if others:
        channels["facet"], rooms[others[0]] = others[0], min(sizes[others[0]], _PANELS)
    for name in (name for name in others[1:] if sizes[name] <= _DASHES):
        fitting = {
            "dash": not ramps and rooms[colour] * sizes[name] <= _LINES_IN_PANEL,
            "facet_2": sizes[others[0]] <= 4 and _is_crossed(series, others[0], name),
        }
        channel = next((c for c, fits in fitting.items() if fits and c not in channels), None)
        if channel and math.prod(rooms.values()) * sizes[name] <= 2 * _LINES:
            channels[channel], rooms[name] = name, sizes[name]
    # The ramp, or else the panels, take what is left of the lines.
    elastic = colour if ramps or not others else others[0]
    left = _LINES // math.prod(room for name, room in rooms.items() if name != elastic)
    fewest, most = (_FEWEST_ON_RAMP, _MOST_ON_RAMP) if ramps else (2, rooms[elastic])
    # To leave out a value or two saves little, and the one in the middle may matter most.
    is_nearly_all = sizes[elastic] <= min(left + 2, most)
    rooms[elastic] = sizes[elastic] if is_nearly_all else min(max(left, fewest), most)
    return channels, rooms


def _is_crossed(series: pd.DataFrame, one: str, other: str) -> bool:
    """Whether a grid of panels would be nearly full."""
    return count(series, [one, other]) >= 0.75 * count(series, [one]) * count(series, [other])


def _with_fullest(usual: Selection, view: View, series: pd.DataFrame) -> View:
    """As many as the defaults show, but none that is empty or flat in place of a full one."""
    filters, is_better = {}, False
    for name, chosen in usual.subsets.items():
        if name in series and name != usual.study.grid:
            layers = series.groupby(name, observed=True)[LAYERS].max()
            own = series[matching(series, {name: chosen})].groupby(name, observed=True)[LAYERS]
            is_full = own.max().sum() == layers.nlargest(len(chosen)).sum()
            filters[name] = list(chosen) if is_full else _fullest(series, name, len(chosen))
            is_better = is_better or not is_full
            series = series[matching(series, filters)]
    return view.filtered(filters) if is_better else view


def _fullest(series: pd.DataFrame, name: str, room: int) -> list[str]:
    """Numbers from end to end; else the values with the longest curves, in their own order."""
    values = values_in(series, name)
    if numbers_of(values) is not None or _is_ramp(values[:-1]):  # The last may be called "final".
        # The first step is the untrained model, and the first dose none.
        return evenly(values, room) if room > 1 else [v for v in values if v != BLANK][-1:]
    results = [value for value in values if not _CONTROL.fullmatch(value)]
    if room == 1 and results:
        series = series[matching(series, {name: results})]
    longest = series.groupby(name, observed=True)[LAYERS].transform("max")
    kept: list[str] = []
    for _, alike in series.groupby(-longest)[name]:
        kept += map(shown, commonest(alike.array, room - len(kept)))
    return [value for value in values if value in kept]


def _is_ramp(values: list[str]) -> bool:
    return len(values) > _COLOURS and all(map(is_number, values))
