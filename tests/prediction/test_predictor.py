"""The predictor's handling of trials, on a table whose law is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pavebook import Dataset, UserError
from pavebook.analysis.trials import reveal_seven_day_results
from pavebook.prediction.model import estimate_error
from pavebook.prediction.predictor import Predictor

QUANTITIES = {"Age": "age", "wc": "water_cement_ratio", "CS": "compressive_strength"}


def make_rows(*pairs):
    return pd.DataFrame(pairs, columns=["wc", "Age"], dtype=float)


def compute_strength(X):
    return 120 / 9 ** X["wc"] * (X["Age"] / 28) ** 0.2


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = make_rows(*[(wc, age) for _ in range(12) for wc in (0.4, 0.5, 0.6) for age in (7, 28)])
    effects = rng.normal(0, 0.2, 12).repeat(6) + rng.normal(0, 0.05, 36).repeat(2)
    y = (compute_strength(X) * np.exp(effects + rng.normal(0, 0.02, 72))).rename("CS")
    roles = {"quantities": QUANTITIES, "groups_are_materials": True}
    return Dataset(X, y, pd.Series(np.arange(72) // 6), "", "user", "labs", **roles)


@pytest.fixture(scope="module")
def predictor(data):
    return Predictor(data)


QUERY = make_rows((0.5, 28))  # 40 MPa


def test_seven_day_trial_gives_28_day_strength(predictor):
    trial = make_rows((0.5, 7))
    result = predictor.with_trials(trial, 1.3 * compute_strength(trial)).predict(QUERY).iloc[0]
    assert result["predicted"] == pytest.approx(52, rel=0.04) and not result["warning"]


def test_each_batch_follows_its_early_result(predictor):
    updated = predictor.with_trials(make_rows((0.5, 7), (0.5, 7)), [28, 33], batches=["a", "b"])
    low, high = updated.predict(make_rows((0.5, 28), (0.5, 28)), batches=["a", "b"])["predicted"]
    assert high / low > 1.08


@pytest.mark.parametrize("mistake", [445, 6400, 0.4])
def test_implausible_trial_is_excluded_and_reported(predictor, mistake):
    X = make_rows((0.4, 28), (0.6, 28))
    updated = predictor.with_trials(X, [50, mistake])
    alone = predictor.with_trials(X[:1], [50])
    assert updated.trials["used"].tolist() == [True, False]
    result = updated.predict(pd.concat([QUERY] * 2, ignore_index=True), ["", "other"])
    assert result["lower"][0] == pytest.approx(alone.predict(QUERY)["lower"][0])
    assert "left out" in result["warning"][0] and not result["warning"][1]


def test_only_implausible_trials_give_no_prediction(predictor):
    result = predictor.with_trials(QUERY, [5800]).predict(QUERY)
    assert result[["predicted", "lower", "upper"]].isna().all(axis=None)
    assert "unit" in result["warning"][0]


def test_outlier_is_inside_its_own_interval(predictor):
    X = make_rows(*[(wc, 28) for wc in np.linspace(0.4, 0.6, 41).round(3)])
    updated = predictor.with_trials(X, compute_strength(X).mask(X["wc"] == 0.5, 26))
    result = updated.predict(QUERY).iloc[0]
    assert result["lower"] <= 26.001 and result["upper"] > 38 and "contradict" in result["warning"]


def test_trials_reach_other_mixes_when_groups_are_mixes(data):
    one_plant = replace(
        data, y=compute_strength(data.X) * np.tile([1.02, 1, 0.98], 24), groups=data.mixes
    )
    predictor = Predictor(replace(one_plant, groups_are_materials=False))
    trial = make_rows((0.4, 28))
    assert predictor.predict(QUERY)["predicted"][0] == pytest.approx(40, rel=0.05)
    assert (
        predictor.with_trials(trial, 0.75 * compute_strength(trial)).predict(QUERY)["predicted"][0]
        < 34
    )


def test_estimate_error_falls_with_trials(data):
    errors = estimate_error(data)["RMSE"]
    assert errors["No trial"] > errors["One trial"] > errors["28 days from 7"]


def test_reveal_seven_day_results_converts_weeks(data):
    age = data.column("age")
    weeks = replace(data, X=data.X.assign(**{age: data.X[age] / 7}), units={age: "weeks"})
    ((known, scored),) = reveal_seven_day_results(weeks, np.arange(len(data.y)))
    assert set(data.X[age][known]) == {7} and set(data.X[age][scored]) == {28}


@pytest.mark.parametrize("seed", range(5))
def test_predict_is_monotonic_through_trials_registers_and_extrapolation(predictor, seed):
    rng = np.random.default_rng(seed)
    trials = make_rows(*zip(rng.choice([0.42, 0.5, 0.58], 8), rng.choice([7, 28], 8), strict=True))
    results = compute_strength(trials) * rng.lognormal(0, 0.15, 8)
    batches = range(8) if seed % 2 else ""
    updated = predictor.with_trials(trials, results, batches=batches)
    for age in 7, 28, 60:
        sweep = make_rows(*[(ratio / 200, age) for ratio in range(40, 200)])
        assert (updated.predict(sweep)[["predicted", "lower"]].diff()[1:] <= 1e-9).all(axis=None)
    for ratio in 0.42, 0.47, 0.5:
        sweep = make_rows(*[(ratio, age) for age in (0.5, 1, 3, 6, 7, 8, 20, 28, 29, 90, 900)])
        assert (updated.predict(sweep)["predicted"].diff()[1:] >= -1e-9).all()


def test_predict_falls_with_age_only_if_user_data_does(data):
    falling = replace(data, y=data.y * np.where(data.X["Age"] == 28, 0.6, 1))
    sweep = make_rows((0.5, 7), (0.5, 28))
    early, late = Predictor(falling).predict(sweep)["predicted"]
    assert late / early == pytest.approx(0.6 * 4**0.2, rel=0.05)
    early, late = Predictor(replace(falling, origin="public")).predict(sweep)["predicted"]
    assert late >= early


def test_predict_follows_gain_curve_before_earliest_age(predictor):
    sweep = make_rows((0.5, 1), (0.5, 3), (0.5, 7))
    gains = np.array([1 / 4.85, 3 / 6.55, 7 / 9.95])  # t / (4 + 0.85 t)
    predicted = predictor.predict(sweep)["predicted"].to_numpy()
    assert predicted / predicted[-1] == pytest.approx(gains / gains[-1])
    tested = predictor.with_trials(sweep[1:2], [25.0]).predict(sweep)["predicted"]
    assert tested[0] / tested[1] == pytest.approx(gains[0] / gains[1])


def make_register(factors, seed):
    """Return weekly batches of two mixes, with 3% noise, as arguments of `with_trials`."""
    X = make_rows(*[(0.45 + index % 2 / 10, 28) for index in range(len(factors))])
    y = compute_strength(X) * factors * np.random.default_rng(seed).lognormal(0, 0.03, len(X))
    return {"X": X, "y": y, "dates": pd.date_range("2026-01-05", periods=len(X), freq="7D")}


@pytest.mark.parametrize(
    ("factors", "description"),
    [
        (np.r_[np.ones(36), np.full(4, 0.75)], "most sharply on 2026-09-14"),
        (np.linspace(1.1, 0.75, 40), "gradually"),
    ],
)
def test_register_follows_step_and_drift_in_any_row_order(predictor, factors, description):
    register = make_register(factors, 0)
    order = np.random.default_rng(0).permutation(40)
    updated = predictor.with_trials(**{name: rows.take(order) for name, rows in register.items()})
    X = make_rows((0.45, 28), (0.5, 28), (0.45, 28))
    result = updated.predict(X, batches="new", dates=["2026-10-12", None, "2026-01-08"])
    expected = compute_strength(X) * [0.75, 0.75, factors[0]]
    assert result["predicted"].tolist() == pytest.approx(expected.tolist(), rel=0.06)
    assert expected.between(result["lower"], result["upper"]).all()
    (effects,) = updated.registers.values()
    assert description in effects.describe_drift()


def test_steady_register_reports_no_drift_and_backtests_its_noise(predictor):
    backtests = []
    for seed in range(6):
        (effects,) = predictor.with_trials(**make_register(np.ones(40), seed)).registers.values()
        assert effects.describe_drift() == ""
        backtests.append(effects.backtest())
    rows = pd.concat(backtests)
    assert len(rows) == 120
    assert np.std(np.log(rows["predicted"] / rows["measured"])) == pytest.approx(0.033, rel=0.2)
    assert 0.85 <= rows["measured"].between(rows["lower"], rows["upper"]).mean() <= 0.98


def test_backtest_does_not_use_later_batches(predictor):
    register = make_register(np.ones(20), 0)
    changed = register | {"y": register["y"] * np.r_[np.ones(17), np.full(3, 0.8)]}
    first, second = (
        next(iter(predictor.with_trials(**each).registers.values())).backtest()["predicted"]
        for each in (register, changed)
    )
    np.testing.assert_allclose(first[:-2], second[:-2], rtol=1e-4)
    assert second.iloc[-1] < 0.99 * first.iloc[-1]


def test_predict_names_missing_input(predictor):
    with pytest.raises(UserError, match="Age"):
        predictor.predict(QUERY[["wc"]])
