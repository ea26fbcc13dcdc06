"""Baselines for the papers' models."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from pavebook.models.elm import ELMRegressor, KernelELMRegressor, compute_hidden_layer


class RidgeELMRegressor(ELMRegressor):
    """An ELM with a ridge penalty on its output weights, chosen by leave-one-out error."""

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        super()._fit(X, y)
        ridge = RidgeCV(np.logspace(-8, 2, 11), fit_intercept=False, gcv_mode="svd")
        ridge.fit(compute_hidden_layer(X, self.hidden_weights_), y)
        self.output_weights_ = ridge.coef_
        self.best_params_ = {"penalty": float(ridge.alpha_)}


def choose_hidden_size(X: ArrayLike, max_size: int) -> int:
    """Return `max_size` neurons, or one for every four unique rows if that is fewer.

    An ELM with as many neurons as rows interpolates them, and oscillates between them.
    """
    return min(max_size, max(2, len(np.unique(X, axis=0)) // 4))


def wrap_log_target(model: BaseEstimator) -> TransformedTargetRegressor:
    """Fit a model to the logarithm of the target, so that effects are multiplicative."""
    return TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp, check_inverse=False)


def make_tuned_kelm(row_count: int, seed: int) -> GridSearchCV:
    """Return a kernel ELM with a grid search sized for `row_count` training rows."""
    grid = {"C": [1, 1e2, 1e4], "width": [0.3, 1, 3, 10, 100]}
    return _make_grid_search(KernelELMRegressor(), grid, row_count, seed)


def make_tuned_svr(row_count: int, seed: int) -> GridSearchCV:
    """Return a support vector regression with a grid search sized for `row_count` training rows."""
    model = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()
    )
    grid = {"regressor__svr__C": [1, 10, 100], "regressor__svr__gamma": [0.03, 0.1, 0.3]}
    return _make_grid_search(model, grid, row_count, seed)


def _make_grid_search(model: BaseEstimator, grid: dict, row_count: int, seed: int) -> GridSearchCV:
    fraction = min(1, 1000 / row_count)  # Fitting a kernel method is cubic in the row count.
    splitter = ShuffleSplit(
        3, train_size=0.75 * fraction, test_size=0.25 * fraction, random_state=seed
    )
    return GridSearchCV(model, grid, cv=splitter, scoring="neg_root_mean_squared_error", n_jobs=1)
