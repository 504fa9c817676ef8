"""Algorithm 1 on data that arrives in parts. By Lemma 9, what it discards can never matter."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from strandline.arrays import Floats, Ints
from strandline.selection.checks import as_classes, as_points, as_signs
from strandline.selection.psv import psv_rows


class PSVStream:
    """The potential support vectors of all the separable data seen so far, and nothing else.

    `X` and `y` hold them, and `indices` their places among the `seen` rows, in order of arrival.
    """

    def __init__(self) -> None:
        self.X: Floats = np.empty((0, 0))
        self.y: NDArray[Any] = np.empty(0)
        self.indices: Ints = np.empty(0, np.int64)
        self.seen = 0

    def update(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Take in more rows. If they spoil separability, raise ValueError and change nothing."""
        if np.shape(y) == (0,) and np.size(X) == 0:
            return self
        points = as_points(X)
        as_classes(y, len(points))
        return self._absorb(points, np.ravel(y), np.arange(len(points)), len(points))

    def merge(self, other: "PSVStream") -> Self:
        """Take in another stream, as if its rows had arrived after this one's."""
        return self._absorb(other.X, other.y, other.indices, other.seen) if other.seen else self

    def _absorb(self, points: Floats, labels: NDArray[Any], indices: Ints, count: int) -> Self:
        if self.seen:
            if points.shape[1] != self.X.shape[1]:
                raise ValueError(
                    f"X must have the stream's {self.X.shape[1]} columns, not {points.shape[1]}"
                )
            points, labels = np.vstack([self.X, points]), np.concatenate([self.y, labels])
        indices = np.concatenate([self.indices, self.seen + indices])
        rows = psv_rows(points, as_signs(labels, len(points)))
        self.X, self.y, self.indices = points[rows], labels[rows], indices[rows]
        self.seen += count
        return self
