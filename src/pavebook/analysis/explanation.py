"""Explain a regressor: importance, ablation, local effects, SHAP values and interactions."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator

from pavebook.analysis.ablation import compute_ablation
from pavebook.analysis.default_models import accept_any_column_name
from pavebook.analysis.drift import find_time_covariate
from pavebook.analysis.encoding import remove_encoder
from pavebook.analysis.fitting import impute_median
from pavebook.analysis.grouping import make_validation_splits
from pavebook.analysis.importance import compute_permutation_importance
from pavebook.analysis.progress import show_progress
from pavebook.analysis.ranking import compare_with_baseline
from pavebook.analysis.sensitivity import compute_accumulated_local_effects, compute_interactions
from pavebook.analysis.shapley import compute_shap_values
from pavebook.analysis.trials import Split
from pavebook.analysis.validation import fit_splits
from pavebook.datasets.dataset import Dataset
from pavebook.errors import UserError
from pavebook.plots import effects
from pavebook.plots.style import add_unit

INTERACTION_INPUT_COUNT = 5
MAX_ROW_COUNT = 4000
MAX_ABLATION_ROW_COUNT = 1000


@dataclass(eq=False, repr=False)
class Explanation:
    """The result of `explain_model`. It displays as its `summary`. Values are in the target's unit.

    Attributes
    ----------
    importance, ablation : Series
        The increase in held-out RMSE when each input is permuted, and when the model is refitted
        without it: the median over the folds, largest first.
    accumulated_local_effects : dict of DataFrame
        For each input, its centred effect at each of its values (a row) in each fold (a column).
    shap_values : DataFrame
        Each input's contribution to the prediction, for a sample of up to 200 rows.
    shap_method : str
        The algorithm that computed them.
    interactions : Series
        Friedman's unnormalised H for each pair of the five inputs with the largest SHAP values.
    score : Series
        The held-out metrics and RMSE `ratio` to the mean baseline. Unless `score["beats"]` is true,
        the model has no demonstrated skill, and its explanation supports no conclusion.
    fold_scores : dict of DataFrame
        "Importance" and "Ablation", with a row for each fold.
    time_covariate : str
        The name of the input that was added for a change over time, or "".
    data : Dataset
        The data that was explained, with that input.
    """

    data: Dataset
    time_covariate: str
    score: pd.Series
    fold_scores: dict[str, pd.DataFrame]
    accumulated_local_effects: dict[str, pd.DataFrame]
    shap_values: pd.DataFrame
    shap_method: str
    interactions: pd.Series

    @property
    def importance(self) -> pd.Series:
        """The permutation importance of each input."""
        return self.summary["Importance"]

    @property
    def ablation(self) -> pd.Series:
        """The ablation score of each input."""
        return self.summary["Ablation"].sort_values(ascending=False, kind="stable")

    @property
    def summary(self) -> pd.DataFrame:
        """Each input's importance, ablation and mean absolute SHAP value."""
        table = pd.DataFrame({name: folds.median() for name, folds in self.fold_scores.items()})
        table["Mean absolute SHAP value"] = self.shap_values.abs().mean()
        return table.sort_values("Importance", ascending=False, kind="stable").rename_axis("Input")

    def describe_methods(self) -> str:
        """Return how the explanation was computed, for a methods section."""
        text = (
            "Each fit used at most 4,000 rows. Permutation importance is the increase in held-out "
            "RMSE when an input is drawn from the whole dataset. Ablation is the increase when the "
            "model is refitted, on at most 1,000 rows, with that input held constant. Accumulated "
            f"local effects use up to 12 quantile bins. SHAP values of {len(self.shap_values)} "
            f"rows are from {self.shap_method}, with the model refitted to the whole dataset. "
            "Interactions are Friedman's unnormalised H on up to 40 rows, among the five inputs "
            "of largest SHAP value."
        )
        if self.time_covariate:
            text += (
                " After regression on the inputs, the target showed a step or trend over time "
                f"(t > 4.5). The explained model had the further input “{self.time_covariate}”, "
                "which was selected on all rows, so its score differs from the leaderboard's."
            )
        return text

    def plot_importance(self) -> Figure:
        """Plot importance and ablation, with their range over the folds."""
        scores = {
            name: table.rename(columns=self.data.get_name)
            for name, table in self.fold_scores.items()
        }
        return effects.plot_importance(scores, add_unit("Increase in RMSE", self.data))

    def plot_effects(self) -> Figure:
        """Plot the accumulated local effects, with their range over the folds."""
        return effects.plot_sensitivity(self.accumulated_local_effects, self.data, "", "Effect on")

    def plot_shap_values(self) -> Figure:
        """Plot each sampled row's SHAP values."""
        return effects.plot_beeswarm(self.shap_values, self.data)

    def plot_interactions(self) -> Figure:
        """Plot the SHAP dependence of the two strongest pairs of `interactions`."""
        return effects.plot_interactions(self.shap_values, self.data, self.interactions.index[:2])

    def __repr__(self) -> str:
        return self.summary.to_string(float_format="{:.4g}".format)

    def _repr_html_(self) -> str:
        return self.summary.to_html(float_format="{:.4g}".format)


