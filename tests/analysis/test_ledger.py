from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavebook import load_dataset
from pavebook.analysis.ledger import Ledger, compute_prediction_interval

EXAMPLE_DATA = load_dataset("modulus", "example")
PAPER_DATA = replace(EXAMPLE_DATA, origin="paper")
# Their 95% prediction interval is 3 ± 2.776 × 1.581 × √1.2 = 3 ± 4.81.
REPEATS = [1.0, 2.0, 3.0, 4.0, 5.0]


def judge_number(quantity, printed, reproduced):
    ledger = Ledger(PAPER_DATA)
    ledger.number("Table", quantity, printed, reproduced)
    return ledger.pop_entries()[0]


@pytest.mark.parametrize(
    ("printed", "reproduced", "expected_verdict"),
    [
        ("1064.782", 1064.7824, "exact"),
        ("1064.782", 1064.7826, "differs"),
        ("0.640", 0.6449, "differs"),
        ("0.64", 0.6449, "exact"),
        ("-0.02", -0.0178, "exact"),
        ("3.0", [3.01] * 5, "exact"),
        ("3.0", REPEATS, "consistent"),
        ("7.8", REPEATS, "consistent"),
        ("7.9", REPEATS, "differs"),
        ("3.0", REPEATS[:4], "untestable"),
    ],
)
def test_number_assigns_verdict(printed, reproduced, expected_verdict):
    assert judge_number("slope", printed, reproduced)["verdict"] == expected_verdict


def test_number_reports_absolute_difference():
    assert judge_number("Correlation", "-0.002", -0.45)["remark"] == "Ours is 0.448 lower."


@given(st.lists(st.floats(0.01, 0.999), min_size=5, max_size=10))
def test_number_interval_contains_repeats_and_respects_metric_bounds(repeats):
    bounds = {"RMSE, test": (0, np.inf), "A: MAE": (0, np.inf), "A: r²": (0, 1), "R, test": (-1, 1)}
    for quantity, (lower_bound, upper_bound) in bounds.items():
        entry = judge_number(quantity, "9.000000", repeats)
        assert lower_bound <= float(entry["low"]) <= round(min(repeats), 6)
        assert round(max(repeats), 6) <= float(entry["high"]) <= upper_bound


@pytest.mark.parametrize(
    ("reproduced", "limits", "expected_verdict", "expected_outcome"),
    [
        (2, {"above": 1}, "consistent", "holds"),
        (1, {"above": 1}, "differs", "does not hold"),
        (REPEATS, {"below": 3.5}, "consistent", "holds in 3 of 5"),
        (REPEATS, {"below": 3}, "differs", "holds in 2 of 5"),
        (REPEATS, {"above": 3.5, "below": 9}, "differs", "holds in 2 of 5"),
        (REPEATS[:4], {"below": 9}, "untestable", ""),
    ],
)
def test_claim_assigns_verdict(reproduced, limits, expected_verdict, expected_outcome):
    ledger = Ledger(PAPER_DATA)
    ledger.claim("Figure", "It rises", "Its slope", reproduced, **limits)
    (entry,) = ledger.pop_entries()
    assert entry["verdict"] == expected_verdict
    assert entry["reproduced"] == expected_outcome


def test_claim_reports_evidence_limits_and_median():
    ledger = Ledger(PAPER_DATA)
    ledger.claim("Figure", "It is flat", "Its slope", REPEATS, above=-1, below=1)
    assert (
        ledger.pop_entries()[0]["note"]
        == "Its slope must be above -1 and below 1. Our median is 3."
    )


def test_claim_rejects_infinite_limits():
    with pytest.raises(ValueError, match="`above` or `below` must be finite; got -inf, inf"):
        Ledger(PAPER_DATA).claim("Figure", "It rises", "Its slope", REPEATS)


def test_judge_claims_reads_limits_from_printed_values():
    ledger = Ledger(PAPER_DATA)
    ledger.judge_claims(min_skewness=0.9, rmse_ratio=0.9)
    verdicts = [
        (entry["item"], entry["quantity"], entry["verdict"]) for entry in ledger.pop_entries()
    ]
    assert verdicts == [
        ("Table 1", "Every variable is strongly skewed", "differs"),
        ("Table 2", "PSO-ELM beats PSO-ANN and KELM", "consistent"),
    ]


@pytest.mark.parametrize(
    ("parameters", "expected_verdict"),
    [
        ({"n_iterations": 99}, "untestable"),
        ({"n_hidden": 200}, "untestable"),
        ({"n_iterations": 200}, "consistent"),
    ],
)
def test_optimizer_budget_affects_only_stochastic_verdicts(parameters, expected_verdict):
    ledger = Ledger(PAPER_DATA, parameters)
    ledger.number("Table", "stochastic", "3.0", REPEATS)
    ledger.claim("Table", "stochastic", "It", REPEATS, above=0)
    ledger.number("Table", "deterministic", "3.0", 3)
    verdicts = [entry["verdict"] for entry in ledger.pop_entries()]
    assert verdicts == [expected_verdict, expected_verdict, "exact"]
    assert ledger.pop_entries() == []


def test_printed_flattens_nested_tables():
    assert ("PSO-ELM", "test", "RMSE", "369.592") in Ledger(PAPER_DATA).printed("table2")


def test_ledger_is_empty_for_other_datasets():
    ledger = Ledger(EXAMPLE_DATA)
    ledger.claim("Figure", "It rises", "Its slope", 2, above=1)
    ledger.judge_claims(min_skewness=2)
    assert ledger.printed("table2", "KELM") == []
    assert ledger.pop_entries() == []


def test_compute_prediction_interval_has_nominal_coverage():
    samples = np.random.default_rng(0).normal(size=(2000, 6))
    intervals = np.array([compute_prediction_interval(sample[:5]) for sample in samples])
    is_covered = (intervals[:, 0] <= samples[:, 5]) & (samples[:, 5] <= intervals[:, 1])
    assert is_covered.mean() == pytest.approx(0.95, abs=0.015)
