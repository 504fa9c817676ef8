"""The papers' definitions, written as plainly as they can be, and awkward inputs to try on them."""

from fractions import Fraction

import numpy as np
from scipy.optimize import linprog

# Ways to lay out whole-number points that change no answer on paper, as (spacing, origin).
PLACINGS = [(1, 0), (0.1, 0), (1, 1e6), (0.1, 1e6), (1 / 3, -1e3)]


def lattice_points(rng, count, dimensions, side=6):
    """Whole-number points, rich in copies and in collinear and cocircular sets."""
    return rng.integers(0, rng.integers(1, side + 1, dimensions), (count, dimensions))


def separable_labels(rng, X):
    heights = X @ rng.integers(-3, 4, X.shape[1])
    return np.where(heights > rng.choice(heights), 1, -1)


def psv_by_lp(X, y):
    """Problem 14 for each row, after the null-space test."""
    rows = []
    for i in range(len(X)):
        delta = (X[i] - X) * y[:, None]
        has_null_space = np.linalg.matrix_rank(delta) < X.shape[1]
        best = linprog(delta.sum(axis=0), A_ub=delta, b_ub=np.zeros(len(X)), bounds=(-1, 1))
        if has_null_space or best.fun < -1e-7:
            rows.append(i)
    return rows


def distance_table(X):
    return ((X[:, None] - X) ** 2).sum(axis=2)


def fill_order(table):
    """Every row but the last, in the order in which Algorithm 3 removes them."""
    table = table + np.diag(np.full(len(table), np.inf))
    left, removed = list(range(len(table))), []
    while len(left) > 1:
        nearest = np.sort(table[np.ix_(left, left)], axis=1)[:, :2]
        removed.append(left.pop(min(range(len(left)), key=lambda i: (*nearest[i], -i))))
    return removed


def skeleton_by_brute_force(X, beta):
    """Exact for whole-number points: r blocks pq if β max(a, b) + (2 − β) min(a, b) < β d."""
    top, bottom = Fraction(str(beta)).as_integer_ratio()
    table, edges = distance_table(X), []
    for p, a in enumerate(table):
        reach = top * np.maximum(a, table) + (2 * bottom - top) * np.minimum(a, table)
        edges += [[p, q] for q in np.flatnonzero(reach.min(axis=1) >= top * a).tolist() if q > p]
    return edges


def border_of(edges, y):
    return sorted({end for p, q in edges if y[p] != y[q] for end in (p, q)})
