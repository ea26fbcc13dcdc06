"""Simulate new groups and their trials on the training rows, to set the blend and the intervals.

Leaving rows out of a Gaussian process needs no refit: Rasmussen and Williams (2006), Equation
5.12, in blocks.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from pavebook.models.gp.posterior import Posterior

MAX_GROUP_WEIGHT = 50  # In rows, so that one large source cannot set every width.
MAX_TRIAL_COUNT = 3  # Larger counts share this one's scenario.
SIMULATION_COUNT = 80  # For each scenario.
PRIOR_TRIAL_COUNT = 8  # The weight of the pooled dispersion against a group's own.
PRIOR_GROUP_COUNT = 10  # The weight of the default blend against the fitted one.


def classify_scenarios(codes: np.ndarray, measured_codes: np.ndarray) -> np.ndarray:
    """Return a number for how much has been measured of each row's groups.

    0 is a new group. 1, 2 and 3 are a group with one, two or more measured members, which are its
    inner groups or else its rows. 4, 5 and 6 are the same for the row's inner group, and so on.
    """
    scenarios = np.zeros(len(codes), dtype=int)
    members = _append_row_level(measured_codes)
    for level, labels in enumerate(codes.T):
        parents = np.unique(members[:, level : level + 2], axis=0)[:, 0]
        counts = np.bincount(parents, minlength=labels.max() + 1)[labels].clip(max=MAX_TRIAL_COUNT)
        scenarios = np.where(counts, MAX_TRIAL_COUNT * level + counts, scenarios)
    return scenarios


def compute_standardized_residuals(
    precision: np.ndarray, weights: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Return the errors on one group's rows, in standard deviations, for each inner level.

    Each inner group is predicted from the others, and at the last level each row.
    """
    errors = []
    for members in codes.T[1:]:
        covariance = np.linalg.inv(precision * (members[:, None] == members))
        errors.append(covariance @ weights / np.sqrt(covariance.diagonal()))
    return np.array([*errors, weights / np.sqrt(precision.diagonal())])


def compute_dispersion(residuals: np.ndarray, codes: np.ndarray) -> float:
    """Return the ratio of a group's scatter to the usual one, from its standardised `residuals`.

    The maximum over levels is taken, so close replicates cannot mask erratic mixes.
    """
    counts = np.array([len(set(members)) for members in _append_row_level(codes).T[1:].tolist()])
    squares = PRIOR_TRIAL_COUNT + counts * np.mean(residuals**2, axis=1)
    return np.sqrt(np.max(squares / (PRIOR_TRIAL_COUNT + counts)))


class CalibrationResiduals:
    """One scenario's weight for the trees, `blend`, and the standardised errors that it leaves.

    Each of `simulations` is a group, its weight, and the process's and the trees' errors. The
    default blend is one half, and less with each trial. Trees cannot follow one mix from age to
    age, so they get no weight once the row's own inner group is measured.
    """

    def __init__(self, scenario: int, simulations: list[tuple[int, int, np.ndarray]]) -> None:
        groups, sizes, errors = zip(*simulations, strict=True)
        process, trees = np.vstack(errors).T
        lengths = list(map(len, errors))
        self.weights = np.repeat(np.divide(sizes, lengths), lengths)
        group_sizes = np.take(sizes, np.unique(groups, return_index=True)[1])
        group_count = group_sizes.sum() ** 2 / np.sum(group_sizes**2)  # Kish's effective count.

        gap = process - trees
        best = np.clip(self.weights * gap @ process / (self.weights * gap @ gap + 1e-12), 0, 1)
        blend = np.average([best, 0.5 / (1 + scenario)], weights=[group_count, PRIOR_GROUP_COUNT])
        self.blend = blend if scenario <= MAX_TRIAL_COUNT else 0
        self.scores = abs(process - self.blend * gap)
        # A group gives one error for its offset, but trials leave errors that differ within it.
        self.freedom = (group_count - 1) * (2 if scenario else 1)

    def compute_multiplier(self, coverage: float) -> float:
        """Return the half-width of an interval, in standard deviations.

        It is Student's t for the number of groups, raised if the simulated errors were larger than
        the process expected. They never lower it, since a few steady groups are weak evidence.
        """
        quantile = np.quantile(self.scores, coverage, weights=self.weights, method="inverted_cdf")
        probability = (1 + coverage) / 2
        excess = quantile / stats.norm.ppf(probability) if self.freedom > 1 else 1
        return stats.t.ppf(probability, max(self.freedom, 2)) * max(excess, 1)


