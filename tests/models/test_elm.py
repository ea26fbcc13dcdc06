import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import MinMaxScaler, minmax_scale

from pavebook import ELMRegressor, KernelELMRegressor, PSOELMRegressor
from pavebook.analysis.metrics import compute_metrics, compute_rmse
from pavebook.datasets.papers import get_modulus_split
from pavebook.models.baselines import RidgeELMRegressor
from pavebook.models.elm_error import BLOCK_ROW_COUNT, HiddenLayerError
from pavebook.models.search import minimize_pso


def compute_pseudoinverse_rmse(X, y, weights):
    hidden = 1 / (1 + np.exp(-(X @ weights[:-1] + weights[-1])))
    inverse = np.linalg.pinv(hidden, rcond=max(hidden.shape) * np.finfo(float).eps)
    return compute_rmse(y, hidden @ (inverse @ y))


def make_dataset(seed, row_count=60, column_count=3):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 100, (row_count, column_count))
    return X, 500 + X[:, 0] * X[:, -1] / 10 + rng.normal(0, 20, row_count)


@pytest.mark.parametrize(
    ("model", "C", "width"), [(KernelELMRegressor(), 1, 100), (KernelELMRegressor(50, 4), 50, 4)]
)
def test_kernel_elm_matches_kernel_ridge_on_scaled_data(model, C, width):
    X, y = make_dataset(0)
    input_scaler = MinMaxScaler((-1, 1)).fit(X[:40])
    target_scaler = MinMaxScaler((-1, 1)).fit(y[:40, None])
    ridge = KernelRidge(alpha=1 / C, kernel="rbf", gamma=1 / width)
    ridge.fit(input_scaler.transform(X[:40]), target_scaler.transform(y[:40, None]))
    expected = target_scaler.inverse_transform(ridge.predict(input_scaler.transform(X[40:])))[:, 0]
    actual = model.fit(X[:40], y[:40]).predict(X[40:])
    assert actual == pytest.approx(expected)


def test_kernel_elm_reproduces_printed_errors(modulus):
    train, test = get_modulus_split()
    model = KernelELMRegressor(limits=modulus.X.join(modulus.y))
    model.fit(modulus.X.iloc[train], modulus.y.iloc[train])
    for rows, printed in ((train, (1064.782, 804.90)), (test, (1075.378, 815.94))):
        actual = compute_metrics(modulus.y.iloc[rows], model.predict(modulus.X.iloc[rows]))
        assert (round(actual["RMSE"], 3), round(actual["MAE"], 2)) == printed


@given(st.integers(0, 999), st.integers(5, 120), st.integers(1, 5), st.integers(1, 25))
def test_hidden_layer_error_matches_pseudoinverse(seed, row_count, column_count, n_hidden):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 5, (row_count, column_count)) / 4  # Many replicates
    y = rng.random(row_count)
    weights = rng.uniform(-1, 1, (column_count + 1, n_hidden))
    expected = compute_pseudoinverse_rmse(X, y, weights)
    assert HiddenLayerError(X, y)(weights[None]) == pytest.approx(expected, rel=1e-5, abs=1e-4)


@pytest.mark.parametrize("dropped", [[], ["σd"], ["σ3"], ["σ3", "σd"], ["CSAFR"], ["DMR"]])
def test_hidden_layer_error_is_accurate_when_ill_conditioned(modulus, dropped):
    train, _ = get_modulus_split()
    X = MinMaxScaler().fit_transform(modulus.X.drop(columns=dropped).iloc[train])
    y = modulus.y.to_numpy()[train]
    candidates = np.random.default_rng(0).uniform(-1, 1, (3, X.shape[1] + 1, 150))
    expected = [compute_pseudoinverse_rmse(X, y, weights) for weights in candidates]
    assert HiddenLayerError(X, y)(candidates) == pytest.approx(expected, rel=1e-5)


