"""The models that a report compares: the defaults, and those in the user's file."""

import platform
import re
import runpy
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from scipy.stats.distributions import rv_frozen
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pavebook.analysis.features import make_feature_transformer
from pavebook.datasets.dataset import Dataset
from pavebook.errors import UserError
from pavebook.models.baselines import choose_hidden_size, make_tuned_kelm, wrap_log_target
from pavebook.models.ensemble import EnsembleRegressor
from pavebook.models.forest import FireflyForestRegressor
from pavebook.models.gp import GroupedGPRegressor
from pavebook.models.pso_ann import PSOANNRegressor
from pavebook.models.pso_elm import PSOELMRegressor
from pavebook.wording import join_items

_LIBRARIES = ("pavebook", "numpy", "scipy", "pandas", "scikit-learn")
_ESCAPE_STEP = "escape_column_names"
# XGBoost and LightGBM reject these characters in a column name, and accept their full-width forms.
_FULL_WIDTH_FORMS = {ord(character): ord(character) + 0xFEE0 for character in '[]<>{}":,'}


def make_default_models(
    data: Dataset,
    *,
    n_hidden: int = 150,
    n_particles: int = 30,
    n_iterations: int = 100,
    swarm_rows: int = 1000,
    n_fireflies: int = 6,
    n_generations: int = 6,
    max_trees: int = 100,
    firefly_rows: int = 250,
) -> dict[str, BaseEstimator]:
    """Return the unfitted models that `compare_models` uses by default, by name.

    If `data` has an age, or water and cement, each model is a Pipeline that first derives log age
    and the water ratios. "Log-linear" is omitted unless every target value is positive.

    Parameters
    ----------
    n_hidden : int
        PSO-ELM's neurons, but at most one for every four distinct rows.
    n_particles, n_iterations : int
        The PSO budget of PSO-ELM and PSO-ANN.
    n_fireflies, n_generations, max_trees : int
        The firefly algorithm's budget, and the largest forest that it may select.
    swarm_rows, firefly_rows : int
        The maximum number of rows on which each optimiser scores a candidate.
    """
    neuron_count = choose_hidden_size(data.X.fillna(0), n_hidden)
    models = {
        "Mean baseline": DummyRegressor(),
        "Linear": LinearRegression(),
        "Log-linear": wrap_log_target(LinearRegression()),
        "Untuned random forest": RandomForestRegressor(),
        "Gradient boosting": GradientBoostingRegressor(),
        "Tuned KELM": make_tuned_kelm(len(data.y), 0),
        "PSO-ANN": PSOANNRegressor(n_particles=n_particles, n_iterations=n_iterations),
        "PSO-ELM": PSOELMRegressor(neuron_count, n_particles, n_iterations, search_rows=swarm_rows),
        "Firefly forest": FireflyForestRegressor(
            n_fireflies, n_generations, max_trees=max_trees, search_rows=firefly_rows
        ),
        "Hierarchical GP": GroupedGPRegressor(),
        "Ensemble": EnsembleRegressor(),
    }
    if data.y.min() <= 0:
        del models["Log-linear"]
    features = make_feature_transformer(data)
    if features.transform(data.X).equals(data.X):
        return models
    return {name: make_pipeline(features, model) for name, model in models.items()}


def describe_default_models(data: Dataset, models: Mapping[str, BaseEstimator]) -> str:
    """Return the result of `make_default_models` in words, for a methods section."""
    elm, ann, kelm, forest = (
        models[name][-1] if isinstance(models[name], Pipeline) else models[name]
        for name in ("PSO-ELM", "PSO-ANN", "Tuned KELM", "Firefly forest")
    )
    features = make_feature_transformer(data).transform(data.X)
    derived = join_items(
        f"log {data.get_name(name)}" if name in data.X else name
        for name in features
        if not features[name].equals(data.X.get(name))
    )
    return (
        f"PSO-ELM is an extreme learning machine of {elm.n_hidden} sigmoid neurons, whose hidden "
        f"weights were optimised by particle swarm optimisation (PSO; {elm.n_particles} particles, "
        f"{elm.n_iterations} iterations, up to {elm.search_rows} training rows). PSO-ANN is a "
        f"network of {ann.n_hidden} hidden neurons, trained by PSO. Tuned KELM is a kernel ELM "
        f"with a grid search over {kelm.param_grid}. These follow Kaloop et al. (2019, "
        "doi:10.3390/app9163221). The firefly forest follows Liu et al. (2023, "
        f"doi:10.3390/su15129170): the firefly algorithm ({forest.n_fireflies} fireflies, "
        f"{forest.n_generations} generations) selected a random forest's number of trees (up to "
        f"{forest.max_trees}), features per split and leaf size, by {forest.n_folds}-fold RMSE on "
        f"up to {forest.search_rows} training rows. Hierarchical GP is a Gaussian process with "
        "group-level effects, blended with extra trees. Ensemble is a mean of such a process and "
        "boosted trees, weighted by inner cross-validation. Gradient boosting, the untuned random "
        "forest and least squares on the target (Linear) or on its logarithm (Log-linear, for a "
        "positive target) use scikit-learn's defaults. The mean baseline predicts the training "
        f"mean. Derived features shared by these models: {derived or 'none'}."
    )


