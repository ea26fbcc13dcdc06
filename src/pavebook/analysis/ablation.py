"""Refit a model without some of its inputs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from pavebook.analysis.fitting import get_samples
from pavebook.analysis.metrics import compute_rmse, score
from pavebook.analysis.progress import show_progress
from pavebook.analysis.trials import Split
from pavebook.analysis.validation import cross_validate, predict_splits
from pavebook.datasets.dataset import Dataset

ALL_INPUTS = "All inputs"


def list_ablation_subsets(data: Dataset) -> dict[str, list[str]]:
    """Return the columns that remain when no input is removed, and when each one is."""
    subsets = {
        f"Without {name}": [column for column in data.X if column not in columns]
        for name, columns in data.inputs.items()
    }
    return {ALL_INPUTS: list(data.X), **{name: kept for name, kept in subsets.items() if kept}}


def score_input_subsets(
    model: BaseEstimator,
    data: Dataset,
    subsets: Mapping[object, Sequence[str]],
    splits: Sequence[Split],
    seed: int = 0,
) -> pd.DataFrame:
    """Return the metrics for each subset of columns, indexed by `inputs`, `split` and `part`."""
    scores = {}
    for name, columns in subsets.items():
        subset = replace(data, X=data.X[list(columns)])
        scores[name] = score(predict_splits({"": model}, subset, splits, seed), ["split", "part"])
    return pd.concat(scores, names=["inputs"])


def compute_ablation(
    model: BaseEstimator, data: Dataset, splits: Sequence[Split], seed: int = 0
) -> pd.DataFrame:
    """Return the increase in test RMSE in each split (a row) on refitting without each input.

    The input is held at its median, not removed, so that a model may still select it by name. If
    the model then fails, the increase is NaN.
    """

    def compute_errors(X: pd.DataFrame, score_training: bool = False) -> pd.Series:
        samples = get_samples(data)._replace(X=X)
        predictions = cross_validate(model, samples, {"": splits}, seed, score_training)
        return score(predictions, ["case", "split"]).loc["test", "RMSE"]

    errors = compute_errors(data.X, score_training=True)  # This shares the fits of `fit_splits`.
    increases = pd.DataFrame(np.nan, errors.index, list(data.inputs))
    for name, columns in show_progress(data.inputs.items(), "Ablation"):
        with suppress(Exception):
            increases[name] = compute_errors(data.X.assign(**data.X[columns].median())) - errors
    return increases


def compute_error_floor(X: pd.DataFrame, y: pd.Series) -> float:
    """Return the lowest possible RMSE, given that rows with equal inputs get one prediction.

    >>> compute_error_floor(pd.DataFrame({"x": [1, 1, 2, 2]}), pd.Series([10, 14, 20, 24]))
    2.0
    """
    input_codes = np.unique(X.to_numpy(), axis=0, return_inverse=True)[1]
    return compute_rmse(y, y.groupby(input_codes).transform("mean"))
