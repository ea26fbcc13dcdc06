"""The hierarchical Gaussian process's covariance function and its priors.

The covariance is a sum of terms. Each is an offset, a slope for every input or a smooth curve, and
is either shared by all rows or independent between groups. Inputs and target are standardised.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

SHARED = -1  # The level of a term that all rows share.
MEAN_VARIANCE = 4.0  # A vague prior on the intercept.
MIN_NOISE = 1e-5  # Keeps the covariance of duplicate rows invertible.
PRIOR_SHRINKAGE = 1.5  # Of the shared curve's log weight for an input constant within groups.


class Rows(NamedTuple):
    """Standardised inputs, and an integer code for each level of groups."""

    inputs: np.ndarray
    codes: np.ndarray

    def take(self, index: np.ndarray | slice) -> Rows:
        return Rows(self.inputs[index], self.codes[index])


class Term(NamedTuple):
    """One summand of the covariance, with the prior median of its amplitude."""

    kind: Literal["offset", "slopes", "curve"]
    level: int
    amplitude: float


def compute_matern(squared_distance: np.ndarray) -> np.ndarray:
    """Return the Matérn 3/2 correlation."""
    scaled = np.sqrt(3 * squared_distance)
    return (1 + scaled) * np.exp(-scaled)


class Covariance:
    """A sum of terms with log-normal priors on its hyperparameters.

    `parameters` holds their logarithms: for each term in turn its amplitude (offset), an amplitude
    for each input (slopes), or its amplitude and each input's inverse length scale (curve); then
    the noise. The groups at `main_level` get slopes and a curve. If there is no such level, a
    second shared curve replaces them.

    A curve is a product of Matérn kernels, one for each row of the Boolean `partitions` of the
    inputs: the unconstrained ones, then any that are `constrained`.
    """

    def __init__(self, rows: Rows, main_level: int, constrained: np.ndarray) -> None:
        input_count = len(constrained)
        level_count = rows.codes.shape[1]
        self.partitions = np.array([~constrained, constrained][: 1 + constrained.any()])
        self.terms = [Term("slopes", SHARED, 0.5), Term("curve", SHARED, 0.4)]
        for level in range(level_count):
            self.terms.append(Term("offset", level, 0.4 if level <= main_level else 0.15))
        within_share = np.ones(input_count)  # Of each input's variance, within groups.
        if main_level < level_count:
            self.terms += [Term("slopes", main_level, 0.15), Term("curve", main_level, 0.2)]
            grouped = pd.DataFrame(rows.inputs).groupby(rows.codes[:, main_level])
            if freedom := len(rows.inputs) - grouped.ngroups:
                deviations = rows.inputs - grouped.transform("mean").to_numpy()
                within_share = np.minimum(np.sum(deviations**2, axis=0) / freedom, 1)
        else:
            self.terms.append(Term("curve", SHARED, 0.15))
        self.input_range = rows.inputs.min(axis=0), rows.inputs.max(axis=0)
        self.saturation = np.maximum(within_share, 1e-9)

        uniform = np.full(input_count, -0.5 * np.log(input_count))
        correlated = np.linalg.cholesky(1 + np.eye(input_count))
        means: list[np.ndarray] = []
        roots: list[Any] = []
        for term in self.terms:
            mean = np.log([term.amplitude])
            if term.kind == "slopes":
                mean = mean + uniform
            else:
                roots.append(1)
            if term.kind == "curve":
                shrinkage = PRIOR_SHRINKAGE * (1 - within_share) if term.level == SHARED else 0
                mean = np.r_[mean, uniform - shrinkage]
            if term.kind != "offset":
                roots.append(correlated)
            means.append(mean)
        self._split_indices = np.cumsum([len(mean) for mean in means])
        self.prior_mean = np.concatenate([*means, np.log([0.2])])
        self.prior_root = block_diag(*roots, 1)
        self.parameters = self.prior_mean

    @property
    def noise(self) -> float:
        """The variance of the measurement error."""
        return float(np.exp(2 * self.parameters[-1])) + MIN_NOISE

    @property
    def term_values(self) -> list[tuple[Term, np.ndarray]]:
        """Each term with its hyperparameters."""
        values = np.split(np.exp(self.parameters), self._split_indices)[:-1]
        return list(zip(self.terms, values, strict=True))

    def __call__(self, a: Rows, b: Rows) -> np.ndarray:
        """Return the covariance between two sets of rows, without noise."""
        total = np.full((len(a.inputs), len(b.inputs)), MEAN_VARIANCE)
        for term, values, columns, same in self._match_groups(a, b):
            total[:, columns] += same * self._evaluate(term, values, a.inputs, b.inputs[columns])
        return total

    def compute_variance(self, rows: Rows) -> np.ndarray:
        """Return each row's prior variance, with noise."""
        total = np.full(len(rows.inputs), MEAN_VARIANCE + self.noise)
        for term, values in self.term_values:
            if term.kind == "slopes":
                total += self._saturate(term, rows.inputs) ** 2 @ values**2
            else:
                total += values[0] ** 2
        return total

    def multiply_on_lattice(
        self, a: Rows, lattice: np.ndarray, b: Rows, weights: np.ndarray
    ) -> np.ndarray:
        """Return k(a[i] with the constrained inputs of lattice[j], b) · weights[i] for all i and j.

        Every term is a sum or product over the two `partitions`, so the whole lattice costs about
        as much as one more evaluation of the covariance.
        """
        total = np.zeros((len(weights), len(lattice)))
        constant = MEAN_VARIANCE * weights.sum(axis=1)
        for term, values, columns, same in self._match_groups(a, b):
            matched = same * weights[:, columns]
            free = matched * self._evaluate(term, values, a.inputs, b.inputs[columns], [0])
            constrained = self._evaluate(term, values, lattice, b.inputs[columns], [1]).T
            if term.kind == "curve":
                total += free @ constrained / values[0] ** 2
            else:
                constant += free.sum(axis=1)
            if term.kind == "slopes":
                total += matched @ constrained
        return total + constant[:, None]

    def _match_groups(self, a: Rows, b: Rows) -> Iterator[tuple]:
        """Yield each term, its values, the rows of `b` that it links to `a`, and their mask."""
        for term, values in self.term_values:
            if term.level == SHARED:
                yield term, values, slice(None), 1
            else:
                codes = a.codes[:, term.level, None]
                columns = np.isin(b.codes[:, term.level], codes)
                yield term, values, columns, codes == b.codes[columns, term.level]

    def _evaluate(
        self, term: Term, values: np.ndarray, a: np.ndarray, b: np.ndarray, index: Any = ...
    ) -> np.ndarray:
        """Return one term's covariance, on the inputs in `partitions[index]`."""
        masks = self.partitions[index]
        if term.kind == "slopes":
            variances = values**2 * masks.any(axis=0)
            return (self._saturate(term, a) * variances) @ self._saturate(term, b).T
        if term.kind == "offset":
            return values[0] ** 2
        distances = (cdist(a * scale, b * scale, "sqeuclidean") for scale in masks * values[1:])
        return reduce(np.multiply, map(compute_matern, distances), values[0] ** 2)

    def _saturate(self, term: Term, inputs: np.ndarray) -> np.ndarray:
        """Return the features that a term's slopes multiply.

        The shared slopes saturate beyond the training range: within one standard deviation, or at
        once for an input that differs only between groups, as few points determine its slope. A
        group's own slopes do not, so intervals widen there and trials can still set a trend.
        """
        if term.level != SHARED:
            return inputs
        clipped = np.clip(inputs, *self.input_range)
        return clipped + self.saturation * np.tanh((inputs - clipped) / self.saturation)
