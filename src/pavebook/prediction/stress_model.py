"""The design guide's stress model, Mr = k1 pa (θ / pa)^k2 (τ / pa + 1)^k3, for one specimen."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

ATMOSPHERIC_PRESSURE = 101.325  # kPa
MIN_STATE_COUNT = 4  # One more than the coefficients, to leave a residual degree of freedom.
LEVERAGE_MARGIN = 1.25  # Lets a round design stress lie just beyond the outermost tested one.


class StressModel:
    """A least-squares fit on logarithms, with 90% intervals. Stresses are in kPa, moduli in MPa.

    Parameters
    ----------
    readings : DataFrame
        The columns `σ3`, `σd` and `Mr`, at MIN_STATE_COUNT or more different stress states.
    """

    def __init__(self, readings: pd.DataFrame) -> None:
        self._design = _make_design_matrix(readings["σ3"], readings["σd"])
        target = np.log(1000 * readings["Mr"].to_numpy(float) / ATMOSPHERIC_PRESSURE)
        self._pseudoinverse = np.linalg.pinv(self._design)
        self._weights = self._pseudoinverse @ target
        residuals = target - self._design @ self._weights
        self._margin = stats.t.ppf(0.95, len(target) - 3) * residuals.std(ddof=3)
        self.r2 = 1 - residuals.var() / target.var() if np.ptp(target) else np.nan

    @staticmethod
    def can_fit(readings: pd.DataFrame) -> bool:
        """Return whether there are enough stress states, and both stresses vary among them."""
        states = readings[["σ3", "σd"]].drop_duplicates()
        return len(states) >= MIN_STATE_COUNT and all(states.max() > 1.1 * states.min())

    def get_coefficients(self) -> pd.DataFrame:
        """Return the `value`, `lower` and `upper` of k1, k2 and k3."""
        table = self._compute_intervals(np.eye(3)).set_axis(["k1", "k2", "k3"])
        table.loc["k1"] = np.exp(table.loc["k1"])
        return table

    def predict(self, confining: ArrayLike, deviator: ArrayLike) -> pd.DataFrame:
        """Return the fitted modulus's `value`, `lower` and `upper` at each stress state."""
        logarithms = self._compute_intervals(_make_design_matrix(confining, deviator))
        return np.exp(logarithms) * ATMOSPHERIC_PRESSURE / 1000

    def is_in_domain(self, confining: float, deviator: float) -> bool:
        """Return whether a stress state lies among the tested ones, judged by its leverage."""
        leverage = self._compute_leverage(_make_design_matrix(confining, deviator))[0]
        return leverage <= LEVERAGE_MARGIN * self._compute_leverage(self._design).max()

    def _compute_leverage(self, design: np.ndarray) -> np.ndarray:
        return np.square(design @ self._pseudoinverse).sum(axis=1)

    def _compute_intervals(self, design: np.ndarray) -> pd.DataFrame:
        value = design @ self._weights
        margin = self._margin * np.sqrt(self._compute_leverage(design))
        return pd.DataFrame({"value": value, "lower": value - margin, "upper": value + margin})


def _make_design_matrix(confining: ArrayLike, deviator: ArrayLike) -> np.ndarray:
    cell, axial = np.broadcast_arrays(*np.atleast_1d(confining, deviator))
    bulk = (axial + 3 * cell) / ATMOSPHERIC_PRESSURE
    shear = np.sqrt(2) / 3 * axial / ATMOSPHERIC_PRESSURE
    return np.c_[np.ones(len(bulk)), np.log(bulk), np.log1p(shear)]
