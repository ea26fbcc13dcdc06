"""A register's batch effects, correlated in time.

Published mixes are each cast once, so they cannot show how batches of the same mix proportions
differ. Here the logarithm of a test is that of its mix, plus a drift, plus its batch's own offset,
plus noise. The drift is a random walk that is zero at the last date: it follows a step or a slow
trend alike, and without dates it vanishes. The three variances are fitted to the register.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

# Prior medians, as shares of the result: the drift in a year, a batch's offset and a test's noise.
PRIOR_STD = np.array([0.1, 0.08, 0.04])
MIN_TEST_STD = 0.01  # A few tests that agree more closely than this do so by chance.
PRIOR_FREEDOM = 4  # Degrees of freedom that those priors add to the number of tests.
MIN_DATE_COUNT = 5
MAX_TEST_COUNT = 500  # The latest tests are all kept, with about as many earlier ones.
MIN_BACKTEST_BATCH_COUNT = 6


def is_register(labels: pd.DataFrame) -> bool:
    """Return whether a `mix` was cast twice, or two values of `batch` each have two of `test`."""
    is_repeated = labels.groupby("mix")["batch"].nunique().max() > 1
    return is_repeated or (labels.groupby("batch")["test"].nunique() > 1).sum() > 1


class BatchEffects:
    """The posterior of a register's drift and batch offsets.

    Parameters
    ----------
    results : DataFrame
        Each result's `mix`, `batch`, `test` and `date`, the `measured` value, and the `residual`
        of its logarithm from the prior mean. Replicates share a `test`.
    compute_mix_covariance : callable
        Maps such rows to the covariance of that prior mean's errors.
    """

    def __init__(
        self, results: pd.DataFrame, compute_mix_covariance: Callable[[pd.DataFrame], np.ndarray]
    ) -> None:
        self.compute_mix_covariance = compute_mix_covariance
        self.last_date = results["date"].max()
        grouped = results.groupby("test", sort=False)
        deviations = results["residual"] - grouped["residual"].transform("mean")
        self.replicate_variance = np.sum(deviations**2) / max(len(results) - grouped.ngroups, 1)
        tests = grouped.first().assign(**grouped[["measured", "residual"]].mean(), n=grouped.size())
        tests["order"] = tests["batch"].factorize()[0]
        tests = tests.sort_values(["date", "order", "age"]).reset_index()
        ranks = np.arange(len(tests))[::-1]
        stride = max(len(tests) // MAX_TEST_COUNT, 1)
        self.tests = tests[(ranks < MAX_TEST_COUNT) | (ranks % stride == 0)]
        self.mix_covariance = compute_mix_covariance(self.tests)
        self.variances, self.factor, self.innovations = self._fit(len(self.tests))

    def predict_effects(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and variance of each row's drift plus its batch's offset."""
        return self._condition(rows, 0, 0)

    def predict_margins(self, rows: pd.DataFrame, coverage: float) -> np.ndarray:
        """Return the half-width, in logarithms, of the interval for a new result of each row."""
        count = len(self.tests)
        covariance = self.compute_mix_covariance(pd.concat([self.tests, rows], ignore_index=True))
        variance = self._condition(rows, covariance[:count, count:], covariance.diagonal()[count:])[
            1
        ]
        variance += self.variances[2] + self.replicate_variance
        return np.sqrt(variance) * stats.t.ppf((1 + coverage) / 2, count + PRIOR_FREEDOM)

    def backtest(self) -> pd.DataFrame:
        """Predict the later half of the batches, each from those before it, with 90% intervals.

        The variances are refitted to the earlier half. A register that is too short gives no rows.
        """
        batches = self.tests["batch"].factorize()[0]
        if batches.max() + 1 < MIN_BACKTEST_BATCH_COUNT:
            return pd.DataFrame()
        is_scored = batches > batches.max() / 2
        count = int(np.argmax(is_scored))
        _, factor, innovations = self._fit(count)
        # Row i of a Cholesky factor weights the innovations of tests 0 to i. Those not yet known
        # when a test is predicted make up its error.
        cases = {
            "A new batch": (batches[:, None] == batches, is_scored),
            "After the batch's earlier test": (
                np.eye(len(batches)),
                is_scored & self.tests["batch"].duplicated().to_numpy(),
            ),
        }
        tables = []
        for case, (is_unknown, selected) in cases.items():
            weights = factor * is_unknown
            predicted = self.tests["measured"] / np.exp(weights @ innovations)
            ratio = np.exp(
                stats.t.ppf(0.95, count + PRIOR_FREEDOM) * np.linalg.norm(weights, axis=1)
            )
            bounds = {"lower": predicted / ratio, "upper": predicted * ratio}
            tables.append(self.tests.assign(case=case, predicted=predicted, **bounds)[selected])
        return pd.concat(tables, ignore_index=True)

    def describe_drift(self) -> str:
        """Return a sentence on the largest drift, or "" if none exceeds 3 standard deviations."""
        dates = self.tests.drop_duplicates("date").assign(batch="")
        effects, variances = self.predict_effects(dates)
        index = np.argmax(abs(effects))
        if effects[index] ** 2 <= 9 * (variances[index] - self.variances[1]) + 1e-9:
            return ""
        days = dates["date"].dt.date.tolist()
        steps = abs(np.diff(effects))
        is_gradual = steps.max() < abs(effects[index]) / 3
        pace = "gradually" if is_gradual else f"most sharply on {days[steps.argmax() + 1]}"
        return (
            f"With the same inputs, results changed by {np.expm1(-effects[index]):+.0%} from "
            f"{days[index]} to {days[-1]}, {pace}. The predictor follows this change."
        )

    def _compute_kernels(self, a: pd.DataFrame, b: pd.DataFrame) -> np.ndarray:
        """Return the covariances of the drift and of the batch offset, each at unit variance."""
        s = self._get_years(a)[:, None]
        t = self._get_years(b)
        codes = pd.concat([a["batch"], b["batch"]]).factorize()[0]
        return np.dstack(
            [(abs(s) + abs(t) - abs(s - t)) / 2, codes[: len(a), None] == codes[len(a) :]]
        )

    def _get_years(self, rows: pd.DataFrame) -> np.ndarray:
        return ((rows["date"] - self.last_date) / pd.Timedelta(days=365)).fillna(0).to_numpy(float)

    def _fit(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fit the variances to `count` tests. Return them, the factor and the innovations."""
        kernels = self._compute_kernels(self.tests, self.tests)
        fixed = self.mix_covariance + np.diag(self.replicate_variance / self.tests["n"])
        residuals = self.tests["residual"].to_numpy()

        def factorize(z_scores: np.ndarray, size: int | None) -> tuple:
            variances = (PRIOR_STD * np.exp(z_scores)) ** 2 + [0, 0, MIN_TEST_STD**2]
            matrix = fixed[:size, :size] + kernels[:size, :size] @ variances[:2]
            factor = cholesky(matrix + variances[2] * np.eye(len(matrix)), lower=True)
            return variances, factor, solve_triangular(factor, residuals[:size], lower=True)

        def compute_loss(z_scores: np.ndarray) -> float:
            _, factor, innovations = factorize(z_scores, count)
            return (innovations @ innovations + z_scores @ z_scores) / 2 + np.log(
                factor.diagonal()
            ).sum()

        return factorize(minimize(compute_loss, np.zeros(3), bounds=[(-5, 4)] * 3).x, None)

    def _condition(
        self, rows: pd.DataFrame, cross: np.ndarray | int, variance: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Condition the rows' effects, plus a term with this `cross` covariance and `variance`."""
        cross = cross + self._compute_kernels(self.tests, rows) @ self.variances[:2]
        whitened = solve_triangular(self.factor, cross, lower=True)
        prior = variance + self.variances[0] * abs(self._get_years(rows)) + self.variances[1]
        return self.innovations @ whitened, prior - np.sum(whitened**2, axis=0)
