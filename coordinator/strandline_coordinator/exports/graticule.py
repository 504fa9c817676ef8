"""Axes in world coordinates, for a picture that is drawn in cells."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from strandline.mission import Mission
from strandline_coordinator.exports.extents import Box, lattice

_SAMPLES = 257


def draw_graticule(axes: Axes, mission: Mission, view: Box) -> None:
    """Label the bottom and left edges where round coordinates cross them, and rule those lines."""
    across, up = np.linspace(view[:2], view[2:], _SAMPLES).T
    x, y = mission.projection.to_world(lattice(across, up)).T.reshape(2, _SAMPLES, _SAMPLES)
    if not mission.planar:
        x = np.unwrap(x, period=360)
        x += (np.unwrap(x[:, 0], period=360) - x[:, 0])[:, None]
    width, height = np.ptp(across), np.ptp(up)
    for axis, along, edge, field, length, hemispheres in (
        (axes.xaxis, across, x[0], x, width, "EW"),
        (axes.yaxis, up, y[:, 0], y, height, "NS"),
    ):
        locator = MaxNLocator(max(round(7 * length / max(width, height)), 2), steps=[1, 2, 5, 10])
        levels = np.asarray(locator.tick_values(edge.min(), edge.max()))
        places, labels = [], []
        for level in levels.tolist():
            for at in np.flatnonzero(np.diff(edge > level)):
                share = (level - edge[at]) / (edge[at + 1] - edge[at])
                places.append(along[at] + share * (along[at + 1] - along[at]))
                labels.append(_number(level) if mission.planar else _degrees(level, hemispheres))
        axis.set_ticks(places, labels)
        # Around a pole, longitude has a seam that would be drawn as a bundle of lines.
        smooth = np.ma.masked_where(abs(np.gradient(field)[0]) > np.ptp(field) / 8, field)
        axes.contour(across, up, smooth, levels, colors="k", alpha=0.1, linewidths=0.5,
                     negative_linestyles="solid")  # fmt: skip


def _number(value: float) -> str:
    return f"{round(value, 12) + 0:,.10g}".replace("-", "−")


def _degrees(angle: float, hemispheres: str) -> str:
    angle = round((angle + 180) % 360 - 180, 9)
    return f"{abs(angle):.11g}°" + ("" if angle in (0, -180) else hemispheres[angle < 0])
