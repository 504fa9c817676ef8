"""Algorithm 2 of Del Favero et al.: a summary of data whose classes overlap."""

from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from strandline.arrays import Floats, Ints
from strandline.selection.checks import as_number, as_points, as_signs
from strandline.selection.linear_svm import ON_MARGIN, fit_linear_svm
from strandline.selection.psv import psv_mask


def soft_margin_summary(X: ArrayLike, y: ArrayLike, C: float, *, degree: int = 1) -> Ints:
    """The sorted rows that violate a soft-margin SVM's margin, and the rest's potential SVs.

    The SVM is linear, or with `degree=2` has the kernel (1 + x·z)² about the points' mean (Del
    Favero et al., Algorithm 2 and Section VI). X is not rescaled, so C depends on its units.
    """
    points = as_points(X)
    signs = as_signs(y, len(points))
    C = as_number("C", C, 0, strict=True)
    if degree not in (1, 2):
        raise ValueError(f"degree must be 1 or 2, not {degree!r}")
    if degree == 2:
        points = _quadratic_features(points - points.mean(axis=0))
    w, b = fit_linear_svm(points, signs, C)
    return summary_rows(points, signs, points @ w + b)


def summary_rows(points: Floats, signs: Floats, scores: Floats) -> Ints:
    """Steps 3 to 5 of Algorithm 2, given the SVM's score at each point."""
    # A small C makes every score nearly the same, and the differences still count.
    tolerance = ON_MARGIN * min(1.0, float(scores.max() - scores.min()))
    kept = signs * scores < 1 - tolerance
    rest = np.flatnonzero(~kept)
    if len(rest):
        potential = psv_mask(points[rest], signs[rest])
        # The rest are separable, but a huge C can leave a gap too thin to tell; then all stay.
        kept[rest] = True if potential is None else potential
    return np.flatnonzero(kept)


def _quadratic_features(points: Floats) -> Floats:
    """Features whose dot products are (1 + x·z)², less the constant that the bias stands for."""
    products = [
        points[:, i] * points[:, j] * (1.0 if i == j else np.sqrt(2))
        for i, j in combinations_with_replacement(range(points.shape[1]), 2)
    ]
    return np.column_stack([np.sqrt(2) * points, *products])
