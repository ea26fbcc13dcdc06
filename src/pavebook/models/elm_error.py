"""The training RMSE of a candidate hidden layer, which PSO evaluates thousands of times."""

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dgeqrt, dpotrf, dtrcon

from pavebook.models.elm import solve_output_weights

TOLERANCE = 1e-9  # Relative to the squared error
BLOCK_ROW_COUNT = 512  # Rows of a hidden layer that fit in the CPU cache


class HiddenLayerError:
    """Computes the least-squares RMSE of hidden layers, for inputs scaled to [0, 1].

    The result equals the pseudoinverse's, in a fraction of the time.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        # Replicates become one weighted row. Their pure error is a lower bound for any model.
        rows, inverse, counts = np.unique(X, axis=0, return_inverse=True, return_counts=True)
        means = np.bincount(inverse, y) / counts
        self.pure_error = np.sum((y - means[inverse]) ** 2)
        self.row_count = len(y)
        order = np.argsort(-counts, kind="stable")  # Replicated rows first
        counts = counts[order]
        self.row_weights = np.sqrt(counts[counts > 1])[:, None]
        self.target = means[order] * np.sqrt(counts)
        # Smaller errors are treated as equal, so that rounding does not select the best candidate.
        self.min_error = TOLERANCE * np.sum(y**2)
        self.min_rmse = np.sqrt((self.pure_error + self.min_error) / self.row_count)

        # Laboratory designs cross a few materials with a few conditions. With the columns split
        # in two, each part has few unique rows and needs few exponentials.
        rows = np.column_stack([rows[order], np.ones(len(rows))])
        partitions = [
            [np.unique(part, axis=0, return_inverse=True) for part in np.hsplit(rows, [index])]
            for index in range(1, rows.shape[1])
        ]
        self.parts = min(partitions, key=lambda parts: sum(len(unique) for unique, _ in parts))

    def __call__(self, candidates: np.ndarray) -> np.ndarray:
        """Return each candidate's RMSE. `candidates` has shape (count, inputs + 1, neurons)."""
        # The buffers are reused, because allocation costs as much as the arithmetic.
        hidden = np.empty((len(self.target), candidates.shape[2]))
        buffer = np.empty_like(hidden[:BLOCK_ROW_COUNT])
        errors = [
            self._compute_squared_error(self._fill_hidden_layer(hidden, buffer, weights))
            for weights in candidates
        ]
        return np.sqrt((self.pure_error + np.maximum(errors, self.min_error)) / self.row_count)

    def _fill_hidden_layer(
        self, hidden: np.ndarray, buffer: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Write the activations into `hidden`, as sigmoid(a + b) = exp(a) / (exp(a) + exp(-b))."""
        (left, left_indices), (right, right_indices) = self.parts
        exp_a = left @ weights[: left.shape[1]]
        exp_b = -right @ weights[left.shape[1] :]
        np.exp(exp_a, out=exp_a)
        np.exp(exp_b, out=exp_b)
        for start in range(0, len(hidden), BLOCK_ROW_COUNT):
            rows = slice(start, start + BLOCK_ROW_COUNT)
            # In its default mode, `take` would write to a temporary copy first.
            numerator = exp_a.take(left_indices[rows], 0, hidden[rows], mode="clip")
            denominator = exp_b.take(right_indices[rows], 0, buffer[: len(numerator)], mode="clip")
            denominator += numerator
            numerator /= denominator
        hidden[: len(self.row_weights)] *= self.row_weights
        return hidden

    def _compute_squared_error(self, hidden: np.ndarray) -> float:
        """Return the residual sum of squares, by the cheapest method that is accurate for it."""
        if len(hidden) > hidden.shape[1]:
            error = self._solve_by_cholesky(hidden) or self._solve_by_qr(hidden)
            if error is not None:
                return error
        return np.sum((self.target - hidden @ solve_output_weights(hidden, self.target)) ** 2)

    def _solve_by_cholesky(self, hidden: np.ndarray) -> float | None:
        """Return the error from the normal equations, or None if they are too ill-conditioned.

        They square the condition number, so the residual is computed from `hidden` itself, with
        iterative refinement until it converges to `TOLERANCE`.
        """
        factor, failed = dpotrf((hidden.T @ hidden).T, lower=True, clean=False, overwrite_a=True)
        if failed:
            return None
        residual = self.target
        for _ in range(5):
            projection = dtrsv(factor, residual @ hidden, lower=True)  # In an orthonormal basis
            error = float(residual @ residual)
            if projection @ projection <= TOLERANCE * error:
                return error
            residual = residual - hidden @ dtrsv(factor, projection, lower=True, trans=True)
        return None

    def _solve_by_qr(self, hidden: np.ndarray) -> float | None:
        """Return the error from a QR factorisation, or None if `hidden` may be rank-deficient."""
        n = hidden.shape[1]
        factor = dgeqrt(min(16, n), np.vstack([hidden.T, self.target]).T, overwrite_a=True)[0]
        is_full_rank = dtrcon(factor[:n, :n])[0] > 10 * len(hidden) * np.finfo(float).eps
        return factor[n, n] ** 2 if is_full_rank else None
