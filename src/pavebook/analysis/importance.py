"""Permutation importance.

scikit-learn permutes single columns, but a categorical input's 0/1 columns must move together.
"""

import math

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor

from pavebook.datasets.dataset import Dataset

MIN_DRAW_COUNT = 200  # For each input, so that a small fold's score has a low variance.


def compute_permutation_importance(
    model: BaseEstimator, data: Dataset, test: np.ndarray, seed: int, from_all: bool = False
) -> pd.Series:
    """Return the increase in RMSE on the `test` rows when each input is permuted.

    With `from_all` its values are drawn from every row, as the held-out rows may all share one.
    """
    test = np.tile(test, math.ceil(MIN_DRAW_COUNT / len(test))) if from_all else test
    X = data.X.to_numpy()
    copies = _stack_permuted(X[test], X if from_all else X[test], data, np.random.default_rng(seed))
    predicted = model.predict(pd.DataFrame(copies, columns=data.X.columns))
    errors = np.sqrt(_compute_mse_by_copy(predicted, data.y.to_numpy()[test]))
    return pd.Series(errors[1:] - errors[0], index=list(data.inputs))


def compute_oob_importance(
    forest: RandomForestRegressor, data: Dataset, train: np.ndarray, seed: int
) -> pd.Series:
    """Return MATLAB's out-of-bag importance for a forest fitted to the `train` rows.

    Each tree is scored on its out-of-bag rows, before and after an input is permuted. The score is
    the mean increase in squared error, divided by its standard deviation across trees.
    """
    X = data.X.to_numpy(np.float32)[train]
    y = data.y.to_numpy()[train]
    rng = np.random.default_rng(seed)
    increases = []
    for tree, in_bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        out_of_bag = np.setdiff1d(np.arange(len(y)), in_bag)
        if len(out_of_bag):
            copies = _stack_permuted(X[out_of_bag], X[out_of_bag], data, rng)
            errors = _compute_mse_by_copy(tree.predict(copies), y[out_of_bag])
            increases.append(errors[1:] - errors[0])
    table = pd.DataFrame(increases, columns=list(data.inputs))
    return (table.mean() / table.std()).fillna(0)  # An input that no tree uses scores 0 / 0.


def _stack_permuted(
    X: np.ndarray, donors: np.ndarray, data: Dataset, rng: np.random.Generator
) -> np.ndarray:
    """Stack `X` on a copy of it for each input, with that input taken from permuted `donors`."""
    copies = [X]
    for columns in data.inputs.values():
        mask = data.X.columns.isin(columns)
        copies.append(np.where(mask, np.resize(rng.permutation(donors), X.shape), X))
    return np.concatenate(copies)


def _compute_mse_by_copy(predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.mean((predicted.reshape(-1, len(y)) - y) ** 2, axis=1)