def explain_model(
    model: BaseEstimator,
    data: Dataset,
    *,
    group_by: str = "",
    folds: int = 5,
    seed: int = 0,
) -> Explanation:
    """Refit a regressor on the strictest folds of `compare_models`, and explain its predictions.

    If `data.dates` shows a step or trend in the target that the inputs do not explain, it is added
    as an input, so that it is not attributed to an input that changed at about the same time.
    Each fit uses a random sample of at most 4,000 rows, or 1,000 in the ablation.
    A warning is issued if the model does not significantly beat the mean baseline.

    Parameters
    ----------
    model : scikit-learn regressor
        Fitted or not, such as `Comparison.best_estimator`. It is cloned, and left unchanged.
    data : Dataset
    group_by, folds, seed
        As for `compare_models`.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from pavebook import explain_model, load_dataset
    >>> explanation = explain_model(LinearRegression(), load_dataset("strength", "example"))
    >>> explanation.ablation.idxmax(), explanation.shap_values.shape
    ('WC', (200, 9))
    """
    if not hasattr(model, "fit"):
        raise UserError(f"model must be a scikit-learn regressor; got {type(model).__name__}.")
    model = accept_any_column_name(remove_encoder(model))
    _, groups, schemes = make_validation_splits(data, group_by, folds, 1, seed)
    splits = next(iter(schemes.values()))
    covariate = find_time_covariate(data)
    if covariate is not None:
        data = replace(data, X=data.X.join(covariate))
    rows = np.arange(len(data.y))
    ablation = compute_ablation(model, data, _subsample(splits, MAX_ABLATION_ROW_COUNT, seed), seed)
    splits = _subsample(splits, MAX_ROW_COUNT, seed)
    fits = fit_splits(model, data, splits, seed)
    importance = []
    predictions = []
    for index, (train, test) in enumerate(show_progress(splits, "Importance")):
        imputed = replace(data, X=impute_median(data.X, train))
        importance.append(
            compute_permutation_importance(fits[index], imputed, test, seed, from_all=True)
        )
        predicted = np.ravel(fits[index].predict(imputed.X.iloc[test]))
        columns = {"split": index, "row": test, "measured": data.y[test], "predicted": predicted}
        predictions.append(pd.DataFrame(columns))
    score = compare_with_baseline(pd.concat(predictions), data.y, groups, splits)
    if not score["beats"]:
        warnings.warn(
            f"model does not significantly beat the mean baseline (R² = {score['R²']:.2f}).",
            stacklevel=2,
        )
    (fitted,) = fit_splits(model, data, _subsample([(rows, rows)], MAX_ROW_COUNT, seed), seed)
    imputed = replace(data, X=impute_median(data.X, rows))
    shap_values, shap_method = compute_shap_values(fitted, imputed, seed)
    leading = shap_values.abs().mean().nlargest(INTERACTION_INPUT_COUNT).index
    return Explanation(
        data,
        "" if covariate is None else str(covariate.name),
        score,
        {"Importance": pd.DataFrame(importance), "Ablation": ablation},
        compute_accumulated_local_effects(fits, imputed),
        shap_values,
        shap_method,
        compute_interactions(fitted, imputed, leading, seed),
    )


def _subsample(splits: list[Split], row_count: int, seed: int) -> list[Split]:
    """Keep at most `row_count` random training rows of each split, in their original order."""
    rng = np.random.default_rng(seed)
    return [(np.sort(rng.permutation(train)[:row_count]), test) for train, test in splits]
