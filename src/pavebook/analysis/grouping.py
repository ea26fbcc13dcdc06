"""Decide which rows must share a cross-validation fold."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import KFold

from pavebook.analysis.trials import Split
from pavebook.analysis.validation import (
    MIN_TRAINING_ROW_COUNT,
    check_size,
    make_grouped_splits,
    make_split,
)
from pavebook.datasets.dataset import Dataset
from pavebook.errors import UserError
from pavebook.parameters import validate_parameters
from pavebook.wording import join_quoted

MIN_GROUP_COUNT = 3  # With two, a model is trained on one group and cannot learn how groups differ.
NO_GROUPING = "none"


def check_choice(parameter: str, value: object, choices: Collection[str]) -> None:
    """Raise UserError unless `value` is one of `choices`."""
    if value not in list(choices):
        raise UserError(f"{parameter} must be one of {join_quoted(choices)}; got {value!r}.")


def label_duplicates(data: Dataset) -> pd.Series:
    """Return an integer for each row, shared by rows with the same inputs and target."""
    return data.y.groupby([*data.X.to_numpy().T, data.y], sort=False, dropna=False).ngroup()


def list_groupings(data: Dataset) -> dict[str, pd.Series]:
    """Return each grouping that can be cross-validated, by name, the strictest first.

    These are `data.groups`, then the source and material labels, then the mixes. No grouping
    separates the rows of a mix or duplicate rows.
    """
    mix_name = "mix" if data.mixes_are_known else "combination of inputs"
    candidates = [(name, data.labels.get(name)) for name in ("source", "material")]
    candidates.insert(0, (data.group_name, data.groups))
    candidates.append((mix_name, data.labels.get("mix", data.mixes)))
    duplicates = label_duplicates(data)
    groupings: dict[str, pd.Series] = {}
    for name, labels in candidates:
        if labels is None:
            continue
        groups = _merge_labels(labels, data.mixes, duplicates)
        if groups.nunique() < MIN_GROUP_COUNT:
            # Equal rows may link a few groups by coincidence. Count each in its first group.
            groups = _merge_labels(labels, data.mixes).groupby(duplicates).transform("first")
        is_new = not any(map(groups.equals, [duplicates, *groupings.values()]))
        if is_new and len(groups) - groups.value_counts().max() >= MIN_TRAINING_ROW_COUNT:
            groupings.setdefault(name, groups)
    return groupings


def make_validation_splits(
    data: Dataset, group_by: str, folds: int, repeats: int, seed: int
) -> tuple[str, pd.Series, dict[str, list[Split]]]:
    """Return the grouping's name, each row's group, and the splits of each available `cv`.

    The strictest `cv` comes first. An empty `group_by` selects the first of `list_groupings` with
    MIN_GROUP_COUNT groups. Without a grouping, only duplicate rows share a group.
    """
    validate_parameters({"folds": folds, "repeats": repeats, "seed": seed})
    if not isinstance(data, Dataset):
        raise UserError(
            f"data must be a Dataset (see Dataset.from_frame); got {type(data).__name__}."
        )
    check_size(data)
    duplicates = label_duplicates(data)
    groupings = list_groupings(data) | {NO_GROUPING: duplicates}
    usable = (name for name, groups in groupings.items() if groups.nunique() >= MIN_GROUP_COUNT)
    group_by = group_by or next(usable, NO_GROUPING)
    check_choice("group_by", group_by, groupings)
    distinct = np.unique(duplicates)
    splits = {
        "grouped": make_grouped_splits(groupings[group_by], folds, seed, repeats),
        "random": [
            make_split(duplicates.isin(test))
            for n in range(repeats)
            for _, test in KFold(
                min(folds, len(distinct)), shuffle=True, random_state=seed + n
            ).split(distinct)
        ],
    }
    if group_by == NO_GROUPING or not splits["grouped"]:
        del splits["grouped"]
    if data.is_test is not None:
        splits["split"] = [make_split(data.is_test)]
    return group_by, groupings[group_by], splits


def _merge_labels(*labelings: pd.Series) -> pd.Series:
    """Return the connected components of the rows that share a non-empty label in any labeling."""
    components = DisjointSet(range(len(labelings[0])))
    for labels in labelings:
        first_indices: dict[object, int] = {}
        for index, label in enumerate(labels):
            if label != "":
                components.merge(first_indices.setdefault(label, index), index)
    return pd.Series(pd.Index([components[index] for index in components]).factorize()[0])
