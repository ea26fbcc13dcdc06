"""Cross-validate several regressors on the same folds, and rank them."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from pavebook.analysis import ranking
from pavebook.analysis.default_models import make_default_models, merge_models
from pavebook.analysis.encoding import add_encoder, read_new_rows
from pavebook.analysis.fitting import Samples, get_samples
from pavebook.analysis.grouping import check_choice, make_validation_splits
from pavebook.analysis.metrics import score
from pavebook.analysis.progress import show_progress
from pavebook.analysis.trials import Split
from pavebook.analysis.validation import (
    MIN_TRAINING_ROW_COUNT,
    Models,
    cross_validate,
    fit_splits,
    make_split,
)
from pavebook.datasets.dataset import Dataset
from pavebook.errors import UserError
from pavebook.plots import fit, scores
from pavebook.plots.style import add_unit
from pavebook.wording import join_items

CV_LABELS = {
    "grouped": "Grouped",
    "random": "Random k-fold",
    "split": "Predefined split",
    "external": "External test",
}


@dataclass(eq=False, repr=False)
class Comparison:
    """The result of `compare_models`. It displays as its leaderboard.

    Attributes
    ----------
    models : dict
        The unfitted models that were ranked, by name.
    failures : dict
        The error message of each model that failed in any fold, and was not ranked.
    splits : dict
        For each `cv`, its (training indices, test indices) pairs.
    group_by : str
        The name of the grouping that `cv="grouped"` holds out, or "none".
    groups : Series
        Each row's group. External test rows follow those of `data`.
    """

    data: Dataset
    models: dict[str, BaseEstimator]
    failures: dict[str, str]
    splits: dict[str, list[Split]]
    group_by: str
    groups: pd.Series
    seed: int
    _held_out: pd.DataFrame
    _training: pd.DataFrame

    @cached_property
    def scores(self) -> dict[str, pd.DataFrame]:
        """For each `cv`, a row of metrics for each model, lowest RMSE first.

        "RMSE ratio" is relative to the first row, with a 95% confidence interval from "Ratio lower"
        to "Ratio upper". `p` and `Verdict` are from the test of that ratio.
        """
        training = score(self._training, ["cv", "model"])[["RMSE", "R²"]].add_prefix("Training ")
        return {
            cv: ranking.rank_models(self._select(cv), self.groups).join(training.loc[cv])
            for cv in self.splits
        }

    @property
    def leaderboard(self) -> pd.DataFrame:
        """`scores` as one table, with a row for each `model` and `cv`."""
        table = pd.concat(self.scores, names=["cv"]).drop(columns=["r²", "slope"]).reset_index()
        return table[list(dict.fromkeys(["model", "cv", "RMSE", "MAE", "R²", *table]))]

    @property
    def cv(self) -> str:
        """The strictest `cv`, which selects the best model and is the default of every plot."""
        return next(iter(self.splits))

    @property
    def best_model(self) -> str:
        """The name of the model with the lowest RMSE in the strictest `cv`."""
        return self.scores[self.cv].index[0]

    @cached_property
    def best_estimator(self) -> Pipeline:
        """The best model, refitted on every row of `data`.

        Its `predict` takes a DataFrame of raw rows: categorical inputs as text, columns in any
        order, other columns ignored. Its last step is the model itself.
        """
        rows = np.arange(len(self.data.y))
        (fitted,) = fit_splits(self.models[self.best_model], self.data, [(rows, rows)], self.seed)
        return add_encoder(fitted, self.data)

    @property
    def predictions(self) -> pd.DataFrame:
        """The held-out predictions: `model`, `cv`, `fold`, `row_index`, `measured`, `predicted`.

        `row_index` is a position in `data`, or in `test` where `cv` is "external". Folds are
        numbered on through the repeats. A `GroupedGPRegressor` adds `lower` and `upper`.
        """
        table = self._held_out.rename(columns={"split": "fold", "row": "row_index"})
        table.loc[table["cv"] == "external", "row_index"] -= len(self.data.y)
        return table.drop(columns=["case", "hyperparameters"])

    @property
    def hyperparameters(self) -> pd.Series:
        """The `best_params_` of each model that has them, indexed by model, cv and fold."""
        rows = self._held_out.query("hyperparameters != ''")
        return rows.groupby(["model", "cv", "split"], sort=False)["hyperparameters"].first()

    @cached_property
    def learning_curve(self) -> pd.DataFrame:
        """The best model's RMSE when fitted to 1/8, 1/4, 1/2 and all of each fold's training rows.

        Whole groups are added in random order. A size at which the model fails is omitted.
        """
        model = self.models[self.best_model]
        groups = self.groups[: len(self.data.y)]
        ranks = np.random.default_rng(self.seed).permutation(len(groups))[groups]
        errors = {}
        for divisor in show_progress((8, 4, 2, 1), "Learning curve"):
            splits = [
                (np.sort(train[ranks[train].argsort(stable=True)][: len(train) // divisor]), test)
                for train, test in self.splits[self.cv]
            ]
            sizes = [len(train) for train, _ in splits]
            if min(sizes) >= MIN_TRAINING_ROW_COUNT:
                with suppress(Exception):
                    rows = cross_validate(model, get_samples(self.data), {"": splits}, self.seed)
                    errors[round(np.mean(sizes))] = score(rows, "case")["RMSE"].tolist()
        table = pd.DataFrame(errors, ["Training RMSE", "Held-out RMSE"])
        return table.T.rename_axis("Training rows")

    def compare_with_baseline(self) -> pd.Series:
        """Return the best model's metrics, its RMSE `ratio` to the mean baseline, and `beats`."""
        rows = self._select(model=self.best_model)
        return ranking.compare_with_baseline(rows, self.data.y, self.groups, self.splits[self.cv])

    def compute_standard_errors(self, cv: str = "") -> pd.DataFrame:
        """Return the cluster-bootstrap standard error of each model's metrics."""
        return ranking.compute_standard_errors(self._select(cv), self.groups, self.seed)

    def describe_methods(self) -> str:
        """Return the validation and the statistical tests in words, for a methods section."""
        group_count = self.groups[: len(self.data.y)].nunique()
        names = {
            "grouped": f"grouped cross-validation by {self.group_by} ({group_count} groups)",
            "random": "random k-fold cross-validation",
            "split": "a predefined split",
            "external": "an external test set",
        }
        schemes = join_items(
            names[cv] + (f" in {len(folds)} folds" if folds[1:] else f" of {len(folds[0][1])} rows")
            for cv, folds in self.splits.items()
        )
        return (
            f"Models were evaluated by {schemes}. The best model was selected by {names[self.cv]}. "
            "Duplicate rows shared a cross-validation fold. Imputation, scaling and hyperparameter "
            "tuning used training rows only, and no model received a held-out row's group. "
            "Metrics were pooled over all held-out rows, with standard errors from 200 "
            "cluster-bootstrap samples of the groups. Each model was compared with the one of "
            "lowest RMSE by the ratio of their RMSEs. The variance of its logarithm was estimated "
            "by the jackknife over groups, and over folds with Nadeau and Bengio's correction; "
            "the wider 95% t interval and the larger p-value were kept. p-values were adjusted by "
            "the Benjamini–Hochberg procedure."
        )

    def plot_errors(self) -> Figure:
        """Plot each model's RMSE in each `cv`."""
        errors = pd.concat({CV_LABELS[cv]: t["RMSE"] for cv, t in self.scores.items()}, axis=1)
        return scores.plot_cv_errors(errors, add_unit("RMSE", self.data))

    def plot_fold_errors(self, cv: str = "") -> Figure:
        """Plot each model's RMSE in each fold."""
        errors = score(self._select(cv), ["model", "split"])["RMSE"]
        errors = errors.loc[self.scores[cv or self.cv].index]
        is_wide = errors.max() > 30 * errors.min() > 0
        return scores.plot_repeats(errors, add_unit("RMSE", self.data), log=is_wide)

    def plot_predictions(self, model: str = "") -> Figure:
        """Plot predicted against measured values in each `cv`, by default for the best model."""
        panels = {CV_LABELS[cv]: self._select(cv, model or self.best_model) for cv in self.splits}
        return self._plot_parity(panels)

    def plot_all_predictions(self) -> Figure:
        """Plot predicted against measured values for every model, in order of RMSE."""
        names = self.scores[self.cv].index
        return self._plot_parity({name: self._select(model=name) for name in names})

    def plot_residuals(self, model: str = "", cv: str = "") -> Figure:
        """Plot held-out residuals against the prediction, against any date, and as a histogram."""
        return fit.plot_residuals(self._select(cv, model or self.best_model), self.data)

    def plot_learning_curve(self) -> Figure:
        """Plot `learning_curve`."""
        return scores.plot_curves(self.learning_curve, add_unit("RMSE", self.data))

    def _plot_parity(self, panels: dict[str, pd.DataFrame]) -> Figure:
        return fit.plot_parity(panels, self.data, pd.concat(map(score, panels.values())))

    def _select(self, cv: str = "", model: str = "") -> pd.DataFrame:
        """Return the held-out predictions in `cv`, of `model` or else of every model."""
        check_choice("cv", cv or self.cv, self.splits)
        rows = self._held_out[self._held_out["cv"] == (cv or self.cv)]
        if not model:
            return rows
        check_choice("model", model, self.models)
        return rows[rows["model"] == model]

    def __repr__(self) -> str:
        return self.leaderboard.to_string(index=False, float_format="{:.4g}".format, na_rep="")

    def _repr_html_(self) -> str:
        return self.leaderboard.to_html(index=False, float_format="{:.4g}".format, na_rep="")


