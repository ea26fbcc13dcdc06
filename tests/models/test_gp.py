"""The hierarchical Gaussian process against independent computations and a known truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern, WhiteKernel
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from pavebook import GroupedGPRegressor
from pavebook.models.gp import posterior as posterior_module
from pavebook.models.gp import regressor
from pavebook.models.gp.calibration import (
    CalibrationResiduals,
    classify_scenarios,
    compute_standardized_residuals,
)
from pavebook.models.gp.kernel import MEAN_VARIANCE, Covariance, Rows
from pavebook.models.gp.posterior import Posterior
from pavebook.models.gp.scales import TargetScale
from pavebook.models.gp.search import Likelihood


def make_materials(n_groups, seed, size=6):
    """A shared law, with an offset for each group and noise, all on the logarithm."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), size)
    X = rng.uniform(0, 1, (len(groups), 2))
    effects = rng.normal(0, 0.25, n_groups)[groups] + rng.normal(0, 0.06, len(groups))
    return X, 40 * np.exp(-X[:, 0] + 0.2 * np.sin(4 * X[:, 1]) + effects), groups + 1000 * seed


@pytest.fixture(scope="module")
def model():
    return GroupedGPRegressor().fit(*make_materials(45, seed=0))


@pytest.fixture(params=[False, True], ids=["unconstrained", "constrained"])
def nested(request):
    rng = np.random.default_rng(0)
    rows = Rows(rng.normal(size=(24, 3)), np.c_[np.arange(24) // 6, np.arange(24) // 2])
    covariance = Covariance(rows, 0, np.array([False, False, request.param]))
    covariance.parameters = covariance.parameters + rng.normal(0, 0.3, len(covariance.parameters))
    return covariance, rows, rng.normal(size=24)


def test_estimator_passes_scikit_learn_checks():
    results = check_estimator(GroupedGPRegressor(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_posterior_matches_scikit_learn_without_groups():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 1))
    new = rng.normal(size=(9, 1))
    y = rng.normal(size=30)
    new = new.clip(X.min(), X.max())  # Beyond the range, our slopes level off.
    rows = Rows(X, np.zeros((30, 1), dtype=int))
    covariance = Covariance(rows, 1, np.array([False]))
    covariance.parameters = np.log([0.7, 0.5, 2.0, 0.6, 0.3, 0.25, 0.2])
    kernel = (
        0.7**2 * DotProduct(0)
        + 0.5**2 * Matern(1 / 2.0, nu=1.5)
        + 0.3**2 * Matern(1 / 0.25, nu=1.5)
        + WhiteKernel(covariance.noise)
        + (MEAN_VARIANCE + 0.6**2)
    )
    with np.errstate(divide="ignore"):
        reference = GaussianProcessRegressor(kernel, optimizer=None).fit(X, y)
    posterior = Posterior.from_rows(covariance, rows, y)
    queries = Rows(new, np.zeros((9, 1), dtype=int))
    np.testing.assert_allclose(posterior.predict_mean(queries), reference.predict(new), rtol=1e-6)
    _, expected_std = reference.predict(new, return_std=True)
    np.testing.assert_allclose(posterior.predict_variance(queries), expected_std**2, rtol=1e-6)
    likelihood = -Likelihood(covariance, rows).compute_loss(y)[0] - 15 * np.log(2 * np.pi)
    assert likelihood == pytest.approx(reference.log_marginal_likelihood_value_)


def test_compute_loss_gradient_matches_finite_differences(nested):
    covariance, rows, y = nested
    start = covariance.parameters
    gradient = Likelihood(covariance, rows).compute_loss(y)[1]

    def compute_loss(parameters):
        covariance.parameters = parameters
        return Likelihood(covariance, rows).compute_loss(y)[0]

    np.testing.assert_allclose(gradient, approx_fprime(start, compute_loss, 1e-6), atol=1e-3)


def test_posterior_matches_direct_solve(nested, monkeypatch):
    monkeypatch.setattr(posterior_module, "BATCH_SIZE", 5)
    covariance, rows, y = nested
    K = covariance(rows, rows) + covariance.noise * np.eye(24)
    gain = np.linalg.solve(K[:20, :20], K[:20, 20:])
    mean = y[:20] @ gain
    conditional = K[20:, 20:] - K[20:, :20] @ gain

    whole = Posterior.from_rows(covariance, rows, y)
    np.testing.assert_allclose(np.linalg.inv(whole.compute_precision(20)), conditional)
    expected = -Likelihood(covariance, rows).compute_loss(y)[0] - 12 * np.log(2 * np.pi)
    assert expected == pytest.approx(multivariate_normal(cov=K).logpdf(y))
    pair = np.linalg.solve(K[:22, :22], K[:22, 22:])  # The last inner group, from all the others.
    deviation = np.sqrt((K[22:, 22:] - K[22:, :22] @ pair).diagonal())
    actual = compute_standardized_residuals(
        whole.compute_precision(18), whole.weights[18:], rows.codes[18:]
    )
    np.testing.assert_allclose(actual[0, -2:], (y[22:] - y[:22] @ pair) / deviation)
    first = Posterior.from_rows(covariance, rows.take(slice(13)), y[:13])
    extended = first.append_rows(rows.take(slice(13, 20)), y[13:20])
    np.testing.assert_allclose(extended.predict_mean(rows.take(slice(20, 24))), mean)
    np.testing.assert_allclose(
        extended.compute_covariance(rows.take(slice(20, 24))) + covariance.noise * np.eye(4),
        conditional,
    )


@given(st.lists(st.floats(1e-3, 1e5), min_size=2, max_size=9), st.floats(-5, 5))
def test_target_scale_inverts_and_stays_positive(values, bend):
    y = np.array(values)
    scale = TargetScale(y, bend)
    np.testing.assert_allclose(scale.invert(scale(y)), y, rtol=1e-5)
    assert scale.invert(np.array([-50.0]))[0] >= 0


def test_predict_interval_covers_new_groups_and_narrows_with_trials(model):
    X, y, groups = make_materials(200, seed=1)
    rank = np.arange(len(y)) % 6
    widths = []
    errors = []
    rest = rank >= 3
    for count in (0, 1, 2, 3):
        known = rank < count
        updated = model.with_trials(X[known], y[known], groups[known]) if count else model
        lower, upper = updated.predict_interval(X[rest], groups[rest]).T
        assert 0.85 <= np.mean((lower <= y[rest]) & (y[rest] <= upper)) <= 0.96
        widths.append(np.mean(upper - lower))
        errors.append(np.std(np.log(updated.predict(X[rest], groups[rest]) / y[rest])))
    assert widths[0] > widths[1] > max(widths[2:])
    assert errors[1] == pytest.approx(0.06 * np.sqrt(2), rel=0.15)  # the least possible
    assert errors[0] == pytest.approx(np.hypot(0.25, 0.06), rel=0.15)


def test_predict_interval_covers_without_groups():
    X, y, _ = make_materials(900, seed=2, size=1)
    y = np.log(y) - 3  # of both signs
    lower, upper = GroupedGPRegressor().fit(X[:200], y[:200]).predict_interval(X[200:]).T
    assert 0.85 <= np.mean((lower <= y[200:]) & (y[200:] <= upper)) <= 0.95


def test_dispersion_widens_only_its_own_group(model):
    X, y, _ = make_materials(1, seed=3, size=12)
    erratic = y * np.exp(0.3 * (-1) ** np.arange(12))
    updated = model.with_trials(np.r_[X, X], np.r_[y, erratic], ["steady"] * 12 + ["erratic"] * 12)
    steady, erratic_width = np.ptp(
        np.log(updated.predict_interval(X[[0, 0]], ["steady", "erratic"])), axis=1
    )
    assert steady < 0.3 and erratic_width > 0.6


def test_predict_interval_contains_contradicting_trials(model):
    updated = model.with_trials([[0.5, 0.5]] * 2, [15, 45], ["new"] * 2)
    ((lower, upper),) = updated.predict_interval([[0.5, 0.5]], ["new"])
    assert lower < 15 and upper > 45 and updated.surprises_.min() > 4


def test_compute_multiplier_caps_group_weight():
    steady = [(group, 50, np.ones((50, 2))) for group in range(19)]
    erratic = (19, 50, np.full((2000, 2), 9.0))
    assert CalibrationResiduals(0, [*steady, erratic]).compute_multiplier(0.9) == pytest.approx(
        1.729, abs=1e-3
    )


def test_blend_favors_lower_held_out_error():
    errors = np.random.default_rng(0).normal(size=(90, 5, 1))
    blends = [
        CalibrationResiduals(0, [(group, 5, e * sizes) for group, e in enumerate(errors)]).blend
        for sizes in ([1, 0], [0, 1])
    ]
    assert blends == pytest.approx([0.95, 0.05])


def test_classify_scenarios_counts_members_at_deepest_level():
    known = np.array([[0, 0], [0, 0], [1, 1], [1, 2], [2, 3], [2, 4], [2, 5], [2, 6]])
    queries = np.array([[9, 9], [0, 9], [1, 9], [2, 9], [1, 1], [0, 0]])
    assert classify_scenarios(queries, known).tolist() == [0, 1, 2, 3, 4, 5]


def test_slopes_saturate_while_interval_grows(model):
    far = [[1, 0.5], [4, 0.5], [8, 0.5]]
    edge, beyond, farther = model.predict(far)
    assert 0.5 * edge < farther == pytest.approx(beyond, rel=0.15)  # The law gives a thousandth.
    assert np.all(np.diff(np.ptp(np.log(model.predict_interval(far)), axis=1)) > 0)


def test_with_trials_moves_only_named_source():
    X, y, _ = make_materials(1, seed=0, size=60)
    fitted = GroupedGPRegressor().fit(X, y)
    updated = fitted.with_trials(X[:2], 0.6 * y[:2], ["mine"] * 2)
    ratios = updated.predict(X[[5, 5]], ["mine", "other"]) / fitted.predict(X[[5]])
    assert ratios == pytest.approx([0.6, 1], abs=0.08)


def test_with_trials_does_not_mutate_model(model):
    before = model.predict_interval([[0.5, 0.5]], ["new"])
    updated = model.with_trials([[0.5, 0.5]], [60], ["new"])
    assert updated.predict([[0.5, 0.5]], ["new"])[0] > 50
    np.testing.assert_array_equal(model.predict_interval([[0.5, 0.5]], ["new"]), before)


def test_predict_treats_unknown_label_as_new_group(model):
    X = np.full((3, 2), 0.5)
    np.testing.assert_allclose(model.predict(X, ["new", None, np.nan]), model.predict(X))
    assert np.ptp(model.predict_interval(X[:1], [0])) < np.ptp(model.predict_interval(X[:1])) / 2


def test_inner_labels_are_nested_in_outer_labels():
    X, y, groups = make_materials(8, seed=0)
    inner = np.arange(48) % 6 // 3
    repeated = GroupedGPRegressor().fit(X, y, np.c_[groups, inner])
    distinct = GroupedGPRegressor().fit(X, y, np.c_[groups, 2 * groups + inner])
    np.testing.assert_allclose(repeated.predict(X, groups), distinct.predict(X, groups))


@pytest.mark.parametrize("groups", [None, [0] * 15, range(15), [0] * 14 + [1]])
@pytest.mark.parametrize("constant", [False, True])
def test_degenerate_data_gives_ordered_finite_bounds(groups, constant):
    X = np.c_[np.arange(15) // 3, np.ones(15)]
    y = np.full(15, 7.0) if constant else 10 + X[:, 0]
    fitted = GroupedGPRegressor().fit(X, y, groups)
    lower, upper = fitted.predict_interval(X, groups).T
    np.testing.assert_allclose(fitted.predict(X, groups), y, rtol=0.02)
    assert np.all((lower <= fitted.predict(X, groups)) & (lower <= upper) & np.isfinite(upper))


def test_fit_is_invariant_to_units_and_threads(model):
    X, y, groups = make_materials(45, seed=0)
    with threadpool_limits(2):
        other = GroupedGPRegressor().fit(X * [1000, 0.01], 145 * y, groups)
    bounds = other.predict_interval(X * [1000, 0.01]) / 145
    np.testing.assert_allclose(bounds, model.predict_interval(X), rtol=2e-4)


def test_fit_uses_rows_beyond_calibration_sample(monkeypatch):
    monkeypatch.setattr(regressor, "CALIBRATION_ROW_COUNT", 60)
    X, y, groups = make_materials(20, seed=0)
    fitted = GroupedGPRegressor().fit(X, y, groups)
    assert np.abs(np.log(fitted.predict(X, groups) / y)).max() < 0.2


def test_errors_name_invalid_arguments(model):
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval([[0, 0]], coverage=90)
    with pytest.raises(ValueError, match="all 1 rows"):
        model.predict([[0, 0]], ["a", "b"])
    with pytest.raises(ValueError, match="2 columns"):
        model.predict([[0, 0]], [["a", "b"]])
    with pytest.raises(ValueError, match="positive"):
        model.with_trials([[0, 0]], [0])


def test_multiply_on_lattice_matches_explicit_covariance(nested):
    _, rows, y = nested
    covariance = Covariance(rows, 0, np.array([False, True, True]))
    lattice = np.array([[0, -1, 0.5], [0, 2, -4]])
    actual = covariance.multiply_on_lattice(rows, lattice, rows, np.tile(y, (24, 1)))
    for column, point in enumerate(lattice):
        moved = Rows(rows.inputs * [1, 0, 0] + point, rows.codes)
        np.testing.assert_allclose(actual[:, column], covariance(moved, rows) @ y)


@pytest.mark.parametrize("seed", range(4))
def test_monotonic_cst_holds_on_data_that_violates_it(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (60, 3))
    y = np.sin(7 * X[:, 0]) + np.sin(6 * X[:, 1]) + X[:, 2] + rng.normal(0, 0.1, 60)
    y = np.exp(y) if seed % 2 else y
    groups = np.arange(60) // 6 if seed < 2 else None
    fitted = GroupedGPRegressor(monotonic_cst=[-1, 1, 0]).fit(X, y, groups)
    updated = fitted.with_trials(X[:3], y[3:6], ["new"] * 3)
    for estimator, label in (fitted, 0), (fitted, "new"), (updated, "new"):
        for column, sign in (0, -1), (1, 1):
            sweep = np.tile(rng.uniform(-0.2, 1.2, 3), (200, 1))
            sweep[:, column] = np.sort(rng.uniform(-1.5, 2.5, 200))
            quantiles = estimator.predict_quantiles(sweep, [label] * 200)
            assert (sign * np.diff(quantiles[:, :2], axis=0) > -1e-9).all()
            assert (np.diff(quantiles[:, [1, 0, 2]]) >= 0).all()
            np.testing.assert_allclose(estimator.predict(sweep, [label] * 200), quantiles[:, 0])


def test_monotonic_cst_keeps_accuracy_and_coverage_on_monotonic_data(model):
    X, y, groups = make_materials(100, seed=1)
    is_trial = np.arange(len(y)) % 6 < 2
    constrained = GroupedGPRegressor(monotonic_cst=[-1, 0]).fit(*make_materials(45, seed=0))
    errors = []
    for estimator in model, constrained:
        updated = estimator.with_trials(X[is_trial], y[is_trial], groups[is_trial])
        median, lower, upper = updated.predict_quantiles(X[~is_trial], groups[~is_trial]).T
        errors.append(np.std(np.log(median / y[~is_trial])))
        assert 0.85 <= np.mean((lower <= y[~is_trial]) & (y[~is_trial] <= upper)) <= 0.96
    assert errors[1] == pytest.approx(errors[0], rel=0.05)


def test_monotonic_cst_accepts_feature_names():
    X, y, groups = make_materials(5, seed=0)
    frame = pd.DataFrame(X, columns=["a", "b"])
    named = GroupedGPRegressor(monotonic_cst={"a": -1}).fit(frame, y, groups)
    positional = GroupedGPRegressor(monotonic_cst=[-1, 0]).fit(X, y, groups)
    np.testing.assert_allclose(named.predict(frame), positional.predict(X))


@pytest.mark.parametrize("constraints", [[1], [2, 0, 0, 0, 0], {"a": 1}, [1] * 5, "up"])
def test_monotonic_cst_rejects_invalid_value(constraints):
    with pytest.raises(ValueError, match="monotonic_cst"):
        GroupedGPRegressor(monotonic_cst=constraints).fit(np.eye(5), np.arange(5))
