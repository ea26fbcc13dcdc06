import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_score

from pavebook import FireflyForestRegressor
from pavebook.models.forest_scores import ForestScores
from pavebook.models.search import (
    OptimizationResult,
    minimize_differential_evolution,
    minimize_pso,
    minimize_random,
)

X, y = make_friedman1(50, n_features=5, noise=1, random_state=0)


def compute_reference_errors(params, seed, X=X, y=y):
    forest = RandomForestRegressor(**params, random_state=seed)
    folds = KFold(3, shuffle=True, random_state=seed)
    return -cross_val_score(forest, X, y, cv=folds, scoring="neg_root_mean_squared_error")


def test_forest_scores_match_scikit_learn_in_any_call_order():
    scores = ForestScores(X, y, n_folds=3, max_trees=30, seed=4, n_jobs=1)
    for positions in ([(12, 2, 1), (20.4, 2.4, 0.6)], [(30, 2, 1), (15, 2, 1), (10, 5, 4)]):
        expected = [
            compute_reference_errors(scores.decode_position(p)._asdict(), 4).mean()
            for p in positions
        ]
        assert scores(np.array(positions)) == pytest.approx(expected, rel=1e-12)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(3, 40), st.integers(1, 4), st.integers(1, 6))
def test_forest_scores_match_scikit_learn_with_ties_and_constant_inputs(
    seed, row_count, max_features, leaf_size
):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [1, 2, 3, 50], (row_count, 4))
    y = rng.integers(20, 25, row_count)
    scores = ForestScores(X, y, n_folds=3, max_trees=3, seed=seed, n_jobs=1)
    position = np.array([3, max_features, leaf_size])
    expected = compute_reference_errors(
        scores.decode_position(position)._asdict(), seed, X, y
    ).mean()
    assert scores(position[None]) == pytest.approx(expected, rel=1e-12)


def test_decode_position_maps_bounds_to_limits():
    scores = ForestScores(X, y, max_trees=30)
    assert [scores.decode_position(corner) for corner in scores.bounds.T] == [
        (10, 1, 1),
        (30, 5, 10),
    ]


def test_best_params_are_the_evaluated_and_fitted_ones():
    model = FireflyForestRegressor(4, 3, n_folds=3, max_trees=25, n_jobs=1, random_state=1)
    model.fit(X, y)
    assert all(type(value) is int for value in model.best_params_.values())
    assert model.fold_errors_ == pytest.approx(compute_reference_errors(model.best_params_, 1))
    assert model.history_[-1] == model.fold_errors_.mean() == model.history_.min()
    assert 4 <= model.n_candidates_ <= 16
    forest = RandomForestRegressor(**model.best_params_, random_state=1).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), forest.predict(X))


def test_search_rows_does_not_limit_final_fit():
    model = FireflyForestRegressor(2, 0, 2, 10, search_rows=10, n_jobs=1, random_state=0).fit(X, y)
    assert len(model.forest_.estimators_samples_[0]) == 50
    unsampled = FireflyForestRegressor(2, 0, 2, 10, n_jobs=1, random_state=0).fit(X, y)
    assert model.history_[0] != unsampled.history_[0]


@pytest.mark.parametrize("search", [minimize_pso, minimize_random, minimize_differential_evolution])
def test_search_replaces_firefly_algorithm(search):
    model = FireflyForestRegressor(5, 1, 3, 15, n_jobs=1, random_state=2, search=search).fit(X, y)
    scores = ForestScores(X, y, n_folds=3, max_trees=15, seed=2, n_jobs=1)
    result = search(scores, scores.bounds, 5, 1, 2)
    assert model.best_params_ == scores.decode_position(result.position)._asdict()
    assert model.history_[-1] == pytest.approx(
        compute_reference_errors(model.best_params_, 2).mean()
    )


def test_search_may_return_unevaluated_position():
    def return_midpoint(cost, bounds, population_size, n_iterations, seed):
        return OptimizationResult(bounds.mean(axis=1), cost(bounds.T))

    model = FireflyForestRegressor(2, 1, 3, 14, 3, n_jobs=1, random_state=0, search=return_midpoint)
    model.fit(X, y)
    assert model.best_params_ == {"n_estimators": 12, "max_features": 3, "min_samples_leaf": 2}
    assert model.fold_errors_ == pytest.approx(compute_reference_errors(model.best_params_, 0))
