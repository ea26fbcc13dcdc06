"""SHAP values, in the target's unit."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from pavebook.analysis.default_models import unwrap_model
from pavebook.datasets.dataset import Dataset

EXPLAINED_ROW_COUNT = 200
BACKGROUND_ROW_COUNT = 20


def compute_shap_values(model: BaseEstimator, data: Dataset, seed: int) -> tuple[pd.DataFrame, str]:
    """Return each input's contribution to the prediction of sampled rows, and the method's name.

    A tree model uses the optional `shap` library's exact TreeExplainer. Any other model uses
    permutation sampling. A categorical input's 0/1 columns count as one input.
    """
    rows = data.X.sample(min(EXPLAINED_ROW_COUNT, len(data.y)), random_state=seed)
    # An input-by-column matrix, true where the column encodes the input.
    masks = np.array([rows.columns.isin(columns) for columns in data.inputs.values()])
    # The exceptions are a missing library, and a model or a version that it does not support.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        if hasattr(trees := unwrap_model(model), "feature_importances_") or hasattr(
            trees, "n_trees_per_iteration_"
        ):
            import shap

            values = shap.TreeExplainer(trees).shap_values(rows.to_numpy(), check_additivity=False)
            predicted = model.predict(rows)
            # Under a log link, the values add up to the prediction's logarithm instead.
            if np.ptp(predicted - values.sum(axis=1)) <= 1e-3 * np.ptp(predicted):
                table = pd.DataFrame(values @ masks.T, rows.index, list(data.inputs))
                return table, f"TreeExplainer of shap {shap.__version__}"
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(0.0, rows.index, list(data.inputs))
    for background in rng.permutation(data.X)[:BACKGROUND_ROW_COUNT]:
        permutation = rng.permutation(len(masks))
        for order in permutation, permutation[::-1]:
            # From the background row, replace one input at a time with the explained row's.
            steps = [
                np.where(masks[order[:count]].any(axis=0), rows, background)
                for count in range(len(order) + 1)
            ]
            predicted = model.predict(pd.DataFrame(np.concatenate(steps), columns=rows.columns))
            table.iloc[:, order] += np.diff(predicted.reshape(len(steps), -1), axis=0).T
    method = f"antithetic permutation sampling with {BACKGROUND_ROW_COUNT} background rows"
    return table / (2 * BACKGROUND_ROW_COUNT), method
