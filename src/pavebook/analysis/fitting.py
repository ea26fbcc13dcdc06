"""Fit one model to one split's training rows, and predict the other rows."""

from functools import lru_cache
from inspect import signature
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from pavebook.cache import call_cached
from pavebook.datasets.dataset import Dataset
from pavebook.models.gp import GroupedGPRegressor

MAX_SHARED_ROW_COUNT = 2000  # A larger Gaussian process takes longer to store than to refit.


class Samples(NamedTuple):
    """The part of a Dataset that a model may receive."""

    X: pd.DataFrame
    y: pd.Series
    groups: np.ndarray | None

    def take(self, indices: np.ndarray) -> Samples:
        """Return the rows at `indices`."""
        groups = None if self.groups is None else self.groups[indices]
        return Samples(self.X.iloc[indices], self.y.iloc[indices], groups)

    def take_imputed(self, indices: np.ndarray) -> Samples:
        """Return the rows at `indices`, with missing inputs imputed from those rows alone."""
        return self._replace(X=impute_median(self.X, indices)).take(indices)


def get_inner_levels(data: Dataset) -> dict[str, pd.Series]:
    """Return each row's "mix" and "specimen", where conditions and stresses make them useful.

    A level is omitted if it hardly subdivides its parent, or if no two rows share a label.
    """
    candidates = {"mix": data.mixes} if data.conditions else {}
    if data.stresses:
        candidates["specimen"] = data.specimens
    levels = {}
    parent_count = 1 if data.groups is None else data.groups.nunique()
    for name, level in candidates.items():
        if 1.5 * parent_count <= level.nunique() < len(level):
            levels[name] = level
            parent_count = level.nunique()
    return levels


def get_samples(data: Dataset) -> Samples:
    """Return the inputs, the target and the group labels: a column per level, outermost first."""
    if data.groups is None:
        return Samples(data.X, data.y, None)
    levels = [data.groups, *get_inner_levels(data).values()]
    return Samples(data.X, data.y, np.column_stack([level.to_numpy(object) for level in levels]))


def impute_median(X: pd.DataFrame, train: np.ndarray) -> pd.DataFrame:
    """Fill each missing input with its median over the training rows, or 0 if they have none."""
    return X.fillna(X.iloc[train].median().fillna(0)) if X.isna().any(axis=None) else X


def clone_with(model: BaseEstimator, parameter: str, value: int) -> BaseEstimator:
    """Return an unfitted copy of `model` with `parameter` set at every level of nesting."""
    names = [name for name in model.get_params() if name.split("__")[-1] == parameter]
    return clone(model).set_params(**dict.fromkeys(names, value))


def fit_model(model: BaseEstimator, samples: Samples, parallel: bool = False) -> BaseEstimator:
    """Return a fitted copy of `model`, which keeps its `n_jobs` only if `parallel` is true.

    An estimator whose `fit` takes `groups` receives every level, and a splitter such as GroupKFold
    the outermost. Inside a Pipeline or a search, they arrive by metadata routing.
    """
    model = clone(model) if parallel else clone_with(model, "n_jobs", 1)
    X, y, groups = samples
    if groups is None:
        model.fit(X, y)
    elif has_fit_parameter(model, "groups"):
        model.fit(X, y, groups=groups)
    else:
        metadata = _route_groups(model, groups)
        with config_context(enable_metadata_routing=bool(metadata) or None):
            model.fit(X, y, **metadata)
    return model


@config_context(enable_metadata_routing=True)
def _route_groups(model: BaseEstimator, groups: np.ndarray) -> dict[str, np.ndarray]:
    """Make the nested estimators request `groups`, and return the metadata that `fit` consumes."""
    for part in model.get_params().values():
        if isinstance(part, BaseEstimator) and has_fit_parameter(part, "groups"):
            part.set_fit_request(groups="group_levels")
    metadata = {"groups": groups[:, 0], "group_levels": groups}
    try:
        return {
            key: metadata[key] for key in get_routing_for_object(model).consumes("fit", metadata)
        }
    except NotImplementedError:  # A meta-estimator without routing, such as AdaBoost.
        return {}


def fit_and_predict(
    model: BaseEstimator,
    seed: int,
    samples: Samples,
    train: np.ndarray,
    plan: list[tuple],
    hide_groups: bool = False,
) -> pd.DataFrame | Exception:
    """Predict for each (case, trial indices, scored indices) of `plan`, or return the exception.

    With `hide_groups`, `predict` receives only the inputs of the scored rows.
    """
    imputed = samples._replace(X=impute_median(samples.X, train))

    @lru_cache(8)  # Random draws from a small group often repeat.
    def fit_with_trials(*trials: int) -> BaseEstimator:
        indices = np.array(trials, dtype=int)
        if trials and hasattr(model, "with_trials"):
            return fit_with_trials().with_trials(*imputed.take(indices))
        job = clone_with(model, "random_state", seed), samples.take_imputed(np.r_[train, indices])
        # `fit_splits` often requests the same slow fit from another notebook.
        is_reused = hide_groups and len(train) <= MAX_SHARED_ROW_COUNT
        is_shared = plan[0][0] == "train" and (is_reused or hasattr(model, "search_rows"))
        return call_cached(fit_model, *job) if is_shared else fit_model(*job)

    def predict_case(case: str, trials: np.ndarray, scored: np.ndarray) -> pd.DataFrame:
        fitted = fit_with_trials(*trials)
        X, y, groups = imputed.take(scored)
        if isinstance(fitted, Pipeline) and len(fitted) > 1:  # It would hide `predict_quantiles`.
            X = fitted[:-1].transform(X)
            fitted = fitted[-1]
        uses_groups = not hide_groups and "groups" in signature(fitted.predict).parameters
        metadata = {"groups": groups} if uses_groups else {}
        columns = {"case": case, "row": scored, "measured": y.to_numpy()}
        if isinstance(fitted, GroupedGPRegressor) and case != "train":
            quantiles = fitted.predict_quantiles(X, metadata.get("groups"))
            columns["predicted"], columns["lower"], columns["upper"] = quantiles.T
        else:
            columns["predicted"] = np.ravel(fitted.predict(X, **metadata)).astype(float)
        if not np.isfinite(columns["predicted"]).all():
            raise ValueError("predict returned NaN or infinity.")
        return pd.DataFrame(columns).assign(hyperparameters=describe_best_params(fitted))

    try:
        return pd.concat([predict_case(*step) for step in plan])
    except Exception as error:
        return error
    finally:
        fit_with_trials.cache_clear()


def describe_best_params(fitted: BaseEstimator) -> str:
    """Return the hyperparameters that a fit selected, from its `best_params_`."""
    if isinstance(fitted, Pipeline):
        return describe_best_params(fitted[-1])
    if isinstance(fitted, TransformedTargetRegressor):
        return describe_best_params(fitted.regressor_)
    return ", ".join(
        f"{name.split('__')[-1]} = {format(value, '.3g') if isinstance(value, float) else value}"
        for name, value in getattr(fitted, "best_params_", {}).items()
    )
