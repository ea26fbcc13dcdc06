"""Predict the blank rows of a file, using its measured rows as trial batches."""

from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
import pooch

from pavebook.analysis.default_models import load_user_models, make_default_models, merge_models
from pavebook.analysis.fitting import clone_with, fit_model, get_samples
from pavebook.analysis.grouping import check_choice
from pavebook.analysis.metrics import score
from pavebook.analysis.validation import predict_cases
from pavebook.datasets.dataset import Dataset
from pavebook.errors import UserError
from pavebook.prediction.domain import check_applicability_domain, compute_widening
from pavebook.prediction.inputs import Batches
from pavebook.prediction.model import (
    QUANTILES,
    SAMPLE_ROW_COUNT,
    clip_to_zero,
    compute_interval_metrics,
    estimate_error,
    make_strictest_splits,
)
from pavebook.prediction.predictor import Predictor

CACHE_ENTRY_COUNT = 6


class BatchPredictions(NamedTuple):
    """What `predict_batches` found, in the training data's unit.

    Attributes
    ----------
    answers : DataFrame
        `predicted`, `lower`, `upper` and `warning` for each row.
    trial_count : int
        The number of rows that were used as trials.
    errors : dict
        The metrics of each case, under a description of how they were measured.
    notes : list of str
    """

    answers: pd.DataFrame
    trial_count: int
    errors: dict[str, pd.DataFrame]
    notes: list[str]


def predict_batches(
    batches: Batches, model_name: str = "", models_file: Path | None = None
) -> BatchPredictions:
    """Predict the blank rows of `batches` with `Predictor`, or else with `model_name`."""
    usable = batches.problems == ""
    is_trial = usable & ~batches.blank & (not batches.is_training)
    is_requested = usable & batches.blank
    answers = pd.DataFrame(np.nan, batches.X.index, QUANTILES).assign(warning="")
    if model_name or models_file:
        answers.loc[is_trial, "warning"] = "not used as a trial: --model learns only from --data"
        result = _predict_with_model(batches, is_requested, answers, model_name, models_file)
    else:
        result = _predict_with_trials(batches, is_trial, is_requested, answers)
    refusals = (
        np.where(batches.blank, "not predicted: ", "not used as a trial: ") + batches.problems
    )
    warnings = (answers["warning"] + "; " + batches.remarks).str.strip("; ")
    answers["warning"] = warnings.where(usable, refusals)
    return result


def fit_public_predictor(data: Dataset) -> tuple[Predictor, pd.DataFrame]:
    """Return a `Predictor` of public data and its `estimate_error`, from the user's cache if there.

    The key covers the data, all of pavebook's code and the libraries, so no entry can be stale.
    The directory is never PAVEBOOK_DATA_DIR, whose files someone else may have supplied.
    """
    code = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    versions = [version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn")]
    key = joblib.hash([code, versions, list(data.X), *map(np.array, (data.X, data.y, data.groups))])
    with suppress(OSError):  # The cache directory is read-only.
        memory = joblib.Memory(pooch.os_cache("pavebook") / "predictors", verbose=0)
        memory.reduce_size(items_limit=CACHE_ENTRY_COUNT)
        return memory.cache(_fit_and_score, ignore=["data"])(data, key)
    return _fit_and_score(data, key)


def _fit_and_score(data: Dataset, _key: str) -> tuple[Predictor, pd.DataFrame]:
    return Predictor(data, known=True), estimate_error(data)


def _predict_with_trials(
    batches: Batches, is_trial: pd.Series, is_requested: pd.Series, answers: pd.DataFrame
) -> BatchPredictions:
    data = batches.training
    metrics = None
    if data.origin in ("public", "paper"):
        predictor, metrics = fit_public_predictor(data)
    else:
        predictor = Predictor(data, known=True)
    labels = {"materials": batches.materials, "batches": batches.casts, "dates": batches.rows.dates}
    table = pd.DataFrame(labels)
    if is_trial.any():
        predictor = predictor.with_trials(
            batches.X[is_trial], batches.rows.y[is_trial], **table[is_trial]
        )
        answers.loc[is_trial, "warning"] = predictor.trials["warning"]
    if is_requested.any():
        predictions = predictor.predict(batches.X[is_requested], **table[is_requested])
        answers.loc[is_requested] = predictions[answers.columns]

    errors = {}
    notes = []
    uncovered = set(batches.materials[is_requested])
    for material, register in predictor.registers.items():
        name = data.source if material is None else batches.rows.source
        if material and batches.materials.nunique() > 1:
            name = material.removeprefix("(new) ")
        if drift := register.describe_drift():
            notes.append(f"{name}: {drift}")
        if len(backtest := register.backtest()):
            basis = f"back-tested on the later half of the batches of {name}, in date order"
            errors[basis] = compute_interval_metrics(backtest, None)
            uncovered.discard(material)
            if material is None and not data.groups_are_materials:
                uncovered.clear()
    if uncovered:
        sample = f"{SAMPLE_ROW_COUNT:,} rows of " if len(data.y) > SAMPLE_ROW_COUNT else ""
        basis = f"measured on held-out {_get_fold_unit(data)} of {sample}the training data"
        errors[basis] = estimate_error(data) if metrics is None else metrics
    return BatchPredictions(answers, predictor.trials["used"].sum(), errors, notes)


def _predict_with_model(
    batches: Batches, is_requested: pd.Series, answers: pd.DataFrame, name: str, file: Path | None
) -> BatchPredictions:
    data = batches.training
    if data.origin in ("public", "paper"):
        raise UserError("--model and --models need --data FILE, to refit the model to.")
    models = merge_models(make_default_models(data), load_user_models(file or ""))
    check_choice("--model", name, models)
    X = batches.X[data.X.columns][is_requested]
    try:
        held_out = predict_cases({name: models[name]}, data, make_strictest_splits(data))
        model = fit_model(clone_with(models[name], "random_state", 0), get_samples(data), True)
        predicted = np.reshape(model.predict(X) if len(X) else [], (-1, 1))
    except Exception as error:
        raise UserError(f'--model "{name}" failed. {type(error).__name__}: {error}') from error
    domain = check_applicability_domain(data, X)
    # Errors are relative if every value is positive, and absolute otherwise.
    is_relative = held_out[["measured", "predicted"]].min(axis=None) > 0 and (predicted > 0).all()
    link = np.log if is_relative else np.positive
    inverse = np.exp if is_relative else np.positive
    residuals = link(held_out["measured"]) - link(held_out["predicted"])
    low, high = np.quantile(residuals, [0.05, 0.95], method="weibull")
    offsets = np.outer(compute_widening(domain["distance"]), [0, min(low, 0), max(high, 0)])
    answers.loc[is_requested, QUANTILES] = inverse(link(predicted) + offsets)
    answers.loc[is_requested, "warning"] = domain["reason"]
    basis = f"measured on held-out {_get_fold_unit(data)} of the training data"
    note = (
        f"{name} was refitted to every row. Its intervals span the middle 90% of its out-of-fold "
        "errors. It is not constrained to be monotonic, and does not follow a change over time."
    )
    errors = {basis: score(held_out)[["RMSE"]]}
    return BatchPredictions(clip_to_zero(answers, data), 0, errors, [note])


def _get_fold_unit(data: Dataset) -> str:
    return "rows" if data.groups is None else "groups"
