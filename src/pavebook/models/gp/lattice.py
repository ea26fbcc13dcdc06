"""Enforce monotonicity on a lattice of the constrained inputs.

A row's prediction is interpolated from values at fixed nodes, with its other inputs held. Those
values are made monotonic first, so the interpolant is monotonic exactly, whatever produced them.
Arrays of values have a row for each row to predict and a column for each of the lattice's `points`.
"""

from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from pavebook.models.gp.kernel import Rows
from pavebook.models.gp.posterior import Posterior

MAX_CONSTRAINT_COUNT = 4  # The lattice grows exponentially with it.
NODE_COUNTS = (24, 12, 6, 4)  # On each axis, within the measured range, by the number of axes.
MARGINS = np.array([0.7, 3])  # Further nodes beyond the range, in standard deviations.


class Lattice:
    """Nodes at measured values of the `inputs` whose `signs` are not 0.

    Each axis runs in the direction in which the prediction must not decrease.
    """

    def __init__(self, inputs: np.ndarray, signs: np.ndarray) -> None:
        self.is_free = signs == 0
        self.directions = np.diag(signs)[~self.is_free]
        probabilities = np.linspace(0, 1, NODE_COUNTS[len(self.directions) - 1])
        self.axes = []
        for column in self.directions @ inputs.T:
            nodes = np.quantile(np.unique(column), probabilities, method="nearest")
            self.axes.append(np.unique([*nodes[0] - MARGINS, *nodes, *nodes[-1] + MARGINS]))
        self.points = list(product(*self.axes)) @ self.directions

    def make_monotonic(self, values: np.ndarray, pivot: float = 0) -> np.ndarray:
        """Take the running maximum above `pivot` and the running minimum below it, on each axis.

        The default is the training mean, so sparse extremes never alter the well-measured centre.
        """
        cube = values.reshape(-1, *map(len, self.axes)).copy()
        for axis, nodes in enumerate(self.axes, 1):
            view = cube.swapaxes(0, axis)
            start = np.searchsorted(nodes, pivot)
            view[start:] = np.maximum.accumulate(view[start:])
            view[start::-1] = np.minimum.accumulate(view[start::-1])
        return cube.reshape(values.shape)

    def interpolate(self, values: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Return each row's multilinear interpolant, which is constant beyond the last nodes."""
        for column, nodes in zip(self.directions @ inputs.T, self.axes, strict=True):
            weights = [np.interp(column, nodes, unit) for unit in np.eye(len(nodes))]
            values = np.einsum("nr,rnk->rk", weights, values.reshape(len(column), len(nodes), -1))
        return values[:, 0]

    def estimate_std(self, posterior: Posterior, rows: Rows) -> np.ndarray:
        """Return the predictive standard deviation at the nodes, from three points on each axis.

        The exact variance costs n² operations a node. This is a parabola through the exact values
        at and around the constrained inputs of the nearest measurement, the row's own group first.
        """
        measured = posterior.rows
        distances = cdist(rows.inputs, measured.inputs * self.is_free)
        distances += 100 * cdist(rows.codes, measured.codes, "hamming")
        is_nearest = distances < distances.min(axis=1, keepdims=True) + 1e-9
        centers = is_nearest @ measured.inputs / is_nearest.sum(axis=1, keepdims=True)
        centers = np.where(self.is_free, rows.inputs, centers)
        middle = posterior.predict_variance(Rows(centers, rows.codes))[:, None]
        variance = middle
        for direction in self.directions:
            below = posterior.predict_variance(Rows(centers - direction, rows.codes))[:, None]
            above = posterior.predict_variance(Rows(centers + direction, rows.codes))[:, None]
            steps = self.points @ direction - (centers @ direction)[:, None]
            curvature = np.maximum(below + above - 2 * middle, 0)
            parabola = middle + steps * (above - below + curvature * steps) / 2
            variance = variance + parabola.clip(np.min([below, middle, above], axis=0)) - middle
        return np.sqrt(variance.clip(posterior.covariance.noise))
