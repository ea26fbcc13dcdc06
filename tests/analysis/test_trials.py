"""The protocols for unseen materials, and that nothing held out is learnt from."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.linear_model import LinearRegression

from pavebook import Dataset, GroupedGPRegressor, load_dataset
from pavebook.analysis import trials
from pavebook.analysis.validation import make_group_folds, predict_cases
from pavebook.prediction.model import compute_interval_metrics

MODELS = {"Hierarchical GP": GroupedGPRegressor(), "Linear": LinearRegression()}
STRENGTH = load_dataset("strength", "example")


def test_predict_cases_does_not_leak_scored_rows():
    """Corrupt every scored result, and all scored inputs but one row's. That row must not move."""
    split = make_group_folds(STRENGTH.groups, 2)[0]
    reveal = partial(trials.reveal_trial_batches, count=1, draws=1, seed=0)
    ((known, scored),) = reveal(STRENGTH, split[1])
    X = STRENGTH.X.copy()
    y = STRENGTH.y.copy()
    X.iloc[scored[1:]] *= 3
    y.iloc[scored] *= 50
    cases = {"none": trials.reveal_nothing, "one": reveal}

    def predict_first_row(data):
        with parallel_config(backend="sequential"):
            predictions = predict_cases(MODELS, data, [split], cases)
        return predictions.loc[
            predictions["row"] == scored[0], ["predicted", "lower", "upper"]
        ].to_numpy()

    clean = predict_first_row(STRENGTH)
    np.testing.assert_allclose(predict_first_row(replace(STRENGTH, X=X, y=y)), clean, rtol=1e-9)
    y.iloc[known] *= 2  # A trial moves the second case of each model, and only that.
    moved = ~np.isclose(predict_first_row(replace(STRENGTH, X=X, y=y))[:, 0], clean[:, 0])
    assert moved.tolist() == [False, True, False, True]


def test_reveal_trial_batches_needs_three_mixes():
    sizes = STRENGTH.groups.value_counts()
    draws = list(trials.reveal_trial_batches(STRENGTH, np.arange(len(STRENGTH.y)), 2, 3, 0))
    assert len({tuple(known) for known, _ in draws}) == 3
    for known, scored in draws:
        assert not set(known) & set(scored)
        assert dict(STRENGTH.groups[known].value_counts()) == dict.fromkeys(
            sizes.index[sizes > 2], 2
        )
        assert len(known) + len(scored) == sizes[sizes > 2].sum()


def test_reveal_zero_cycle_results_skips_untested_mix():
    data = load_dataset("modulus", "example")
    ((known, scored),) = trials.reveal_zero_cycle_results(data, np.r_[0:80, 100:160])
    assert (known.tolist(), scored.tolist()) == ([*range(20)], [*range(20, 80)])


def test_reveal_trial_batches_uses_most_frequent_age():
    X = pd.DataFrame([(wc, age) for wc in (4, 5, 6) for age in (7, 28, 28)], columns=["wc", "Age"])
    data = Dataset(
        X, X["wc"] * 1.0, pd.Series(["a"] * 9), "", "user", "", quantities={"Age": "age"}
    )
    for known, scored in trials.reveal_trial_batches(data, np.arange(9), 1, 4, 0):
        assert X["Age"][known].tolist() == [28, 28] and len(scored) == 6
        assert not set(X["wc"][known]) & set(X["wc"][scored])
    ((known, scored),) = trials.reveal_seven_day_results(data, np.arange(1, 9))
    assert (known.tolist(), scored.tolist()) == ([3, 6], [4, 5, 7, 8])


def test_compute_interval_metrics_caps_group_weight():
    groups = pd.Series(["large"] * 190 + ["small"] * 10)
    predictions = pd.DataFrame({"case": "A", "row": range(200), "measured": [10] * 190 + [0] * 10})
    scores = compute_interval_metrics(predictions.assign(predicted=10, lower=9, upper=11), groups)
    assert scores.loc["A"].tolist() == pytest.approx([np.sqrt(5), 50 / 60, 10 / 60])
