"""The base class of the modulus paper's four networks, which applies min-max scaling."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pavebook.models.parameters import limit_blas_threads


class ScaledRegressor(RegressorMixin, BaseEstimator):
    """Maps inputs and target onto [0, 1] (Equation 7) around two methods.

    A subclass defines `limits`, and `_fit(X, y)` and `_predict(X)`, which work on scaled arrays.
    """

    _is_centered = False  # If true, the range is [-1, 1].

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to inputs `X` and target `y`, both unscaled."""
        table = np.column_stack(validate_data(self, X, y, y_numeric=True, dtype=float))
        limits = table if self.limits is None else np.asarray(self.limits, dtype=float)
        if limits.shape[1:] != table.shape[1:]:
            raise ValueError(
                f"limits must have {table.shape[1]} columns (the inputs, then the target); "
                f"got shape {limits.shape}."
            )
        low = limits.min(axis=0)
        high = limits.max(axis=0)
        self.offset_ = (low + high) / 2 if self._is_centered else low
        self.scale_ = np.where(high > low, high - self.offset_, 1)
        scaled = (table - self.offset_) / self.scale_
        with limit_blas_threads():
            self._fit(scaled[:, :-1], scaled[:, -1])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict in the units of the target."""
        check_is_fitted(self)
        inputs = validate_data(self, X, reset=False, dtype=float)
        scaled = (inputs - self.offset_[:-1]) / self.scale_[:-1]
        blocks = np.split(scaled, range(1000, len(scaled), 1000))  # Bounds memory use
        with limit_blas_threads():
            predicted = np.concatenate([self._predict(block) for block in blocks])
        return self.offset_[-1] + self.scale_[-1] * predicted
