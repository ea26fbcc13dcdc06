"""Describe a dataset before any model is fitted to it."""

import numpy as np
import pandas as pd


def statistics(table: pd.DataFrame, ddof: int = 1) -> pd.DataFrame:
    """Return each column's usual statistics. `ddof=0` gives the population's variance.

    Skewness and excess kurtosis are corrected for sample size, as in a spreadsheet.
    """
    return pd.DataFrame(
        {
            "Mean": table.mean(),
            "Median": table.median(),
            "Min": table.min(),
            "Max": table.max(),
            "SD": table.std(ddof=ddof),
            "Variance": table.var(ddof=ddof),
            "Skewness": table.skew(),
            "Kurtosis": table.kurt(),
        }
    )


def compute_pairwise_correlations(X: pd.DataFrame) -> pd.Series:
    """Return the correlation of each pair of columns, the strongest first."""
    first, second = np.triu_indices(X.shape[1], k=1)
    names = [f"{X.columns[i]} and {X.columns[j]}" for i, j in zip(first, second, strict=True)]
    pairs = pd.Series(X.corr().to_numpy()[first, second], index=names)
    return pairs.sort_values(key=np.abs, ascending=False, kind="stable")


def compute_variance_inflation(X: pd.DataFrame) -> pd.Series:
    """Return 1 / (1 - R²) for each column regressed on the others: 5 or more is collinear."""
    Z = ((X - X.mean()) / X.std(ddof=0)).to_numpy()
    unexplained = []
    for column in range(Z.shape[1]):
        others = np.delete(Z, column, axis=1)
        fitted = others @ np.linalg.lstsq(others, Z[:, column], rcond=None)[0]
        unexplained.append(np.mean((Z[:, column] - fitted) ** 2))
    return 1 / pd.Series(unexplained, index=X.columns).round(12)
