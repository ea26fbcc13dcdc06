"""Estimate the hyperparameters by maximum a posteriori, from a bounded sample of rows."""

from functools import reduce

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize

from pavebook.models.gp.kernel import MEAN_VARIANCE, MIN_NOISE, SHARED, Covariance, Rows
from pavebook.models.gp.scales import TargetScale

LOG_BOUNDS = (-20, 4)  # Of a log hyperparameter, so that a long step cannot overflow.
BEND_STEP = 1e-4  # Of the central difference in the target scale's parameter.


class Likelihood:
    """The marginal likelihood of fixed rows, with each term's pairwise features precomputed."""

    def __init__(self, covariance: Covariance, rows: Rows) -> None:
        self.covariance = covariance
        self.pairs = []
        i, j = np.tril_indices(len(rows.inputs))
        for term in covariance.terms:
            codes = rows.codes[:, term.level]
            linked = (codes[i] == codes[j]) | (term.level == SHARED)
            a = rows.inputs[i[linked]]
            b = rows.inputs[j[linked]]
            features = (a - b) ** 2 if term.kind == "curve" else a * b
            self.pairs.append(((i * len(codes) + j)[linked], np.asfortranarray(features)))

    def compute_loss(self, target: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the negative log likelihood, less its constant, and its gradients.

        The gradients are in the covariance's `parameters` and in `target`.
        Rasmussen and Williams (2006), Equations 5.8 and 5.9.
        """
        matrix = np.full((len(target), len(target)), MEAN_VARIANCE)
        masks = self.covariance.partitions
        terms = []
        for (term, values), (indices, features) in zip(
            self.covariance.term_values, self.pairs, strict=True
        ):
            squares = values**2
            polynomial = 1
            if term.kind == "curve":
                scaled = np.sqrt((3 * masks * squares[1:]) @ features.T)
                polynomial = 1 + scaled
                entries = reduce(np.multiply, polynomial * np.exp(-scaled), squares[0])
            else:
                entries = features @ squares if term.kind == "slopes" else squares
            np.add.at(matrix.ravel(), indices, entries)
            terms.append((term.kind, squares, indices, features, entries, polynomial))
        diagonal = np.diag_indices_from(matrix)
        noise = self.covariance.noise
        # Jitter in proportion to the diagonal keeps the matrix factorisable after a long step.
        matrix[diagonal] += noise + 1e-12 * matrix.diagonal()
        factor = cholesky(matrix, lower=True, check_finite=False)
        weights = cho_solve((factor, True), target, check_finite=False)
        adjoint = lapack.dpotri(factor, lower=True)[0] - np.outer(weights, weights)
        adjoint[diagonal] /= 2  # Each pair below the diagonal represents two entries.

        gradient = []
        for kind, squares, indices, features, entries, polynomial in terms:
            adjoints = 2 * adjoint.take(indices)
            if kind == "slopes":
                gradient.extend(adjoints @ features * squares)
                continue
            adjoints *= entries
            gradient.append(adjoints.sum())
            if kind == "curve":  # d log Matérn / d distance² is -1.5 / polynomial.
                by_partition = adjoints / polynomial @ features * masks
                gradient.extend(-1.5 * by_partition.sum(axis=0) * squares[1:])
        gradient.append(2 * np.trace(adjoint) * (noise - MIN_NOISE))
        return target @ weights / 2 + np.log(factor.diagonal()).sum(), np.array(gradient), weights


def fit_hyperparameters(
    covariance: Covariance, rows: Rows, y: np.ndarray, blocks: list[np.ndarray]
) -> TargetScale:
    """Set the most probable `covariance.parameters` given `blocks`, and return the target's scale.

    The blocks of rows are treated as independent, which costs far less than one large block.
    """
    likelihoods = [(Likelihood(covariance, rows.take(block)), y[block]) for block in blocks]
    sample = y[np.concatenate(blocks)]

    def set_parameters(z_scores: np.ndarray) -> np.ndarray:
        """Set the covariance's parameters, and return which of them are within `LOG_BOUNDS`."""
        requested = covariance.prior_mean + covariance.prior_root @ z_scores[:-1]
        covariance.parameters = np.clip(requested, *LOG_BOUNDS)
        return covariance.parameters == requested

    def compute_loss(z_scores: np.ndarray) -> tuple[float, np.ndarray]:
        """Take the hyperparameters in standard deviations of their priors, the bend last."""
        is_free = set_parameters(z_scores)
        scale = TargetScale(y, z_scores[-1])
        results = [likelihood.compute_loss(scale(block)) for likelihood, block in likelihoods]
        losses, gradients, weights = zip(*results, strict=True)
        bend_gradient = 0.0
        for step in (-BEND_STEP, BEND_STEP):
            shifted = TargetScale(y, z_scores[-1] + step)
            change = np.concatenate(weights) @ shifted(sample) - shifted.sum_log_jacobian(sample)
            bend_gradient += change / step / 2
        gradient = np.r_[covariance.prior_root.T @ (sum(gradients) * is_free), bend_gradient]
        loss = sum(losses) - scale.sum_log_jacobian(sample) + z_scores @ z_scores / 2
        return loss, gradient + z_scores

    start = np.zeros(len(covariance.prior_mean) + 1)
    # Stop on the gradient alone, within a thirtieth of a prior deviation, alike on any CPU.
    options = {"maxiter": 300, "maxcor": 60, "ftol": 1e-13, "gtol": 0.03}
    best = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=options).x
    set_parameters(best)
    return TargetScale(y, best[-1])
