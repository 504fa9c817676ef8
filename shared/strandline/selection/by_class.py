"""Applying the methods for one class or two to any number of classes."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from strandline.arrays import Floats, Ints
from strandline.selection.checks import as_classes, as_points


def one_against_one(select: Callable[[Floats, Ints], Ints], X: ArrayLike, y: ArrayLike) -> Ints:
    """The sorted rows that `select` keeps for any pair of classes."""
    points = as_points(X)
    classes = as_classes(y, len(points))
    if classes.max() <= 1:
        return select(points, classes)
    kept = np.zeros(len(points), np.bool_)
    for pair in combinations(_rows_of_each(classes), 2):
        rows = np.sort(np.concatenate(pair))
        try:
            kept[rows[select(points[rows], classes[rows])]] = True
        except ValueError as error:
            one, other = (np.ravel(y)[own[0]] for own in pair)
            raise ValueError(f"class {one} against class {other}: {error}") from None
    return np.flatnonzero(kept)


def within_each_class(select: Callable[[Floats], Ints], X: ArrayLike, y: ArrayLike) -> Ints:
    """The sorted rows that `select` keeps of each class alone."""
    points = as_points(X)
    groups = _rows_of_each(as_classes(y, len(points)))
    return np.sort(np.concatenate([rows[select(points[rows])] for rows in groups]))


def _rows_of_each(classes: Ints) -> list[Ints]:
    return np.split(classes.argsort(kind="stable"), np.bincount(classes).cumsum()[:-1])
