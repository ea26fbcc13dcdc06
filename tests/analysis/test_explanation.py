"""`explain_model`, on data whose truth is known."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from pavebook import compare_models, explain_model
from pavebook.analysis.drift import find_time_covariate
from pavebook.analysis.shapley import compute_shap_values

DATES = pd.Series(pd.date_range("2025-01-01", periods=72))


def test_explain_model_recovers_linear_effects(data):
    comparison = compare_models(data, {"Linear": LinearRegression()})
    explanation = explain_model(comparison.best_estimator, data)
    assert list(explanation.importance.index) == ["lime", "soil", "noise"]
    assert list(explanation.ablation.index) == ["lime", "soil", "noise"]
    assert explanation.score["RMSE"] == pytest.approx(comparison.leaderboard["RMSE"][0])
    shap = explanation.shap_values.sort_index()
    slope = comparison.best_estimator[-1].coef_[0]
    assert np.diff(shap["lime"]) == pytest.approx(slope * np.diff(data.X["lime"]))
    assert explanation.interactions.max() < 1e-9
    assert "lime" in explanation._repr_html_()
    for name in [name for name in dir(explanation) if name.startswith("plot_")]:
        getattr(explanation, name)().savefig(io.BytesIO(), dpi=20)


def test_explain_model_warns_when_the_model_does_not_beat_the_mean(data):
    noise = replace(data, y=data.y.sample(frac=1, random_state=0, ignore_index=True))
    with pytest.warns(UserWarning, match="mean baseline"):
        assert not explain_model(KNeighborsRegressor(), noise).score["beats"]


def test_explain_model_reuses_the_comparisons_fits_within_a_run(data, tmp_path, monkeypatch):
    monkeypatch.setenv("PAVEBOOK_CACHE", str(tmp_path))
    fitted_inputs = []
    fit = LinearRegression.fit

    def record_fit(self, X, y):
        fitted_inputs.append(X.to_numpy().tobytes())
        return fit(self, X, y)

    monkeypatch.setattr(LinearRegression, "fit", record_fit)
    with parallel_config(backend="sequential"):
        explain_model(compare_models(data, {"Linear": LinearRegression()}).best_estimator, data)
    assert len(set(fitted_inputs)) == len(fitted_inputs) == 10 + 1 + 3 * 5


@pytest.mark.parametrize(
    "model",
    [DecisionTreeRegressor(), KNeighborsRegressor(), HistGradientBoostingRegressor(loss="gamma")],
)
def test_compute_shap_values_add_up_to_the_prediction_in_the_targets_unit(data, model):
    values, _ = compute_shap_values(model.fit(data.X, data.y), data, seed=0)
    base_values = model.predict(data.X.loc[values.index]) - values.sum(axis=1)
    assert np.ptp(base_values) < 1e-4
    assert base_values.mean() == pytest.approx(data.y.mean(), rel=0.1)


def test_explain_model_does_not_attribute_a_step_in_time_to_a_correlated_input(data):
    is_late = DATES >= "2025-02-10"
    X = data.X.assign(noise=data.X["noise"] + 6 * is_late)
    confounded = replace(data, X=X, y=data.y - 15 * is_late)
    assert explain_model(LinearRegression(), confounded).importance["noise"] > 2
    explanation = explain_model(LinearRegression(), replace(confounded, dates=DATES))
    assert explanation.time_covariate == "Cast on or after 2025-02-10"
    assert explanation.importance["noise"] < 0.1


def test_find_time_covariate_detects_a_linear_trend(data):
    drifting = replace(data, y=data.y * np.linspace(1, 0.6, 72), dates=DATES)
    assert find_time_covariate(drifting).name == "Days since 2025-01-01"


def test_find_time_covariate_finds_nothing_in_shuffled_dates(data):
    for seed in range(30):
        dates = DATES.sample(frac=1, random_state=seed, ignore_index=True)
        assert find_time_covariate(replace(data, dates=dates)) is None
