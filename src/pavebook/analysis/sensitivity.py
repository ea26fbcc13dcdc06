"""How a model's prediction depends on one input, or on two together."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from pavebook.datasets.dataset import Dataset

GRID_POINT_COUNT = 19
MAX_ROW_COUNT = 300
ALE_BIN_COUNT = 12
INTERACTION_ROW_COUNT = 40


def compute_partial_dependence(
    models: Sequence[BaseEstimator], data: Dataset
) -> dict[str, pd.DataFrame]:
    """Return, for each input, the mean prediction when every row is given each of its values.

    Each table has a row for each value and a column for each model. The values are those observed
    if they are few, and otherwise evenly spaced over their range. A large dataset is sampled.
    """
    rows = data.X.sample(min(len(data.X), MAX_ROW_COUNT), random_state=0)
    return {name: _predict_grid(models, rows, _make_grid(data, name)) for name in data.inputs}


def compute_accumulated_local_effects(
    models: Sequence[BaseEstimator], data: Dataset
) -> dict[str, pd.DataFrame]:
    """Return each input's accumulated local effect (ALE), centred on zero, in the target's unit.

    The tables are like those of `compute_partial_dependence`. Each row moves only across its own
    quantile bin, and the bins' mean changes are summed (Apley and Zhu, 2020). A categorical input
    has no order, so its effect is its centred partial dependence.
    """
    curves = {}
    for name in data.inputs:
        if name in data.categories:
            rows = data.X.sample(min(len(data.X), MAX_ROW_COUNT), random_state=0)
            means = _predict_grid(models, rows, _make_grid(data, name))
            curves[name] = means - data.X[means.index].mean() @ means
            continue
        x = data.X[name]
        edges = np.unique(x)
        if len(edges) > ALE_BIN_COUNT:
            edges = np.unique(
                np.quantile(x, np.linspace(0, 1, ALE_BIN_COUNT + 1), method="nearest")
            )
        bins = np.searchsorted(edges, x).clip(1, len(edges) - 1)
        moved = pd.concat([data.X.assign(**{name: edges[end]}) for end in (bins - 1, bins)])
        changes = pd.DataFrame(np.diff(m.predict(moved).reshape(2, -1), axis=0)[0] for m in models)
        effects = changes.T.groupby(bins).mean().reindex(range(len(edges)), fill_value=0).cumsum()
        curves[name] = effects.set_axis(edges) - [
            np.interp(x, edges, effects[n]).mean() for n in effects
        ]
    return curves


def compute_interactions(
    model: BaseEstimator, data: Dataset, names: Sequence[str], seed: int
) -> pd.Series:
    """Return Friedman's unnormalised H statistic for each pair of `names`, the strongest first.

    It is the standard deviation of the pair's partial dependence, after subtracting that of each
    input alone. It is in the target's unit, and zero for an additive model.
    """
    rows = data.X.sample(min(len(data.X), INTERACTION_ROW_COUNT), random_state=seed)

    def compute_dependence(*inputs: str) -> np.ndarray:
        columns = [column for name in inputs for column in data.inputs[name]]
        return _predict_grid([model], rows, rows[columns])[0].to_numpy()

    single = {name: compute_dependence(name) for name in names}
    strengths = {
        (a, b): np.std(compute_dependence(a, b) - single[a] - single[b])
        for a, b in combinations(names, 2)
    }
    return pd.Series(strengths, dtype=float).sort_values(ascending=False, kind="stable")


def _predict_grid(
    models: Sequence[BaseEstimator], rows: pd.DataFrame, grid: pd.DataFrame
) -> pd.DataFrame:
    """Return each model's mean prediction for `rows` with each row of `grid` substituted."""
    X = pd.concat([rows] * len(grid), ignore_index=True)
    X[grid.columns] = grid.to_numpy().repeat(len(rows), axis=0)
    means = [model.predict(X).reshape(len(grid), -1).mean(axis=1) for model in models]
    return pd.DataFrame(np.transpose(means), index=grid.index)


def _make_grid(data: Dataset, name: str) -> pd.DataFrame:
    if name in data.categories:
        levels = data.X[data.categories[name]].drop_duplicates()
        return levels.set_axis(levels.idxmax(axis=1)).sort_index()
    values = np.unique(data.X[name])
    if len(values) > GRID_POINT_COUNT:
        values = np.linspace(values[0], values[-1], GRID_POINT_COUNT)
    return pd.DataFrame({name: values}, index=values)
