"""Compare the ensemble with CatBoost and MLJAR AutoML: python benchmarks/automl.py [TABLE]...

Every model is fitted on one thread, on the same grouped folds, and timed in CPU seconds.
"""

import contextlib
import io
import sys
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from joblib import Parallel, delayed, parallel_config
from scipy.stats import gmean
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GroupKFold
from supervised.automl import AutoML
from threadpoolctl import threadpool_limits

from pavebook import EnsembleRegressor, load_table
from pavebook.analysis.features import make_feature_transformer
from pavebook.datasets.load import load_table_registry

FOLD_COUNT = 5
AUTOML_TIME_LIMIT_SECONDS = 60
SEED = 0


def make_grouped_folds(groups):
    fold_count = min(FOLD_COUNT, groups.nunique())
    splitter = GroupKFold(fold_count, shuffle=True, random_state=SEED)
    return list(splitter.split(groups, groups=groups))


def predict_with_ensemble(X_train, y_train, groups, X_test):
    return EnsembleRegressor(random_state=SEED).fit(X_train, y_train, groups=groups).predict(X_test)


def predict_with_catboost(X_train, y_train, groups, X_test):
    model = CatBoostRegressor(
        random_seed=SEED, thread_count=1, verbose=False, allow_writing_files=False
    )
    return model.fit(X_train, y_train).predict(X_test)


def predict_with_mljar(X_train, y_train, groups, X_test):
    """Let AutoML choose its models on grouped folds of the training rows."""
    with (
        tempfile.TemporaryDirectory() as results_directory,
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        model = AutoML(
            results_path=results_directory,
            total_time_limit=AUTOML_TIME_LIMIT_SECONDS,
            mode="Perform",
            ml_task="regression",
            validation_strategy={"validation_type": "custom"},
            explain_level=0,
            n_jobs=1,
            random_state=SEED,
        )
        model.fit(X_train, y_train, cv=make_grouped_folds(groups))
        return model.predict(X_test)


# Each model's function, and whether it gets the derived features.
MODELS = {
    "Ensemble": (predict_with_ensemble, True),
    "CatBoost": (predict_with_catboost, False),
    "CatBoost with derived features": (predict_with_catboost, True),
    "MLJAR AutoML": (predict_with_mljar, False),
}


def evaluate_fold(model_name, data, train_indices, test_indices):
    """Return the predictions for `test_indices`, and the CPU seconds to fit and predict."""
    predict, uses_derived_features = MODELS[model_name]
    X = make_feature_transformer(data).transform(data.X) if uses_derived_features else data.X
    # XGBoost and LightGBM reject brackets in column names.
    X = X.set_axis([f"x{index}" for index in range(X.shape[1])], axis=1)
    X_train, y_train, groups = (
        values.iloc[train_indices].reset_index(drop=True) for values in (X, data.y, data.groups)
    )
    with threadpool_limits(1), parallel_config(backend="sequential"):
        start = time.process_time()
        predictions = predict(X_train, y_train, groups, X.iloc[test_indices])
        return predictions, time.process_time() - start


def evaluate_table(table_name):
    """Yield each model's RMSE over the held-out rows, and its CPU seconds over all folds."""
    data = load_table(table_name)
    folds = make_grouped_folds(data.groups)
    measured = data.y.iloc[np.concatenate([test_indices for _, test_indices in folds])]
    for model_name in MODELS:
        results = Parallel(n_jobs=-1)(
            delayed(evaluate_fold)(model_name, data, *fold) for fold in folds
        )
        predictions, seconds = zip(*results, strict=True)
        yield {
            "table": table_name.capitalize(),
            "model": model_name,
            "rmse": root_mean_squared_error(measured, np.concatenate(predictions)),
            "seconds": sum(seconds),
        }


def compare_with_automl(table_names=()):
    """Return the RMSE of each model (a column) on each table (a row), then two summary rows."""
    results = pd.DataFrame(
        result for name in table_names or load_table_registry() for result in evaluate_table(name)
    )
    errors = results.pivot_table("rmse", "table", "model", sort=False)
    error_ratios = errors.div(errors["Ensemble"], axis=0).apply(gmean)
    seconds = results.groupby("model")["seconds"].sum()
    table = errors.map(lambda value: f"{value:.0f}" if value >= 100 else f"{value:#.3g}")
    table.loc["RMSE relative to the ensemble"] = error_ratios.map("{:.2f}".format)
    table.loc["CPU seconds"] = seconds.map("{:.0f}".format)
    return table


if __name__ == "__main__":
    print(compare_with_automl(sys.argv[1:]).to_string())
