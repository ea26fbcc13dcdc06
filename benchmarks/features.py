"""Time one feature through the API: python benchmarks/features.py FEATURE FILE."""

import json
import sys
import time

from sklearn.ensemble import RandomForestRegressor
from sklearn.utils.validation import has_fit_parameter

import pavebook

ESTIMATORS = {
    "ELM": pavebook.ELMRegressor(random_state=0),
    "KELM": pavebook.KernelELMRegressor(),
    "PSO-ELM": pavebook.PSOELMRegressor(random_state=0),
    "PSO-ANN": pavebook.PSOANNRegressor(random_state=0),
    "Firefly forest": pavebook.FireflyForestRegressor(6, 6, search_rows=250, random_state=0),
    "Hierarchical GP": pavebook.GroupedGPRegressor(),
    "Ensemble": pavebook.EnsembleRegressor(),
}
FEATURES = [*ESTIMATORS, "`read_dataset`", "`compare_models`", "`explain_model`"]


def time_call(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def time_feature(feature, path):
    """Return the seconds of a call; for an estimator, of its fit and of predicting every row."""
    if feature == "`read_dataset`":
        return [time_call(pavebook.read_dataset, path)]
    data = pavebook.read_dataset(path)
    if feature == "`compare_models`":
        return [time_call(pavebook.compare_models, data)]
    if feature == "`explain_model`":
        forest = RandomForestRegressor(random_state=0).fit(data.X, data.y)
        return [time_call(pavebook.explain_model, forest, data)]
    model = ESTIMATORS[feature]
    groups = {"groups": data.groups} if has_fit_parameter(model, "groups") else {}
    return [time_call(model.fit, data.X, data.y, **groups), time_call(model.predict, data.X)]


if __name__ == "__main__":
    print(json.dumps(time_feature(*sys.argv[1:])))
