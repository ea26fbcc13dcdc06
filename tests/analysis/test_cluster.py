"""Studies run on a Dask cluster with no code of ours."""

import os

import pandas as pd
from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn.dummy import DummyRegressor

from pavebook import FireflyForestRegressor, PSOELMRegressor, load_dataset
from pavebook.analysis.ablation import score_input_subsets
from pavebook.analysis.validation import fit_splits, make_group_folds, predict_splits, random_splits


def test_dask_workers_run_the_fits_and_match_a_local_run():
    class ProcessRecorder(DummyRegressor):
        def fit(self, X, y):
            self.process_ = os.getpid()
            return super().fit(X, y)

    data = load_dataset("strength", "example")
    models = {
        "PSO-ELM": PSOELMRegressor(20, 5, 3),
        "Forest": FireflyForestRegressor(2, 1, n_folds=2, max_trees=10),
    }

    def run_analyses():
        splits = random_splits(data, 2, 0)
        return (
            predict_splits(models, data, splits + make_group_folds(data.groups, 2)),
            score_input_subsets(models["PSO-ELM"], data, {"two": ["WC", "RCA"]}, splits),
        )

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        LocalCluster(**options, dashboard_address=None) as cluster,
        Client(cluster) as client,
        parallel_config(backend="dask"),
    ):
        remote = run_analyses()
        process_ids = {
            fit.process_ for fit in fit_splits(ProcessRecorder(), data, random_splits(data, 40, 0))
        }
        workers = set(client.run(os.getpid).values())
    assert process_ids and process_ids <= workers and os.getpid() not in workers
    with parallel_config(backend="sequential"):
        for expected, actual in zip(run_analyses(), remote, strict=True):
            pd.testing.assert_frame_equal(actual, expected, check_exact=True)
