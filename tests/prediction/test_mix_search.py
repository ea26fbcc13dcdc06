import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pavebook import UserError
from pavebook.parameters import validate_number_mapping
from pavebook.prediction.mix_proportions import check_prices, compute_typical_values
from pavebook.prediction.mix_search import (
    FAILS,
    OUTSIDE,
    PASSES,
    MixSearch,
    backtest_pass_rule,
    find_pareto_front,
)
from pavebook.prediction.predictor import Predictor
from pavebook.prediction.trial_batches import get_test_conditions, load_trials
from pavebook.publishing.chapters import get_output_metadata, read_chapter
from pavebook.publishing.execute import execute_chapters
from pavebook.resources import get_project_root

ONE_SOURCE = Path(__file__).parents[1] / "cases" / "one-source.csv"
NOTEBOOK = get_project_root() / "notebooks" / "practice" / "trial-mixes.ipynb"
SERIES = pd.Series(0, np.arange(35, 71) / 100)


def write_trials(directory, strengths, header="CS (MPa)"):
    """Two batches of the one source's aggregates, at WC 0.45 and 0.55."""
    rows = pd.read_csv(ONE_SOURCE).query("WC in (0.45, 0.55) and `RCA (%)` == 40")
    rows.drop(columns="CS (MPa)").assign(**{header: strengths}).to_csv(
        directory / "t.csv", index=False
    )
    return str(directory / "t.csv")


@pytest.fixture(scope="module")
def prior():
    return Predictor(load_trials(str(ONE_SOURCE), "", "")[0])


def make_sweep(data):
    ratios = np.arange(35, 71) / 100
    held = {
        name: value
        for name, value in compute_typical_values(data.X, data).items()
        if name in data.X
    }
    return pd.DataFrame({"WC": ratios, "AC": 6.2 * ratios, "RCA": 40.0, **held}, ratios)


def get_max_passing_ratio(results):
    return results.index[results["verdict"] == PASSES].max()


def test_evaluate_follows_data_without_trials(prior):
    data, trials, _ = load_trials(str(ONE_SOURCE), "", "")
    results = MixSearch(prior, 30, trials, SERIES).evaluate(make_sweep(data))
    # At 40% recycled the table has 37.4 MPa at WC 0.50, 32.5 at 0.55 and 29.9 at 0.60, its last.
    assert trials.empty and 0.48 <= get_max_passing_ratio(results) < 0.6
    assert results["verdict"][0.6] == FAILS
    assert results["verdict"][0.7] == OUTSIDE and np.isnan(results["lower"][0.7])


@pytest.mark.parametrize("strengths", [[27, 21], [29.5, 34], [41, 29]])
def test_evaluate_never_passes_failed_trial(prior, tmp_path, strengths):
    data, trials, _ = load_trials(str(ONE_SOURCE), write_trials(tmp_path, strengths), "")
    search = MixSearch(prior, 30, trials, SERIES)
    assert search.predictor.trials["used"].all()
    assert (
        not get_max_passing_ratio(search.evaluate(make_sweep(data)))
        >= trials["WC"][trials["result"] < 30].min()
    )


def test_load_trials_converts_or_rejects_units(prior, tmp_path):
    in_psi = write_trials(tmp_path, [5800, 4350], "CS (psi)")
    results = load_trials(str(ONE_SOURCE), in_psi, "")[1]["result"]
    assert results.tolist() == pytest.approx([40, 30], abs=0.02)
    for strengths, header in (([445, 33], "CS (MPa)"), ([5800, 4350], "CS")):
        with pytest.raises(UserError) as error:
            load_trials(str(ONE_SOURCE), write_trials(tmp_path, strengths, header), "")
        assert "--" not in str(error.value)


def test_get_test_conditions_defaults_to_trial_shape(papers_data):
    data, trials, _ = load_trials(
        "public", str(get_project_root() / "data" / "recipe-trials.csv"), ""
    )
    assert trials["result"].tolist() == [33.5, 45, 23]
    assert get_test_conditions(data, trials, 7, "")[0] == {"Age": 7, "Cube": 1}
    assert get_test_conditions(data, trials, 28, "cylinder")[0] == {"Age": 28, "Cube": 0}
    assert get_test_conditions(data, trials[:0], 28, "")[0] == {"Age": 28, "Cube": 0}


@pytest.mark.parametrize(("age", "shape"), [(7, ""), (28, "cube")])
def test_get_test_conditions_rejects_unsupported_test(age, shape):
    with pytest.raises(UserError):
        get_test_conditions(*load_trials(str(ONE_SOURCE), "", "")[:2], age, shape)


@pytest.mark.parametrize("given", ["{flyash: 20}", {"Slag": -1}, {"Slag": "half"}, 30, "{Slag: ["])
def test_validate_number_mapping_rejects_invalid_limit(given):
    with pytest.raises(UserError, match="most"):
        validate_number_mapping("most", given, ["Fly ash", "Slag"], 0, 100)


