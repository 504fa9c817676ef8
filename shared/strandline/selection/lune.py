"""The one test that every β-skeleton search comes down to."""

import numpy as np

from strandline.arrays import Bools, Floats
from strandline.selection.checks import ROUNDING


def in_lune(rr: Floats, rq: Floats, qq: Floats, beta: float, size: Floats | float) -> Bools:
    """Whether r lies strictly inside the lune of p and q, given dot products about p.

    `size` is p's distance from the true origin, which says how much of each coordinate is rounding.
    A point on the rim but for rounding is outside, so ties on a lattice fall the same way wherever
    it lies.
    """
    length = np.sqrt(qq)
    slack = ROUNDING * length * (size + 2 * length)
    inside: Bools = rq - rr / beta > slack
    if beta != 1:  # At 1, the lune's two balls are the same.
        inside &= (1 - 2 / beta) * rq + rr / beta < (1 - 1 / beta) * qq - slack
    return inside


def norms(vectors: Floats) -> Floats:
    """Squared lengths along the last axis."""
    squared: Floats = np.einsum("...i,...i->...", vectors, vectors)
    return squared