def test_hidden_layer_error_is_accurate_across_blocks():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 8, (1500, 4)) / 7
    y = rng.random(1500)
    candidates = rng.uniform(-1, 1, (3, 5, 20))
    expected = [compute_pseudoinverse_rmse(X, y, weights) for weights in candidates]
    assert len(np.unique(X, axis=0)) > 2 * BLOCK_ROW_COUNT
    assert HiddenLayerError(X, y)(candidates) == pytest.approx(expected, rel=1e-8)


def test_pso_elm_selects_same_weights_as_pseudoinverse():
    X, y = make_dataset(4, row_count=90)
    X = minmax_scale(X)
    y = minmax_scale(y)

    def compute_costs(positions):
        return np.array([compute_pseudoinverse_rmse(X, y, p.reshape(4, 12)) for p in positions])

    result = minimize_pso(compute_costs, np.tile([-1.0, 1.0], (48, 1)), 8, 15, 3)
    model = PSOELMRegressor(12, 8, 15, random_state=3).fit(X, y)
    np.testing.assert_array_equal(model.hidden_weights_.ravel(), result.position)


def test_hidden_layer_error_ignores_duplicate_neurons():
    X, y = make_dataset(1)
    weights = np.random.default_rng(1).uniform(-1, 1, (1, 4, 5))
    error = HiddenLayerError(X / 100, y)
    assert error(np.tile(weights, 4)) == pytest.approx(error(weights))


@pytest.mark.parametrize(("dropped", "min_rmse"), [(["σ3"], 304.458), (["σ3", "σd"], 521.084)])
def test_pso_elm_stops_at_pure_error_bound(modulus, dropped, min_rmse):
    train, _ = get_modulus_split()
    X = modulus.X.drop(columns=dropped).iloc[train]
    y = modulus.y.iloc[train]
    model = PSOELMRegressor(random_state=0).fit(X, y)
    assert [model.history_[-1], compute_rmse(y, model.predict(X))] == pytest.approx(
        [min_rmse] * 2, abs=1e-3
    )


@pytest.mark.parametrize(
    "model", [ELMRegressor(random_state=0), PSOELMRegressor(n_iterations=2, random_state=0)]
)
def test_elm_is_row_order_invariant_when_rank_deficient(model):
    X, y = make_dataset(2, row_count=12)
    X = np.tile(np.column_stack([X, np.ones(12)]), (2, 1))
    y = np.concatenate([y - 5, y + 5])
    order = np.random.default_rng(0).permutation(24)
    assert model.fit(X, y).predict(X[:12]) == pytest.approx(y[:12] + 5)
    expected = model.predict(X + 3)
    assert model.fit(X[order], y[order]).predict(X + 3) == pytest.approx(expected, rel=1e-6)


def test_elm_is_invariant_to_units():
    X, y = make_dataset(3)
    metric = ELMRegressor(10, random_state=0).fit(X, y).predict(X)
    imperial = ELMRegressor(10, random_state=0).fit(X * 0.145 + 7, y * 145).predict(X * 0.145 + 7)
    assert imperial == pytest.approx(metric * 145)


def test_ridge_elm_selects_penalty_by_leave_one_out():
    X, y = make_dataset(5, row_count=25)
    X = minmax_scale(X)
    y = minmax_scale(y)
    weights = ELMRegressor(10, random_state=0).fit(X, y).hidden_weights_
    hidden = 1 / (1 + np.exp(-(X @ weights[:-1] + weights[-1])))

    def solve_ridge(penalty, rows):
        H = hidden[rows]
        return np.linalg.solve(H.T @ H + penalty * np.eye(10), H.T @ y[rows])

    def compute_leave_one_out_rmse(penalty):
        return compute_rmse(
            y, [hidden[row] @ solve_ridge(penalty, np.arange(25) != row) for row in range(25)]
        )

    best_penalty = min(np.logspace(-8, 2, 11), key=compute_leave_one_out_rmse)
    model = RidgeELMRegressor(10, random_state=0).fit(X, y)
    assert model.best_params_ == {"penalty": best_penalty}
    assert model.predict(X) == pytest.approx(
        hidden @ solve_ridge(best_penalty, slice(None)), abs=1e-5
    )