def calibrate_scenarios(
    posterior: Posterior, groups: np.ndarray, tree_errors: np.ndarray, seed: int
) -> tuple[list[CalibrationResiduals], dict[int, float]]:
    """Return each scenario's residuals, and each training group's dispersion.

    `groups` label the sets of rows to leave out. `tree_errors` come from leaving them out too.
    """
    precision = posterior.compute_precision()
    random = np.random.default_rng(seed)
    members = pd.Series(groups).groupby(groups).indices
    large_groups = [group for group, indices in members.items() if len(indices) > 1]
    draw_count = max(round(SIMULATION_COUNT / (len(large_groups) or 1)), 1)
    simulations = defaultdict(list)
    dispersions = {}
    for group, indices in members.items():
        block = precision[np.ix_(indices, indices)]
        weights = posterior.weights[indices, 0]
        codes = posterior.rows.codes[indices]
        if len(indices) > 1:
            residuals = compute_standardized_residuals(block, weights, codes)
            dispersions[group] = compute_dispersion(residuals, codes)
        covariance = np.linalg.inv(block)
        size = min(len(indices), MAX_GROUP_WEIGHT)
        errors = np.column_stack([covariance @ weights, tree_errors[indices]])
        simulations[0].append((group, size, errors / np.sqrt(covariance.diagonal())[:, None]))
        for _ in range(draw_count if group in large_groups[:SIMULATION_COUNT] else 0):
            for scenario, trials, scored in _draw_trials(codes, random):
                # Condition the left-out group's errors on those of its trials.
                inverse = np.linalg.inv(covariance[trials][:, trials])
                cross = covariance[trials][:, scored]
                gain = inverse @ cross
                std = np.sqrt(covariance.diagonal()[scored] - np.sum(cross * gain, axis=0))
                weights = inverse @ errors[trials, 0]
                residuals = compute_standardized_residuals(inverse, weights, codes[trials])
                std *= compute_dispersion(residuals, codes[trials])
                remaining = (errors[scored] - gain.T @ errors[trials]) / std[:, None]
                simulations[scenario].append((group, size, remaining))
    scenarios: list[CalibrationResiduals] = []
    for scenario in range(MAX_TRIAL_COUNT * codes.shape[1] + 1):
        draws = simulations[scenario]
        scenarios.append(CalibrationResiduals(scenario, draws) if draws else scenarios[-1])
    return scenarios, dispersions


def _append_row_level(codes: np.ndarray) -> np.ndarray:
    return np.column_stack([codes, np.arange(len(codes))])


def _draw_trials(codes: np.ndarray, random: np.random.Generator) -> Iterator[tuple]:
    """Yield each scenario that one group allows, with its trial indices and scored indices."""
    members = _append_row_level(codes)
    shuffled = [random.permutation(labels.max() + 1)[labels] for labels in members.T[::-1]]
    order = np.lexsort(shuffled)[: 2 * MAX_GROUP_WEIGHT]
    for level in range(codes.shape[1]):
        starts = np.diff(members[order, level : level + 2], axis=0, prepend=-1) != 0
        parent, member = starts.cumsum(axis=0).T
        rank = member - member[np.searchsorted(parent, parent)]
        for count in range(1, MAX_TRIAL_COUNT + 1):
            is_trial = rank < (count if count < MAX_TRIAL_COUNT else max(count, rank.max() // 2))
            if not is_trial.all():
                yield MAX_TRIAL_COUNT * level + count, order[is_trial], order[~is_trial]
