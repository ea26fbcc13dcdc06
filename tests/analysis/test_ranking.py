"""The paired test, against SciPy and on tables where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pavebook import Dataset
from pavebook.analysis.ranking import (
    compute_rmse_ratio,
    compute_standard_errors,
    rank_models,
)


def make_predictions(errors, groups, folds):
    """Return held-out predictions with these errors, and their Dataset."""
    rows = np.arange(len(groups))
    y = pd.Series(100.0 + rows, name="y")
    data = Dataset(pd.DataFrame({"x": rows}), y, pd.Series(groups), "", "user", "")
    shared = {"split": folds, "row": rows, "measured": y}
    parts = [pd.DataFrame({"model": m, **shared, "predicted": y + e}) for m, e in errors.items()]
    return pd.concat(parts), data


def test_compute_rmse_ratio_matches_a_jackknife_by_hand():
    errors = np.random.default_rng(0).normal(size=(2, 6, 4)) * [[[2]], [[1]]]
    predictions, data = make_predictions(
        {"a": errors[0].ravel(), "b": errors[1].ravel()}, np.arange(6).repeat(4), 0
    )

    def compute_log_ratio(errors):
        return np.log(np.linalg.norm(errors[0]) / np.linalg.norm(errors[1]))

    estimates = [compute_log_ratio(np.delete(errors, group, axis=1)) for group in range(6)]
    scale = np.sqrt(5 / 6 * np.sum((estimates - np.mean(estimates)) ** 2))
    expected = np.exp(stats.t.interval(0.95, 5, compute_log_ratio(errors), scale))
    result = compute_rmse_ratio(predictions, data.groups, "a", "b")
    assert result["ratio"] == pytest.approx(np.exp(compute_log_ratio(errors)))
    assert [result["lower"], result["upper"]] == pytest.approx(expected)


def test_compute_rmse_ratio_covers_the_true_ratio_when_errors_are_clustered():
    rng = np.random.default_rng(0)
    groups = np.arange(20).repeat(10)
    covered_count = 0
    for _ in range(100):
        errors = {"a": 2 * rng.normal(size=20)[groups], "b": rng.normal(size=20)[groups]}
        predictions, data = make_predictions(errors, groups, np.arange(200) % 5)
        result = compute_rmse_ratio(predictions, data.groups, "a", "b")
        covered_count += result["lower"] < 2 < result["upper"]
    assert 90 <= covered_count < 100


def test_rank_models_gives_each_verdict():
    rows = np.arange(100)
    noise = np.random.default_rng(0).normal(size=100)
    errors = {"good": noise, "copy": noise, "poor": 3 * noise, "outlier": noise + 1e6 * (rows == 7)}
    predictions, data = make_predictions(errors, rows // 5, rows // 20)
    table = rank_models(predictions, data.groups)
    assert table["Verdict"].to_dict() == {
        "good": "best",
        "copy": "not significant",
        "poor": "worse",
        "outlier": "inconclusive",
    }
    assert table["RMSE ratio"].head(3).tolist() == pytest.approx([1, 1, 3])
    assert table["RMSE"].iloc[0] == pytest.approx(np.sqrt(np.mean(noise**2)))


def test_compute_standard_errors_resamples_groups_and_not_rows():
    sizes = np.random.default_rng(0).uniform(1, 5, 40)
    predictions, data = make_predictions({"a": sizes.repeat(10)}, np.arange(40).repeat(10), 0)
    errors = compute_standard_errors(predictions, data.groups)
    assert errors.loc["a", "MAE"] == pytest.approx(stats.sem(sizes), rel=0.15)


def test_compute_standard_errors_is_nan_for_two_groups():
    predictions, data = make_predictions({"a": np.arange(1.0, 41)}, np.arange(2).repeat(20), 0)
    assert compute_standard_errors(predictions, data.groups).isna().all(axis=None)
