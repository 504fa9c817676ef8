"""Algorithm 1 of Del Favero et al.: the points of separable data that can ever matter."""

import numpy as np
from numpy.typing import ArrayLike

from strandline.arrays import Bools, Floats, Ints
from strandline.selection.checks import as_points, as_signs
from strandline.selection.psv_plane import plane_psv


def potential_support_vectors(X: ArrayLike, y: ArrayLike) -> Ints:
    """The sorted rows that are, or that more data could make, hard-margin support vectors.

    These are the points through which some hyperplane passes that has neither class on its wrong
    side (Del Favero et al., Proposition 4). With one class, they are the boundary of its hull.
    Raises ValueError unless a hyperplane separates the classes strictly.
    """
    points = as_points(X)
    return psv_rows(points, as_signs(y, len(points)))


def psv_rows(points: Floats, signs: Floats) -> Ints:
    """`potential_support_vectors`, for input that has been checked."""
    kept = psv_mask(points, signs)
    if kept is None:
        raise ValueError(
            "the classes are not linearly separable; use soft_margin_summary for data that overlap"
        )
    return np.flatnonzero(kept)


def psv_mask(points: Floats, signs: Floats) -> Bools | None:
    """Which rows are potential support vectors, or None if the classes are not separable."""
    if points.shape[1] == 2:
        return plane_psv(points, signs > 0)
    from strandline.selection.psv_space import space_psv  # loads scipy

    return space_psv(points, signs)
