"""Split the rows, fit models to the training rows and predict the test rows.

A trial is a test row moved to training. `trials` holds the rules that select them.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, ShuffleSplit

from pavebook.analysis.fitting import Samples, clone_with, fit_and_predict, fit_model, get_samples
from pavebook.analysis.trials import Reveal, Split, reveal_nothing
from pavebook.cache import map_cached
from pavebook.datasets.dataset import Dataset
from pavebook.errors import UserError

type Models = Mapping[str, BaseEstimator]
MIN_ROW_COUNT = 20
MIN_TRAINING_ROW_COUNT = 10
MIN_TEST_ROW_COUNT = 3


def check_size(data: Dataset, min_input_count: int = 1) -> None:
    """Raise UserError if the dataset, or its predefined split, is too small to test models on."""
    counts = {
        "usable rows": (MIN_ROW_COUNT, len(data.y)),
        "inputs that vary": (min_input_count, len(data.inputs)),
        "distinct target values": (2, data.y.nunique()),
    }
    if data.is_test is not None:
        counts["training rows in a split"] = MIN_TRAINING_ROW_COUNT, (~data.is_test).sum()
        counts["test rows in a split"] = MIN_TEST_ROW_COUNT, data.is_test.sum()
    for name, (minimum, count) in counts.items():
        if count < minimum:
            raise UserError(
                f"This analysis needs {minimum} or more {name}, and {data.source} has {count}."
            )


def random_splits(data: Dataset, repeats: int, seed: int) -> list[Split]:
    """Return random splits into 70% training and 30% test rows."""
    return list(ShuffleSplit(repeats, test_size=0.3, random_state=seed).split(data.X))


def make_row_folds(data: Dataset, folds: int, seed: int) -> list[Split]:
    """Return random k-fold splits, which ignore the groups."""
    return list(KFold(min(folds, len(data.y)), shuffle=True, random_state=seed).split(data.X))


def make_group_folds(groups: pd.Series, folds: int | None = None, seed: int = 0) -> list[Split]:
    """Return grouped folds of near-equal size; by default, leave one group out."""
    codes, labels = pd.factorize(groups, sort=True)
    if folds is None or folds >= len(labels):
        return list(LeaveOneGroupOut().split(codes, groups=codes))
    # GroupKFold assigns equal-sized groups round-robin, so in a factorial design each fold would
    # get one level of a factor. Its own `shuffle` does not balance the folds.
    shuffled = np.random.default_rng(seed).permutation(len(labels))[codes]
    return list(GroupKFold(folds).split(codes, groups=shuffled))


def make_grouped_splits(groups: pd.Series, folds: int, seed: int, repeats: int = 1) -> list[Split]:
    """Return `repeats` sets of grouped folds, or none if a training set would be too small.

    Up to `2 * folds` groups are left out one at a time, and once: with so few, the score would
    otherwise depend on which groups share a fold.
    """
    if groups.nunique() > 2 * folds:
        splits = [
            split for n in range(repeats) for split in make_group_folds(groups, folds, seed + n)
        ]
    else:
        splits = make_group_folds(groups) if groups.nunique() > 1 else []
    return splits if all(len(train) >= MIN_TRAINING_ROW_COUNT for train, _ in splits) else []


def make_split(is_test: pd.Series | np.ndarray) -> Split:
    """Convert a Boolean mask of the test rows to training and test indices."""
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def predict_splits(
    models: Models, data: Dataset, splits: Sequence[Split], seed: int = 0
) -> pd.DataFrame:
    """Fit every model on every split, in parallel, and predict its training and test rows.

    Split i is fitted with seed `seed + i`, so repeating one split repeats over seeds.
    A model whose `fit` or `predict` takes `groups` receives them.

    Returns
    -------
    DataFrame
        The columns are `model`, `split`, `part` ("train" or "test"), `row`, `measured` and
        `predicted`.
    """
    plans = [_make_plan(train=train, test=test) for train, test in splits]
    predictions = _run_plans(models, data, splits, plans, seed).rename(columns={"case": "part"})
    return predictions[["model", "split", "part", "row", "measured", "predicted"]]


def _make_plan(**scored_indices: np.ndarray) -> list[tuple]:
    """Return a plan for `fit_and_predict` with a case for each keyword, and no trials."""
    return [(case, indices[:0], indices) for case, indices in scored_indices.items()]


def predict_cases(
    models: Models,
    data: Dataset,
    splits: Sequence[Split],
    cases: Mapping[str, Reveal] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Fit as `predict_splits` does, and predict the test rows in each case: by default, no trial.

    A model with a `with_trials` method receives a case's trials through it. Any other is refitted.

    Returns
    -------
    DataFrame
        The columns are `model`, `split`, `case`, `row`, `measured`, `predicted`, the selected
        `hyperparameters` and, from a `GroupedGPRegressor`, `lower` and `upper`.
    """
    rules = (cases or {"test": reveal_nothing}).items()
    plans = [
        [(case, *pair) for case, rule in rules for pair in rule(data, test) if len(pair[1])]
        for _, test in splits
    ]
    return _run_plans(models, data, splits, plans, seed)


def fit_splits(
    model: BaseEstimator, data: Dataset, splits: Sequence[Split], seed: int = 0
) -> list[BaseEstimator]:
    """Return a model fitted to each split's training rows, seeded as in `predict_splits`."""
    samples = get_samples(data)
    jobs = [
        (clone_with(model, "random_state", seed + index), samples.take_imputed(train))
        for index, (train, _) in enumerate(splits)
    ]
    return map_cached(fit_model, jobs, parallel=len(splits) == 1)


def cross_validate(
    model: BaseEstimator,
    samples: Samples,
    splits: Mapping[str, Sequence[Split]],
    seed: int,
    score_training: bool = True,
) -> pd.DataFrame:
    """Predict as `predict_cases` does on several lists of splits, from the rows' inputs alone.

    The column `cv` holds each list's key in `splits`, and `case` is "train" or "test".
    """
    jobs = {}
    for cv, folds in splits.items():
        for index, (train, test) in enumerate(folds):
            plan = _make_plan(train=train, test=test) if score_training else _make_plan(test=test)
            jobs[cv, index] = model, seed + index, samples, train, plan, True
    return _run_jobs(jobs, ["cv", "split"])


def _run_jobs(jobs: Mapping[tuple, tuple], key_names: list[str]) -> pd.DataFrame:
    """Call `fit_and_predict` with each job's arguments, in parallel, and stack the predictions.

    Each job's key fills the columns `key_names`. The first exception of any job is raised.
    """
    results = map_cached(fit_and_predict, jobs.values())
    for result in results:
        if isinstance(result, Exception):
            raise result
    if not results:
        return pd.DataFrame(columns=[*key_names, "case", "row", "measured", "predicted"])
    predictions = pd.concat(results, keys=list(jobs), names=key_names)
    return predictions.reset_index(key_names).reset_index(drop=True)


def _run_plans(
    models: Models, data: Dataset, splits: Sequence[Split], plans: list[list[tuple]], seed: int
) -> pd.DataFrame:
    samples = get_samples(data)
    jobs = {
        (name, index): (model, seed + index, samples, splits[index][0], plan)
        for name, model in models.items()
        for index, plan in enumerate(plans)
        if plan
    }
    return _run_jobs(jobs, ["model", "split"])
