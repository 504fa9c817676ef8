"""Algorithm 1 in the plane, where it needs no linear programme.

The lines that separate two classes turn between two inner tangents. The potential support vectors
are the points on those tangents, and on the stretch of each class's hull that lies between them.
Points are complex numbers here, so that multiplying turns them.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandline.arrays import Bools, Floats
from strandline.selection.checks import ROUNDING

Plane = NDArray[np.complex128]


class _Tangent(NamedTuple):
    angle: float  # of its normal, from the direction in which the classes' means differ
    normal: complex
    upper: complex  # where it touches each class
    lower: complex


def plane_psv(X: Floats, positive: Bools) -> Bools | None:
    """Which rows are potential support vectors, or None if no line separates the classes."""
    points = np.empty(len(X), np.complex128)
    # Stretching an axis changes no answer, and this makes rounding the same size along both.
    for axis, column in zip((points.real, points.imag), X.T, strict=True):
        np.divide(column, max(column.max(), -column.min()) or 1.0, out=axis)
    upper, lower = points[positive], points[~positive]
    if len(upper) == 0 or len(lower) == 0:
        return _on_hull(points)

    apart = complex(upper.sum() / len(upper) - lower.sum() / len(lower))
    apart = apart / abs(apart) if apart else 1
    first, last = (_inner_tangent(upper, lower, apart, turn) for turn in (1, -1))
    if first is None or last is None:
        return None
    normal = apart * cmath.rect(1, (first.angle + last.angle) / 2)
    if _heights(upper, normal).min() - _heights(lower, normal).max() <= ROUNDING:
        return None

    kept = np.empty(len(X), np.bool_)
    kept[positive] = _facing(upper, first.upper, last.upper, -normal)
    kept[~positive] = _facing(lower, first.lower, last.lower, normal)
    return kept | _on_tangent(points, first) | _on_tangent(points, last)


def _heights(points: Plane, normal: complex) -> Floats:
    heights: Floats = points.view(np.float64).reshape(-1, 2) @ np.array([normal.real, normal.imag])
    return heights


def _inner_tangent(upper: Plane, lower: Plane, apart: complex, turn: int) -> _Tangent | None:
    """Turn a line one way, each time just far enough to clear the pair that it splits worst."""
    angle, normal = -turn * math.pi / 2, -turn * 1j * apart
    while turn * angle < math.pi / 2 + 1e-6:  # Further round, it would swap the classes' means.
        above = complex(upper[_heights(upper, normal).argmin()])
        below = complex(lower[_heights(lower, normal).argmax()])
        across = (above - below) / normal
        if across.real >= -ROUNDING:
            return _Tangent(angle, normal, above, below)
        angle += turn * math.atan2(-across.real, turn * across.imag)
        normal = -turn * 1j * (above - below) / abs(across)
    return None


def _on_tangent(points: Plane, tangent: _Tangent) -> Bools:
    height = np.abs(_heights(points, tangent.normal) - (tangent.upper / tangent.normal).real)
    # The closer the two points that fix a line, the less sure is its course far from them.
    doubt = ROUNDING / max(abs(tangent.upper - tangent.lower), ROUNDING)
    near: Bools = height <= ROUNDING + 3 * doubt
    near[near] = height[near] <= ROUNDING + doubt * np.abs(points[near] - tangent.upper)
    return near


def _on_hull(points: Plane) -> Bools:
    along = max(points.real, points.imag, key=lambda axis: axis.max() - axis.min())
    start, end = complex(points[along.argmin()]), complex(points[along.argmax()])
    return _on_arc(points, start, end) | _on_arc(points, end, start)


def _facing(points: Plane, start: complex, end: complex, outward: complex) -> Bools:
    """Which points lie on the hull between two of its points, on the side that faces outward."""
    if ((end - start) / outward).imag > 0:
        start, end = end, start
    return _on_arc(points, start, end)


def _on_arc(points: Plane, start: complex, end: complex) -> Bools:
    """Which points lie on the hull to the left of a chord: quickhull, keeping collinear points."""
    if abs(end - start) <= ROUNDING:
        return np.abs(points - start) <= 2 * ROUNDING
    kept = np.zeros(len(points), np.bool_)
    chords = [(start, end, np.arange(len(points)), points)]
    while chords:
        start, end, rows, points = chords.pop()
        normal = 1j * (end - start) / abs(end - start)
        height, level = _heights(points, normal), (start / normal).real
        apex = height.argmax()
        outside = height >= level - ROUNDING
        if height[apex] <= level + ROUNDING:
            kept[rows[outside]] = True
            continue
        kept[rows[apex]], outside[apex], corner = True, False, complex(points[apex])
        rows, points = rows[outside], points[outside]
        if len(rows):
            chords += [(start, corner, rows, points), (corner, end, rows, points)]
    return kept
