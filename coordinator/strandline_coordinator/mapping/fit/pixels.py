"""The pixels on which tiles are worked, which run a margin beyond them. Lengths are in tiles."""

import numpy as np

from strandline.arrays import Floats

MARGIN = 1 / 8


def steps_over(pixels: int) -> Floats:
    """Where the pixels' corners lie along either axis."""
    extra = round(MARGIN * pixels)
    return np.arange(-extra, pixels + extra + 1) / pixels


def resample(plane: Floats, steps: Floats, across: Floats, up: Floats) -> Floats:
    """A plane that is known at `steps` on both axes, interpolated onto another grid."""
    return _hats(steps, up) @ plane @ _hats(steps, across).T


def _hats(steps: Floats, at: Floats) -> Floats:
    apart = (at.clip(steps[0], steps[-1])[:, None] - steps) / (steps[1] - steps[0])
    hats: Floats = np.maximum(1 - np.abs(apart), 0)
    return hats
