"""Proportion mixes that fill a cubic metre, and convert them to and from a dataset's inputs."""

import math
from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.public import INGREDIENTS
from pavebook.errors import UserError
from pavebook.wording import join_quoted

ADDITIONS = ["Fly ash", "Slag", "Silica fume"]
BINDERS = ["Cement", *ADDITIONS]
# The replacement materials, with the step between the shares that are tried, in percent.
REPLACEMENT_STEPS = {"Recycled coarse": 10, "Fly ash": 15, "Slag": 25, "Silica fume": 5}
# The inputs that mix proportions determine, by their names in the vocabulary.
QUANTITIES = INGREDIENTS | {
    "W/B": "water_binder_ratio",
    "W/C": "water_cement_ratio",
    "A/C": "aggregate_cement_ratio",
    "Recycled share": "recycled_share",
}
HELD_AMOUNTS = ("Water", "Coarse aggregate", "Superplasticiser")
DEFAULT_WATER = 180.0  # kg/m³, for a dataset that gives only ratios.
DEFAULT_COARSE_AGGREGATE = 1050.0
MIN_SAND_PER_COARSE = 1 / 3  # By mass.


def proportion_mixes(
    held: Mapping[str, float],
    limits: Mapping[str, float],
    densities: Mapping[str, float],
    air: float,
    ratios: np.ndarray,
) -> pd.DataFrame:
    """Return a mix in kg/m³ for each water-binder ratio and each replacement up to its limit.

    `held` gives the Water and Coarse aggregate in kg/m³, and the Superplasticiser in percent of
    the binder. Sand fills the volume that they, the binder and `air` percent leave. Mixes that
    differ only in their ratio share a `Series`.
    """
    levels = [
        np.linspace(0, limits.get(name, 0) / 100, math.ceil(limits.get(name, 0) / step) + 1)
        for name, step in REPLACEMENT_STEPS.items()
    ]
    grid = pd.DataFrame(product(ratios, *levels), columns=["ratio", *REPLACEMENT_STEPS])
    replaced = grid[ADDITIONS].sum(axis=1)
    binder = held["Water"] / grid["ratio"]
    coarse = held["Coarse aggregate"]
    mixes = grid[ADDITIONS].mul(binder, axis=0)
    mixes["Cement"] = binder * (1 - replaced)
    mixes["Water"] = held["Water"]
    mixes["Superplasticiser"] = binder * held["Superplasticiser"] / 100
    mixes["Recycled coarse"] = coarse * grid["Recycled coarse"]
    mixes["Natural coarse"] = coarse - mixes["Recycled coarse"]
    volume = sum_by_ingredient(mixes, 1 / pd.Series(densities), "densities")
    mixes["Sand"] = (1 - air / 100 - volume) * densities["Sand"]
    mixes["Series"] = grid.groupby(list(REPLACEMENT_STEPS)).ngroup()
    # Additions together replace no more cement than the largest limit of any one.
    is_valid = replaced <= grid[ADDITIONS].max(axis=None) + 1e-9
    sand = mixes["Sand"].groupby([grid[name] for name in ("ratio", *ADDITIONS)])
    is_valid &= sand.transform("min") >= coarse * MIN_SAND_PER_COARSE
    if not is_valid.any():
        raise UserError("No mix leaves room for sand. Check held, air and densities (kg/m³).")
    return add_ratios(mixes[is_valid].reset_index(drop=True))


def sum_by_ingredient(
    mixes: pd.DataFrame, rates: Mapping[str, float] | pd.Series, parameter: str
) -> pd.Series:
    """Return the sum of each ingredient's mass times its rate, which `parameter` must give."""
    used = [name for name in INGREDIENTS if name in mixes and mixes[name].any()]
    if missing := [name for name in used if name not in rates]:
        raise UserError(f"{parameter} has no entry for {join_quoted(missing)}.")
    return mixes[used] @ pd.Series(rates)[used]


