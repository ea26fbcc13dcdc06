"""A neural network trained entirely by particle swarm optimisation (PSO)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pavebook.models.elm import compute_hidden_layer
from pavebook.models.parameters import RandomState, check_counts, resolve_seed
from pavebook.models.scaled import ScaledRegressor
from pavebook.models.search import minimize_pso


@dataclass(eq=False, repr=False)
class PSOANNRegressor(ScaledRegressor):
    """One layer of sigmoid neurons, with every weight and bias chosen in [-1, 1] by PSO.

    Parameters
    ----------
    n_hidden : int
        The number of hidden neurons, which the paper does not give.
    n_particles, n_iterations, inertia, c1, c2, limits, random_state
        As for `PSOELMRegressor`.

    Attributes
    ----------
    history_ : array of shape (n_iterations + 1,)
        The best training RMSE at the start and after each iteration, in the target's units.

    Examples
    --------
    >>> X = np.linspace(0, 3, 30).reshape(-1, 1)
    >>> PSOANNRegressor(random_state=0).fit(X, 2 * X[:, 0]).predict([[2.0]]).round()
    array([4.])
    """

    n_hidden: int = 10
    n_particles: int = 30
    n_iterations: int = 100
    inertia: float = 0.9
    c1: float = 1.0
    c2: float = 2.0
    limits: ArrayLike | None = None
    random_state: RandomState = None

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        check_counts(self, n_hidden=1, n_particles=1, n_iterations=0)

        def compute_costs(positions: np.ndarray) -> np.ndarray:
            predicted = np.array([self._compute_output(X, weights) for weights in positions])
            return np.sqrt(np.mean((predicted - y) ** 2, axis=1))

        bounds = np.tile([-1.0, 1.0], ((X.shape[1] + 2) * self.n_hidden + 1, 1))
        result = minimize_pso(
            compute_costs,
            bounds,
            self.n_particles,
            self.n_iterations,
            resolve_seed(self.random_state),
            inertia=self.inertia,
            c1=self.c1,
            c2=self.c2,
        )
        self.weights_ = result.position
        self.history_ = result.history * self.scale_[-1]

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self._compute_output(X, self.weights_)

    def _compute_output(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        layers = weights[:-1].reshape(X.shape[1] + 2, -1)
        output_bias = weights[-1]
        return compute_hidden_layer(X, layers[:-1]) @ layers[-1] + output_bias
