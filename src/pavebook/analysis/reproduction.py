"""The splits on which the papers' chapters score their models."""

import pandas as pd

from pavebook.analysis.metrics import score
from pavebook.analysis.validation import (
    Models,
    Split,
    check_size,
    make_grouped_splits,
    predict_cases,
    random_splits,
)
from pavebook.datasets.dataset import Dataset
from pavebook.datasets.papers import get_modulus_split


def make_paper_splits(data: Dataset, study: str, repeats: int, seed: int) -> list[Split]:
    """Return `repeats` splits into 70% training and 30% test rows, by the protocol of `study`.

    "modulus" repeats one split, which on the paper's dataset is the paper's own. The strength
    paper's split is unknown, so "strength" draws a new one for each repeat.
    """
    check_size(data, min_input_count=2)
    if study == "strength":
        return random_splits(data, repeats, seed)
    return ([get_modulus_split()] if data.is_paper else random_splits(data, 1, seed)) * repeats


def score_grouped_cv(models: Models, data: Dataset, seed: int) -> pd.DataFrame:
    """Return each model's "Grouped RMSE" and "Grouped R²", pooled over the held-out rows.

    There are five folds, or one for each group if there are at most ten. The result is empty if
    `data` has too few groups for grouped cross-validation.
    """
    if data.groups is None or not (splits := make_grouped_splits(data.groups, 5, seed)):
        return pd.DataFrame()
    return score(predict_cases(models, data, splits, seed=seed))[["RMSE", "R²"]].add_prefix(
        "Grouped "
    )


def describe_grouped_score(
    scores: pd.DataFrame, model: str, data: Dataset, subject: str = ""
) -> str:
    """Return a sentence on the `score_grouped_cv` of `model`, which it calls `subject` if given."""
    if scores.empty:
        return "Grouped cross-validation is not possible: the rows do not form enough groups."
    rmse, r2 = scores.loc[model]
    warning = "" if r2 > 0 else ", which is no better than predicting the mean"
    return (
        f"Under grouped cross-validation {subject or model} has an RMSE of "
        f"{data.amount(rmse)} (R² = {r2:z.2f}){warning}."
    )


def add_error_units(table: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Append `unit`, unless it is empty, to each column name that ends in "RMSE" or "MAE"."""
    return table.rename(
        columns=lambda name: f"{name} ({unit})" if unit and name.endswith(("RMSE", "MAE")) else name
    )