def check_prices(prices: Mapping[str, float]) -> None:
    """Reject a binder's price that is too low to be for the same mass as the others.

    Cement costs more than any aggregate. A by-product may be free, or cost less, but not a tenth.
    """
    bulk = max(prices.get(n, 0) for n in ("Natural coarse", "Recycled coarse", "Sand", "Water"))
    for name, price in prices.items():
        if (name == "Cement" and price < bulk) or (name in ADDITIONS and 0 < price < bulk / 10):
            raise UserError(
                f"In prices, {name} ({price:g}) is cheaper than an aggregate or water ({bulk:g}). "
                "Give every price for a tonne."
            )


def add_ratios(masses: pd.DataFrame) -> pd.DataFrame:
    """Append the ratios in QUANTITIES. Rounding lets equal ratios compare equal."""
    coarse = masses["Natural coarse"] + masses["Recycled coarse"]
    ratios = {
        "W/B": masses["Water"] / masses[BINDERS].sum(axis=1, skipna=False),
        "W/C": masses["Water"] / masses["Cement"],
        "A/C": coarse / masses["Cement"],
        "Recycled share": 100 * masses["Recycled coarse"] / coarse,
    }
    return masses.join(pd.DataFrame(ratios).round(9))


def convert_to_proportions(X: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Return rows of a dataset's inputs as ingredients and ratios, with NaN where undetermined."""
    given = pd.DataFrame({name: X[column] for name, column in _map_columns(data).items()})
    absent = dict.fromkeys([*REPLACEMENT_STEPS, "Superplasticiser"], 0)
    mixes = given.combine_first(add_ratios(given.reindex(columns=list(INGREDIENTS)).fillna(absent)))
    return mixes.fillna({"W/B": mixes["W/C"]})


def convert_to_inputs(
    mixes: pd.DataFrame, data: Dataset, held: Mapping[str, float]
) -> pd.DataFrame:
    """Return mixes as a dataset's inputs. `held` gives those that the proportions leave open."""
    determined = {column: mixes[name] for name, column in _map_columns(data).items()}
    others = {name: value for name, value in held.items() if name not in HELD_AMOUNTS}
    return pd.DataFrame(others | determined)


def compute_typical_values(X: pd.DataFrame, data: Dataset) -> dict[str, float]:
    """Return the values that the search holds fixed, as they typically are in the rows `X`."""
    mixes = convert_to_proportions(X, data)
    water = mixes["Water"].fillna(mixes["Cement"] * mixes["W/C"]).fillna(DEFAULT_WATER)
    coarse = mixes["Natural coarse"] + mixes["Recycled coarse"]
    coarse = coarse.fillna(water * mixes["A/C"] / mixes["W/C"]).fillna(DEFAULT_COARSE_AGGREGATE)
    dosage = 100 * mixes["Superplasticiser"] * mixes["W/B"] / water
    amounts = dict(zip(HELD_AMOUNTS, map(pd.Series.median, (water, coarse, dosage)), strict=True))
    others = X[data.X.columns].drop(columns=[*_map_columns(data).values()])
    others = others.fillna(others.median()).fillna(data.X.median())
    # The most central real row, since an aggregate's properties are correlated.
    index = (others.rank(pct=True) - 0.5).abs().sum(axis=1).idxmin()
    return amounts | others.loc[index].to_dict()


def compute_blend_shares(mixes: pd.DataFrame) -> pd.DataFrame:
    """Return each addition's share of the binder, in percent."""
    return (100 * mixes[ADDITIONS].div(mixes[BINDERS].sum(axis=1), axis=0)).fillna(0).round(6)


def select_supported_limits(data: Dataset, limits: Mapping[str, float]) -> dict[str, float]:
    """Return the limits of those replacements that are inputs of `data`."""
    names = set(_map_columns(data))
    if not ({"W/B", "W/C"} & names or {"Cement", "Water"} <= names):
        raise UserError(f"{data.source} needs cement and water in kg/m³, or their ratio.")
    if "Recycled share" in names:
        names.add("Recycled coarse")
    return {name: limit for name, limit in limits.items() if name in names}


def _map_columns(data: Dataset) -> dict[str, str]:
    """Return the dataset's input for each of QUANTITIES that it has."""
    return {name: column for name in QUANTITIES if (column := data.column(QUANTITIES[name]))}
