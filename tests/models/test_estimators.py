"""The contract that the papers' estimators share."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.utils.estimator_checks import check_estimator

from pavebook import (
    ELMRegressor,
    FireflyForestRegressor,
    KernelELMRegressor,
    PSOANNRegressor,
    PSOELMRegressor,
)
from pavebook.models.baselines import RidgeELMRegressor

STOCHASTIC_MODELS = [
    ELMRegressor(30, random_state=0),
    PSOELMRegressor(30, n_particles=4, n_iterations=3, n_jobs=1, random_state=0),
    PSOANNRegressor(3, n_particles=15, n_iterations=60, random_state=0),
    FireflyForestRegressor(3, 1, n_folds=2, max_trees=11, n_jobs=1, random_state=0),
]
X, y = make_friedman1(80, n_features=5, noise=0.5, random_state=0)


def get_class_name(model):
    return type(model).__name__


@pytest.mark.parametrize(
    "model",
    [*STOCHASTIC_MODELS, KernelELMRegressor(), RidgeELMRegressor(30, random_state=0)],
    ids=get_class_name,
)
def test_estimator_passes_scikit_learn_checks(model):
    results = check_estimator(model, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_fit_is_reproducible_across_processes_and_n_jobs():
    parallel = [
        clone(m).set_params(n_jobs=2) if hasattr(m, "n_jobs") else m for m in STOCHASTIC_MODELS
    ]
    program = (
        "import pickle, sys\n"
        "models, X, y = pickle.load(sys.stdin.buffer)\n"
        "pickle.dump([m.fit(X, y).predict(X) for m in models], sys.stdout.buffer)"
    )
    process = subprocess.run(
        [sys.executable, "-c", program],
        input=pickle.dumps((parallel, X, y)),
        capture_output=True,
        check=True,
    )
    for model, expected in zip(STOCHASTIC_MODELS, pickle.loads(process.stdout), strict=True):
        np.testing.assert_array_equal(clone(model).fit(X, y).predict(X), expected)


@pytest.mark.parametrize("model", STOCHASTIC_MODELS, ids=get_class_name)
def test_fit_uses_random_state_and_preserves_global_state(model):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    predictions = [
        clone(model).set_params(random_state=s).fit(X, y).predict(X) for s in (1, 2, None)
    ]
    assert not np.allclose(predictions[0], predictions[1])
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("model", STOCHASTIC_MODELS[1:3], ids=get_class_name)
def test_history_decreases_to_training_rmse(model):
    fitted = clone(model).fit(X, y)
    assert len(fitted.history_) == model.n_iterations + 1
    assert (np.diff(fitted.history_) <= 0).all()
    assert fitted.history_[-1] == pytest.approx(np.sqrt(np.mean((fitted.predict(X) - y) ** 2)))


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (STOCHASTIC_MODELS[0], {"n_hidden": 5}),
        (STOCHASTIC_MODELS[0], {"limits": [[-3] * 6, [40] * 6]}),
    ]
    + [(KernelELMRegressor(), change) for change in ({"C": 9}, {"width": 2})]
    + [
        (model.__class__(5, 6, 12, random_state=0), {parameter: value})
        for model in STOCHASTIC_MODELS[1:3]
        for parameter, value in {
            **{"n_hidden": 4, "n_particles": 9, "n_iterations": 0},
            **{"inertia": 0.2, "c1": 2.5, "c2": 0.5},
        }.items()
    ]
    + [(STOCHASTIC_MODELS[1], {"search_rows": 50})],
)
def test_each_hyperparameter_changes_predictions(model, change):
    changed = clone(model).set_params(**change)
    assert not np.allclose(changed.fit(X, y).predict(X), clone(model).fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (ELMRegressor(0), "n_hidden"),
        (KernelELMRegressor(width=0), "width"),
        (PSOELMRegressor(n_particles=0), "n_particles"),
        (PSOELMRegressor(search_rows=0), "search_rows"),
        (PSOANNRegressor(n_iterations=-1), "n_iterations"),
        (FireflyForestRegressor(n_folds=1), "n_folds"),
        (ELMRegressor(limits=[[0, 1]]), "limits"),
    ],
)
def test_fit_names_invalid_hyperparameter(model, parameter):
    with pytest.raises(ValueError, match=parameter):
        model.fit(X, y)
