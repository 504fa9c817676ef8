"""The map as a PNG, in true proportions."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline
from shapely.geometry.base import BaseGeometry

from strandline.arrays import Floats, Ints
from strandline.mission import Mission
from strandline.mission.geography import Area
from strandline_coordinator.exports.graticule import draw_graticule
from strandline_coordinator.exports.shapes import (
    SURE,
    Box,
    Shapes,
    area_outline,
    paths_in_cells,
    true_line,
)
from strandline_coordinator.exports.site_sketch import SiteSketch
from strandline_coordinator.storage.history import load_fit
from strandline_coordinator.storage.store import Store

# Orange and blue stay apart under every common colour blindness. The page uses the same.
_FILL = {1: "#f5d7a1", -1: "#a9d0ea"}
_INK = {1: "#b45f06", -1: "#0b5c9c"}
_MARKER = {1: "^", -1: "o"}
_TEXT, _MUTED, _TRUTH = "#16232e", "#5b6875", "#a3197d"
_UNSURVEYED: dict[str, Any] = {"facecolor": "#e6e8ea", "edgecolor": "#c3c8cd", "hatch": "////"}
_UNCERTAIN: dict[str, Any] = {"facecolor": "white", "alpha": 0.62}

_MOST_SITES, _MOST_READINGS = 5000, 60_000
_MAP_INCHES, _DPI = 7.5, 130
_MARGINS = 1.0, 0.5, 2.7, 0.85  # inches: left, bottom, right (the legend's), top
_LONGEST_NAME = 22


def draw_map(
    store: Store,
    path: Path,
    *,
    readings: tuple[Floats, Ints] | None = None,
    truth: Callable[[Floats], Ints] | None = None,
    confidence: float = SURE,
) -> None:
    """Only a rehearsal knows the `readings` (world coordinates and labels) and the `truth`."""
    mission, fit = store.mission, load_fit(store)
    shapes, sketch = Shapes(mission, fit.boundary), SiteSketch(_MOST_SITES)
    sites = sketch.update(store)
    view = _view(mission, shapes.surveyed)
    figure, axes = _blank_map(view)
    chart = _Chart(axes, mission)

    for label in (1, -1):
        chart.fill(shapes.region(label), chart.name(label), facecolor=_FILL[label])
    chart.fill(shapes.uncertain(confidence), None, **_UNCERTAIN)
    doubt = f"under {confidence * 100:.6g}% sure"
    chart.legend.append(Patch(facecolor="#f6f3ec", edgecolor="#d5d9dd", label=doubt))
    chart.legend.append(Patch(label="not surveyed", linewidth=0, **_UNSURVEYED))
    draw_graticule(axes, mission, view)
    chart.stroke(shapes.line(), "boundary", color=_TEXT, linewidth=1.4, zorder=5)
    if truth is not None:
        line = true_line(mission, truth)
        chart.stroke(line, "true boundary", color=_TRUTH, linewidth=0.9, dashes=(3, 1.5), zorder=4)
    chart.stroke(area_outline(mission), "mission area", color=_MUTED, linewidth=0.7)
    if readings is not None:
        chart.readings(*readings)
    chart.sites(sites["xy"], np.where(sites["positive"] > sites["negative"], 1, -1))

    count = f"{len(sites):,} {'merged ' * sketch.is_merged}sites"
    chart.finish(f"{fit.readings:,} readings, {count}" if fit.version else "No evidence yet")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, format="png", dpi=_DPI)


class _Chart:
    """Draws in cells, and gathers the legend as it goes."""

    def __init__(self, axes: Axes, mission: Mission) -> None:
        self._axes, self._mission = axes, mission
        self.legend: list[Artist] = []

    def name(self, label: int) -> str:
        name = self._mission.class_name(label)
        return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"

    def fill(self, shape: BaseGeometry, name: str | None, **style: Any) -> None:
        rings = [Outline(ring, closed=True) for ring in paths_in_cells(self._mission, shape)]
        self._axes.add_artist(PathPatch(Outline.make_compound_path(*rings), linewidth=0, **style))
        if name is not None:
            self.legend.append(Patch(label=name, **style))

    def stroke(self, shape: BaseGeometry, name: str, **style: Any) -> None:
        gap = np.full((1, 2), np.nan)
        lines = [part for line in paths_in_cells(self._mission, shape) for part in (line, gap)]
        self.legend += self._axes.plot(*np.vstack([gap, *lines]).T, label=name, **style)

    def readings(self, world: Floats, labels: Ints) -> None:
        every = np.s_[:: len(labels) // _MOST_READINGS + 1]
        cells, labels = self._mission.frame.to_cells(world[every]), labels[every]
        size = float(np.clip(220 / np.sqrt(len(cells) + 1), 1.1, 4))
        for label in (1, -1):
            style: dict[str, Any] = {"ls": "", "marker": ".", "color": _INK[label], "mew": 0}
            self._axes.plot(*cells[labels == label].T, markersize=size, alpha=0.45, **style)
            self.legend.append(Line2D([], [], label=f"reading: {self.name(label)}", ms=5, **style))

    def sites(self, cells: Floats, labels: Ints) -> None:
        size = float(np.clip(150 / np.sqrt(len(cells) + 1), 2.5, 5.5))
        for label in (1, -1):
            style: dict[str, Any] = {"ls": "", "marker": _MARKER[label], "color": _INK[label]}
            self._axes.plot(*cells[labels == label].T, ms=size, mec="white", mew=0.4, **style)
            self.legend.append(Line2D([], [], label=f"site: {self.name(label)}", ms=5, **style))

    def finish(self, subtitle: str) -> None:
        mission, axes = self._mission, self._axes
        title = f"{self.name(1)} and {self.name(-1)}"
        if mission.threshold is not None:
            title = f"{(mission.value or 'value')[:40]} at {mission.threshold:g}: {title}"
        above: dict[str, Any] = {"xycoords": axes, "textcoords": "offset points"}
        heading = axes.annotate(title, (0, 1), (0, 27), size=14, weight="bold", c=_TEXT, **above)
        axes.annotate(subtitle, (0, 1), (0, 10), size=10, color=_MUTED, **above)
        # Labels are set afterwards, since a legend hides any that starts with an underscore.
        legend = axes.legend(
            self.legend, ["?"] * len(self.legend), loc="upper left", bbox_to_anchor=(1.01, 1),
            frameon=False, fontsize=9.5, labelcolor=_TEXT, labelspacing=0.7, borderaxespad=0,
        )  # fmt: skip
        for text, handle in zip(legend.get_texts(), self.legend, strict=True):
            text.set(text=handle.get_label(), parse_math=False)
        heading.set_parse_math(False)


def _view(mission: Mission, surveyed: BaseGeometry) -> Box:
    """The mission's area, unless the survey would be a speck in it. Never a thin strip."""
    low, high = np.reshape(mission.extent, (2, 2))
    if not surveyed.is_empty:
        box = np.reshape(Area(mission.planar, *surveyed.bounds).extent(mission.frame), (2, 2))
        if np.ptp(box, axis=0).max() < mission.side / 2:
            low, high = box
    size = high - low
    half = np.maximum(size + 0.03 * size.max(), 0.45 * size.max()) / 2
    (left, bottom), (right, top) = (low + high) / 2 - half, (low + high) / 2 + half
    return left, bottom, right, top


def _blank_map(view: Box) -> tuple[Figure, Axes]:
    size = np.subtract(view[2:], view[:2])
    size *= _MAP_INCHES / size.max()
    page = size + _MARGINS[:2] + _MARGINS[2:]
    figure = Figure(figsize=(page[0], page[1]))
    (left, bottom), (width, height) = _MARGINS[:2] / page, size / page
    axes = figure.add_axes((left, bottom, width, height))
    axes.set(xlim=view[::2], ylim=view[1::2], autoscale_on=False)
    axes.patch.set(linewidth=0, **_UNSURVEYED)
    axes.tick_params(colors=_MUTED, labelsize=9)
    axes.spines[:].set_color("#aab2ba")
    return figure, axes
