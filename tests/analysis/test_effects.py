"""Ablation, importance and sensitivity on a table whose truth is known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import partial_dependence as sklearn_partial_dependence
from sklearn.linear_model import LinearRegression

from pavebook import Dataset
from pavebook.analysis.ablation import (
    compute_ablation,
    compute_error_floor,
    list_ablation_subsets,
    score_input_subsets,
)
from pavebook.analysis.importance import compute_oob_importance, compute_permutation_importance
from pavebook.analysis.sensitivity import (
    compute_accumulated_local_effects,
    compute_interactions,
    compute_partial_dependence,
)
from pavebook.analysis.summary import compute_pairwise_correlations, compute_variance_inflation
from pavebook.analysis.validation import random_splits
from pavebook.datasets.papers import get_modulus_split

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["strong", "noise"])
X["shape = cube"] = rng.integers(0, 2, 300).astype(float)
X["shape = cylinder"] = 1 - X["shape = cube"]
y = (50 + 3 * X["strong"] + 4 * X["shape = cube"]).rename("CS")
data = Dataset(X, y, None, "strength", "user", "", categories={"shape": list(X.columns[2:])})
line = LinearRegression().fit(X, y)
forest = RandomForestRegressor(40, random_state=0).fit(X, y)
rows = np.arange(300)


def test_score_input_subsets_loses_the_variance_that_each_input_explained():
    with parallel_config(backend="sequential"):
        runs = score_input_subsets(
            LinearRegression(), data, list_ablation_subsets(data), random_splits(data, 1, 0)
        )
    errors = runs.xs((0, "train"), level=["split", "part"])["RMSE"].to_dict()
    expected = {"All inputs": 0, "Without strong": 3, "Without noise": 0, "Without shape": 2}
    assert errors == pytest.approx(expected, abs=0.2)


def test_compute_error_floor_matches_the_modulus_papers_table_3(modulus):
    train = get_modulus_split()[0]
    floors = [
        compute_error_floor(modulus.X.drop(columns=dropped).iloc[train], modulus.y.iloc[train])
        for dropped in ("σd", "σ3", ["σ3", "σd"])
    ]
    assert floors == pytest.approx([412.0, 304.458, 521.08], abs=0.05)


def test_permutation_importance_is_root_two_times_an_inputs_effect():
    expected = {"strong": 3 * 2**0.5, "noise": 0, "shape": 2 * 2**0.5}
    assert compute_permutation_importance(line, data, rows, 0).to_dict() == pytest.approx(
        expected, abs=0.3
    )


def test_permutation_importance_draws_from_all_rows_on_request():
    row = np.abs(data.X["strong"]).to_numpy().argmin(keepdims=True)
    assert compute_permutation_importance(line, data, row, 0)["strong"] == 0
    importance = compute_permutation_importance(line, data, row, 0, from_all=True)
    assert importance["strong"] == pytest.approx(
        3, abs=0.4
    )  # its slope times its standard deviation


def test_compute_oob_importance_ignores_memorized_noise():
    scores = compute_oob_importance(forest, data, rows, 0)
    assert min(scores["strong"], scores["shape"]) > 3 and abs(scores["noise"]) < 0.5
    noise = Dataset(X, pd.Series(rng.random(300)), None, "strength", "user", "")
    memorised = RandomForestRegressor(40, random_state=0).fit(X, noise.y)
    assert compute_oob_importance(memorised, noise, rows, 0).abs().max() < 1


def test_partial_dependence_matches_scikit_learn():
    expected = sklearn_partial_dependence(
        forest, X, ["strong"], percentiles=(0, 1), grid_resolution=19, method="brute"
    )
    actual = compute_partial_dependence([forest], data)["strong"]
    assert actual[0].to_numpy() == pytest.approx(expected["average"][0])


def test_partial_dependence_recovers_linear_coefficients():
    curves = compute_partial_dependence([line], data)
    ends = np.interp([-1, 1], curves["strong"].index, curves["strong"][0])
    assert np.diff(ends) == pytest.approx([6])
    assert curves["shape"][0].diff()["shape = cylinder"] == pytest.approx(-4)


def test_compute_variance_inflation_matches_the_inverse_correlation_matrix():
    table = X.iloc[:, :2].assign(echo=rng.normal(size=300) - 2 * X["strong"])
    assert compute_variance_inflation(table).to_numpy() == pytest.approx(
        np.diag(np.linalg.inv(table.corr()))
    )
    assert compute_pairwise_correlations(table).index[0] == "strong and echo"
    assert compute_variance_inflation(X)["shape = cube"] == np.inf


def test_compute_ablation_matches_removing_the_column():
    splits = random_splits(data, 2, 0)
    removed = score_input_subsets(LinearRegression(), data, list_ablation_subsets(data), splits)[
        "RMSE"
    ][:, :, "test"]
    increases = compute_ablation(LinearRegression(), data, splits)
    for name in data.inputs:
        assert increases[name].tolist() == pytest.approx(
            removed[f"Without {name}"].tolist(), abs=1e-9
        )


def test_compute_accumulated_local_effects_recovers_centered_linear_effects():
    curves = compute_accumulated_local_effects([line], data)
    strong = curves["strong"][0]
    assert strong.to_numpy() == pytest.approx(3 * (strong.index - X["strong"].mean()))
    assert curves["noise"][0].abs().max() < 1e-9
    share = X["shape = cube"].mean()
    assert curves["shape"][0].tolist() == pytest.approx([4 * (1 - share), -4 * share])


def test_compute_accumulated_local_effects_does_not_extrapolate_correlated_inputs():
    correlated = replace(data, X=pd.DataFrame({"a": X["strong"], "b": X["strong"]}), categories={})
    # This function is 0 on the data, and is 100 once a and b differ by more than any bin's width.
    model = SimpleNamespace(predict=lambda X: 100.0 * ((X["a"] - X["b"]).abs() > 3).to_numpy())
    assert compute_partial_dependence([model], correlated)["a"].max(axis=None) > 30
    assert not compute_accumulated_local_effects([model], correlated)["a"].any(axis=None)


def test_compute_interactions_matches_the_product_term():
    small = replace(data, X=X.head(40), y=y.head(40))
    model = SimpleNamespace(predict=lambda X: (X["strong"] * X["shape = cube"] + X["noise"]).values)
    strengths = compute_interactions(model, small, list(data.inputs), 0)
    centered = small.X - small.X.mean()
    expected = np.std(centered["strong"] * centered["shape = cube"])
    assert strengths.index[0] == ("strong", "shape")
    assert strengths.tolist() == pytest.approx([expected, 0, 0])
