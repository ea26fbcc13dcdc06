"""A weighted mean of a Gaussian process and boosted extremely randomised trees."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import GroupKFold
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from pavebook.models.gp import GroupedGPRegressor
from pavebook.models.parameters import RandomState, resolve_seed

TREE_COUNT = 500
LEARNING_RATE = 0.08
SUBSAMPLE = 0.6


class EnsembleRegressor(RegressorMixin, BaseEstimator):
    """A weighted mean of a Gaussian process (GP) and boosted randomised trees.

    The GP fits smooth trends, and the trees fit thresholds and local interactions, so their errors
    partly cancel. Each member's weight is proportional to 1 / MSE², from a two-fold
    cross-validation of the training rows that keeps groups together. Similar members get similar
    weights, and a far worse one gets almost none. No hyperparameter needs tuning.

    Parameters
    ----------
    random_state : int, RandomState or None

    Attributes
    ----------
    weights_ : array of shape (2,)
        The weights of the GP and of the trees, which sum to 1.

    Examples
    --------
    >>> X = np.linspace(0, 3, 30).reshape(-1, 1)
    >>> EnsembleRegressor().fit(X, X[:, 0] ** 2 - 1).predict([[2.0]]).round(1)
    array([3.])
    """

    def __init__(self, random_state: RandomState = 0) -> None:
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to `X` and `y`. `groups` is a column of labels, or several, outermost first.

        `groups` only define the inner folds. `predict` gets no labels, so group effects in the GP
        would absorb what the inputs can tell about a known source, and then be lost.
        """
        inputs, target = validate_data(
            self, X, y, y_numeric=True, dtype=float, ensure_min_samples=2
        )
        seed = resolve_seed(self.random_state)
        labels = np.zeros(len(target)) if groups is None else np.asarray(groups, dtype=object)
        if len(labels) != len(target):
            raise ValueError(f"groups must have {len(target)} rows; got {len(labels)}.")
        codes = pd.factorize(labels.reshape(len(target), -1)[:, 0], use_na_sentinel=False)[0]
        if not codes.any():  # Without groups, replicates still share a fold.
            codes = np.unique(inputs, axis=0, return_inverse=True)[1]

        def fit_members(rows: np.ndarray | slice) -> list:
            gp = GroupedGPRegressor(random_state=seed).fit(inputs[rows], target[rows])
            return [gp, _BoostedTrees(inputs[rows], target[rows], seed)]

        errors = np.full(2, 1e-100)  # Exact fits get equal weights.
        # GroupKFold balances the folds, but would alternate the levels of a factorial design.
        shuffled = np.random.default_rng(seed).permutation(len(codes))[codes]
        if codes.any():
            for train, test in GroupKFold(2).split(inputs, groups=shuffled):
                predictions = [member.predict(inputs[test]) for member in fit_members(train)]
                errors += np.sum((predictions - target[test]) ** 2, axis=1)
        self.weights_ = errors[::-1] ** 2 / np.sum(errors**2)
        self.members_ = fit_members(slice(None))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict from the inputs alone."""
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=float, reset=False)
        return self.weights_ @ [member.predict(inputs) for member in self.members_]


class _BoostedTrees:
    """Stochastic gradient boosting with random split thresholds.

    Laboratory inputs have few levels. Random thresholds interpolate between them, where
    `GradientBoostingRegressor` puts every step at the midpoint. A non-negative target is fitted as
    its square root, because scatter grows with strength and stiffness.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, seed: int) -> None:
        rng = np.random.RandomState(seed)
        X = X.astype(np.float32)
        self.is_square_root = y.min() >= 0
        residuals = np.sqrt(y) if self.is_square_root else y
        self.intercept = residuals.mean()
        residuals = residuals - self.intercept
        self.trees = []
        with config_context(skip_parameter_validation=True):
            for _ in range(TREE_COUNT):
                rows = rng.permutation(len(y))[: int(SUBSAMPLE * len(y)) + 1]
                tree = ExtraTreeRegressor(max_depth=4, min_samples_leaf=2, random_state=rng)
                self.trees.append(tree.fit(X[rows], residuals[rows], check_input=False).tree_)
                residuals -= LEARNING_RATE * tree.tree_.predict(X)[:, 0]

    def predict(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float32)
        values = self.intercept + LEARNING_RATE * sum(tree.predict(X)[:, 0] for tree in self.trees)
        return values.clip(0) ** 2 if self.is_square_root else values
