"""A Gaussian process conditioned on measurements."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from sklearn.utils import gen_batches

from pavebook.models.gp.kernel import Covariance, Rows

BATCH_SIZE = 200  # Rows at a time, so that only one n-by-n matrix is ever held.


@dataclass(frozen=True)
class Posterior:
    """The measurements and their covariance's Cholesky factor, shared by `target`'s columns."""

    covariance: Covariance
    rows: Rows
    target: np.ndarray
    factor: np.ndarray

    @classmethod
    def from_rows(cls, covariance: Covariance, rows: Rows, target: np.ndarray) -> Posterior:
        """Condition the process on `target`, working in place in one triangle."""
        matrix = np.zeros((len(target), len(target)), order="F")
        for batch in gen_batches(len(target), BATCH_SIZE):
            rest = slice(batch.start, None)
            matrix[rest, batch] = covariance(rows.take(batch), rows.take(rest)).T
        matrix[np.diag_indices_from(matrix)] += covariance.noise
        factor = cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
        return cls(covariance, rows, target, factor)

    @cached_property
    def weights(self) -> np.ndarray:
        """The inverse of the measurements' covariance, times the measurements."""
        return cho_solve((self.factor, True), self.target, check_finite=False)

    def compute_precision(self, start: int = 0) -> np.ndarray:
        """Return the inverse of the measurements' covariance, for the rows from `start` on."""
        lower = lapack.dpotri(self.factor[start:, start:], lower=True)[0]
        return lower + np.tril(lower, -1).T

    def append_rows(self, rows: Rows, target: np.ndarray) -> Posterior:
        """Return the posterior given further measurements, by extending the Cholesky factor."""
        remaining = self.compute_covariance(rows) + self.covariance.noise * np.eye(len(target))
        factor = np.pad(self.factor, (0, len(target)))
        factor[len(self.target) :] = np.c_[self._whiten(rows).T, cholesky(remaining, lower=True)]
        combined = Rows(*map(np.vstack, zip(self.rows, rows, strict=True)))
        return Posterior(self.covariance, combined, np.r_[self.target, target], factor)

    def predict_mean(self, rows: Rows) -> np.ndarray:
        """Return the mean at each row, which costs far less than its variance."""
        means = [self.covariance(batch, self.rows) @ self.weights for batch in _split_rows(rows)]
        return np.concatenate(means)

    def predict_variance(self, rows: Rows) -> np.ndarray:
        """Return the variance of a new measurement at each row."""
        explained = [np.sum(self._whiten(batch) ** 2, axis=0) for batch in _split_rows(rows)]
        variance = self.covariance.compute_variance(rows) - np.concatenate(explained)
        return np.maximum(variance, self.covariance.noise)

    def compute_covariance(self, rows: Rows) -> np.ndarray:
        """Return the posterior covariance among `rows`, without noise."""
        whitened = self._whiten(rows)
        return self.covariance(rows, rows) - whitened.T @ whitened

    def _whiten(self, rows: Rows) -> np.ndarray:
        cross = self.covariance(rows, self.rows).T
        return solve_triangular(self.factor, cross, lower=True, check_finite=False)


def _split_rows(rows: Rows) -> Iterator[Rows]:
    return map(rows.take, gen_batches(len(rows.inputs), BATCH_SIZE))
