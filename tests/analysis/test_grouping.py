"""Which rows share a fold."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from pavebook.analysis.grouping import make_validation_splits


def make_splits(data, group_by="", repeats=1):
    return make_validation_splits(data, group_by, 3, repeats, 0)


def copy_rows(data, sources, destinations):
    indices = np.arange(len(data.y))
    indices[destinations] = sources
    X = data.X.iloc[indices].reset_index(drop=True)
    return replace(data, X=X, y=data.y[indices].reset_index(drop=True))


def test_make_validation_splits_matches_kfold_without_duplicates(data):
    expected = KFold(3, shuffle=True, random_state=0).split(data.X)
    actual = make_splits(data)[2]["random"]
    assert [test.tolist() for _, test in actual] == [test.tolist() for _, test in expected]


def test_make_validation_splits_keeps_duplicates_and_groups_together_in_every_repeat(data):
    splits = make_splits(copy_rows(data, [0, 1, 20], [70, 2, 40]), repeats=4)[2]
    for folds in splits.values():
        assert len({tuple(test) for _, test in folds}) > 9  # of 12
        for _, test in folds:
            assert np.isin([0, 1, 20], test).tolist() == np.isin([70, 2, 40], test).tolist()
    assert not any(
        set(data.groups[train]) & set(data.groups[test]) for train, test in splits["grouped"]
    )


def test_make_validation_splits_keeps_few_groups_apart_despite_coincident_rows(data):
    three = replace(data, groups=pd.Series(np.arange(72) // 24))
    name, groups, _ = make_splits(copy_rows(three, [0, 30], [31, 60]))
    assert (name, groups.nunique()) == ("source", 3)
    assert groups[0] == groups[31]


def test_make_validation_splits_prefers_mix_labels_to_two_sources(data):
    two = replace(data, groups=data.groups < "g", labels={"mix": data.groups})
    assert make_splits(two)[1].nunique() == 12
    assert len(make_splits(two, "source")[2]["grouped"]) == 2


def test_make_validation_splits_prefers_sources_to_mixes(data):
    labeled = replace(data, labels={"mix": pd.Series(np.arange(72) // 2)})
    assert make_splits(labeled)[0] == "source"
    assert list(make_splits(labeled, "none")[2]) == ["random"]


def test_make_validation_splits_has_no_grouped_folds_for_single_row_groups(data):
    name, _, splits = make_splits(replace(data, groups=pd.Series(range(72)), labels={}))
    assert (name, list(splits)) == ("none", ["random"])
