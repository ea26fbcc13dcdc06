"""Data and models behind the pavebook notebooks."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `pavebook --help` does not wait for scikit-learn.
_MODULES = {
    "Dataset": "datasets.dataset",
    "load_dataset": "datasets.load",
    "load_from_parameters": "datasets.load",
    "load_table": "datasets.load",
    "load_modulus": "datasets.papers",
    "load_strength": "datasets.papers",
    "read_dataset": "datasets.reading",
    "infer_schema": "schema.draft",
    "Schema": "schema.model",
    "edit_schema": "schema.editor",
    "ELMRegressor": "models.elm",
    "KernelELMRegressor": "models.elm",
    "PSOELMRegressor": "models.pso_elm",
    "PSOANNRegressor": "models.pso_ann",
    "FireflyForestRegressor": "models.forest",
    "GroupedGPRegressor": "models.gp",
    "EnsembleRegressor": "models.ensemble",
    "Comparison": "analysis.comparison",
    "compare_models": "analysis.comparison",
    "Explanation": "analysis.explanation",
    "explain_model": "analysis.explanation",
    "compare_optimizers": "analysis.optimizers",
    "OptimizerComparison": "analysis.optimizers",
    "Predictor": "prediction.predictor",
    "write_report": "publishing.report",
    "Page": "publishing.page",
    "UserError": "errors",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pavebook' has no attribute {name!r}")
    return getattr(import_module(f"pavebook.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
