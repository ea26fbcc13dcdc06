"""Which rows count as outside the training data."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from pavebook import load_dataset
from pavebook.prediction.domain import check_applicability_domain


def check_rows(known, rows):
    data = replace(
        load_dataset("strength", "example"), X=pd.DataFrame(known, dtype=float).add_prefix("x")
    )
    return check_applicability_domain(data, pd.DataFrame(rows, dtype=float).add_prefix("x"))


@pytest.mark.parametrize("study", ["modulus", "strength"])
def test_domain_contains_training_rows(study):
    data = load_dataset(study, "example")
    assert set(check_applicability_domain(data, data.X)["reason"]) == {""}


def test_domain_covers_factorial_design():
    domain = check_rows(list(product([0, 10], repeat=3)), [[5, 5, 5], [5, np.nan, 0], [5, 15, 5]])
    assert domain["reason"].tolist() == ["", "", "x1 15 is outside the training range, 0 to 10"]
    assert domain["distance"].tolist() == [0, 0, 0.5]


def test_domain_names_unobserved_pair():
    domain = check_rows([[i, i] for i in range(11)], [[1, 9], [4.5, 4.5]])
    assert "x0 1 with x1 9" in domain["reason"][0] and not domain["reason"][1]


def test_domain_excludes_shares_with_wrong_sum():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 300)
    domain = check_rows(shares, [[0.4, 0.4, 0.4], [0.3, 0.3, 0.4]])
    assert "combination" in domain["reason"][0] and not domain["reason"][1]
