import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from pavebook.prediction.stress_model import StressModel

BASE = pd.DataFrame(
    {
        "σ3": np.repeat([20.7, 34.5, 68.9, 103.4, 137.9], 3),
        "σd": [19, 37, 56, 31, 62, 93, 62, 124, 186, 62, 93, 186, 93, 124, 248],
    }
)


def compute_modulus(stresses, k1, k2, k3):
    """From the principal stresses, as the design guide defines the two invariants."""
    minor = stresses["σ3"]
    major = stresses["σ3"] + stresses["σd"]
    bulk = major + 2 * minor
    shear = np.sqrt(2 * (major - minor) ** 2) / 3
    return k1 * 0.101325 * (bulk / 101.325) ** k2 * (shear / 101.325 + 1) ** k3


def make_specimen(seed, scatter=0.04):
    noise = np.random.default_rng(seed).lognormal(0, scatter, len(BASE))
    return BASE.assign(Mr=compute_modulus(BASE, 900, 0.6, -0.3) * noise)


def test_stress_model_recovers_exact_coefficients():
    model = StressModel(make_specimen(0, scatter=0))
    assert model.get_coefficients()["value"].tolist() == pytest.approx([900, 0.6, -0.3])
    # θ = 208 kPa and τ = 48.55 kPa: 91.19 × 2.0528^0.6 × 1.4792^-0.3
    assert model.predict(35, 103)["value"][0] == pytest.approx(124.84, abs=0.01)
    assert model.r2 == pytest.approx(1)


def test_get_coefficients_matches_scipy():
    rows = make_specimen(1)
    k, covariance = optimize.curve_fit(
        lambda _, a, b, c: np.log(compute_modulus(BASE, np.exp(a), b, c)),
        None,
        np.log(rows["Mr"]),
        [6, 0, 0],
    )
    bounds = np.array(stats.t.interval(0.9, 12, k, np.sqrt(np.diag(covariance)))).T
    bounds[0] = np.exp(bounds[0])
    intervals = StressModel(rows).get_coefficients()[["lower", "upper"]]
    assert intervals.to_numpy() == pytest.approx(bounds, rel=1e-4)


def test_predict_covers_true_modulus():
    intervals = pd.concat(StressModel(make_specimen(seed)).predict(35, 103) for seed in range(300))
    assert ((intervals["lower"] < 124.84) & (intervals["upper"] > 124.84)).mean() == pytest.approx(
        0.9, abs=0.05
    )


def test_is_in_domain_rejects_untested_state():
    model = StressModel(make_specimen(0))
    assert model.is_in_domain(35, 103) and all(
        map(model.is_in_domain, BASE["σ3"], BASE["σd"], strict=True)
    )
    assert not model.is_in_domain(300, 400)
    assert not model.is_in_domain(21, 240)  # Each stress was tested, but never near the other.


def test_can_fit_needs_four_varied_states():
    assert StressModel.can_fit(BASE.iloc[:4])
    assert not StressModel.can_fit(BASE.iloc[[0, 4, 8] * 5])
    assert not StressModel.can_fit(BASE.assign(σ3=np.linspace(34.3, 34.7, 15)))
