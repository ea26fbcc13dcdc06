"""The estimator: a hierarchical Gaussian process, blended with trees and calibrated by group."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from pavebook.models.gp import calibration
from pavebook.models.gp.kernel import Covariance, Rows
from pavebook.models.gp.lattice import MAX_CONSTRAINT_COUNT, Lattice
from pavebook.models.gp.posterior import BATCH_SIZE, Posterior
from pavebook.models.gp.scales import InputScale, encode_groups, make_label_table
from pavebook.models.gp.search import fit_hyperparameters
from pavebook.models.gp.trees import CrossFittedTrees
from pavebook.models.parameters import RandomState, limit_blas_threads, resolve_seed

SEARCH_ROW_COUNT = 1200  # The sample from which the hyperparameters are estimated.
BLOCK_ROW_COUNT = 150
CALIBRATION_ROW_COUNT = 3000
ROWS_PER_GROUP_DRAW = 12  # A sample takes this many from each group in turn.
SOURCE = "(the training rows' source)"


class GroupedGPRegressor(RegressorMixin, BaseEstimator):
    """A hierarchical Gaussian process, whose interval for a group narrows as it is measured.

    The target is a shared trend and curve, plus each group's own offset, slopes and curve, plus
    noise, on a fitted scale between logarithmic and linear. Leaving out each training group in
    turn (each row, if there are no groups) sets the weight of extra trees in a new group's
    prediction, and the interval's width for each number of trials. A group whose own results
    scatter more than usual gets a wider interval.

    Parameters
    ----------
    random_state : int, RandomState or None
        Seeds the trees, the simulated trials and the sample for the hyperparameters.
    monotonic_cst : array-like of int of shape (n_features,), dict or None
        1 for a feature in which the prediction must not decrease, -1 for one in which it must not
        increase, and 0 for no constraint. A dict maps feature names to those values. Up to four
        features can be constrained. With the other features and `groups` fixed, the constraints
        hold exactly for `predict` and for the lower bound, before and after `with_trials`.

    Examples
    --------
    Six materials lose strength alike, each from its own level. One trial locates a seventh.

    >>> ratio = np.tile([0.4, 0.5, 0.6, 0.7], 6)
    >>> strength = np.repeat([80, 90, 100, 110, 120, 130], 4) / 5**ratio
    >>> model = GroupedGPRegressor(monotonic_cst=[-1])
    >>> model = model.fit(ratio[:, None], strength, np.repeat(list("abcdef"), 4))
    >>> updated = model.with_trials([[0.4]], [125 / 5**0.4], ["new"])
    >>> round(updated.predict([[0.6]], ["new"])[0]), round(125 / 5**0.6)
    (48, 48)
    """

    def __init__(self, random_state: RandomState = 0, monotonic_cst: Any = None) -> None:
        self.random_state = random_state
        self.monotonic_cst = monotonic_cst

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to `X` and `y`. `groups` is a column of labels, or several, outermost first.

        With no labels, or none in the first column, the rows are taken to come from one source.
        Another source then differs from it only as far as its trials show.
        """
        inputs, results = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        results = results.astype(float)
        seed = resolve_seed(self.random_state)
        self.signs_ = self._validate_constraints()
        self.input_scale_ = InputScale(inputs)
        labels = make_label_table(groups, len(results))
        self.one_source_ = pd.isna(labels[:, 0]).all()
        self.labels_: list[dict] = [{} for _ in labels.T]
        rows, self.labels_ = self._encode_rows(inputs, labels)
        level = int(self.one_source_)
        clusters = rows.codes[:, level] if level < len(self.labels_) else np.arange(len(results))

        order = shuffle_by_group(rows.codes[:, level:], seed)
        covariance = Covariance(rows, level, self.signs_ != 0)
        sample = order[:SEARCH_ROW_COUNT]
        blocks = np.array_split(sample, max(len(sample) // BLOCK_ROW_COUNT, 1))
        with limit_blas_threads():
            self.scale_ = fit_hyperparameters(covariance, rows, results, blocks)
        # The hyperparameters were fitted to the calibration rows, which biases those errors low.
        self.optimism_ = np.sqrt(1 + len(covariance.parameters) / len(sample))
        self.trees_ = CrossFittedTrees(rows.inputs, results, clusters, seed)
        # The second column is the trees' residual, which is zero for their training rows.
        target = np.column_stack([self.scale_(results), np.zeros(len(results))])
        tree_errors = target[:, 0] - self.scale_(self.trees_.out_of_fold)

        sample = np.sort(order[:CALIBRATION_ROW_COUNT])
        self.posterior_ = Posterior.from_rows(covariance, rows.take(sample), target[sample])
        self.scenarios_, dispersions = calibration.calibrate_scenarios(
            self.posterior_, clusters[sample], tree_errors[sample], seed
        )
        if len(sample) < len(target):
            self.posterior_ = Posterior.from_rows(covariance, rows, target)
        self.n_rows_ = len(results)
        self.n_groups_ = len(self.labels_[0])
        self.dispersions_ = {} if self.one_source_ else dispersions
        return self

    def with_trials(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Return a copy that is also conditioned on these results, with the same hyperparameters.

        Its `surprises_` hold each trial's error, in standard deviations, when it or its inner
        group is predicted from all other results.
        """
        check_is_fitted(self)
        inputs, results = validate_data(self, X, y, dtype=np.float64, y_numeric=True, reset=False)
        updated = copy(self)
        rows, updated.labels_ = self._encode_rows(inputs, groups)
        target = self.scale_(results)
        tree_errors = target - self.scale_(self.trees_.predict(rows.inputs))
        updated.posterior_ = self.posterior_.append_rows(rows, np.c_[target, tree_errors])

        precision = updated.posterior_.compute_precision(self.n_rows_)
        weights = updated.posterior_.weights[self.n_rows_ :, 0]
        codes = updated.posterior_.rows.codes[self.n_rows_ :]
        updated.surprises_ = np.zeros(len(codes))
        updated.dispersions_ = dict(self.dispersions_)
        for group, indices in pd.Series(weights).groupby(codes[:, 0]).indices.items():
            residuals = calibration.compute_standardized_residuals(
                precision[np.ix_(indices, indices)], weights[indices], codes[indices]
            )
            updated.surprises_[indices] = abs(residuals).max(axis=0)
            floor = self.dispersions_.get(group, 1) if group < self.n_groups_ else 0
            dispersion = calibration.compute_dispersion(residuals, codes[indices])
            updated.dispersions_[group] = max(dispersion, floor)
        return updated

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> np.ndarray:
        """Return the median result. A label that was never seen, or none, means a new group."""
        return self.predict_quantiles(X, groups, None)[:, 0]

    def predict_interval(
        self, X: ArrayLike, groups: ArrayLike | None = None, coverage: float = 0.9
    ) -> np.ndarray:
        """Return the (n, 2) bounds between which a share `coverage` of results should fall."""
        return self.predict_quantiles(X, groups, coverage)[:, 1:]

    def predict_quantiles(
        self,
        X: ArrayLike,
        groups: ArrayLike | None = None,
        coverage: float | None = 0.9,
        widening: ArrayLike = 1,
    ) -> np.ndarray:
        """Return columns of the median and, unless `coverage` is None, the lower and upper bounds.

        `widening`, broadcast to (n, 2), multiplies each bound's distance from the median.
        """
        if coverage is not None and not 0 < coverage < 1:
            raise ValueError(f"coverage must be between 0 and 1; got {coverage}.")
        rows = self._prepare_rows(X, groups)
        scenarios = calibration.classify_scenarios(rows.codes, self.posterior_.rows.codes)
        blends = np.array([scenario.blend for scenario in self.scenarios_])[scenarios, None]
        blends[~self.one_source_ & (rows.codes[:, 0] < self.n_groups_)] = 0
        multipliers = np.empty((len(blends), 0))
        if coverage:
            widths = np.array([each.compute_multiplier(coverage) for each in self.scenarios_])
            widths = widths[scenarios] * [self.dispersions_.get(g, 1) for g in rows.codes[:, 0]]
            multipliers = self.optimism_ * widths[:, None] * [-1, 1] * widening
        if self.signs_.any():
            return self._predict_monotonic(rows, blends, multipliers)
        process, correction = self.posterior_.predict_mean(rows).T[:, :, None]
        trees = self.scale_(self.trees_.predict(rows.inputs))[:, None] + correction
        medians = process + blends * (trees - process)
        std = np.sqrt(self.posterior_.predict_variance(rows))[:, None] if coverage else 0
        return self.scale_.invert(np.c_[medians, medians + multipliers * std])

    def compute_log_covariance(self, X: ArrayLike, groups: ArrayLike, is_prior: bool) -> np.ndarray:
        """Return the prior or posterior covariance of positive results' logarithms, less noise."""
        rows = self._prepare_rows(X, groups)
        posterior = self.posterior_
        medians = self.scale_.invert(posterior.predict_mean(rows)[:, 0])
        slopes = self.scale_.std / (1 + medians / self.scale_.knee)
        if is_prior:  # Equal slopes keep the vague intercept a constant in logarithms.
            return posterior.covariance(rows, rows) * slopes.mean() ** 2
        return posterior.compute_covariance(rows) * np.outer(slopes, slopes)

    def _predict_monotonic(
        self, rows: Rows, blends: np.ndarray, multipliers: np.ndarray
    ) -> np.ndarray:
        posterior = self.posterior_
        lattice = Lattice(posterior.rows.inputs, self.signs_)
        # Rows that differ only in their constrained inputs share their values on the lattice.
        free_inputs = rows.inputs * lattice.is_free
        _, first, inverse = np.unique(
            np.c_[free_inputs, rows.codes], return_index=True, return_inverse=True, axis=0
        )
        quantiles = np.empty((len(blends), 1 + multipliers.shape[1]))
        for batch in gen_batches(len(first), BATCH_SIZE):
            unique = Rows(free_inputs, rows.codes).take(first[batch])
            blend = blends[first[batch]]
            weights = np.c_[1 - blend, blend] @ posterior.weights.T
            means = posterior.covariance.multiply_on_lattice(
                unique, lattice.points, posterior.rows, weights
            )
            trees = self.trees_.predict(np.vstack(unique.inputs[:, None] + lattice.points))
            means += blend * self.scale_(trees).reshape(means.shape)
            selected = (batch.start <= inverse) & (inverse < batch.stop)
            indices = inverse[selected] - batch.start
            medians = lattice.make_monotonic(means)[indices]
            surfaces = [medians]
            if multipliers.size:
                std = lattice.estimate_std(posterior, unique)[indices]
                lower, upper = medians + multipliers[selected].T[:, :, None] * std
                # A lower bound for a weaker setting also bounds every stronger one.
                surfaces += [lattice.make_monotonic(lower, -np.inf), upper]
            for column, surface in enumerate(map(self.scale_.invert, surfaces)):
                # A positive target is interpolated geometrically, whatever scale was fitted.
                values = np.log(surface.clip(1e-300)) if self.scale_.knee else surface
                quantiles[selected, column] = lattice.interpolate(values, rows.inputs[selected])
        return np.exp(quantiles) if self.scale_.knee else quantiles

    def _validate_constraints(self) -> np.ndarray:
        signs = {} if self.monotonic_cst is None else self.monotonic_cst
        if isinstance(signs, dict):
            names = getattr(self, "feature_names_in_", [None] * self.n_features_in_)
            signs = [signs.get(name, 0) for name in names] if set(signs) <= set(names) else []
        is_valid = np.shape(signs) == (self.n_features_in_,) and set(signs) <= {-1, 0, 1}
        if not is_valid or np.count_nonzero(signs) > MAX_CONSTRAINT_COUNT:
            raise ValueError(
                f"monotonic_cst must give -1, 0 or 1 for each feature of X, by position or by name,"
                f" with at most {MAX_CONSTRAINT_COUNT} not 0; got {self.monotonic_cst}."
            )
        return np.array(signs)

    def _encode_rows(self, inputs: np.ndarray, groups: ArrayLike | None) -> tuple[Rows, list[dict]]:
        labels = make_label_table(groups, len(inputs))
        if self.one_source_:
            labels[pd.isna(labels[:, 0]), 0] = SOURCE
        codes, mappings = encode_groups(labels, self.labels_)
        return Rows(self.input_scale_(inputs), codes), mappings

    def _prepare_rows(self, X: ArrayLike, groups: ArrayLike | None) -> Rows:
        check_is_fitted(self)
        rows, _ = self._encode_rows(validate_data(self, X, dtype=np.float64, reset=False), groups)
        if self.one_source_:  # A source with no trial is the training source.
            rows.codes[rows.codes[:, 0] >= len(self.labels_[0]), 0] = 0
        return rows


def shuffle_by_group(codes: np.ndarray, seed: int) -> np.ndarray:
    """Return a permutation of which any prefix holds many groups, and several rows of each."""
    random = np.random.default_rng(seed)
    shuffled = [random.permutation(labels.max() + 1)[labels] for labels in codes.T]
    order = np.lexsort([random.random(len(codes)), *shuffled[1:2]])
    if not shuffled:
        return order
    groups = shuffled[0][order]
    draws = pd.Series(groups).groupby(groups).cumcount().to_numpy() // ROWS_PER_GROUP_DRAW
    return order[np.lexsort((groups, draws))]
