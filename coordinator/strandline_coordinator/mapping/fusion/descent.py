"""L-BFGS in single precision. SciPy's spends longer on each step than a whole map takes to draw."""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]

_MEMORY = 6
_SHORTEST_STEP = 1e-4


def minimise(
    cost: Callable[[Singles], tuple[float, Singles]], start: Singles, scale: Singles, steps: int
) -> Singles:
    """Descend `cost`, which gives a value and a gradient. `scale` guesses its inverse Hessian."""
    here = start
    value, gradient = cost(here)
    history: deque[tuple[Singles, Singles, float]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        direction = -_newton_step(gradient, history, scale)
        slope, length = float(direction @ gradient), 1.0
        while True:
            there = here + length * direction
            new_value, new_gradient = cost(there)
            if new_value < value + 1e-4 * length * slope:
                break
            length /= 4
            if length < _SHORTEST_STEP:
                return here
        moved, turned = there - here, new_gradient - gradient
        if (curvature := float(moved @ turned)) > 1e-10:
            history.append((moved, turned, curvature))
        here, value, gradient = there, new_value, new_gradient
    return here


def _newton_step(
    gradient: Singles, history: deque[tuple[Singles, Singles, float]], scale: Singles
) -> Singles:
    step, shares = gradient.copy(), []
    for moved, turned, curvature in reversed(history):
        shares.append(float(moved @ step) / curvature)
        step -= shares[-1] * turned
    step *= scale
    if history:
        _, turned, curvature = history[-1]
        step *= curvature / float(turned @ (scale * turned))
    for (moved, turned, curvature), share in zip(history, reversed(shares), strict=True):
        step += (share - float(turned @ step) / curvature) * moved
    return step
