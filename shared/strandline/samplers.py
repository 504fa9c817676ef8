"""The selection methods as samplers, for imbalanced-learn's pipelines and for grid searches."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from strandline.arrays import Ints
from strandline.selection import (
    fill,
    potential_support_vectors,
    skeleton_edit,
    soft_margin_summary,
)
from strandline.selection.by_class import one_against_one, within_each_class
from strandline.selection.filling import Kernel
from strandline.selection.one_step import one_step_candidates

__all__ = ["FillSampler", "OneStepSampler", "PSVSampler", "SkeletonSampler", "SoftMarginSampler"]


class _Sampler(BaseEstimator, ABC):  # type: ignore[misc]
    """Keeps some of the rows. Once fitted, `sample_indices_` holds their sorted positions."""

    def fit(self, X: Any, y: Any) -> Self:
        self.sample_indices_ = self._select(X, y)
        self.n_features_in_ = np.shape(X)[1]
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The kept rows of X and y, each of the type that it came in."""
        rows = self.fit(X, y).sample_indices_
        return _take(X, rows), _take(y, rows)

    @abstractmethod
    def _select(self, X: ArrayLike, y: ArrayLike) -> Ints: ...


class PSVSampler(_Sampler):
    """Keeps the `potential_support_vectors` of each pair of classes, which must be separable."""

    def _select(self, X: ArrayLike, y: ArrayLike) -> Ints:
        return one_against_one(potential_support_vectors, X, y)


class SoftMarginSampler(_Sampler):
    """Keeps the `soft_margin_summary` of each pair of classes."""

    def __init__(self, C: float = 1.0, *, degree: int = 1) -> None:
        self.C = C
        self.degree = degree

    def _select(self, X: ArrayLike, y: ArrayLike) -> Ints:
        return one_against_one(partial(soft_margin_summary, C=self.C, degree=self.degree), X, y)


class OneStepSampler(_Sampler):
    """Drops the rows that are `one_step_discardable` against every other class.

    Without a `radius`, the new point may be as far from the origin as any row of the two classes.
    """

    def __init__(self, C: float = 1.0, *, radius: float | None = None) -> None:
        self.C = C
        self.radius = radius

    def _select(self, X: ArrayLike, y: ArrayLike) -> Ints:
        return one_against_one(partial(one_step_candidates, C=self.C, radius=self.radius), X, y)


class FillSampler(_Sampler):
    """Keeps at most k rows of each class, by `fill`."""

    def __init__(
        self, k: int = 5, *, weights: ArrayLike | None = None, kernel: Kernel | None = None
    ) -> None:
        self.k = k
        self.weights = weights
        self.kernel = kernel

    def _select(self, X: ArrayLike, y: ArrayLike) -> Ints:
        select = partial(fill, k=self.k, weights=self.weights, kernel=self.kernel)
        return within_each_class(select, X, y)


class SkeletonSampler(_Sampler):
    """Keeps the `skeleton_edit`: Gabriel editing at β = 1, relative neighbourhood editing at 2."""

    def __init__(self, beta: float = 1.0) -> None:
        self.beta = beta

    def _select(self, X: ArrayLike, y: ArrayLike) -> Ints:
        return skeleton_edit(X, y, self.beta)


def _take(data: Any, rows: Ints) -> Any:
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    return [data[row] for row in rows] if isinstance(data, list | tuple) else data[rows]
