"""The pixels on which tiles are worked, which run a margin beyond them. Lengths are in tiles."""

import numpy as np

from strandline.arrays import Floats, Ints

MARGIN = 1 / 8


def steps_over(pixels: int) -> Floats:
    """Where the pixels' corners lie along either axis."""
    extra = round(MARGIN * pixels)
    return np.arange(-extra, pixels + extra + 1) / pixels


def resample(plane: Floats, steps: Floats, across: Floats, up: Floats) -> Floats:
    """A plane that is known at `steps` on both axes, interpolated onto another grid."""
    return _hats(steps, up) @ plane @ _hats(steps, across).T


def corners(at: Floats, side: int) -> Ints:
    """The flat indices of the four corners around each row and column, which are in fractions."""
    row, column = np.minimum(at.astype(np.int64), side - 2)
    around: Ints = row * side + column + np.array([[0], [1], [side], [side + 1]])
    return around


def _hats(steps: Floats, at: Floats) -> Floats:
    position = (at.clip(steps[0], steps[-1]) - steps[0]) / (steps[1] - steps[0])
    before, rows = np.minimum(position.astype(np.int64), len(steps) - 2), np.arange(len(at))
    hats = np.zeros((len(at), len(steps)))
    hats[rows, before], hats[rows, before + 1] = 1 + before - position, position - before
    return hats
