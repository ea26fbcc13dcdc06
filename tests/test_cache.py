"""Fits are shared only between jobs that would give the same result."""

from dataclasses import replace

import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.linear_model import Ridge

from pavebook import PSOELMRegressor, load_dataset
from pavebook.analysis.validation import fit_splits, predict_splits, random_splits
from pavebook.cache import call_cached

data = load_dataset("strength", "example")
splits = random_splits(data, 1, 0)


@pytest.fixture(autouse=True)
def fits(monkeypatch, tmp_path):
    """Enable the cache, and record each fit that is computed."""
    monkeypatch.setenv("PAVEBOOK_CACHE", str(tmp_path))
    fits = []
    for model_class in (Ridge, PSOELMRegressor):

        def record_fit(self, X, y, fit=model_class.fit):
            fits.append(self)
            return fit(self, X, y)

        monkeypatch.setattr(model_class, "fit", record_fit)
    with parallel_config(backend="sequential"):
        yield fits


def predict(model=None, data=data, splits=splits, seed=0):
    return predict_splits({"m": model or Ridge()}, data, splits, seed)


def test_cached_job_runs_once_and_matches_uncached_result(fits, monkeypatch):
    first = predict()
    second = predict()
    assert len(fits) == 1
    monkeypatch.delenv("PAVEBOOK_CACHE")
    for cached in (first, second):
        pd.testing.assert_frame_equal(cached, predict(), check_exact=True)
    assert len(fits) == 3


@pytest.mark.parametrize(
    "change",
    [
        {"model": Ridge(2)},
        {"seed": 1},
        {"splits": random_splits(data, 1, 1)},
        {"data": replace(data, y=data.y + 1e-9)},
        {"data": replace(data, X=data.X.iloc[:, 1:])},
        {"data": replace(data, groups=None)},
    ],
)
def test_cache_key_includes_model_seed_splits_and_data(fits, change):
    predict()
    predict(**change)
    assert len(fits) == 2


def test_cache_key_includes_code_of_local_class():
    def make_constant_model(value):
        class ConstantModel(Ridge):
            def predict(self, X):
                return [value] * len(X)

        return ConstantModel()

    assert [predict(make_constant_model(value))["predicted"][0] for value in (1, 2)] == [1, 2]


def test_cache_key_includes_closure_variables():
    def make_adder(amount):
        return lambda number: number + amount

    assert [call_cached(make_adder(amount), 10) for amount in (1, 2)] == [11, 12]


def test_cache_rebuilds_corrupt_entry(fits, tmp_path):
    first = predict()
    (entry,) = (file for file in tmp_path.iterdir() if not file.suffix)
    content = bytearray(entry.read_bytes())
    content[len(content) // 2] ^= 1
    entry.write_bytes(content)
    pd.testing.assert_frame_equal(predict(), first)
    assert len(fits) == 2


def test_search_is_shared_between_predictions_and_fit(fits):
    predict(PSOELMRegressor(5, 2, 1))
    fit_splits(PSOELMRegressor(5, 2, 1), data, splits)
    assert len(fits) == 1
