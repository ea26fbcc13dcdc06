import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import root_mean_squared_error

from pavebook import (
    FireflyForestRegressor,
    UserError,
    compare_optimizers,
    load_dataset,
)
from pavebook.analysis.optimizers import OPTIMIZERS

QUICK = dict(population_size=5, n_iterations=2, n_seeds=2, folds=2, n_hidden=6, max_trees=11)  # noqa: C408
RANDOM_SEARCH = {"Random search": OPTIMIZERS["Random search"]}


@pytest.fixture(scope="module")
def data():
    return load_dataset("strength", "example")


@pytest.fixture(scope="module")
def comparison(data):
    return compare_optimizers(data, **QUICK)


def test_compare_optimizers_holds_out_each_group_once_per_seed(data, comparison):
    runs = comparison.predictions.groupby(["model", "optimizer", "seed"])
    assert runs.ngroups == 2 * 8 * 2
    for _, rows in runs:
        assert sorted(rows["row"]) == list(range(len(data.y)))
        assert rows.groupby(data.groups.to_numpy()[rows["row"]])["split"].nunique().max() == 1


def test_leaderboard_matches_predictions_and_convergence(comparison):
    for key, rows in comparison.predictions.groupby(["model", "optimizer"]):
        expected = root_mean_squared_error(rows["measured"], rows["predicted"])
        assert comparison.leaderboard.loc[key, "RMSE"] == pytest.approx(expected)
    assert comparison.convergence.shape == (14, 3)
    assert comparison.convergence.columns.tolist() == [5, 10, 15]
    assert (
        comparison.leaderboard["Objective"].dropna().to_dict()
        == comparison.convergence[15].to_dict()
    )


@pytest.mark.parametrize(
    ("optimizer", "expected_model"),
    [
        ("Untuned", RandomForestRegressor(random_state=0)),
        ("Firefly", FireflyForestRegressor(5, 2, 3, 11, n_jobs=1, random_state=0)),
    ],
)
def test_forest_predictions_match_fit_on_training_rows(data, comparison, optimizer, expected_model):
    rows = comparison.predictions.query("model != 'ELM' and split == 0 and optimizer == @optimizer")
    expected_model.fit(data.X.drop(rows["row"]), data.y.drop(rows["row"]))
    expected = expected_model.predict(data.X.iloc[rows["row"]])
    assert rows["predicted"].tolist() == pytest.approx(expected)


def test_held_out_targets_do_not_affect_their_predictions(data, comparison):
    query = "split == 0 and optimizer == 'Random search'"
    before = comparison.predictions.query(query)
    changed = replace(data, y=data.y.mask(data.y.index.isin(before["row"]), data.y * 3))
    after = compare_optimizers(changed, RANDOM_SEARCH, **QUICK).predictions.query(query)
    assert after["predicted"].tolist() == before["predicted"].tolist()
    assert after["measured"].tolist() == (3 * before["measured"]).tolist()


def test_compare_optimizers_is_quiet_and_preserves_global_state(data, monkeypatch, capsys):
    monkeypatch.setenv("PAVEBOOK_PROGRESS", "0")
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    compare_optimizers(data, **QUICK | {"n_seeds": 1})
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002
    assert capsys.readouterr() == ("", "")


def test_plot_convergence_draws_each_optimizer(comparison):
    (axes,) = comparison.plot_convergence("Random forest").axes
    curves = {line.get_label().replace("\n", " "): list(line.get_ydata()) for line in axes.lines}
    assert curves == comparison.convergence.loc["Random forest"].T.to_dict("list")
    with pytest.raises(UserError, match="model must be one of .*'SVR'"):
        comparison.plot_convergence("SVR")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("population_size", 4),
        ("n_seeds", 0),
        ("folds", "5"),
        ("group_by", "lab"),
        ("optimizers", {}),
    ],
)
def test_compare_optimizers_names_invalid_argument(data, name, value):
    with pytest.raises(UserError, match=name):
        compare_optimizers(data, **{name: value})
