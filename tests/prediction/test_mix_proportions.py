import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pavebook import Dataset, UserError
from pavebook.prediction.mix_proportions import (
    compute_typical_values,
    convert_to_inputs,
    convert_to_proportions,
    proportion_mixes,
    sum_by_ingredient,
)

DENSITIES = {
    "Cement": 3150,
    "Fly ash": 2250,
    "Slag": 2900,
    "Silica fume": 2200,
    "Water": 1000,
    "Superplasticiser": 1080,
    "Natural coarse": 2700,
    "Recycled coarse": 2400,
    "Sand": 2600,
}
HELD = {"Water": 180, "Coarse aggregate": 1080, "Superplasticiser": 0.5}


def make_dataset(**columns):
    X = pd.DataFrame({name: values for name, (_, values) in columns.items()}, dtype=float)
    quantities = {name: quantity for name, (quantity, _) in columns.items()}
    return Dataset(X, pd.Series(40.0, X.index), None, "", "user", "a file", quantities=quantities)


def test_proportion_mixes_matches_absolute_volume_method():
    limits = {"Recycled coarse": 50, "Fly ash": 30}
    mix = proportion_mixes(HELD, limits, DENSITIES, 2, np.array([0.45])).iloc[-1]
    # Litres: cement 88.89, fly ash 53.33, water 180, admixture 1.85, stone 200 + 225, air 20.
    expected = {"Cement": 280, "Fly ash": 120, "Superplasticiser": 2, "Recycled coarse": 540}
    expected |= {"Sand": 230.93 * 2.6, "W/B": 0.45, "W/C": 180 / 280, "A/C": 1080 / 280}
    assert mix[list(expected)].to_dict() == pytest.approx(expected, rel=1e-4)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.floats(140, 220), st.floats(0, 7), st.lists(st.integers(0, 60), min_size=3, max_size=3))
def test_proportion_mixes_fills_cubic_meter_within_limits(water, air, maxima):
    limits = dict(zip(["Recycled coarse", "Fly ash", "Slag"], maxima, strict=True))
    mixes = proportion_mixes(
        HELD | {"Water": water}, limits, DENSITIES, air, np.array([0.25, 0.4, 0.6])
    )
    masses = mixes[list(DENSITIES)]
    assert np.allclose((masses / pd.Series(DENSITIES)).sum(axis=1), 1 - air / 100)
    assert (masses >= 0).all(axis=None) and not masses["Silica fume"].any()
    assert mixes["Recycled share"].max() == pytest.approx(maxima[0])
    assert (100 * masses["Slag"] * mixes["W/B"] / water).max() == pytest.approx(maxima[2])


def test_sum_by_ingredient_needs_rate_of_each_used_ingredient():
    mixes = pd.DataFrame({"Cement": [300.0], "Sand": [700.0], "Slag": [0.0]})
    assert sum_by_ingredient(mixes, {"Cement": 0.1, "Sand": 0.02}, "prices")[0] == pytest.approx(44)
    with pytest.raises(UserError, match='prices has no entry for "Sand"'):
        sum_by_ingredient(mixes, {"Cement": 0.1}, "prices")


def test_proportion_mixes_rejects_specific_gravities():
    gravities = {name: value / 1000 for name, value in DENSITIES.items()}
    with pytest.raises(UserError, match="densities"):
        proportion_mixes(HELD, {}, gravities, 2, np.array([0.5]))


def test_convert_to_inputs_fills_ratios_and_held_values():
    data = make_dataset(
        WC=("water_cement_ratio", [0.4, 0.5, 0.6]),
        AC=("aggregate_cement_ratio", [2.4, 3.0, 3.6]),
        RCA=("recycled_share", [0, 50, 100]),
        NMR=("recycled_size", [10, 20, 25]),
    )
    held = compute_typical_values(data.X, data)
    assert held == pytest.approx(HELD | {"Superplasticiser": 0, "NMR": 20})
    mixes = proportion_mixes(held, {"Recycled coarse": 30}, DENSITIES, 2, np.array([0.45]))
    row = convert_to_inputs(mixes, data, held).iloc[-1]
    assert row.to_dict() == pytest.approx({"WC": 0.45, "AC": 2.7, "RCA": 30, "NMR": 20})


def test_convert_to_proportions_computes_ratios():
    data = make_dataset(
        OPC=("cement", [300]),
        GGBS=("slag", [100]),
        W=("water", [160]),
        Gravel=("natural_coarse", [1000]),
    )
    mix = convert_to_proportions(data.X, data).iloc[0]
    assert (mix["W/B"], mix["Recycled share"]) == (0.4, 0)
