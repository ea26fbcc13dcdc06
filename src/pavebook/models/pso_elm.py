"""An extreme learning machine whose hidden layer is chosen by particle swarm optimisation (PSO)."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from joblib import cpu_count, effective_n_jobs
from numpy.typing import ArrayLike

from pavebook.models.elm import ELMRegressor
from pavebook.models.elm_error import HiddenLayerError
from pavebook.models.parameters import RandomState, check_counts, sample_search_rows
from pavebook.models.search import Search, minimize_pso


@dataclass(eq=False, repr=False)
class PSOELMRegressor(ELMRegressor):
    """The modulus paper's Algorithm 2: PSO minimises the training RMSE over the hidden weights.

    Parameters
    ----------
    n_hidden : int
        The number of hidden neurons.
    n_particles, n_iterations : int
        The population size and the iteration count.
    inertia, c1, c2 : float
        As in the paper's Equation 1.
    search : callable, optional
        An optimiser with the signature in `pavebook.models.search`, to use instead of PSO.
    search_rows : int, optional
        Search on a random sample of at most this many rows. The output weights use every row.
    limits : array, optional
        As for `ELMRegressor`.
    n_jobs : int, optional
        The number of threads that evaluate particles.
    random_state : int, optional

    Attributes
    ----------
    history_ : array of shape (n_iterations + 1,)
        The best training RMSE at the start and after each iteration, in the target's units.

    Examples
    --------
    >>> X = np.linspace(0, 3, 30).reshape(-1, 1)
    >>> model = PSOELMRegressor(n_hidden=2, n_iterations=20, random_state=0).fit(X, X[:, 0] ** 2)
    >>> bool(model.history_[-1] < model.history_[0])
    True
    """

    n_hidden: int = 150
    n_particles: int = 30
    n_iterations: int = 100
    inertia: float = 0.9
    c1: float = 1.0
    c2: float = 2.0
    search: Search | None = None
    search_rows: int | None = None
    limits: ArrayLike | None = None
    n_jobs: int | None = -1
    random_state: RandomState = None

    def _choose_weights(self, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        check_counts(self, n_particles=1, n_iterations=0)
        rows = sample_search_rows(len(y), self.search_rows, seed)
        error = HiddenLayerError(X[rows], y[rows])
        shape = (X.shape[1] + 1, self.n_hidden)
        bounds = np.tile([-1.0, 1.0], (np.prod(shape), 1))
        search = self.search or partial(minimize_pso, inertia=self.inertia, c1=self.c1, c2=self.c2)
        reached_lower_bound = False

        def compute_costs(positions: np.ndarray) -> np.ndarray:
            nonlocal reached_lower_bound
            if reached_lower_bound:  # No candidate can improve on it.
                return np.full(len(positions), np.inf)
            chunks = np.array_split(positions.reshape(-1, *shape), thread_count)
            costs = np.concatenate(list(map_chunks(error, chunks)))
            reached_lower_bound = costs.min() <= error.min_rmse
            return costs

        # joblib's dispatch would cost as much as evaluating an iteration.
        thread_count = min(effective_n_jobs(self.n_jobs), cpu_count())
        with ThreadPoolExecutor(thread_count) as executor:
            map_chunks = executor.map if thread_count > 1 else map
            result = search(compute_costs, bounds, self.n_particles, self.n_iterations, seed)
        self.history_ = result.history * self.scale_[-1]
        return result.position.reshape(shape)
