"""Proposition 6 of Del Favero et al., in a form that is sound."""

import math

import numpy as np
from numpy.typing import ArrayLike

from strandline.arrays import Floats, Ints
from strandline.selection.checks import as_number, as_points, as_signs
from strandline.selection.linear_svm import ON_MARGIN, fit_without_bias


def one_step_discardable(X: ArrayLike, y: ArrayLike, C: float, radius: float) -> Ints:
    """The sorted rows that no single new point with ‖x*‖ ≤ radius can make support vectors.

    The SVM is problem 11, whose bias is the weight of a 1 appended to each point, x̄ = (x, 1). The
    new point moves w by at most C‖x̄*‖, so a row is safe if y w·x̄ > 1 + C‖x̄*‖‖x̄‖. The condition
    is sufficient, not necessary. Unlike the other functions, this returns the rows to drop.
    """
    points = as_points(X)
    signs = as_signs(y, len(points))
    C = as_number("C", C, 0, strict=True)
    radius = as_number("radius", radius, 0)
    extended = np.column_stack([points, np.ones(len(points))])
    margins = signs * (extended @ fit_without_bias(extended, signs, C))
    greatest_shift = C * math.hypot(radius, 1) * np.linalg.norm(extended, axis=1)
    return np.flatnonzero(margins > 1 + ON_MARGIN + greatest_shift)


def one_step_candidates(points: Floats, y: Ints, C: float, radius: float | None) -> Ints:
    """The rows that `one_step_discardable` leaves. By default the radius just holds the points."""
    if radius is None:
        radius = float(np.linalg.norm(points, axis=1).max())
    return np.delete(np.arange(len(points)), one_step_discardable(points, y, C, radius))
