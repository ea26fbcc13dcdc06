"""Compare models' held-out errors, with confidence intervals and significance tests.

`predictions` has the columns `model`, `split`, `row`, `measured` and `predicted`, with the same
rows in the same order for every model.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from pavebook.analysis.metrics import compute_metrics, score
from pavebook.analysis.trials import Split

SIGNIFICANCE = 0.05
MAX_TIE_RATIO = 1.5  # A larger RMSE ratio that is not significant is inconclusive.
MIN_R2 = 0.25  # With few groups, even a useful model's lead over the mean is rarely significant.
BOOTSTRAP_SAMPLE_COUNT = 200
MIN_BOOTSTRAP_GROUP_COUNT = 5


def compute_rmse_ratio(
    predictions: pd.DataFrame, groups: pd.Series, model: str, reference: str
) -> dict[str, float]:
    """Return the `ratio` of `model`'s pooled RMSE to `reference`'s, its 95% interval and `p`.

    The variance of the log ratio is estimated by the jackknife twice: over groups, whose rows have
    correlated errors, and over folds, with Nadeau and Bengio's correction for
    overlapping training sets. The wider t interval (`lower`, `upper`) and the larger p are kept.

    Parameters
    ----------
    groups : Series
        The group of every row of the dataset, such as `data.groups` or `data.mixes`.

    Examples
    --------
    >>> rows = pd.DataFrame({"split": 0, "row": range(4), "measured": 0})
    >>> a = rows.assign(model="a", predicted=[2, 4, 5, 3])
    >>> b = rows.assign(model="b", predicted=[1, 2, 2, 2])
    >>> result = compute_rmse_ratio(pd.concat([a, b]), pd.Series(range(4)), "a", "b")
    >>> [round(result[key], 2) for key in ("lower", "ratio", "upper")]
    [1.32, 2.04, 3.14]
    """
    pair = [predictions[predictions["model"] == name] for name in (model, reference)]
    # The offset keeps the ratio of two exact fits at 1.
    squares = pd.DataFrame(map(_compute_squared_errors, pair)).T + 1e-24
    log_ratio = np.log(squares[0].sum() / squares[1].sum()) / 2
    folds = pair[0]["split"].to_numpy()
    # Nadeau and Bengio's factor is 1 + fold count × test rows / training rows.
    overlap = len(folds) / max(pair[0]["row"].nunique() - len(folds) / len(set(folds)), 1)
    margins = []
    p_values = []
    for clusters, inflation in (groups.to_numpy()[pair[0]["row"]], 1), (folds, 1 + overlap):
        clustered = squares.groupby(clusters)
        if clustered.ngroups > 1:
            rest = (squares.sum() - clustered.sum()).clip(lower=1e-24)
            variance = np.log(rest[0] / rest[1]).var(ddof=0) / 4 * (clustered.ngroups - 1)
            # Kish's effective sample size: unequal clusters count for fewer.
            degrees = max(len(folds) ** 2 / (clustered.size() ** 2).sum() - 1, 1)
            error = stats.t(degrees, scale=np.sqrt(inflation * variance) + 1e-9)
            margins.append(error.isf(SIGNIFICANCE / 2))
            p_values.append(2 * error.sf(abs(log_ratio)))
    margin = max(margins, default=np.nan)
    with np.errstate(over="ignore"):
        ratio, lower, upper = np.exp(log_ratio + np.array([0, -margin, margin])).tolist()
    return {"ratio": ratio, "lower": lower, "upper": upper, "p": float(max(p_values, default=1))}


def rank_models(predictions: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Return each model's metrics, lowest RMSE first, with its `compute_rmse_ratio` to the first.

    `p` is adjusted for the number of models by the Benjamini-Hochberg procedure. `Verdict` is
    "best", "worse", "not significant" or "inconclusive" (see MAX_TIE_RATIO).
    """
    table = score(predictions).sort_values("RMSE", kind="stable")
    best, *others = table.index
    ratios = [compute_rmse_ratio(predictions, groups, name, best) for name in others]
    tests = pd.DataFrame(ratios, others, ["ratio", "lower", "upper", "p"], float)
    tests["p"] = stats.false_discovery_control(tests["p"])
    table[["RMSE ratio", "Ratio lower", "Ratio upper", "p"]] = tests
    table.loc[best, "RMSE ratio"] = 1
    conditions = [
        table.index == best,
        table["p"] < SIGNIFICANCE,
        table["RMSE ratio"] > MAX_TIE_RATIO,
    ]
    return table.assign(
        Verdict=np.select(conditions, ["best", "worse", "inconclusive"], "not significant")
    )


def compare_with_baseline(
    predictions: pd.DataFrame, y: pd.Series, groups: pd.Series, splits: Sequence[Split]
) -> pd.Series:
    """Return one model's metrics, its `compute_rmse_ratio` to the mean baseline, and `beats`.

    A model beats the baseline if its R² is positive, and either its RMSE is significantly lower or
    its R² reaches MIN_R2.
    """
    means = np.array([y.iloc[train].mean() for train, _ in splits])
    baseline = predictions.assign(model="baseline", predicted=means[predictions["split"]])
    pair = pd.concat([predictions.assign(model="model"), baseline])
    result = score(pair).loc["model"].to_dict() | compute_rmse_ratio(
        pair, groups, "model", "baseline"
    )
    beats = result["R²"] > 0 and (result["upper"] < 1 or result["R²"] >= MIN_R2)
    return pd.Series(result | {"beats": beats})


def compute_standard_errors(
    predictions: pd.DataFrame, groups: pd.Series, seed: int = 0
) -> pd.DataFrame:
    """Return the standard error of each model's metrics, by a cluster bootstrap of the groups."""
    errors = {}
    for model, rows in predictions.groupby("model", sort=False):
        clusters = list(rows.groupby(groups.to_numpy()[rows["row"]]).indices.values())
        count = len(clusters)
        values = rows[["measured", "predicted"]].to_numpy()
        draws = np.random.default_rng(seed).integers(count, size=(BOOTSTRAP_SAMPLE_COUNT, count))
        samples = (values[np.concatenate([clusters[index] for index in draw])] for draw in draws)
        errors[model] = pd.DataFrame(compute_metrics(*sample.T) for sample in samples).std()
    return pd.DataFrame(errors).T * (1 if count >= MIN_BOOTSTRAP_GROUP_COUNT else np.nan)


def _compute_squared_errors(predictions: pd.DataFrame) -> np.ndarray:
    return (predictions["measured"] - predictions["predicted"]).to_numpy() ** 2