def compare_models(
    data: Dataset,
    models: Models | None = None,
    *,
    extra_models: Models | None = None,
    cv: str | Sequence[str] | None = None,
    test: Dataset | pd.DataFrame | None = None,
    group_by: str = "",
    folds: int = 5,
    repeats: int = 1,
    seed: int = 0,
) -> Comparison:
    """Cross-validate regressors on the same folds, and rank them by held-out RMSE.

    Imputation, scaling and tuning use training rows alone. `fit` receives the training rows' groups
    if it takes them, also inside a Pipeline or a search. `predict` receives only inputs, so every
    model has the same information about a test row. Duplicate rows share a fold.

    Parameters
    ----------
    data : Dataset
    models : dict of scikit-learn regressors, optional
        Replaces the defaults, which are those of `make_default_models`.
    extra_models : dict of scikit-learn regressors, optional
        Adds to them. Models receive DataFrames with the columns of `data.X`.
    cv : {"grouped", "random", "split", "external"} or a list of them, optional
        By default, all that the data allows. The first in this order selects the best model, and
        "strictest" requests that one alone. "external" is added to it whenever `test` is given.
    test : Dataset or DataFrame, optional
        An external test set, on which nothing is fitted, tuned or selected. A DataFrame is read by
        the schema of `data`. A Dataset must have the same columns and units as `data`.
    group_by : str, optional
        The grouping to hold out, such as "source" or "mix", or "none". By default, the strictest
        with three or more groups.
    folds : int
        The number of folds. Up to twice as many groups are left out one at a time.
    repeats : int
        The number of random assignments of rows, and of groups, to folds.
    seed : int
        Seeds the folds. In fold i, every `random_state` of a model is `seed + i`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from pavebook import compare_models, load_dataset
    >>> data = load_dataset("strength", "example")
    >>> models = {"Linear": LinearRegression(), "Stump": DecisionTreeRegressor(max_depth=1)}
    >>> comparison = compare_models(data, models)
    >>> comparison.leaderboard[["model", "cv", "Verdict"]]
        model       cv          Verdict
    0  Linear  grouped             best
    1   Stump  grouped  not significant
    2  Linear   random             best
    3   Stump   random            worse
    >>> comparison.best_estimator.predict(data.X.head(2)).round()
    array([38., 49.])
    """
    group_by, groups, available = make_validation_splits(data, group_by, folds, repeats, seed)
    requested = [cv] if isinstance(cv, str) else cv or available
    for name in requested:
        check_choice("cv", name, ["strictest", *available, *([] if test is None else ["external"])])
    if "strictest" in requested or not available.keys() & requested:
        requested = [next(iter(available)), *requested]
    splits = {name: available[name] for name in available if name in requested}
    samples = get_samples(data)
    if test is not None:
        samples, groups = _append_test_rows(samples, groups, test, data)
        splits["external"] = [make_split(groups.index >= len(data.y))]
    models = merge_models(
        make_default_models(data) if models is None else models, extra_models or {}
    )
    results = {}
    failures = {}
    for name in show_progress(models, "Comparing models"):
        try:
            results[name] = cross_validate(models[name], samples, splits, seed)
        except Exception as error:
            failures[name] = f"{type(error).__name__}: {error}"
            warnings.warn(f"{name} failed and is not ranked. {failures[name]}", stacklevel=2)
    if not results:
        raise UserError(f"models must hold a regressor that can be fitted; got errors {failures}.")
    rows = pd.concat(results, names=["model"]).reset_index("model")
    held_out = rows.query("case == 'test'").reset_index(drop=True)
    models = {name: models[name] for name in results}
    training = rows.query("case == 'train'")
    return Comparison(data, models, failures, splits, group_by, groups, seed, held_out, training)


def _append_test_rows(
    samples: Samples, groups: pd.Series, test: Dataset | pd.DataFrame, data: Dataset
) -> tuple[Samples, pd.Series]:
    """Append the external rows. Their groups serve only the confidence intervals."""
    if not isinstance(test, Dataset):
        test = read_new_rows(test, data, with_target=True)
    elif not (set(data.X) <= set(test.X) and data.units.items() <= test.units.items()):
        raise UserError(
            f"test must have the columns {list(data.X)} in the units {data.units}; got "
            f"{list(test.X)} in {test.units}. Pass its raw rows as a DataFrame instead."
        )
    X = pd.concat([data.X, test.X[data.X.columns]], ignore_index=True)
    y = pd.concat([data.y, test.y.rename(data.y.name)], ignore_index=True)
    labels = None if samples.groups is None else np.pad(samples.groups, [(0, len(test.y)), (0, 0)])
    codes = (test.mixes if test.groups is None else test.groups).factorize()[0]
    return Samples(X, y, labels), pd.Series(np.r_[groups, codes + len(groups)])
