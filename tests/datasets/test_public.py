"""The public concrete mixes behind `pavebook predict`."""

import numpy as np
import pandas as pd

from pavebook.datasets.papers import load_concrete_mixes
from pavebook.datasets.public import label_aggregate_sources, load_public, weight_by_share


def test_a_mix_is_usable_without_the_properties_of_an_absent_aggregate(papers_data):
    mixes, data = load_concrete_mixes(), load_public("strength")
    recycled = mixes[["NMR", "BDR", "WAR"]].notna().all(axis=1) | (mixes["RCA"] == 0)
    natural = mixes[["NMN", "BDN", "WAN"]].notna().all(axis=1) | (mixes["RCA"] == 100)
    usable = mixes[recycled & natural].dropna(subset=["Shape", "AC"])
    assert data.y.tolist() == usable["CS"].tolist()
    assert data.X["Cube"].sum() == (usable["Shape"] == "cube").sum()
    assert weight_by_share(data.X).notna().all(axis=None)


def test_an_all_recycled_mix_joins_the_source_that_uses_its_aggregate():
    rows = [[2600, 1, 2400, 5], [2600, 1, None, None], [None, None, 2400, 5], [None, None, 2300, 6]]
    rows += [[2700, 1, 2450, 5]]
    X = pd.DataFrame(rows, columns=["BDN", "WAN", "BDR", "WAR"], dtype=float)
    assert pd.factorize(label_aggregate_sources(X))[0].tolist() == [0, 0, 0, 1, 2]
    assert label_aggregate_sources(X.assign(BDN=np.nan)).nunique() == 4
