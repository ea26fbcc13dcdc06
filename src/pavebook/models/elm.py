"""The extreme learning machine and its kernel form."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.utils import Tags, check_scalar

from pavebook.models.parameters import RandomState, check_counts, resolve_seed
from pavebook.models.scaled import ScaledRegressor


def compute_hidden_layer(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each neuron's activation for each row (Equation 5). `weights` ends with the biases."""
    return expit(X @ weights[:-1] + weights[-1])


def solve_output_weights(hidden: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the pseudoinverse of the hidden layer times the target (Equation 4)."""
    return np.linalg.lstsq(hidden, y, rcond=None)[0]


class ELMRegressor(ScaledRegressor):
    """An extreme learning machine: random sigmoid neurons, then least squares.

    Parameters
    ----------
    n_hidden : int
        The number of hidden neurons.
    limits : array of shape (rows, inputs + 1), optional
        Rows of inputs and target whose extremes are scaled to 0 and 1. By default the training
        rows; the paper uses all of its data.
    random_state : int, optional

    Examples
    --------
    >>> X = np.linspace(0, 3, 30).reshape(-1, 1)
    >>> ELMRegressor(n_hidden=8, random_state=0).fit(X, X[:, 0] ** 2).predict([[2.0]]).round(2)
    array([4.])
    """

    def __init__(
        self, n_hidden: int = 150, limits: ArrayLike | None = None, random_state: RandomState = None
    ) -> None:
        self.n_hidden = n_hidden
        self.limits = limits
        self.random_state = random_state

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        check_counts(self, n_hidden=1)
        self.hidden_weights_ = self._choose_weights(X, y, resolve_seed(self.random_state))
        self.output_weights_ = solve_output_weights(
            compute_hidden_layer(X, self.hidden_weights_), y
        )

    def _choose_weights(self, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).uniform(-1, 1, (X.shape[1] + 1, self.n_hidden))

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return compute_hidden_layer(X, self.hidden_weights_) @ self.output_weights_


@dataclass(eq=False, repr=False)
class KernelELMRegressor(ScaledRegressor):
    """A kernel ELM, which is kernel ridge regression with the kernel exp(-d² / width).

    The paper gives no hyperparameters. The defaults reproduce its errors to every digit; they
    smooth so heavily that the model is nearly linear, so tune them for any other use.

    Parameters
    ----------
    C : float
        The inverse of the ridge penalty.
    width : float
        The kernel's width, with each input scaled to [-1, 1].
    limits : array, optional
        As for `ELMRegressor`.

    Examples
    --------
    >>> KernelELMRegressor(C=1e6, width=1).fit([[0], [1]], [10, 20]).predict([[0.5]]).round(1)
    array([15.])
    """

    C: float = 1.0
    width: float = 100.0
    limits: ArrayLike | None = None
    _is_centered = True

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        for name in ("C", "width"):
            check_scalar(getattr(self, name), name, Real, min_val=0, include_boundaries="neither")
        self.X_fit_ = X
        kernel = self._compute_kernel(X)
        kernel.flat[:: len(X) + 1] += 1 / self.C
        factor = scipy.linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        self.dual_weights_ = scipy.linalg.cho_solve(factor, y, check_finite=False)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self._compute_kernel(X) @ self.dual_weights_

    def _compute_kernel(self, X: np.ndarray) -> np.ndarray:
        kernel = cdist(X, self.X_fit_, "sqeuclidean")
        kernel /= -self.width
        return np.exp(kernel, out=kernel)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # with the paper's hyperparameters
        return tags