def read_table(chapter, name):
    (csv,) = (
        get_output_metadata(t)["csv"]
        for t in chapter.iter_outputs("table")
        if get_output_metadata(t)["name"] == name
    )
    return pd.read_csv(io.StringIO(csv), index_col=0)


def test_notebook_plans_from_user_data_and_weak_trials(tmp_path):
    chapter = read_chapter(NOTEBOOK)
    files = {"data_file": str(ONE_SOURCE), "trials_file": write_trials(tmp_path, [27, 21])}
    chapter.parameters = files
    execute_chapters([chapter])
    chosen = read_table(chapter, "recipes")[["Cheapest", "Lowest carbon"]]
    assert (chosen.loc["Water-binder ratio"] < 0.45).all()
    assert (chosen.loc["Lower bound (MPa)"] >= 30).all()
    assert read_table(chapter, "trials")["Measured"].tolist() == [27, 21]
    assert read_table(chapter, "current-mixes").loc["Adequate"].tolist()[1:] == ["no", "no"]


def test_notebook_backtest_has_few_false_passes():
    scores = read_table(read_chapter(NOTEBOOK), "back-test")
    assert len(scores) == 9 and (scores["Short, of passes"].fillna(0) <= 0.07).all()


class LinearPredictor:
    """A strength of 100 - 100 WC ± 10, which a trial tells exactly, but only within 0.1 of it."""

    def __init__(self, trials=None):
        self.trials = trials

    def with_trials(self, X, *_):
        return LinearPredictor(X)

    def predict(self, X, coverage=0.9):
        median = 100 - 100 * X["WC"]
        margin = pd.Series(10.0 * coverage / 0.9, X.index)
        for trial in self.trials.itertuples():
            near = (X["WC"] - trial.WC).abs() < 0.11
            median[near] = trial.result - 100 * (X["WC"][near] - trial.WC)
            margin[near] = 0
        bounds = {"lower": median - margin, "upper": median + margin}
        return pd.DataFrame({"predicted": median, **bounds, "outside": False})


def test_rank_next_batches_orders_by_saving():
    X = pd.DataFrame({"WC": [0.3, 0.5, 0.7]})
    cost = pd.Series([100.0, 80.0, 50.0])
    search = MixSearch(
        LinearPredictor(), 45, X[:0].assign(result=0.0, cast=""), pd.Series(0, X.index)
    )
    outcomes = search.rank_next_batches(X, search.evaluate(X), cost)
    # Only 0.3 passes today, and 0.7 cannot. Two results in three at 0.5 would save 20.
    assert outcomes.index.unique().tolist() == [1, 0]
    assert outcomes["cost"][1].tolist() == [100, 80, 80]
    assert outcomes["saving"].unique() == pytest.approx([40 / 3, 0])


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=15))
def test_find_pareto_front_matches_brute_force(points):
    expected = {
        p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)
    }
    table = pd.DataFrame(points)
    assert [points[row] for row in find_pareto_front(table[0], table[1])] == sorted(expected)


def test_backtest_pass_rule_matches_hand_count():
    rows = {"measured": [40, 28, 35, 20, 31], "lower": [31, 30, 25, 15, 33], "row": range(5)}
    scores = backtest_pass_rule(pd.DataFrame(rows).assign(case="No trial"), [30]).iloc[0]
    assert scores.tolist() == pytest.approx([3 / 5, 3 / 5, 1 / 3, 1 / 2, 3])


def test_check_prices_rejects_price_per_kilogram():
    prices = {"Cement": 130, "Fly ash": 15, "Slag": 0, "Sand": 20, "Water": 1}
    check_prices(prices)
    for mistake in ({"Cement": 0.13}, {"Fly ash": 0.06}):
        with pytest.raises(UserError, match="for a tonne"):
            check_prices(prices | mistake)


def test_evaluate_never_rises_with_water_ratio_on_public_mixes(papers_data):
    data, trials, _ = load_trials("paper", "", "")
    sweep = make_sweep(data).assign(RCA=100.0, Cube=0.0)
    trials = sweep.loc[[0.45, 0.55]].assign(RCA=30.0, result=[44, 35], cast=["a", "b"])
    results = MixSearch(Predictor(data), 30, trials, SERIES).evaluate(sweep).dropna()
    assert len(results) > 20
    assert (results[["predicted", "lower"]].diff()[1:] <= 1e-9).all(axis=None)
    assert not get_max_passing_ratio(results) > 0.55


def test_summarize_current_mixes_counts_each_record(prior):
    results = [*np.tile([31.0, 33.0], 9), 29, 41]
    trials = make_sweep(prior.data).loc[[0.55] * 18 + [0.5] * 2].reset_index(drop=True)
    trials = trials.assign(result=results, cast=range(20))
    summary = MixSearch(prior, 30, trials, SERIES).summarize_current_mixes(trials, {})
    expected = {0: [18, 18, 32, True], 18: [2, 1, 35, False]}
    assert summary[["count", "passed", "mean", "adequate"]].T.to_dict("list") == expected
