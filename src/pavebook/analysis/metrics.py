"""Regression metrics."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def compute_rmse(measured: ArrayLike, predicted: ArrayLike) -> float:
    """Return the root-mean-square error.

    >>> compute_rmse([10, 20], [11, 27])
    5.0
    """
    return float(np.sqrt(np.mean((np.asarray(measured) - np.asarray(predicted)) ** 2)))


def compute_metrics(measured: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Return the usual metrics, and the slope of predicted on measured.

    R is Pearson's correlation and r² its square, which ignores any bias or scale error. R² is
    the share of the variance explained, which does not. MAPE and the share within 20% are
    percentages.

    >>> doubled = compute_metrics([1, 2, 3], [2, 4, 6])
    >>> [round(doubled[name], 2) for name in ("r²", "R²", "slope")]
    [1.0, -6.0, 2.0]
    """
    x = np.asarray(measured, dtype=float)
    y = np.asarray(predicted, dtype=float)
    covariance = np.mean((x - x.mean()) * (y - y.mean()))
    variance = x.var() if np.ptp(x) else np.nan
    r = covariance / np.sqrt(variance * y.var()) if np.ptp(y) else np.nan
    relative = np.divide(np.abs(x - y), np.abs(x), out=np.full(len(x), np.nan), where=x != 0)
    return {
        "R": float(r),
        "r²": float(r**2),
        "R²": float(1 - compute_rmse(x, y) ** 2 / variance),
        "RMSE": compute_rmse(x, y),
        "MAE": float(np.abs(x - y).mean()),
        "slope": float(covariance / variance),
        "MAPE": float(100 * relative.mean()),
        "Within 20%": float(100 * np.mean(relative.round(12) <= 0.2)),
    }


def score(predictions: pd.DataFrame, by: str | list[str] = "model") -> pd.DataFrame:
    """Return `compute_metrics` for a table of `measured` and `predicted`, pooled within `by`."""
    return predictions.groupby(by, sort=False)[["measured", "predicted"]].apply(
        lambda rows: pd.Series(compute_metrics(rows["measured"], rows["predicted"]))
    )


def summarize_repeats(values: pd.Series, by: str | list[str] = "model") -> pd.DataFrame:
    """Return the median, lowest and highest of repeated values."""
    summary = values.groupby(by, sort=False).agg(["median", "min", "max"])
    return summary.set_axis(["Median", "Lowest", "Highest"], axis=1)
