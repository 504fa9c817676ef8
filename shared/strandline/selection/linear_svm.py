"""The soft-margin linear SVM of Del Favero et al., problems 10 and 11, in numpy alone.

A primal-dual interior-point method (Mehrotra's) takes a dozen or two steps of O(n d²) whatever C
is, and duplicate or collinear points, which stall active-set and coordinate methods, cost it
nothing.
"""

import numpy as np

from strandline.arrays import Floats, Ints
from strandline.selection.checks import ROUNDING

#: A margin this close to 1 is 1, as far as the solver can tell.
ON_MARGIN = 1e-5

_GAP = 1e-12  # Stop when the duality gap is this share of the objective.
_MOST_STEPS = 300


def fit_linear_svm(X: Floats, y: Floats | Ints, C: float) -> tuple[Floats, float]:
    """Minimise ½‖w‖² + C Σ max(0, 1 − y(w·x + b)), for labels of +1 and -1 (problem 10).

    w is exactly zero where no line beats calling everything one class. Where a range of b is
    optimal, b is its middle, as in LIBSVM.
    """
    signs = np.where(y > 0, 1.0, -1.0)
    flat, flat_bias = np.zeros(X.shape[1]), float(np.sign(signs.sum()))
    flat_loss = len(signs) - abs(signs.sum())
    centre = X.mean(axis=0)
    centred = X - centre
    coordinates, axes = principal_axes(centred, noise=ROUNDING * np.abs(centre))
    if flat_loss == 0 or len(axes) == 0:
        return flat, flat_bias

    penalty = np.append((axes**2).sum(axis=1) / C, 0.0)
    w = _minimise(np.vstack([coordinates.T * signs, signs]), penalty)[:-1] @ axes
    scores = centred @ w
    bias = _best_bias(scores, signs)
    loss = w @ w / (2 * C) + np.maximum(1 - signs * (scores + bias), 0).sum()
    if loss >= flat_loss * (1 - ROUNDING):
        return flat, flat_bias
    return w, bias - float(w @ centre)


def fit_without_bias(X: Floats, signs: Floats, C: float) -> Floats:
    """Minimise ½‖w‖² + C Σ max(0, 1 − y w·x): problem 11, once X has a column of ones."""
    coordinates, axes = principal_axes(X, noise=np.zeros(X.shape[1]))
    w: Floats = _minimise(coordinates.T * signs, (axes**2).sum(axis=1) / C) @ axes
    return w


def principal_axes(X: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Coordinates of unit spread and orthogonal axes, such that coordinates = X @ axes.T.

    Directions in which the points differ only by rounding are left out.
    """
    left, spread, right = np.linalg.svd(X, full_matrices=False)
    spread /= np.sqrt(len(X))
    real = spread > np.abs(right) @ noise + ROUNDING * spread[0]
    return left[:, real] * np.sqrt(len(X)), right[real] / spread[real, None]


def _best_bias(scores: Floats, signs: Floats) -> float:
    # As b rises, the loss's slope starts at minus the number of positives and gains 1 at each kink.
    kinks, positives = np.sort(signs - scores), np.count_nonzero(signs > 0)
    return float(kinks[positives - 1] + kinks[positives]) / 2


def _minimise(A: Floats, penalty: Floats) -> Floats:
    """The z that minimises ½ Σ penalty z² + Σ max(0, 1 − z @ A). A has a column for each point."""
    z = np.zeros(len(A))
    # Rows: each point's multiplier α and 1 − α, then the slacks that they complement, which are
    # its margin's surplus and its loss ξ.
    state = np.repeat([[0.5], [0.5], [1.0], [2.0]], A.shape[1], axis=1)
    multipliers, slacks = state[:2], state[2:]
    change = np.empty_like(state)
    diagonal = np.diag_indices(len(A))

    def newton(target: Floats) -> tuple[Floats, float]:
        """Fill `change`, to move each slack by `target` at fixed multipliers. Also: how far."""
        pull = weight * (target[0] - target[1])
        step = np.linalg.solve(normal, A @ pull - residual)
        np.subtract(pull, step @ weighted, out=change[0])
        np.negative(change[0], out=change[1])
        np.subtract(target, ratio * change[:2], out=change[2:])
        return step, 1 / max(1.0, -1.005 * float((change / state).min()))

    for _ in range(_MOST_STEPS):
        gap, gradient = float(np.vdot(multipliers, slacks)), penalty * z
        if gap <= _GAP * (gradient @ z / 2 + slacks[1].sum()):
            break
        residual = gradient - A @ multipliers[0]
        ratio = slacks / multipliers
        weight = 1 / (ratio[0] + ratio[1])
        weighted = A * weight
        normal = weighted @ A.T
        normal[diagonal] = normal[diagonal] * (1 + ROUNDING) + penalty

        _, length = newton(-slacks)
        ahead = state + length * change
        centring = (float(np.vdot(ahead[:2], ahead[2:])) / gap) ** 3 * gap / slacks.size
        step, length = newton((centring - length * change[:2] * change[2:]) / multipliers - slacks)
        z += length * step
        state += length * change
    return z
