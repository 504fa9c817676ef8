"""Logistic regression on grids of Gaussian kernels, at several widths at once."""

from functools import lru_cache

import numpy as np

from strandline.arrays import Floats
from strandline_coordinator.mapping.fusion.descent import Singles, minimise

_SPACING = 1.4  # between kernels, in widths
_LEAST_CURVATURE = 0.002


class Kernels:
    """One grid of kernels for each width. A Gaussian is separable, so a grid is two products."""

    def __init__(self, shape: tuple[int, ...], widths: Floats) -> None:
        self.shape, self.widths = shape, widths
        self._bells = [(_bells(shape[0], width), _bells(shape[1], width)) for width in widths]
        self._sizes = [up.shape[1] * across.shape[1] for up, across in self._bells]
        self._starts = np.cumsum([0, *self._sizes]).tolist()[:-1]

    def for_each_kernel(self, for_each_width: Floats) -> Singles:
        return np.repeat(for_each_width.astype(np.float32), self._sizes)

    def draw(self, weights: Singles) -> Singles:
        """The weighted sum of the kernels at each pixel."""
        picture = np.zeros(self.shape, np.float32)
        for (up, across), start, size in zip(self._bells, self._starts, self._sizes, strict=True):
            picture += up @ (weights[start : start + size].reshape(up.shape[1], -1) @ across.T)
        return picture

    def gather(self, picture: Singles) -> Singles:
        """The transpose of `draw`."""
        return np.concatenate([(up.T @ picture @ across).ravel() for up, across in self._bells])

    def gather_squared(self, picture: Singles) -> Singles:
        return np.concatenate(
            [(up.T**2 @ picture @ across**2).ravel() for up, across in self._bells]
        )


@lru_cache(maxsize=64)
def _bells(pixels: int, width: float) -> Singles:
    """Kernels along one axis, as columns, scaled so that unit weights give unit variance."""
    spacing = max(_SPACING * width, 1)
    count = int(pixels / spacing) + 3
    centres = (np.arange(count) - (count - 1) / 2) * spacing
    distance = (np.arange(pixels)[:, None] - (pixels - 1) / 2 - centres) / width
    # Tails are cut off because denormal numbers are very slow to multiply.
    bells = np.where(np.abs(distance) < 5, np.exp(-(distance**2) / 2), 0)
    scaled: Singles = (bells / np.sqrt((bells**2).sum(axis=1).mean())).astype(np.float32)
    return scaled


def regress(
    kernels: Kernels,
    counts: Floats,
    prior: Singles,
    noise: Floats | float,
    start: Singles,
    steps: int,
) -> Singles:
    """The most probable weights, given that each has the standard deviation `prior`.

    A reading is taken to be +1 with probability noise + (1 − 2 noise) σ(f).
    """
    seen = np.flatnonzero(counts.sum(axis=0))
    positive, negative = counts.reshape(2, -1)[:, seen].astype(np.float32)
    flipped = np.broadcast_to(noise, kernels.shape).ravel()[seen].astype(np.float32)
    faithful, precision = 1 - 2 * flipped, prior**-2
    picture = np.zeros(kernels.shape, np.float32)

    def chances(weights: Singles) -> tuple[Singles, Singles, Singles]:
        """Of reading +1 and -1 in each pixel, and how fast they change with f."""
        odds = np.exp(kernels.draw(weights).take(seen).clip(-30, 30))
        low = 1 / (1 + odds)
        high = faithful * odds * low
        return flipped + high, flipped + faithful * low, high * low

    def cost(weights: Singles) -> tuple[float, Singles]:
        up, down, rate = chances(weights)
        picture.reshape(-1)[seen] = (negative / down - positive / up) * rate
        pull = precision * weights
        misfit = -(positive * np.log(up) + negative * np.log(down)).sum(dtype=np.float64)
        return float(misfit) + float(pull @ weights) / 2, kernels.gather(picture) + pull

    up, down, rate = chances(start)
    picture.reshape(-1)[seen] = (positive + negative) * (rate**2 / (up * down) + _LEAST_CURVATURE)
    return minimise(cost, start, 1 / (precision + kernels.gather_squared(picture)), steps)
