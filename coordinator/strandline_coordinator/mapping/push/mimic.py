"""A coarse grid of small whole numbers that draws nearly the same map as a fine one."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from strandline.arrays import Bools
from strandline.model.boundary import LOG_ODDS_STEP, Boundary, kernel_taps
from strandline_coordinator.mapping.fusion.descent import Singles

#: Log-odds beyond this, a probability of 0.977, are not worth a byte.
_SURE = 3.75
#: How much the ground away from the boundary counts, where only the confidence is at stake.
_ELSEWHERE = 0.004
#: What a step between neighbouring weights must earn, since plain grids take fewer bytes.
_THRIFT = 0.001
#: Kernels that are three apart do not overlap, so each of these sets can be changed at once.
_APART = [np.s_[row::3, column::3] for row, column in product((0, 2, 1), repeat=2)]


class Mimic:
    """Weighted least squares, in which the ground beside the boundary counts far the most."""

    def __init__(self, full: Boundary) -> None:
        self._extent = full.extent
        shape = max(full.weights.shape[0], 2), max(full.weights.shape[1], 2)
        log_odds = resample(full.weights, shape) * np.float32(full.gain * LOG_ODDS_STEP)
        surveyed = resample(full.coverage, shape) > 0.4
        self._sure = min(_SURE, max(float(np.abs(log_odds).max()), LOG_ODDS_STEP))
        self._target = log_odds.clip(-self._sure, self._sure) / np.float32(self._sure)

        # An error in log-odds moves the boundary furthest where the slope is least.
        slope = np.hypot(*np.gradient(log_odds)) + 0.02
        beside = np.exp(-np.minimum(2 * (log_odds / slope) ** 2, 30)) / slope
        elsewhere = _ELSEWHERE * (0.3 + 1 / np.cosh(self._target * self._sure / 2))
        self._importance = ((beside + elsewhere) * np.where(surveyed, 1, 0.1)).astype(np.float32)

    def at(self, kernels: int, levels: int, coverage: Bools) -> Boundary:
        """A copy with so many kernels along its longer side, and weights within ±`levels`."""
        gain = math.ceil(self._sure / levels / LOG_ODDS_STEP)
        levels = round(self._sure / gain / LOG_ODDS_STEP)
        weights = _Problem(self._target, self._importance, kernels, levels).solve()
        return Boundary(self._extent, weights.astype(np.int8), gain, coverage)


class _Problem:
    def __init__(self, target: Singles, importance: Singles, kernels: int, levels: int) -> None:
        scale = min(kernels / max(target.shape), 1)
        up, across = (_bells(pixels, math.ceil(pixels * scale)) for pixels in target.shape)
        self._up, self._across, self._importance, self._levels = up, across, importance, levels
        self._stiffness = up.T**2 @ importance @ across**2
        self._pull = levels * (up.T @ (importance * target) @ across)
        self._weights = levels * (up.T @ target @ across) / np.outer(up.sum(0), across.sum(0))
        self._free = np.ones(self._weights.shape, np.bool_)

    def solve(self) -> Singles:
        for _ in range(3):
            self._relax()
        # Rounding a ninth at a time lets the rest make up for what each rounding loses.
        for part in _APART:
            self._weights[part], self._free[part] = np.rint(self._weights[part]), False
            self._relax()
        for part in _APART * 3:
            self._nudge(part)
        weights: Singles = self._weights
        return weights

    def _push(self, weights: Singles) -> Singles:
        drawn = self._up @ weights @ self._across.T
        return self._up.T @ (self._importance * drawn) @ self._across

    def _relax(self) -> None:
        """A few steps of conjugate gradients on the weights that can still move."""
        weights = self._weights
        residual = self._pull - self._push(weights)
        movable = self._free & ((np.abs(weights) < self._levels) | (weights * residual < 0))
        direction, before = np.zeros_like(weights), 1.0
        for _ in range(4):
            step = residual * movable / self._stiffness
            if (progress := float(np.vdot(step, residual))) < 1e-9:
                break
            direction, before = step + progress / before * direction, progress
            pushed = self._push(direction)
            length = progress / float(np.vdot(direction, pushed))
            weights, residual = weights + length * direction, residual - length * pushed
        self._weights = weights.clip(-self._levels, self._levels)

    def _nudge(self, part: tuple[slice, slice]) -> None:
        """Move each of these weights by one, if that fits better or codes more cheaply."""
        residual = (self._pull - self._push(self._weights))[part]
        padded = np.pad(self._weights, 1, mode="edge")
        around = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
        moves = np.array([0, -1, 1], np.float32)[:, None, None]
        tried = self._weights[part] + moves
        cost = moves**2 * self._stiffness[part] - 2 * moves * residual
        for neighbours in around:
            cost += _THRIFT * self._levels**2 * np.abs(tried - neighbours[part])
        cost[np.abs(tried) > self._levels] = np.inf
        self._weights[part] += moves.ravel()[cost.argmin(axis=0)]


def resample(grid: NDArray[np.int8] | Bools, shape: tuple[int, int]) -> Singles:
    """What a grid of kernels draws at the centres of a grid of pixels."""
    up, across = (_bells(*sizes) for sizes in zip(shape, grid.shape, strict=True))
    drawn: Singles = up @ grid.astype(np.float32) @ across.T
    return drawn


def _bells(pixels: int, kernels: int) -> Singles:
    """Each kernel's height at each pixel of one axis."""
    indices, heights = kernel_taps((np.arange(pixels) + 0.5) / pixels, kernels)
    bells = np.zeros((pixels, kernels), np.float32)
    np.add.at(bells, (np.arange(pixels), indices), heights)
    return bells
