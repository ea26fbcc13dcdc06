import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from pavebook import read_dataset
from pavebook.analysis.features import make_feature_transformer


@pytest.fixture
def read_mixes(tmp_path):
    def read(**columns):
        table = {
            "Cement (kg/m3)": [300, 400, 200],
            "Fly ash (kg/m3)": [100, 0, 50],
            "Water (kg/m3)": [180, 160, 150],
            "Compressive strength (MPa)": [30, 50, 20],
        }
        pd.DataFrame(table | columns).to_csv(tmp_path / "mixes.csv", index=False)
        return read_dataset(tmp_path / "mixes.csv")

    return read


@pytest.mark.parametrize("ages", [{"Age (days)": [1, 7, 28]}, {"Age (h)": [24, 168, 672]}])
def test_feature_transformer_derives_log_age_and_ratios(read_mixes, ages):
    data = read_mixes(**ages)
    original = data.X.copy()
    transformer = clone(pickle.loads(pickle.dumps(make_feature_transformer(data))))
    features = transformer.fit_transform(data.X)
    assert features[data.column("age")].tolist() == pytest.approx(np.arcsinh([2, 14, 56]))
    assert features["water/cement"].tolist() == pytest.approx([0.6, 0.4, 0.75])
    assert features["water/binder"].tolist() == pytest.approx([0.45, 0.4, 0.6])
    assert data.X.equals(original)


def test_feature_transformer_bounds_ratio_of_new_row_without_cement(read_mixes):
    data = read_mixes()
    features = make_feature_transformer(data).transform(data.X.assign(**{data.column("cement"): 0}))
    assert features["water/cement"].tolist() == pytest.approx([1.8, 1.6, 1.5])


def test_feature_transformer_skips_ratios_if_a_mix_has_no_cement(read_mixes):
    data = read_mixes(**{"Cement (kg/m3)": [0, 400, 200]})
    assert make_feature_transformer(data).transform(data.X).equals(data.X)


def test_feature_transformer_skips_features_of_ablated_columns(read_mixes):
    data = read_mixes(**{"Age (days)": [1, 7, 28]})
    ablated = data.X.drop(columns=[data.column("water"), data.column("age")])
    assert make_feature_transformer(data).transform(ablated).equals(ablated)
