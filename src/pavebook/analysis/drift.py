"""Detect a change in the target over time that the inputs do not explain."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from pavebook.analysis.features import make_feature_transformer
from pavebook.datasets.dataset import Dataset

MIN_DATE_COUNT = 5  # On each side of a change point.
MAX_CANDIDATE_COUNT = 500
MIN_T_STATISTIC = 4.5  # The best of many change points is tested, so the usual 2 is far too low.


def find_time_covariate(data: Dataset) -> pd.Series | None:
    """Return the step or linear trend in `data.dates` that explains the target, if any.

    The target (its logarithm, if positive) and each candidate are first regressed on the inputs: on
    an indicator of each distinct row if most rows are replicated, and otherwise on a quadratic in
    each input. The t-test counts each date once, since a day's results have correlated errors.
    """
    if data.dates is None or data.dates.nunique() < 2 * MIN_DATE_COUNT:
        return None
    dates = data.dates.dropna()
    days = dates.drop_duplicates().sort_values()
    starts = days.iloc[MIN_DATE_COUNT : 1 - MIN_DATE_COUNT : len(days) // MAX_CANDIDATE_COUNT + 1]
    candidates = pd.DataFrame(
        {f"Cast on or after {day:%Y-%m-%d}": dates >= day for day in starts}, dtype=float
    )
    candidates[f"Days since {dates.min():%Y-%m-%d}"] = (dates - dates.min()).dt.days
    table = candidates.assign(target=np.log(data.y) if data.y.min() > 0 else data.y)
    X = make_feature_transformer(data).transform(data.X.fillna(data.X.median())).loc[dates.index]
    if X.duplicated().mean() > 0.5:
        residuals = table - table.groupby([*X.to_numpy().T]).transform("mean")
    else:
        design = np.c_[np.ones(len(X)), scale(X), scale(X) ** 2]
        residuals = table - design @ np.linalg.lstsq(design, table)[0]
    daily = residuals.groupby(dates).mean().round(9)
    correlations = daily.corrwith(daily.pop("target")).abs().fillna(0)
    r = correlations.max()
    if r**2 * (len(daily) - 2) <= MIN_T_STATISTIC**2 * (1 - r**2):
        return None
    return candidates[correlations.idxmax()].reindex(data.y.index)
