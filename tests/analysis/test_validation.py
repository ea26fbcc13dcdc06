import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from scipy.stats import linregress
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression

from pavebook import ELMRegressor, load_dataset
from pavebook.analysis.fitting import get_samples
from pavebook.analysis.metrics import compute_metrics
from pavebook.analysis.validation import (
    make_group_folds,
    make_grouped_splits,
    predict_cases,
    predict_splits,
    random_splits,
)
from pavebook.models.baselines import make_tuned_kelm, make_tuned_svr, wrap_log_target

data = load_dataset("strength", "example")


@pytest.fixture(autouse=True)
def _use_sequential_backend():
    with parallel_config(backend="sequential"):
        yield


@given(st.integers(0, 999))
def test_compute_metrics_matches_scikit_learn_and_scipy(seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 20))
    y = 1 - x + noise
    line = linregress(x, y)
    assert compute_metrics(x, y) == pytest.approx(
        {
            "R": line.rvalue,
            "r²": line.rvalue**2,
            "R²": metrics.r2_score(x, y),
            "RMSE": metrics.root_mean_squared_error(x, y),
            "MAE": metrics.mean_absolute_error(x, y),
            "slope": line.slope,
            "MAPE": 100 * metrics.mean_absolute_percentage_error(x, y),
            "Within 20%": 5 * sum(0.8 <= b / a <= 1.2 for a, b in zip(x, y, strict=True)),
        }
    )


def test_compute_metrics_gives_no_correlation_for_a_constant():
    assert np.isnan(compute_metrics([1, 2, 4], [0.1] * 3)["R"])


@given(st.lists(st.sampled_from("abcdefg"), min_size=2).filter(lambda g: len(set(g)) > 1))
def test_group_folds_test_each_row_once_and_never_split_a_group(labels):
    groups = pd.Series(labels)
    for count in (3, None):
        folds = make_group_folds(groups, count)
        assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(labels)))
        assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)


@pytest.mark.parametrize("levels", [3, 5])
def test_group_folds_do_not_follow_a_factor_of_a_factorial_design(levels):
    mixes = pd.Series(np.arange(8 * levels).repeat(3))
    partitions = [make_group_folds(mixes, levels, seed) for seed in range(20)]
    for _, test in (split for folds in partitions for split in folds):
        assert len(test) == 24 and (mixes[test] % levels).nunique() > 1
    assert len({tuple(folds[0][1]) for folds in partitions}) == 20


def test_make_grouped_splits_is_empty_without_enough_training_rows():
    assert make_grouped_splits(pd.Series(data.y.index > 2), 5, 0) == []


def test_make_grouped_splits_leaves_one_out_of_few_groups():
    assert len(make_grouped_splits(data.groups, 5, 0)) == 5  # of 30
    assert len(make_grouped_splits(load_dataset("modulus", "example").groups, 5, 0)) == 8


def test_predict_splits_seeds_each_split_inside_a_wrapper():
    def predict_repeats(seed):
        models = {"ELM": wrap_log_target(ELMRegressor(5))}
        predictions = predict_splits(models, data, random_splits(data, 1, 0) * 3, seed)
        return predictions["predicted"].to_numpy().reshape(3, -1)

    assert len(np.unique(predict_repeats(0), axis=0)) == 3
    np.testing.assert_array_equal(predict_repeats(0)[1:], predict_repeats(1)[:2])


@pytest.mark.parametrize(
    "model",
    [ELMRegressor(10), make_tuned_kelm(208, 0), make_tuned_svr(208, 0)],
    ids=["ELM", "KELM", "SVR"],
)
def test_predict_splits_leaks_no_test_row_to_a_fit_scaler_or_search(model):
    ((train, test),) = splits = random_splits(data, 1, 0)
    X = data.X.copy()
    y = data.y.copy()
    X.iloc[test[1:]] = 1e6
    y.iloc[test] = 1e6
    clean, poisoned = (
        predict_splits({"model": model}, table, splits)["predicted"][: len(train) + 1]
        for table in (data, replace(data, X=X, y=y))
    )
    np.testing.assert_allclose(clean, poisoned, rtol=1e-12)


class GroupRecorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y, groups=None):
        self.seen_ = set(groups[:, 0])
        return self

    def predict(self, X, groups=None):
        return np.array([label in self.seen_ for label in groups[:, 0]], dtype=float)


def test_predict_splits_passes_each_rows_groups():
    predictions = predict_splits({"model": GroupRecorder()}, data, make_group_folds(data.groups, 3))
    assert (predictions["predicted"] == (predictions["part"] == "train")).all()


def test_predict_splits_releases_each_fitted_model():
    alive = weakref.WeakSet()
    counts = []

    class InstanceCounter(LinearRegression):
        def fit(self, X, y):
            alive.add(self)
            counts.append(len(alive))
            return super().fit(X, y)

    predict_splits({"model": InstanceCounter()}, data, random_splits(data, 8, 0))
    assert len(counts) == 8 and max(counts) <= 2


def test_predict_cases_moves_trials_to_training():
    ((train, test),) = splits = random_splits(data, 1, 0)
    models = {"Linear": LinearRegression()}
    cases = {"five": lambda _, rows: [(rows[:5], rows[5:])]}
    moved = predict_cases(models, data, [(np.r_[train, test[:5]], test[5:])])
    pd.testing.assert_series_equal(
        predict_cases(models, data, splits, cases)["predicted"], moved["predicted"]
    )


def test_predict_cases_raises_a_models_error():
    models = {"Linear": LinearRegression(), "Invalid": ELMRegressor(-1)}
    with pytest.raises(ValueError, match="n_hidden"):
        predict_cases(models, data, random_splits(data, 2, 0))


def test_get_samples_nests_groups_by_quantity_and_not_by_name():
    modulus = load_dataset("modulus", "example")
    quantities = modulus.quantities | {"cycles": "wet_dry_cycles"}
    renamed = replace(modulus, X=modulus.X.rename(columns={"WDC": "cycles"}), quantities=quantities)
    counts = pd.DataFrame(get_samples(renamed).groups).nunique().tolist()
    assert counts == [8, len(modulus.X[["CSAFR", "DMR", "WDC"]].drop_duplicates())]
    assert get_samples(data).groups.shape[1] == 1
