"""Standardise the inputs and the target, and encode the group labels."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import wrightomega
from scipy.stats import skew


class InputScale:
    """Standardises each input, after a logarithm if it is clearly skewed and that reduces the skew.

    Ages and doses act by their ratios. The logarithm is an inverse hyperbolic sine, which is
    linear below the smallest positive training value, so zero and below stay finite.
    """

    def __init__(self, X: np.ndarray) -> None:
        self.knee = np.array([self.find_knee(column) for column in X.T])
        warped = self._warp(X)
        self.center = warped.mean(axis=0)
        # A constant input has no effect, whatever value it takes later.
        self.std = np.where(np.ptp(warped, axis=0) > 0, warped.std(axis=0), np.inf)

    @staticmethod
    def find_knee(column: np.ndarray) -> float:
        """Return the value above which a column is logarithmic, or 0 to leave it linear."""
        if column.min() < 0 or len(np.unique(column)) < 3:
            return 0.0
        knee = column[column > 0].min() / 2
        return knee if skew(column) > max(0.75, abs(skew(np.arcsinh(column / knee)))) else 0.0

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return (self._warp(X) - self.center) / self.std

    def _warp(self, X: np.ndarray) -> np.ndarray:
        return np.where(self.knee, np.arcsinh(X / np.where(self.knee, self.knee, 1)), X)


class TargetScale:
    """Standardises the target, after warping it to log(y) + y / knee if all of it is positive.

    Errors are then proportional below the knee and constant above it, and no bound is negative.
    `bend` is the logarithm of the ratio of the knee to the target's geometric mean.
    """

    def __init__(self, y: np.ndarray, bend: float) -> None:
        self.knee = np.exp(np.log(y).mean() + np.clip(bend, -20, 20)) if y.min() > 0 else None
        values = self._warp(y)
        self.center = values.mean()
        self.std = values.std() if np.ptp(values) > 0 else 1.0

    def __call__(self, y: np.ndarray) -> np.ndarray:
        if self.knee and y.min() <= 0:
            raise ValueError(f"y must be positive, as it was in fit; got {y.min()}.")
        return (self._warp(y) - self.center) / self.std

    def sum_log_jacobian(self, y: np.ndarray) -> float:
        """Return the log Jacobian, which makes likelihoods on different scales comparable."""
        slope = 1 / y + 1 / self.knee if self.knee else np.ones_like(y)
        return np.log(slope / self.std).sum()

    def invert(self, values: np.ndarray) -> np.ndarray:
        values = self.center + self.std * values
        return self.knee * wrightomega(values) if self.knee else values

    def _warp(self, y: np.ndarray) -> np.ndarray:
        return np.log(y / self.knee) + y / self.knee if self.knee else y


def make_label_table(groups: Any, row_count: int) -> np.ndarray:
    """Return a copy of the labels, with a column for each level."""
    labels = np.full(row_count, None) if groups is None else np.array(groups, dtype=object)
    if labels.ndim not in (1, 2) or len(labels) != row_count:
        raise ValueError(f"groups must hold a label, or a row of labels, for all {row_count} rows.")
    return labels.reshape(row_count, -1)


def encode_groups(labels: np.ndarray, known: list[dict]) -> tuple[np.ndarray, list[dict]]:
    """Return an integer code for each row at each level, and each level's mapping to codes.

    Labels in `known` keep their codes. An inner label is nested in its outer ones. A row whose
    label is missing or not given is a group of its own.
    """
    if labels.shape[1] > len(known):
        raise ValueError(f"groups has {labels.shape[1]} columns, but had {len(known)} in fit.")
    mappings = [dict(mapping) for mapping in known]
    codes = np.empty((len(labels), len(known)), dtype=int)
    for level, mapping in enumerate(mappings):
        paths = labels[:, : level + 1]
        is_missing = pd.isna(paths).any(axis=1) | (level >= labels.shape[1])
        for index, path in enumerate(paths):
            key = len(mapping) if is_missing[index] else tuple(path)
            codes[index, level] = mapping.setdefault(key, len(mapping))
    return codes, mappings
