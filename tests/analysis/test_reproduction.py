from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from pavebook import UserError, load_dataset
from pavebook.analysis.reproduction import (
    add_error_units,
    describe_grouped_score,
    make_paper_splits,
    score_grouped_cv,
)

EXAMPLE_DATA = load_dataset("modulus", "example")


def test_make_paper_splits_keeps_every_extreme_in_modulus_training_set(modulus):
    """Scaling by the training set therefore equals the paper's scaling by all the rows."""
    train, _ = make_paper_splits(modulus, "modulus", 1, seed=5)[0]
    variables = modulus.X.join(modulus.y)
    assert len(train) == 493
    assert variables.iloc[train].agg(["min", "max"]).equals(variables.agg(["min", "max"]))


@pytest.mark.parametrize(("study", "expected_count"), [("modulus", 1), ("strength", 3)])
def test_make_paper_splits_draws_new_splits_only_for_strength(study, expected_count):
    splits = make_paper_splits(EXAMPLE_DATA, study, 3, seed=0)
    assert len(splits) == 3
    assert len({tuple(test) for _, test in splits}) == expected_count


@pytest.mark.parametrize(
    "changes",
    [
        {"X": EXAMPLE_DATA.X[:19], "y": EXAMPLE_DATA.y[:19]},
        {"X": EXAMPLE_DATA.X.iloc[:, :1]},
        {"y": EXAMPLE_DATA.y * 0 + 1},
    ],
)
def test_make_paper_splits_rejects_small_dataset(changes):
    with pytest.raises(UserError, match="needs 2.? or more"):
        make_paper_splits(replace(EXAMPLE_DATA, **changes), "modulus", 1, seed=0)


def test_score_grouped_cv_pools_errors_of_held_out_groups():
    # Targets 0, 3 and 6 are predicted as 4.5, 3 and 1.5, so the MSE is 13.5 and the variance is 6.
    y = pd.Series(np.repeat([0.0, 3.0, 6.0], 10), name="Mr")
    data = replace(EXAMPLE_DATA, X=EXAMPLE_DATA.X[:30], y=y, groups=y.astype(str))
    scores = score_grouped_cv({"Mean baseline": DummyRegressor()}, data, seed=0)
    expected = {"Grouped RMSE": 13.5**0.5, "Grouped R²": 1 - 13.5 / 6}
    assert scores.loc["Mean baseline"].to_dict() == pytest.approx(expected)
    assert describe_grouped_score(scores, "Mean baseline", data, "the baseline") == (
        "Under grouped cross-validation the baseline has an RMSE of 3.67 MPa (R² = -1.25), "
        "which is no better than predicting the mean."
    )


@pytest.mark.parametrize("groups", [None, pd.Series("A", EXAMPLE_DATA.y.index)])
def test_score_grouped_cv_is_empty_without_two_groups(groups):
    data = replace(EXAMPLE_DATA, groups=groups)
    scores = score_grouped_cv({"Mean baseline": DummyRegressor()}, data, seed=0)
    assert scores.empty
    assert "not possible" in describe_grouped_score(scores, "Mean baseline", data)


def test_describe_grouped_score_omits_warning_for_positive_r2():
    scores = pd.DataFrame({"Grouped RMSE": [120.0], "Grouped R²": [0.5]}, index=["Linear"])
    assert describe_grouped_score(scores, "Linear", EXAMPLE_DATA).endswith("120 MPa (R² = 0.50).")


@pytest.mark.parametrize(
    ("unit", "expected"),
    [("MPa", ["R²", "Test RMSE (MPa)", "MAE (MPa)"]), ("", ["R²", "Test RMSE", "MAE"])],
)
def test_add_error_units_renames_only_error_columns(unit, expected):
    table = pd.DataFrame(columns=["R²", "Test RMSE", "MAE"])
    assert list(add_error_units(table, unit)) == expected
