"""Algorithm 3 of Del Favero et al.: thin points until k are left that still fill their region."""

import heapq
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from strandline.arrays import Floats, Ints
from strandline.selection.checks import ROUNDING, as_count, as_points
from strandline.selection.neighbours import Distance, Search, euclidean_search, exhaustive_search

Kernel = Callable[[Floats, Floats], ArrayLike]

_LISTED = 10  # How many neighbours are looked up for each point at first.
_FEW = 64  # So few points are thinned in one round, each with every neighbour listed.


def fill(
    X: ArrayLike, k: int, *, weights: ArrayLike | None = None, kernel: Kernel | None = None
) -> Ints:
    """The sorted rows of k points that cover the region of X, or all rows if there are no more.

    Each step removes an end of a closest pair: the one whose second neighbour is nearer, then the
    later row (Del Favero et al., Algorithm 3). Distance is Euclidean, unless one of Remark 7's is
    given: `weights`, the matrix Σ of (x − z)ᵀ Σ (x − z) or its diagonal; or `kernel`, a function
    from two arrays of points to their Gram matrix.
    """
    points = as_points(X)
    k = as_count("k", k, 0)
    if weights is not None and kernel is not None:
        raise ValueError("give either weights or kernel, not both")
    if weights is not None:
        points = points @ _square_root(weights, points.shape[1])
    if kernel is not None and not callable(kernel):
        raise ValueError(f"kernel must be a function of two arrays of points, not {kernel!r}")
    if k == 0 or k >= len(points):
        return np.arange(min(k, len(points)))

    rows = _without_third_copies(points, k)
    if kernel is None:
        grain, searcher = _grain(points), euclidean_search
    else:
        points, distance = _in_feature_space(points, kernel)
        grain = _grain(np.sqrt(np.abs(points[:, -1:])))

        def searcher(points: Floats) -> Search:
            return exhaustive_search(points, distance)

    while len(rows) > k:
        # Searching afresh whenever half have gone keeps the neighbour lists short.
        target = k if len(rows) <= _FEW else max(k, len(rows) // 2)
        left = points[rows]
        rows = rows[_thin(left, target, searcher(left), grain)]
    return rows


def _thin(points: Floats, target: int, search: Search, grain: float) -> list[bool]:
    """Which points are left when Algorithm 3 has cut them down to `target`."""
    alive = [True] * len(points)

    def look_up(queries: Floats, count: int) -> tuple[list[list[float]], list[list[int]]]:
        distances, rows = search(queries, min(count, len(points)))
        return np.rint(distances / grain).tolist(), rows.tolist()

    distances, neighbours = look_up(points, _FEW if len(points) <= _FEW else _LISTED)

    def priority(row: int) -> tuple[float, float, int]:
        while True:
            first = math.inf
            for distance, other in zip(distances[row], neighbours[row]):  # noqa: B905 (hot loop)
                if alive[other] and other != row:
                    if first <= distance:
                        return first, distance, -row
                    first = distance
            if len(neighbours[row]) == len(points):
                return first, math.inf, -row
            longer = look_up(points[row : row + 1], 4 * len(neighbours[row]))
            (distances[row],), (neighbours[row],) = longer

    # Removals only raise priorities, so a stale entry is put right when it comes to the top.
    heap = [priority(row) for row in range(len(points))]
    heapq.heapify(heap)
    while len(heap) > target:
        row = -heap[0][2]
        current = priority(row)
        if current == heap[0]:
            alive[row] = False
            heapq.heappop(heap)
        else:
            heapq.heapreplace(heap, current)
    return alive


def _without_third_copies(points: Floats, k: int) -> Ints:
    """Take the first steps at once: they remove each point's third and later copies, last first."""
    order = np.lexsort(points.T)
    ordered = points[order]
    copies = np.sort(order[2:][(ordered[2:] == ordered[:-2]).all(axis=1)])
    kept = np.ones(len(points), np.bool_)
    kept[copies[::-1][: len(points) - k]] = False
    return np.flatnonzero(kept)


def _grain(points: Floats) -> float:
    """Distances are rounded to this, so that rounding error does not decide ties."""
    sizes = np.sort(np.abs(points[points != 0]))
    typical = float(sizes[len(sizes) * 3 // 4]) if len(sizes) else 1.0
    return 2.0 ** max(math.frexp(typical * ROUNDING * 8)[1], -500)


def _square_root(weights: ArrayLike, features: int) -> Floats:
    """The matrix that turns the weighted distance into the Euclidean one."""
    rule = f"weights must be {features} numbers or a {features} × {features} matrix"
    try:
        matrix = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{rule}, not {weights!r}") from None
    if matrix.shape not in {(features,), (features, features)}:
        raise ValueError(f"{rule}, but has shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError("weights must be finite, but holds NaN or infinity")
    if matrix.ndim == 1:
        values, vectors = matrix, np.eye(features)
    else:
        values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    if values.min() < -ROUNDING * features * values.max():
        raise ValueError(
            f"weights must not be negative in any direction, but one has {values.min():g}"
        )
    root: Floats = vectors * np.sqrt(np.maximum(values, 0))
    return root


def _in_feature_space(points: Floats, kernel: Kernel) -> tuple[Floats, Distance]:
    """The points with K(x, x) as a last column, and Remark 7's distance between such rows."""

    def gram(A: Floats, B: Floats) -> Floats:
        matrix = np.asarray(kernel(A.copy(), B.copy()), dtype=np.float64)
        if matrix.shape != (len(A), len(B)) or not np.isfinite(matrix).all():
            raise ValueError(
                f"kernel must return a finite Gram matrix, here of shape {(len(A), len(B))}, "
                f"but gave shape {matrix.shape} with {np.sum(~np.isfinite(matrix))} not finite"
            )
        return matrix

    def distance(A: Floats, B: Floats) -> Floats:
        return np.sqrt(np.maximum(A[:, -1:] - 2 * gram(A[:, :-1], B[:, :-1]) + B[:, -1], 0))

    blocks = np.array_split(points, math.ceil(len(points) / _FEW))
    own = np.concatenate([gram(block, block).diagonal() for block in blocks])
    return np.column_stack([points, own]), distance
