import pickle

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.utils.estimator_checks import check_estimator

from pavebook import EnsembleRegressor, GroupedGPRegressor
from pavebook.models import ensemble

X = np.random.default_rng(0).uniform(size=(240, 4))
SMOOTH = 20 * np.exp(X[:, 0] - X[:, 1] + X[:, 2] * X[:, 3])


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(ensemble, "TREE_COUNT", 20)


def test_ensemble_passes_scikit_learn_checks(few_trees):
    results = check_estimator(EnsembleRegressor(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    "offset", [0, -SMOOTH[:120].min(), -30], ids=["positive", "zero", "negative"]
)
def test_ensemble_prefers_gp_and_beats_forest_on_smooth_target(offset):
    y = SMOOTH + offset
    model = EnsembleRegressor().fit(X[:120], y[:120])
    forest = RandomForestRegressor(random_state=0).fit(X[:120], y[:120])
    errors = [root_mean_squared_error(y[120:], m.predict(X[120:])) for m in (model, forest)]
    assert errors[0] < errors[1] / 3
    assert model.weights_[0] > 0.9
    assert model.weights_.sum() == pytest.approx(1)


def test_ensemble_prefers_trees_on_step_target():
    y = np.where((X[:, 0] > 0.5) & (X[:, 1] > 0.3), 10.0, -10.0) + 10 * (X[:, 2] > 0.5)
    assert EnsembleRegressor().fit(X, y).weights_[1] > 0.5


def test_fit_keeps_groups_in_one_inner_fold(monkeypatch, few_trees):
    labels = np.array(list("abcdef") * 10)
    fitted_groups = []

    class RecordingGP(GroupedGPRegressor):
        def fit(self, X, y):
            fitted_groups.append(set(labels[np.isin(SMOOTH[:60], y)]))
            return super().fit(X, y)

    monkeypatch.setattr(ensemble, "GroupedGPRegressor", RecordingGP)
    EnsembleRegressor().fit(X[:60], SMOOTH[:60], labels)
    first, second, final = fitted_groups
    assert not first & second
    assert first | second == final == set("abcdef")


def test_predict_keeps_level_of_known_source(few_trees):
    sources = np.arange(240) % 8
    inputs = np.column_stack([X, sources])  # The last input identifies the source.
    y = SMOOTH * np.array([1, 2, 0.6, 1.5, 0.8, 2.2, 1.1, 0.5])[sources]
    gp, _ = EnsembleRegressor().fit(inputs[:160], y[:160], sources[:160]).members_
    assert root_mean_squared_error(y[160:], gp.predict(inputs[160:])) < y.std() / 4


@pytest.mark.parametrize(
    "groups",
    [
        ["a"] * 30,
        [None] * 30,
        ["a"] * 29 + ["b"],
        ["a", None, "b"] * 10,
        [[None, 1], [None, 2]] * 15,
    ],
)
def test_fit_accepts_degenerate_groups(groups, few_trees):
    model = EnsembleRegressor().fit(X[:30], SMOOTH[:30], groups)
    assert np.corrcoef(model.predict(X[30:]), SMOOTH[30:])[0, 1] > 0.5


@pytest.mark.parametrize("value", [0, -3, 5])
def test_predict_returns_constant_target(value, few_trees):
    model = EnsembleRegressor().fit(X[:20], np.full(20, value))
    assert model.predict(X[20:25]) == pytest.approx([value] * 5, abs=1e-6)


def test_fit_rejects_groups_of_wrong_length():
    with pytest.raises(ValueError, match="groups must have 240 rows; got 2"):
        EnsembleRegressor().fit(X, SMOOTH, ["a", "b"])


def test_fit_uses_random_state_and_preserves_global_state(few_trees):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    models = [EnsembleRegressor(seed).fit(X[:30], SMOOTH[:30]) for seed in (0, 0, 1, None)]
    first, same, other, _ = (model.predict(X).tolist() for model in models)
    assert first == same != other
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002
