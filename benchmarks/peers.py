"""Time both papers' optimizers beside the libraries that offer them."""

import contextlib
import io
import time
import timeit

import numpy as np
import pandas as pd
from intelelm import MhaElmRegressor
from joblib import cpu_count
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.preprocessing import minmax_scale
from sklearn_nature_inspired_algorithms.model_selection import NatureInspiredSearchCV
from threadpoolctl import threadpool_limits

from pavebook import FireflyForestRegressor, PSOELMRegressor, load_modulus, load_strength
from pavebook.datasets.papers import get_modulus_split
from pavebook.models.search import OptimizationResult

SEEDS = range(3)
CORE_COUNT = cpu_count()
NEURON_COUNT = 150
PARTICLE_COUNT = 30
ITERATION_COUNT = 100


def time_fit(model, X, y):
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(X, y)
    return time.perf_counter() - start


def measure_peak_gigaflops():
    """Return the best rate of a large matrix product on every core."""
    matrix = np.random.default_rng(0).random((2500, 2500))
    seconds = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5))
    return 2 * len(matrix) ** 3 / seconds / 1e9


def make_peer_elm(seed, mode, iteration_count=ITERATION_COUNT):
    options = {"epoch": iteration_count, "pop_size": PARTICLE_COUNT, "c1": 1.0, "c2": 2.0, "w": 0.9}
    workers = CORE_COUNT if mode == "thread" else None
    return MhaElmRegressor(
        (NEURON_COUNT,),
        "sigmoid",
        "MSE",
        "OriginalPSO",
        options,
        seed,
        mode=mode,
        n_workers=workers,
    )


def compare_pso_elm():
    """Return a table and a note for PSO-ELM on the modulus paper's split."""
    data = load_modulus()
    train_indices, test_indices = get_modulus_split()
    X = minmax_scale(data.X)
    y = minmax_scale(data.y)

    def evaluate_model(model, blas_thread_count):
        with threadpool_limits(blas_thread_count):
            seconds = time_fit(model, X[train_indices], y[train_indices])
        predictions = np.ravel(model.predict(X[test_indices]))
        return seconds, np.ptp(data.y) * root_mean_squared_error(y[test_indices], predictions)

    trial_seconds = {
        (mode, thread_count): evaluate_model(make_peer_elm(0, mode, 5), thread_count)[0]
        for mode, thread_count in [("single", 1), ("single", CORE_COUNT), ("thread", 1)]
    }
    mode, thread_count = min(trial_seconds, key=trial_seconds.get)
    peer_seconds, peer_rmse = np.median(
        [evaluate_model(make_peer_elm(seed, mode), thread_count) for seed in SEEDS], axis=0
    )
    seconds, rmse = np.median(
        [evaluate_model(PSOELMRegressor(random_state=seed), 1) for seed in SEEDS], axis=0
    )
    table = pd.DataFrame(
        {
            "Seconds": [f"{peer_seconds:.1f}", f"{seconds:.2f}"],
            "Speed-up": ["1.0", f"{peer_seconds / seconds:.1f}"],
            "Test RMSE (MPa)": [f"{peer_rmse:.0f}", f"{rmse:.0f}"],
        },
        index=[f"IntelELM (mode {mode}, BLAS threads {thread_count})", "pavebook"],
    )
    # A particle needs H'H (rows × neurons²) and its Cholesky factor (neurons³ / 3).
    operations_per_particle = len(train_indices) * NEURON_COUNT**2 + NEURON_COUNT**3 / 3
    gigaflop_count = PARTICLE_COUNT * (ITERATION_COUNT + 1) * operations_per_particle / 1e9
    peak_rate = measure_peak_gigaflops()
    min_seconds = gigaflop_count / peak_rate
    return table, (
        f"The fit needs {gigaflop_count:.0f} GFLOP of matrix arithmetic, and a large matrix "
        f"product runs here at {peak_rate:.0f} GFLOP/s. The limit is therefore {min_seconds:.2f} "
        f"s, and the fit runs at {min_seconds / seconds:.0%} of that rate."
    )


def compare_firefly_forest():
    """Return a table for the firefly forest on 150 of the strength paper's rows."""
    data = load_strength()
    X, _, y, _ = train_test_split(
        data.X.to_numpy(), data.y.to_numpy(), test_size=0.3, random_state=0
    )
    folds = KFold(10, shuffle=True, random_state=0)
    grid = {
        "n_estimators": list(range(10, 301)),
        "max_features": list(range(1, 10)),
        "min_samples_leaf": list(range(1, 11)),
    }

    def time_cross_validation(job_counts):
        fold_jobs, tree_jobs = job_counts
        start = time.perf_counter()
        cross_val_score(RandomForestRegressor(n_jobs=tree_jobs), X, y, cv=folds, n_jobs=fold_jobs)
        return time.perf_counter() - start

    # Neither side is timed while the worker processes start.
    FireflyForestRegressor(2, 0).fit(X, y)
    fold_jobs, tree_jobs = min([(CORE_COUNT, 1), (1, CORE_COUNT)], key=time_cross_validation)
    peer = NatureInspiredSearchCV(
        RandomForestRegressor(random_state=0, n_jobs=tree_jobs),
        grid,
        algorithm="fa",
        population_size=20,
        max_n_gen=1,
        runs=1,
        scoring="neg_root_mean_squared_error",
        cv=folds,
        n_jobs=fold_jobs,
        random_state=0,
        return_train_score=False,
    )
    peer_seconds = time_fit(peer, X, y)
    candidates = pd.DataFrame(peer.cv_results_["params"])[list(grid)].drop_duplicates().to_numpy()

    def replay_candidates(cost, bounds, population, iterations, seed):
        """Score the peer's own candidates, in its order and a population at a time."""
        batches = np.split(candidates, range(population, len(candidates), population))
        costs = np.concatenate([cost(positions) for positions in batches])
        return OptimizationResult(candidates[costs.argmin()], np.minimum.accumulate(costs))

    peer_name = f"NatureInspiredSearchCV (fold jobs {fold_jobs}, tree jobs {tree_jobs})"
    rows = {peer_name: (peer_seconds, len(candidates), -peer.best_score_)}
    searches = {"pavebook": None, "pavebook on the peer's candidates": replay_candidates}
    for name, search in searches.items():
        model = FireflyForestRegressor(random_state=0, search=search)
        rows[name] = (time_fit(model, X, y), model.n_candidates_, model.history_[-1])
    seconds, candidate_counts, errors = np.array(list(rows.values())).T
    candidate_seconds = seconds / candidate_counts
    return pd.DataFrame(
        {
            "Seconds": [f"{value:.1f}" for value in seconds],
            "Distinct candidates": candidate_counts.astype(int),
            "Seconds each": [f"{value:.3f}" for value in candidate_seconds],
            "Speed-up": [f"{candidate_seconds[0] / value:.1f}" for value in candidate_seconds],
            "Cross-validated RMSE (MPa)": [f"{value:.3f}" for value in errors],
        },
        index=list(rows),
    )