def load_user_models(file: str | Path) -> dict[str, BaseEstimator]:
    """Run a Python file and return its `models` dictionary, or an empty one if `file` is ""."""
    if not file:
        return {}
    sys.path.append(str(Path(file).resolve().parent))  # The file may import sibling modules.
    try:
        models = runpy.run_path(str(file)).get("models")
    except (Exception, SystemExit) as error:
        raise UserError(f"{file} could not be run. {type(error).__name__}: {error}") from error
    if not (models and isinstance(models, Mapping)):
        raise UserError(f'{file} must define models = {{"name": estimator}}.')
    return dict(models)


def merge_models(models: Mapping, extra_models: Mapping) -> dict[str, BaseEstimator]:
    """Return both dictionaries' models. " (yours)" is appended to an extra name that is in use."""
    for name, value in {"models": models, "extra_models": extra_models}.items():
        if not isinstance(value, Mapping):
            raise UserError(f'{name} must be a dict like {{"name": estimator}}; got {value!r}.')
        if classes := [key for key, model in value.items() if isinstance(model, type)]:
            raise UserError(f"{name} must hold instances; got a class for {classes}. Add ().")
    renamed = {
        f"{name} (yours)" if name in (*models, "Measured") else str(name): model
        for name, model in extra_models.items()
    }
    return {name: accept_any_column_name(model) for name, model in {**models, **renamed}.items()}


def accept_any_column_name(model: BaseEstimator) -> BaseEstimator:
    """Insert a step that escapes column names, if `model` uses XGBoost or LightGBM."""
    steps = model.steps if isinstance(model, Pipeline) else [("model", model)]
    if _ESCAPE_STEP in dict(steps) or not _list_packages(model) & {"xgboost", "lightgbm"}:
        return model
    # A pipeline's earlier steps may select columns by their original names.
    escape = _ESCAPE_STEP, FunctionTransformer(_escape_column_names)
    return Pipeline([*steps[:-1], escape, steps[-1]])


def unwrap_model(model: BaseEstimator) -> BaseEstimator:
    """Return the estimator that `accept_any_column_name` put in a Pipeline, or else `model`."""
    return model[-1] if isinstance(model, Pipeline) and model.steps[0][0] == _ESCAPE_STEP else model


def describe_model(model: object) -> str:
    """Return a model's class and all its hyperparameters, of which its `repr` omits many."""
    if isinstance(model, Pipeline):
        return ", then ".join(
            describe_model(step) for name, step in model.steps if name != _ESCAPE_STEP
        )
    if isinstance(model, BaseEstimator):
        parameters = model.get_params(deep=False) | {"random_state": None}  # Each fold sets it.
        pairs = [f"{k}={describe_model(v)}" for k, v in parameters.items() if v is not None]
        return f"{type(model).__name__}({', '.join(pairs)})"
    if isinstance(model, dict):
        return "{" + ", ".join(f"{k!r}: {describe_model(v)}" for k, v in model.items()) + "}"
    if isinstance(model, list):
        return f"[{', '.join(map(describe_model, model))}]"
    if isinstance(model, rv_frozen):
        arguments = [*map(str, model.args), *(f"{k}={v}" for k, v in model.kwds.items())]
        return f"{model.dist.name}({', '.join(arguments)})"
    return " ".join(re.sub(r" at 0x\w+", "", repr(model)).split())


def describe_versions(models: Mapping[str, BaseEstimator]) -> str:
    """Return the versions of Python, of the core libraries, and of any others in `models`."""
    versions = {"Python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    for name in sorted(
        set().union(*map(_list_packages, models.values())) - {"sklearn", "pavebook"}
    ):
        if number := getattr(sys.modules.get(name), "__version__", ""):
            versions[name] = number
    return ", ".join(f"{name} {number}" for name, number in versions.items())


def _list_packages(model: BaseEstimator) -> set[str]:
    parts = [model, *(model.get_params().values() if isinstance(model, BaseEstimator) else ())]
    return {type(part).__module__.partition(".")[0] for part in parts}


def _escape_column_names(X: object) -> object:
    if not isinstance(X, pd.DataFrame):
        return X
    return X.rename(columns=lambda name: " ".join(str(name).translate(_FULL_WIDTH_FORMS).split()))
