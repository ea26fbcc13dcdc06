"""The applicability domain: whether a row lies outside the training data, and by how much."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from pavebook.datasets.dataset import Dataset

MAX_PAIR_GAP = 0.2  # As a share of the inputs' ranges.
MAX_AGE_RATIO = 1.5  # Between an age and the nearest tested one.
TOLERANCE = 1e-6


def check_applicability_domain(data: Dataset, X: pd.DataFrame) -> pd.DataFrame:
    """Return each row's `reason` for being outside the data, or "", and its `distance` beyond it.

    The distance is a share of the training range. The inputs that `X` has are checked singly, then
    in pairs, then all together. NaN marks a property that does not apply, and is never outside.
    """
    training = data.X.filter(X.columns)
    X = X[training.columns]
    low = training.min()
    high = training.max()
    span = (high - low).where(high > low, high.abs().clip(lower=1))
    known = (training - low) / span
    new = (X - low) / span
    excess = np.maximum(-new, new - known.max()).clip(lower=0)
    age_gaps = np.zeros(len(X))
    if (age := data.column("age")) and low[age] < high[age]:
        # Strength follows the logarithm of age, so a year is not far beyond 90 days.
        tested = np.log(training[age].dropna().clip(lower=0.5).unique())
        gaps = abs(np.log(X[[age]].clip(lower=0.5).to_numpy()) - tested).min(axis=1)
        shares = gaps / (np.ptp(tested) or 1)
        excess[age] = excess[age].mask(X[age] > high[age], shares)
        age_gaps = np.where(gaps > np.log(MAX_AGE_RATIO), shares, 0)
    pair_gaps, pairs = _find_widest_pair_gaps(known.to_numpy(), new.to_numpy())
    radii = _compute_relative_radii(known.to_numpy(), new.to_numpy())

    def describe_value(name: str, index: int) -> str:
        return f"{name} {X[name].iloc[index]:.6g} {data.units.get(name, '')}".strip()

    results = []
    for index, beyond in enumerate(excess.to_numpy()):
        if (beyond > TOLERANCE).any():
            reason = "; ".join(
                f"{describe_value(name, index)} is outside the training range, "
                f"{low[name]:.6g} to {high[name]:.6g}"
                for name in X.columns[beyond > TOLERANCE]
            )
            results.append((reason, np.nansum(beyond)))
        elif distance := age_gaps[index]:
            reason = f"{describe_value(age, index)} is far from every age that was tested"
            results.append((reason, distance))
        elif (distance := pair_gaps[index]) > MAX_PAIR_GAP:
            pair = " with ".join(describe_value(name, index) for name in X.columns[pairs[index]])
            results.append((f"the combination of {pair} is outside the training data", distance))
        elif (distance := radii[index] - 1) > TOLERANCE:
            reason = "this combination of inputs is outside the training data"
            results.append((reason, min(distance, 1)))
        else:
            results.append(("", 0.0))
    return pd.DataFrame(results, X.index, ["reason", "distance"])


def compute_widening(distance: np.ndarray) -> np.ndarray:
    """Return the factor on an interval's width: a heuristic, as no data can measure it there."""
    return np.where(distance > 0, 1.5 + 2 * distance, 1)


def _find_widest_pair_gaps(known: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's distance from the known rows in its worst pair of inputs, and that pair.

    The gap that each input has alone is subtracted, so a point between the levels of a full
    factorial design has none.
    """

    def compute_gaps(*columns: int) -> np.ndarray:
        points = known[:, columns]
        tree = KDTree(points[~np.isnan(points).any(axis=1)], balanced_tree=False)
        values = new[:, columns]
        return np.where(np.isnan(values).any(axis=1), 0, tree.query(np.nan_to_num(values))[0])

    single_gaps = list(map(compute_gaps, range(known.shape[1])))
    widest = np.zeros(len(new))
    pairs = np.zeros((len(new), 2), dtype=int)
    for i, j in combinations(range(known.shape[1]), 2):
        gaps = compute_gaps(i, j) - np.hypot(single_gaps[i], single_gaps[j])
        pairs[gaps > widest] = i, j
        widest = np.maximum(widest, gaps)
    return widest, pairs


def _compute_relative_radii(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the ratio of each row's Mahalanobis distance to the largest of any known row."""
    centered = np.nan_to_num(np.r_[known, new] - np.nanmean(known, axis=0))
    training = centered[: len(known)]
    # The ridge lets inputs that are exactly collinear, such as shares of a whole, be rounded.
    precision = np.linalg.inv(training.T @ training / len(known) + 1e-4 * np.eye(known.shape[1]))
    radii = np.sqrt(np.sum(centered @ precision * centered, axis=1))
    return radii[len(known) :] / max(radii[: len(known)].max(), TOLERANCE)
