"""The heatmap: series across the x column, or a matrix such as head by layer."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from layerscope.charts import captions, guides, legend, x_axis
from layerscope.charts.heatmap_cells import cell_labels, colour_scale
from layerscope.charts.panels import Facet, Facets, first, members_of
from layerscope.charts.scene import Scene
from layerscope.charts.series import BEST, PLACE, SIGNIFICANT, TIED, Series, joined
from layerscope.charts.zoom import cells_in_view
from layerscope.errors import ViewError
from layerscope.model.marks import Axis, Cells, Chart, Key, Mark, Panel, Points, Symbol
from layerscope.model.metrics import plain
from layerscope.stats.estimate import Ints

_MARK_COLOUR = "#ffffff"
_MOST_STACKED_ROWS = 24
_MOST_NUMBERED = 26


def heatmap_chart(scene: Scene) -> Chart:
    scene = scene.without_reference
    x_axis.check_numbers(scene)
    x_axis.check_distinct(scene, "cell")
    view, grid = scene.view, _Grid(scene)
    facets, places, rows = grid.facets, grid.places, grid.rows
    scales = facets.scales("z", lambda own: colour_scale(scene, grid.shown(members_of(own))))
    bars = {key: bar for key, (bar, _) in scales.items()}
    warnings = list(dict.fromkeys(text for _, own in scales.values() for text in own))
    if len(places) < len(scene.places):
        warnings.append(f"The range set hides {len(scene.places) - len(places)} of the columns.")
    width, height = len(places[grid.seen_columns]), len(rows[grid.seen_rows])
    if (width, height) != (len(places), len(rows)):
        warnings.append(
            f"The zoom shows {width} of {len(places)} columns and {height} of {len(rows)} rows."
        )
    sides = {facet.key: (grid.x_axis(facet), grid.y_axis(facet)) for facet in facets.filled}
    x, y = first(sides)
    own_x, own_y = (len({pair[side] for pair in sides.values()}) > 1 for side in (0, 1))
    panels = [
        Panel(
            facets.title(facet, has_value_axis=False),
            tuple(grid.marks(facet)),
            sides[facet.key][0] if own_x and facet.members else None,
            sides[facet.key][1] if own_y and facet.members else None,
            facets.own("z", bars, facet),
        )
        for facet in facets.all
    ]
    said = grid.caption(sides.values(), _has_blanks(panels, x, y))
    return Chart(
        "heatmap",
        view.title,
        tuple(panels),
        x,
        y,
        grid.columns,
        tuple(legend.of_symbols(scene, "dot", _MARK_COLOUR)),
        None if facets.is_free("z") else first(bars),
        captions.caption(scene, *said, has_band=False),
        (*scene.warnings, *warnings),
        scene.is_wide("heatmap"),
        facets.is_grid,
    )


class _Grid:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.places = scene, _places(scene)
        view, encoding = scene.view, scene.encoding
        apart = [name for name in scene.varying if name not in (*encoding.along, encoding.facet_2)]
        varying = [name for name in apart if name in (*scene.result.keys, encoding.facet)]
        # Across an attribute, series that differ only in another, such as a family, may meet.
        placed = (*varying, encoding.rows, encoding.facet_2)
        named = {tuple(map(one.of, placed)) for one in scene.series}
        if encoding.x not in scene.result.keys and not view.top and len(named) < len(scene.series):
            varying = apart
        if encoding.rows:
            self.down, beside = [encoding.rows], [n for n in varying if n != encoding.rows]
        else:
            is_alone = len(varying) == 1 and encoding.facet != "metric" and not encoding.facet_2
            beside = [name for name in varying if name == encoding.facet and not is_alone]
            self.down = [name for name in varying if name not in beside]
        self.facets = Facets(scene, beside)
        self.rows = scene.in_order(map(self._row_key, scene.series))
        ranks = {key: row for row, key in enumerate(self.rows)}
        self._row_of = {one.key: ranks[self._row_key(one)] for one in scene.series}
        self._is_shown = np.isin(scene.columns[PLACE], self.places)
        self.seen_columns = cells_in_view(self.places, view, "x")
        self.seen_rows = cells_in_view(np.arange(len(self.rows), dtype=np.float64), view, "y")
        is_wide = scene.is_wide("heatmap")
        is_stacked = len(self.rows) * len(self.facets.all) <= _MOST_STACKED_ROWS and not view.rows
        is_stacked |= bool(encoding.text)  # Words in cells need the whole width.
        self.columns = self.facets.columns(1 if is_stacked else 4 if is_wide else 2)
        self.is_square = view.rows == f"{scene.result.axis}_2"
        width, height = len(self.places[self.seen_columns]), len(self.rows[self.seen_rows])
        fits = (
            width * self.columns <= (_MOST_NUMBERED if is_wide else 14) and height <= _MOST_NUMBERED
        )
        is_table = self.is_square or bool(scene.named_places)
        is_numbered = view.cells == "on" or (view.cells == "auto" and fits and is_table)
        self.text = encoding.text or ("value" if is_numbered else "")

    def _row_key(self, series: Series) -> Key:
        return tuple((name, series.of(name)) for name in self.down)

    def shown(self, members: Sequence[Series]) -> list[Series]:
        return [one.within(self._is_shown) for one in members]

    def _tokens(self, facet: Facet) -> dict[float, str]:
        """The `ticks` of each row, where they name the rows."""
        if not (ticks := self.scene.encoding.ticks):
            return {}
        rows = [self._row_of[one.key] for one in facet.members for _ in one.rows]
        return x_axis.steady(np.array(rows), [text for one in facet.members for text in one[ticks]])

    def x_axis(self, facet: Facet) -> Axis:
        scene = self.scene
        ticks = "" if self._tokens(facet) else scene.encoding.ticks
        if ticks:
            texts = [text for one in facet.members for text in one[ticks]]
            if not x_axis.steady(joined(facet.members, PLACE), texts):
                raise ViewError(
                    f"“{ticks}” changes along both the rows and the columns, so it can name "
                    "neither. Show it as text in the cells.",
                    "ticks",
                )
        names = x_axis.place_names(scene, facet.members, ticks)
        own = np.searchsorted(self.places, joined(self.shown(facet.members), PLACE))
        seen = x_axis.trimmed(self.seen_columns, own) if self._is_free("x") else self.seen_columns
        return x_axis.columns_axis(scene, self.places, names, seen, ticks)

    def _is_free(self, letter: str) -> bool:
        """Left to themselves, a model's layers against its layers fill their panel."""
        free = self.scene.view.free
        return letter in free if free else self.is_square

    def y_axis(self, facet: Facet) -> Axis:
        scene, seen, tokens = self.scene, self.seen_rows, self._tokens(facet)
        if self._is_free("y") or (tokens and "none" not in scene.view.free):
            own = [self._row_of[one.key] for one in facet.members]
            seen = x_axis.trimmed(seen, np.array(own))
        by, ticks = scene.encoding.rows, scene.encoding.ticks
        if tokens:
            names = [scene.label(ticks, tokens.get(row, "")) for row in range(len(self.rows))]
        else:
            names = [
                scene.label(*key[0]) if by else scene.name(key, self.down) for key in self.rows
            ]
        title = scene.heading(ticks if tokens else by)
        if self.is_square and title == plain(by):
            title = f"second {scene.result.axis}"
        column = scene.selection.columns.get(by)
        is_ordered = (
            column.is_ordered
            if column
            else self.is_square and scene.result.axis == scene.selection.axis
        )
        return Axis(
            scene.view.rowtitle or title,
            (seen.stop - 0.5, seen.start - 0.5),
            ticks=tuple(enumerate(names[seen], seen.start)),
            ordered=is_ordered and not tokens,
        )

    def marks(self, facet: Facet) -> Iterator[Mark]:
        if not facet.members:
            return
        scene, members = self.scene, self.shown(facet.members)
        points = np.concatenate([one.rows for one in members])
        rows = np.repeat([self._row_of[one.key] for one in members], [len(o.rows) for o in members])
        columns = np.searchsorted(self.places, scene.columns[PLACE][points])
        sources = np.full((len(self.rows), len(self.places)), -1)
        sources[rows, columns] = points
        yield self._cells(members, sources)
        yield from guides.upright_rules(scene, self.places)
        chosen = np.flatnonzero(np.isin(self.places, x_axis.chosen_places(scene)))
        yield from (guides.highlight(float(column)) for column in chosen)
        aside = 0.32 if self.text else 0.0  # Into the corner, clear of the cell's text.
        symbols: dict[Symbol, str] = {"diamond": SIGNIFICANT, "dot": TIED, "star": BEST}
        for symbol, test in symbols.items():
            if (marked := scene.columns[test][points]).any():
                yield Points(columns[marked] + aside, rows[marked] - aside, symbol, _MARK_COLOUR)

    def _cells(self, members: Sequence[Series], sources: Ints) -> Cells:
        """`sources` holds each cell's row of the result, or −1."""
        scene = self.scene
        texts = np.full(len(scene.texts) + 1, "", dtype=object)
        keys: list[Key] = [()] * len(self.rows)
        for series in members:
            name, along = scene.names[series.key], scene.encoding.along
            texts[series.rows] = (name and f"{name}\n") + scene.texts[series.rows]
            # Where series share a row, it goes by what they have in common.
            row = self._row_of[series.key]
            keys[row] = tuple(
                p for p in keys[row] or series.key if p in series.key and p[0] not in along
            )
        values = np.append(scene.columns["value"], np.nan)[sources]
        values[np.isinf(values)] = np.nan
        labels = cell_labels(scene, self.text, sources) if self.text else None
        if scene.view.zscale == "log":
            values[values <= 0] = np.nan
        return Cells(values, self.places, keys, texts[sources].tolist(), labels)

    def caption(self, sides: Collection[tuple[Axis, Axis]], has_blanks: bool) -> Iterator[str]:
        scene = self.scene
        if len({(x.limits, y.limits) for x, y in sides}) > 1:
            yield "The panels differ in their rows or columns."
        yield from self.facets.caption("z")
        yield from x_axis.relative_remark(scene)
        if scene.encoding.text:
            yield f"The cells' text is the {scene.heading(scene.encoding.text)}."
        if scene.view.reference:
            yield f"The reference, {scene.view.reference[1]}, is not drawn here."
        if not scene.named_places and len(set(np.diff(self.places).round(9))) > 1:
            x = scene.encoding.x
            what = f"{x}s" if scene.is_along_axis else f"values of {scene.heading(x)}"
            yield f"Columns are evenly spaced, though the {what} are not."
        if has_blanks:
            yield (
                "A blank cell is not among the top."
                if scene.view.top
                else "A blank cell has no value."
            )


def _has_blanks(panels: Sequence[Panel], x: Axis, y: Axis) -> bool:
    def seen(axis: Axis) -> slice:
        return slice(*(math.ceil(end) for end in sorted(axis.limits)))

    shown = (p.cells.values[seen(p.y or y), seen(p.x or x)] for p in panels if p.cells)
    return any(np.isnan(values).any() for values in shown)


def _places(scene: Scene) -> np.ndarray:
    view, places = scene.view, scene.places
    if view.x != "relative":
        low = -math.inf if view.xmin is None else view.xmin
        places = places[
            (places >= low) & (places <= (math.inf if view.xmax is None else view.xmax))
        ]
    if not len(places):
        message = f"No {scene.encoding.x} lies between xmin and xmax. Widen the range."
        raise ViewError(message, "xmax" if view.xmin is None else "xmin")
    return places
