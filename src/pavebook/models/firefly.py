"""The firefly algorithm, after Equations 3 to 5 of the strength paper."""

import numpy as np
from numpy.typing import ArrayLike


class Fireflies:
    """Fireflies that minimise a cost: `ask` for positions, then `tell` their costs.

    A lower cost is a brighter firefly. Distances and steps are relative to each coordinate's range.

    Parameters
    ----------
    bounds : array of shape (dimensions, 2)
        The lowest and highest value of each coordinate.
    n_fireflies : int
    beta0, gamma, alpha : float
        The attractiveness at zero distance, the light absorption coefficient and the random step
        size.
    random_state : int or Generator, optional

    Examples
    --------
    >>> fireflies = Fireflies([(-5, 5)], random_state=0)
    >>> for _ in range(20):
    ...     fireflies.tell((fireflies.ask()[:, 0] - 2) ** 2)
    >>> fireflies.best_position.round(1)
    array([2.])
    """

    def __init__(
        self,
        bounds: ArrayLike,
        n_fireflies: int = 20,
        beta0: float = 1.0,
        gamma: float = 1.0,
        alpha: float = 0.2,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.low, self.high = np.asarray(bounds, dtype=float).T
        self.beta0 = beta0
        self.gamma = gamma
        self.alpha = alpha
        self.rng = np.random.default_rng(random_state)
        self.unit_positions = self.rng.random((n_fireflies, len(self.low)))
        self.best_position = self.ask()[0]
        self.best_cost = np.inf

    def ask(self) -> np.ndarray:
        """Return the positions to evaluate next, one a row."""
        return np.minimum(self.low + self.unit_positions * (self.high - self.low), self.high)

    def tell(self, costs: ArrayLike) -> None:
        """Record the costs of the positions from the last `ask`, and move every firefly."""
        costs = np.nan_to_num(costs, nan=np.inf, posinf=np.inf)
        if costs.min() < self.best_cost:
            self.best_position = self.ask()[costs.argmin()]
            self.best_cost = costs.min()

        x = self.unit_positions
        # Dimmest first, so that each firefly attracts from the position that was evaluated.
        for i in np.argsort(-costs, kind="stable"):
            dimmer = costs > costs[i]
            displacement = x[i] - x[dimmer]
            r_squared = (displacement**2).sum(axis=1, keepdims=True)  # Equation 4
            beta = self.beta0 * np.exp(-self.gamma * r_squared)  # Equation 3
            x[dimmer] += beta * displacement + self._draw_random_steps(dimmer)  # Equation 5
        brightest = costs == costs.min()
        x[brightest] += self._draw_random_steps(brightest)
        self.unit_positions = x.clip(0, 1)

    def _draw_random_steps(self, mask: np.ndarray) -> np.ndarray:
        return self.alpha * (self.rng.random((mask.sum(), len(self.low))) - 0.5)
