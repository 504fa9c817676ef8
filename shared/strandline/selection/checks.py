"""Turning what a caller passes into arrays, or into an error that names the cause."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from strandline.arrays import Bools, Floats, Ints

#: Coordinates are taken to be right to this share of their size. Ties that are exact on paper,
#: as on a lattice of tenths, then stay ties in binary.
ROUNDING = 8 * float(np.finfo(np.float64).eps)

_LARGEST = 1e100  # Squared distances and their products must not overflow.


def as_points(X: ArrayLike) -> Floats:
    """X as a finite (n, d) array. It may be the caller's own, so it must not be written to."""
    if hasattr(X, "toarray"):
        raise ValueError("X must be dense, not a sparse matrix; pass X.toarray()")
    try:
        given = np.asarray(X)
        if given.dtype.kind == "c":
            raise TypeError("it is complex")
        points = given.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"X must hold real numbers, in rows of one length: {error}") from None
    if points.size == 0:
        raise ValueError(f"X is empty: it needs a row and a column, but has shape {points.shape}")
    if points.ndim != 2:
        raise ValueError(
            f"X must be 2-D, with a row for each point, but has shape {points.shape}; "
            "for one feature, pass X.reshape(-1, 1)"
        )
    if not -_LARGEST < points.min() <= points.max() < _LARGEST:
        row, column = np.argwhere(~(np.abs(points) < _LARGEST))[0]
        value = points[row, column]
        found = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
        raise ValueError(
            f"X must be finite and within ±{_LARGEST:g}, but X[{row}, {column}] is {found}"
        )
    return points


def as_classes(y: ArrayLike, rows: int) -> Ints:
    """Each row's class, numbered from 0 in the labels' sorted order."""
    labels = np.asarray(y)
    if labels.shape not in {(rows,), (rows, 1)}:
        raise ValueError(
            f"y must have one label for each of X's {rows} rows, but has shape {labels.shape}"
        )
    labels = labels.ravel()
    try:
        missing = labels != labels
        if missing.any():
            raise ValueError(f"y must have no missing label, but y[{missing.argmax()}] is NaN")
        if labels.dtype.kind in "biuf":  # Two numeric labels are usual, and need no sort.
            upper: Bools = labels != labels.min()
            if not (upper & (labels != labels.max())).any():
                return upper.astype(np.int64)
        return np.unique(labels, return_inverse=True)[1].astype(np.int64)
    except TypeError as error:
        raise ValueError(f"y must hold labels of one type, none of them missing: {error}") from None


def as_signs(y: ArrayLike, rows: int) -> Floats:
    """-1 for the lower of two labels and +1 for the higher."""
    classes = as_classes(y, rows)
    if (count := classes.max() + 1) > 2:
        raise ValueError(
            f"y must have at most two classes, but has {count}; "
            "the samplers in strandline.samplers take more, one against one"
        )
    return 2.0 * classes - 1


def as_number(name: str, value: object, least: float, *, strict: bool = False) -> float:
    """A finite parameter that is at least `least`, or above it if `strict`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > least if strict else number >= least):
            return number
    rule = "above" if strict else "of at least"
    raise ValueError(f"{name} must be a finite number {rule} {least:g}, not {value!r}")


def as_count(name: str, value: object, least: int) -> int:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if number.is_integer() and number >= least:
            return int(number)
    raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
