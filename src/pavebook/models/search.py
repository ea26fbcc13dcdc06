"""Optimisers with one signature, so that they can be compared at an equal evaluation count.

Each takes `(cost, bounds, population_size, n_iterations, seed)`, where `cost` maps an array of
positions to their costs. It evaluates `population_size * (n_iterations + 1)` positions.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from pavebook.models.firefly import Fireflies
from pavebook.models.swarm import ParticleSwarm

Cost = Callable[[np.ndarray], np.ndarray]


class OptimizationResult(NamedTuple):
    """The best position, and the lowest cost after every `population_size` evaluations."""

    position: np.ndarray
    history: np.ndarray


Search = Callable[[Cost, np.ndarray, int, int, int], OptimizationResult]


class CostRecorder:
    """Wraps a cost function, and records the best position and the running minimum."""

    def __init__(self, cost: Cost) -> None:
        self.cost = cost
        self.history = [np.inf]  # Entry i is the lowest cost after i evaluations.

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        costs = self.cost(positions)
        for position, cost in zip(positions, costs, strict=True):
            if len(self.history) == 1 or cost < self.history[-1]:
                self.best_position = position.copy()
            self.history.append(min(self.history[-1], cost))  # In this order, min ignores a NaN.
        return costs

    def get_result(self, population_size: int) -> OptimizationResult:
        """Return the best position, with one history entry for each iteration."""
        history = self.history[population_size::population_size]
        return OptimizationResult(self.best_position, np.array(history))


def minimize_ask_tell(
    optimizer_class: type,
    cost: Cost,
    bounds: np.ndarray,
    population_size: int,
    n_iterations: int,
    seed: int,
    **options: float,
) -> OptimizationResult:
    """Minimise with `ParticleSwarm` or `Fireflies`, to which `options` are passed."""
    optimizer = optimizer_class(bounds, population_size, random_state=seed, **options)
    recorder = CostRecorder(cost)
    while len(recorder.history) <= population_size * (n_iterations + 1):
        optimizer.tell(recorder(optimizer.ask()))
    return recorder.get_result(population_size)


minimize_pso = partial(minimize_ask_tell, ParticleSwarm)
minimize_firefly = partial(minimize_ask_tell, Fireflies)


def minimize_random(
    cost: Cost, bounds: np.ndarray, population_size: int, n_iterations: int, seed: int
) -> OptimizationResult:
    """Minimise by uniform random search."""
    rng = np.random.default_rng(seed)
    recorder = CostRecorder(cost)
    for _ in range(n_iterations + 1):
        recorder(rng.uniform(*bounds.T, size=(population_size, len(bounds))))
    return recorder.get_result(population_size)


def minimize_differential_evolution(
    cost: Cost, bounds: np.ndarray, population_size: int, n_iterations: int, seed: int
) -> OptimizationResult:
    """Minimise with SciPy's differential evolution. `population_size` must be at least 5."""
    rng = np.random.default_rng(seed)
    recorder = CostRecorder(cost)
    differential_evolution(
        lambda columns: recorder(columns.T),
        bounds,
        init=rng.uniform(*bounds.T, size=(population_size, len(bounds))),
        maxiter=n_iterations,
        atol=-np.inf,  # Never stop early, even if the whole population has one cost.
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=rng,
    )
    return recorder.get_result(population_size)
