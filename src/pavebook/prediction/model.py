"""The one model behind `predict`, the report and `Predictor`: features, constraints and errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import parallel_config
from scipy import stats

from pavebook.analysis.features import make_feature_transformer
from pavebook.analysis.fitting import get_samples
from pavebook.analysis.trials import Split, make_trial_cases
from pavebook.analysis.validation import make_grouped_splits, make_row_folds, predict_cases
from pavebook.datasets.dataset import Dataset
from pavebook.datasets.public import CUBE, weight_by_share
from pavebook.models.gp import GroupedGPRegressor
from pavebook.models.gp.calibration import MAX_GROUP_WEIGHT
from pavebook.models.gp.regressor import shuffle_by_group
from pavebook.models.gp.scales import encode_groups, make_label_table

MODEL_NAME = "Hierarchical GP"
QUANTILES = ["predicted", "lower", "upper"]
SAMPLE_ROW_COUNT = 750  # The error to expect is measured on at most this many rows.
DERIVED_RATIO = "water/binder"
LOSS_SIGNIFICANCE = 0.005  # Of the one-sided t-test for a loss of strength, at each age.


class ModelDesign:
    """Derives the features for `data`, and the `constraints` on them, by feature name.

    For a compressive strength, the water ratio replaces the amounts that it is computed from, so
    one constraint covers adding water and removing cement. `ratio_inputs` names all of those.
    """

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.transformer = make_feature_transformer(data)
        self.weights_aggregates = data.origin == "public" and CUBE in data.X
        self.ratios: list[str] = []
        self.replaced: list[str] = []
        quantity = data.quantity(data.target).name
        self.is_concrete = quantity == "compressive_strength"
        if self.is_concrete:
            self.ratios = [
                *filter(None, map(data.column, ["water_cement_ratio", "water_binder_ratio"]))
            ]
            if DERIVED_RATIO in self.transformer.transform(data.X):
                self.replaced = ["water/cement", data.column("water")]
                self.replaced.append(DERIVED_RATIO if self.ratios else data.column("cement"))
                self.ratios = self.ratios or [DERIVED_RATIO]
        self.ratio_inputs = data.X.columns.intersection(self.ratios + self.replaced)
        self.constraints = dict.fromkeys(self.ratios, -1)
        self.age = data.column("age")
        is_hardening = self.is_concrete or quantity == "unconfined_strength"
        if self.age and is_hardening and not _shows_strength_loss(data):
            self.constraints[self.age] = 1

    def compute_features(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return the model's inputs for rows with the columns of `data.X`."""
        features = self.transformer.transform(X[self.data.X.columns]).drop(columns=self.replaced)
        if self.age and self.is_concrete:
            # ACI 209R's strength-gain curve, since two or three tested ages cannot show its shape.
            days = np.sinh(features[self.age]).clip(lower=0.1) / 2
            features[self.age] = np.log(days / (4 + 0.85 * days))
        return weight_by_share(features) if self.weights_aggregates else features

    def make_regressor(self, seed: int) -> GroupedGPRegressor:
        """Return the unfitted estimator for `compute_features`."""
        return GroupedGPRegressor(seed, self.constraints)


def predict_held_out(
    data: Dataset, splits: list[Split], draws: int = 0, seed: int = 0
) -> pd.DataFrame:
    """Predict each split's test rows with no trial and, if `draws` > 0, in every trial case.

    Everything from the scales to the calibration is refitted for each split. The columns are those
    of `predict_cases`. The intervals lack the widening that `Predictor` adds outside the data.
    """
    design = ModelDesign(data)
    cases = {  # The rules select by the original inputs, and not by the features.
        name: lambda _, indices, rule=rule: rule(data, indices)
        for name, rule in make_trial_cases(draws, seed).items()
    }
    models = {MODEL_NAME: design.make_regressor(seed)}
    derived = replace(data, X=design.compute_features(data.X))
    return clip_to_zero(predict_cases(models, derived, splits, cases, seed), data)


def make_strictest_splits(data: Dataset, folds: int = 5, seed: int = 0) -> list[Split]:
    """Return grouped folds if `data` allows them, and otherwise random ones."""
    grouped = [] if data.groups is None else make_grouped_splits(data.groups, folds, seed)
    return grouped or make_row_folds(data, folds, seed)


def estimate_error(data: Dataset, seed: int = 0) -> pd.DataFrame:
    """Return `compute_interval_metrics` on at most SAMPLE_ROW_COUNT rows, a few from each group."""
    folds, draws = (5, 3) if len(data.y) <= SAMPLE_ROW_COUNT / 2 else (3, 2)
    labels = make_label_table(get_samples(data).groups, len(data.y))
    codes, _ = encode_groups(labels, [{} for _ in labels.T])
    sample = shuffle_by_group(codes, seed)[:SAMPLE_ROW_COUNT]
    splits = [
        (np.intersect1d(train, sample), np.intersect1d(test, sample))
        for train, test in make_strictest_splits(data, folds, seed)
    ]
    splits = [split for split in splits if len(split[1])]
    with parallel_config(backend="sequential"):  # Starting workers costs more than it saves.
        return compute_interval_metrics(predict_held_out(data, splits, draws, seed), data.groups)


def compute_interval_metrics(predictions: pd.DataFrame, groups: pd.Series | None) -> pd.DataFrame:
    """Return for each `case` the `RMSE`, and the shares `Inside` and `Below` the interval.

    In the shares no group weighs more than 50 rows, so that they describe a typical material.
    """
    measured = predictions["measured"]
    weights = pd.Series(1.0, predictions.index)
    if groups is not None:
        sizes = groups.map(groups.value_counts()).to_numpy(float)
        weights = weights.clip(upper=MAX_GROUP_WEIGHT / sizes[predictions["row"]])
    weights /= weights.groupby(predictions["case"]).transform("mean")
    columns = {
        "RMSE": (measured - predictions["predicted"]) ** 2,
        "Inside": weights * measured.between(predictions["lower"], predictions["upper"]),
        "Below": weights * (measured < predictions["lower"]),
    }
    metrics = pd.DataFrame(columns).groupby(predictions["case"], sort=False).mean()
    return metrics.assign(RMSE=np.sqrt(metrics["RMSE"]))


def clip_to_zero(predictions: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Raise negative QUANTILES to 0, unless the training target has negative values."""
    if data.y.min() >= 0:
        predictions[QUANTILES] = predictions[QUANTILES].clip(lower=0)
    return predictions


def _shows_strength_loss(data: Dataset) -> bool:
    """Return whether, in a user's data, mixes are significantly weaker at some age than before."""
    by_age = data.y.groupby([data.mixes, data.days]).mean()
    changes = by_age.groupby(level=0).diff().groupby(level=1)
    thresholds = stats.t.ppf(LOSS_SIGNIFICANCE, changes.count() - 1) * changes.sem()
    return data.origin == "user" and (changes.mean() < thresholds).any()
