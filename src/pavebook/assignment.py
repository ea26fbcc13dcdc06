"""The assignment's tables. A seed selects the true coefficients, which decide the three claims."""

import numpy as np
import pandas as pd
from scipy.stats import zscore
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

from pavebook.analysis.comparison import compare_models
from pavebook.datasets.dataset import Dataset
from pavebook.models.baselines import wrap_log_target

INPUTS = ["WC", "Fines", "Additive", "Absorption", "Density"]


def supplier_table(seed: int) -> pd.DataFrame:
    """Return the synthetic tests, from 24 suppliers, that a student audits."""
    return _simulate_tests(seed, 24)


def answer_key(seed: int) -> dict[str, float | str]:
    """Return the verdicts and figures for `supplier_table(seed)`, measured on 400 new suppliers.

    Each verdict is computed from the rounded figures beside it, so they always agree.
    """
    gain = draw_coefficients(seed)[2]
    table = supplier_table(seed)
    data = Dataset(table[INPUTS], table["Strength"], None, "", "example", "assignment")
    models = {
        "forest": RandomForestRegressor(30, random_state=0),
        "formula": wrap_log_target(LinearRegression()),
    }
    scores = compare_models(data, models, cv="random", folds=4).scores["random"]
    claimed_rmse = round(float(scores.loc["forest", "RMSE"]), 2)
    test = _simulate_tests(seed, 400)
    predicted = {
        name: model.fit(data.X, data.y).predict(test[INPUTS]) for name, model in models.items()
    }
    errors = pd.DataFrame(predicted).sub(test["Strength"], axis=0).abs()
    supplier_mse = (errors**2).groupby(test["Supplier"]).mean()
    forest_rmse, formula_rmse = np.sqrt(supplier_mse.mean()).round(2)  # Suppliers have equal sizes.
    forest_margin, formula_margin = errors.quantile(0.9).round(1)
    return {
        "Claim 1": "holds" if forest_rmse <= 1.15 * claimed_rmse else "fails",
        "Claim 2": "holds" if forest_rmse < formula_rmse else "fails",
        "Claim 3": "holds" if gain >= 0.02 else "fails",
        "Consultant's RMSE (MPa)": claimed_rmse,
        "Forest RMSE (MPa)": forest_rmse,
        "90% margin (MPa)": forest_margin,
        "Consultant's coverage (%)": round(100 * (errors.forest <= 1.645 * claimed_rmse).mean()),
        "Formula RMSE (MPa)": formula_rmse,
        "Formula 90% margin (MPa)": formula_margin,
        "Forest wins (% of suppliers)": round(
            100 * (supplier_mse.forest < supplier_mse.formula).mean()
        ),
        "Gain (% per kg/m³)": round(100 * gain, 1),
    }


def draw_coefficients(seed: int) -> list[float]:
    """Return the between-supplier SD, fines' curvature and additive's gain. Each may be 0."""
    rng = np.random.default_rng([seed, 0])
    return (rng.uniform([0.22, 0.9, 0.04], [0.28, 1.1, 0.07]) * rng.integers(2, size=3)).tolist()


def _simulate_tests(seed: int, supplier_count: int) -> pd.DataFrame:
    """Simulate a table. Teachers hold keys by seed, so the order of the draws must not change."""
    supplier_sd, curvature, gain = draw_coefficients(seed)
    rng = np.random.default_rng([seed, supplier_count])
    supplier = np.arange(supplier_count).repeat(12)  # Each supplier has 12 mixes.
    row_count = len(supplier)
    offset = supplier_sd * zscore(rng.normal(size=supplier_count))  # The sample SD is then exact.
    wc = rng.uniform(0.4, 0.6, row_count).round(2)
    additive = (15 * (0.63 - wc) + rng.normal(0, 0.7, row_count)).clip(0).round(1)
    fines = rng.choice([2, 8, 14], row_count)
    mean = np.log(130) - 2.2 * wc + gain * additive + curvature * (0.5 - ((fines - 8) / 6) ** 2) / 2
    return pd.DataFrame(
        {
            "Supplier": supplier + 1,
            "WC": wc,
            "Fines": fines,
            "Additive": additive,
            "Absorption": rng.uniform(2, 9, supplier_count).round(1)[supplier],
            "Density": rng.integers(2250, 2550, supplier_count)[supplier],
            "Strength": np.exp(mean + offset[supplier] + rng.normal(0, 0.05, row_count)).round(1),
        }
    )
