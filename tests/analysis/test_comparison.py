"""`compare_models`, against scikit-learn and on data whose truth is known."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import AdaBoostRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pavebook import Dataset, GroupedGPRegressor, UserError, compare_models

MODELS = {"Linear": LinearRegression(), "Neighbors": KNeighborsRegressor(1)}


class GroupRecorder(RegressorMixin, BaseEstimator):
    """Predicts the number of training groups, or -1 if `predict` receives groups."""

    def fit(self, X, y, groups=None):
        self.group_count_ = 0 if groups is None else len(set(groups[:, 0]))
        return self

    def predict(self, X, groups=None):
        return np.full(len(X), self.group_count_ if groups is None else -1)


def test_compare_models_matches_scikit_learn(data):
    comparison = compare_models(data, MODELS)
    leaderboard = comparison.leaderboard.set_index(["model", "cv"])
    assert list(comparison.splits) == ["grouped", "random"]
    for cv, splits in comparison.splits.items():
        expected = cross_val_predict(LinearRegression(), data.X, data.y, cv=splits)
        rows = comparison.predictions.query("model == 'Linear' and cv == @cv")
        assert rows["predicted"].to_numpy() == pytest.approx(expected[rows["row_index"]])
        rmse = root_mean_squared_error(data.y, expected)
        assert leaderboard.loc[("Linear", cv), "RMSE"] == pytest.approx(rmse)
        assert leaderboard.loc[("Neighbors", cv), "Training RMSE"] == 0
    assert comparison.best_model == "Linear"


def test_compare_models_selects_the_best_model_on_grouped_folds(data):
    # Each source has its own offset and its own value of an otherwise useless input.
    codes = data.groups.factorize()[0]
    offset = 30 * (codes % 2)
    clustered = replace(data, X=data.X.assign(noise=100.0 * codes), y=data.y + offset)
    comparison = compare_models(clustered, MODELS)
    assert comparison.scores["random"].index[0] == "Neighbors"
    assert comparison.best_model == "Linear"


@pytest.mark.parametrize(
    "model",
    [
        GroupRecorder(),
        make_pipeline(StandardScaler(), GroupRecorder()),
        GridSearchCV(GroupRecorder(), {}, cv=GroupKFold(2)),
        make_pipeline(StandardScaler(), GridSearchCV(GroupRecorder(), {}, cv=GroupKFold(2))),
    ],
)
def test_compare_models_passes_groups_to_fit_and_never_to_predict(data, model):
    comparison = compare_models(data, {"model": model}, folds=3)
    counts = comparison.predictions.groupby("cv")["predicted"].unique().map(list)
    assert counts.to_dict() == {"grouped": [8], "random": [12]}


def test_compare_models_accepts_meta_estimators_whose_models_take_no_groups(data):
    models = {
        "search": GridSearchCV(Ridge(), {"alpha": [1e-3, 1e6]}, cv=GroupKFold(3)),
        "AdaBoost": make_pipeline(StandardScaler(), AdaBoostRegressor(n_estimators=2)),
    }
    comparison = compare_models(data, models, cv="grouped")
    assert list(comparison.models) == list(models)
    assert set(comparison.hyperparameters["search"]) == {"alpha = 0.001"}


def test_compare_models_returns_the_intervals_of_a_gp_in_a_pipeline(data):
    model = make_pipeline(StandardScaler(), GroupedGPRegressor())
    comparison = compare_models(data, {"GP": model}, cv="strictest", folds=2)
    rows = comparison.predictions
    assert rows["measured"].between(rows["lower"], rows["upper"]).mean() > 0.75
    assert comparison.best_estimator[-1][-1].n_groups_ == 12


@pytest.mark.parametrize("as_dataset", [False, True])
def test_compare_models_predictions_ignore_the_external_targets(data, frame, as_dataset):
    def compare(y):
        test = replace(data, y=y) if as_dataset else frame.assign(y=y)
        return compare_models(data, MODELS | {"Mean": DummyRegressor()}, cv="external", test=test)

    original = compare(data.y)
    changed = compare(data.y * 0 + data.y.mean())
    assert changed.scores["external"].index[0] == "Mean"
    assert changed.best_model == original.best_model == "Linear"
    pd.testing.assert_frame_equal(
        *(c.predictions.drop(columns="measured") for c in (original, changed))
    )
    rows = changed.predictions.query("cv == 'external' and model == 'Linear'")
    assert rows["row_index"].tolist() == list(range(72))
    assert rows["predicted"].to_numpy() == pytest.approx(changed.best_estimator.predict(frame))


def test_best_estimator_predicts_raw_rows(data, frame):
    estimator = compare_models(data, MODELS).best_estimator
    expected = LinearRegression().fit(data.X, data.y).predict(data.X)
    assert estimator.predict(frame.iloc[::-1, ::-1]) == pytest.approx(expected[::-1])
    assert estimator.predict(data.X) == pytest.approx(expected)
    row = frame.head(1)
    assert estimator.predict(row.assign(y=0, extra="x")) == pytest.approx(expected[:1])
    with pytest.raises(UserError, match="lime is missing"):
        estimator.predict(row.assign(lime=np.nan))
    with pytest.raises(UserError, match="silt"):
        estimator.predict(row.assign(soil="silt"))
    with pytest.raises(UserError, match="lime"):
        estimator.predict(row.drop(columns="lime"))


@pytest.mark.parametrize("options", [{"impute": True}, {"blank_is_zero": ["lime"]}])
def test_best_estimator_fills_blanks_as_in_the_training_data(frame, options):
    frame.loc[:3, "lime"] = np.nan
    data = Dataset.from_frame(frame, target="y", inputs=["lime", "noise"], ignore="soil", **options)
    estimator = compare_models(data, MODELS, cv="strictest").best_estimator
    filled = frame.fillna(frame["lime"].median() if "impute" in options else 0)
    expected = estimator[-1].predict(filled[["lime", "noise"]])
    assert estimator.predict(frame[["lime", "noise"]]) == pytest.approx(expected)


def test_compare_models_rejects_an_incompatible_test_set(data, frame):
    with pytest.raises(UserError, match="y is missing"):
        compare_models(data, MODELS, test=frame.drop(columns="y"))
    with pytest.raises(UserError, match="psi"):
        compare_models(replace(data, units={"y": "MPa"}), test=replace(data, units={"y": "psi"}))


def test_compare_models_reports_a_failing_model_and_ranks_the_others(data):
    with pytest.warns(UserWarning, match="Invalid failed"):
        comparison = compare_models(data, MODELS, extra_models={"Invalid": Ridge(-1)})
    assert "alpha" in comparison.failures["Invalid"]
    assert set(comparison.leaderboard["model"]) == set(MODELS)


@pytest.mark.parametrize(
    "arguments",
    [{"folds": "5"}, {"repeats": 0}, {"cv": "external"}, {"group_by": "lab"}, {"models": [1]}],
)
def test_compare_models_names_an_invalid_argument_and_its_value(data, arguments):
    ((name, value),) = arguments.items()
    with pytest.raises(UserError, match=f"^{name} must") as error:
        compare_models(data, **arguments)
    assert repr(value) in str(error.value)


def test_compare_with_baseline_rejects_a_model_of_noise(data):
    assert compare_models(data, MODELS).compare_with_baseline()["beats"]
    noise = replace(data, y=data.y.sample(frac=1, random_state=0, ignore_index=True))
    comparison = compare_models(noise, {"Mean": DummyRegressor()} | MODELS)
    result = comparison.compare_with_baseline()
    assert not result["beats"]
    assert result["ratio"] == pytest.approx(
        1 / comparison.scores["grouped"].loc["Mean", "RMSE ratio"]
    )


def test_learning_curve_ends_at_the_leaderboards_scores(data):
    comparison = compare_models(data, MODELS, folds=3)
    expected = comparison.scores["grouped"].loc["Linear", ["Training RMSE", "RMSE"]]
    assert comparison.learning_curve.index.tolist() == [12, 24, 48]
    assert comparison.learning_curve.loc[48].tolist() == pytest.approx(expected.tolist())


def test_comparison_plots_and_displays_a_negative_target(data):
    comparison = compare_models(replace(data, y=data.y - 50), {"<b>": LinearRegression()})
    assert "&lt;b&gt;" in comparison._repr_html_()
    for name in [name for name in dir(comparison) if name.startswith("plot_")]:
        getattr(comparison, name)().savefig(io.BytesIO(), dpi=20)


@pytest.mark.parametrize(("setting", "is_shown"), [("0", False), ("1", True)])
def test_compare_models_shows_progress_unless_disabled(
    data, monkeypatch, capsys, setting, is_shown
):
    monkeypatch.setenv("PAVEBOOK_PROGRESS", setting)
    compare_models(data, MODELS, cv="random")
    assert ("0/2" in capsys.readouterr().err) == is_shown
