"""Rules that select which held-out rows become trials, and which are then scored."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from pavebook.datasets.dataset import Dataset

Split = tuple[np.ndarray, np.ndarray]
# Given the held-out indices, yields those that become trials and those that are then scored.
Reveal = Callable[[Dataset, np.ndarray], Iterator[Split]]


def reveal_nothing(data: Dataset, indices: np.ndarray) -> Iterator[Split]:
    """Reveal no result."""
    yield indices[:0], indices


def reveal_zero_cycle_results(data: Dataset, indices: np.ndarray) -> Iterator[Split]:
    """Reveal each mix's results before any wet-dry cycle."""
    if data.groups is not None and (cycles := data.column("wet_dry_cycles")):
        is_trial = data.X[cycles].to_numpy()[indices] == 0
        mixes = data.groups.iloc[indices]
        yield indices[is_trial], indices[~is_trial & mixes.isin(mixes[is_trial])]


def reveal_trial_batches(
    data: Dataset, indices: np.ndarray, count: int, draws: int, seed: int
) -> Iterator[Split]:
    """Reveal `count` random mixes of each group and score its others, `draws` times over.

    Only groups of three or more mixes take part. Where age varies, a trial is a mix's results at
    the most frequent age. A group that is a single mix reveals `count` of its specimens.
    """
    if data.groups is None:
        return
    batches = data.specimens if data.groups_are_mixes else data.mixes
    table = pd.DataFrame({"group": data.groups, "batch": batches}).iloc[indices]
    is_eligible = np.full(len(indices), True)
    if not data.groups_are_mixes and (age := data.column("age")):
        is_eligible = data.X[age].to_numpy()[indices] == data.X[age].mode()[0]
    candidates = table[is_eligible].drop_duplicates()
    candidates = candidates[candidates.groupby("group")["batch"].transform("size") >= 3]
    random = np.random.default_rng([seed, indices[0]])
    for _ in range(draws):
        chosen = candidates.sample(frac=1, random_state=random).groupby("group").head(count)
        is_trial = table["batch"].isin(chosen["batch"])
        yield (
            indices[is_trial & is_eligible],
            indices[~is_trial & table["group"].isin(chosen["group"])],
        )


def reveal_seven_day_results(data: Dataset, indices: np.ndarray) -> Iterator[Split]:
    """Reveal the 7-day results, and score the same mixes at 28 days."""
    if data.groups is not None and data.days is not None:
        days = data.days.iloc[indices]
        mixes = data.mixes.iloc[indices]
        yield indices[days == 7], indices[(days == 28) & mixes.isin(mixes[days == 7])]


def make_trial_cases(draws: int, seed: int) -> dict[str, Reveal]:
    """Return every case by name, or only the first if `draws` is 0. Some may score no row."""
    cases = {
        "One trial": partial(reveal_trial_batches, count=1, draws=draws, seed=seed),
        "Two trials": partial(reveal_trial_batches, count=2, draws=draws, seed=seed),
        "28 days from 7": reveal_seven_day_results,
        "After its 0-cycle test": reveal_zero_cycle_results,
    }
    return {"No trial": reveal_nothing, **(cases if draws else {})}  # type: ignore[dict-item]
