"""Particle swarm optimisation, after Equations 1 and 2 of the modulus paper."""

import numpy as np
from numpy.typing import ArrayLike


class ParticleSwarm:
    """A swarm that minimises a cost: `ask` for positions, then `tell` their costs.

    Parameters
    ----------
    bounds : array of shape (dimensions, 2)
        The lowest and highest value of each coordinate.
    n_particles : int
    inertia, c1, c2 : float
        The inertia weight, and the cognitive and social acceleration coefficients.
    max_speed : float
        The velocity limit, as a fraction of each coordinate's range.
    batch_size : int, optional
        How many particles each `ask` moves; by default all. With 1, the global best is updated
        after every particle, as in the paper's Algorithm 1.
    random_state : int or Generator, optional

    Examples
    --------
    >>> swarm = ParticleSwarm([(-5, 5)], random_state=0)
    >>> for _ in range(50):
    ...     swarm.tell((swarm.ask()[:, 0] - 2) ** 2)
    >>> swarm.best_position.round(1)
    array([2.])
    """

    def __init__(
        self,
        bounds: ArrayLike,
        n_particles: int = 30,
        inertia: float = 0.9,
        c1: float = 1.0,
        c2: float = 2.0,
        max_speed: float = 0.2,
        batch_size: int | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.low, self.high = np.asarray(bounds, dtype=float).T
        self.inertia = inertia
        self.c1 = c1
        self.c2 = c2
        self.max_velocity = max_speed * (self.high - self.low)
        self.rng = np.random.default_rng(random_state)
        shape = (n_particles, len(self.low))
        self.positions = self.rng.uniform(self.low, self.high, shape)
        self.velocities = self.rng.uniform(-self.max_velocity, self.max_velocity, shape)
        self.personal_best = self.positions.copy()
        self.personal_best_costs = np.full(n_particles, np.inf)
        self.best_position = self.positions[0].copy()
        self.best_cost = np.inf
        self._batch_size = batch_size or n_particles
        self._batch = slice(0, n_particles)  # Every particle is evaluated before any moves.

    def ask(self) -> np.ndarray:
        """Return the positions to evaluate next, one a row."""
        return self.positions[self._batch].copy()

    def tell(self, costs: ArrayLike) -> None:
        """Record the costs of the positions from the last `ask`, and move the next batch."""
        costs = np.asarray(costs, dtype=float)
        batch = self._batch
        improved = costs < self.personal_best_costs[batch]
        self.personal_best[batch][improved] = self.positions[batch][improved]
        self.personal_best_costs[batch][improved] = costs[improved]
        best_index = self.personal_best_costs.argmin()
        if self.personal_best_costs[best_index] < self.best_cost:
            self.best_position = self.personal_best[best_index].copy()
            self.best_cost = self.personal_best_costs[best_index]

        start = batch.stop if batch.stop < len(self.positions) else 0
        batch = slice(start, start + self._batch_size)
        self._batch = batch
        x = self.positions[batch]
        r1, r2 = self.rng.random((2, *x.shape))
        v = (  # Equation 1
            self.inertia * self.velocities[batch]
            + self.c1 * r1 * (self.personal_best[batch] - x)
            + self.c2 * r2 * (self.best_position - x)
        )
        self.velocities[batch] = v.clip(-self.max_velocity, self.max_velocity)
        self.positions[batch] = (x + self.velocities[batch]).clip(self.low, self.high)  # Equation 2
