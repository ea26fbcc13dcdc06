"""Load what a mix is planned from: a table to learn from, and one material's trials."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.load import load_dataset
from pavebook.datasets.public import CUBE, INGREDIENTS, load_public, load_recipes
from pavebook.datasets.reading import drop_invalid_rows, read_rows
from pavebook.datasets.studies import STUDIES
from pavebook.errors import UserError
from pavebook.prediction.assumptions import PUBLIC_AGE
from pavebook.prediction.inputs import read_batches
from pavebook.schema.options import ReadOptions
from pavebook.schema.units import get_conversion_factor
from pavebook.wording import join_quoted

MIN_ROW_COUNT = 15


def load_trials(
    data_file: str, trials_file: str, material: str, **options: Any
) -> tuple[Dataset, pd.DataFrame, list[str]]:
    """Return the training data, the trials and notes on them, in MPa, kg/m³ and days.

    `trials_file` is read as `predict` reads it, with the reader's `options`. Each trial has the
    inputs, its `result`, the label of its `cast`, its `date` and its `line`.
    """
    builtin_files = {"public": None, "paper": None, "example": STUDIES["strength"].example}
    if not trials_file:
        if material or (options and data_file in builtin_files):
            raise UserError(f"{next(iter(options), 'material')} applies only to a trials_file.")
        data = _load_training_data(data_file, **options)
        shape = {CUBE: 0.0} if data.origin == "public" else {}
        return *_convert_to_si(data, data.X[:0].assign(result=0.0, cast="", line=0, **shape)), []
    training_file = builtin_files.get(data_file, Path(data_file))
    batches = read_batches(Path(trials_file), training_file, "strength", **options)
    rows = batches.rows
    measured = ~batches.blank
    if batches.is_training or not measured.any():
        raise UserError(f"{rows.source} has no results of its own to use. Leave trials_file empty.")
    labels = batches.materials.str.removeprefix("(new) ")
    if material not in set(labels[measured]) and (material or labels[measured].nunique() > 1):
        raise UserError(f"Set material to one of {join_quoted(labels[measured].unique())}.")
    is_selected = measured & ((labels == material) | (not material))
    for row, problem in batches.problems[is_selected & (batches.problems != "")].items():
        raise UserError(f"Line {rows.lines[row]} of {rows.source} cannot be a trial: {problem}.")
    trials = batches.X.assign(result=rows.y, cast=batches.casts, line=rows.lines, date=rows.dates)
    return *_convert_to_si(batches.training, trials[is_selected]), batches.notes


def get_test_conditions(
    data: Dataset, trials: pd.DataFrame, age: float, shape: str
) -> tuple[dict[str, float], str]:
    """Return the inputs that say how the required strength is tested, and the same in words."""
    column = data.column("age")
    is_public = data.origin == "public"
    if not column and age != PUBLIC_AGE:
        raise UserError(f"There is only one age in {data.source}. For others, learn from recipes.")
    tested = {column: age} if column else {}
    description = f"at {age:g} days" if column or is_public else f"as tested in {data.source}"
    if shape not in (("", "cube", "cylinder") if is_public else ("",)):
        raise UserError('shape is "cube" or "cylinder", and applies only to the public data.')
    if not is_public:
        return tested, description
    shape = shape or ("cube" if trials[CUBE].mean() > 0.5 else "cylinder")
    return tested | {CUBE: float(shape == "cube")}, f"{description} on {shape}s"


def _load_training_data(data_file: str, **options: Any) -> Dataset:
    if data_file in ("public", "paper"):
        return load_recipes() if data_file == "public" else load_public("strength")
    if data_file == "example":
        return load_dataset("strength", data_file)
    return drop_invalid_rows(
        read_rows(data_file, "strength", ReadOptions(**options)), keep_constants=True
    )


def _convert_to_si(data: Dataset, trials: pd.DataFrame) -> tuple[Dataset, pd.DataFrame]:
    if len(data.y) < MIN_ROW_COUNT:
        raise UserError(f"{data.source} is too small to learn from alone. Give it as trials_file.")
    si_units = {data.column(quantity): "kg/m³" for quantity in INGREDIENTS.values()}
    si_units |= {data.column("age"): "days", data.target: "MPa"}
    table = data.X.join(data.y)
    units = dict(data.units)
    for name, unit in si_units.items():
        if (stated := units.get(name, "")) not in ("", "kg", "L/m³"):
            if not (factor := get_conversion_factor(stated, unit)):
                raise UserError(f'"{name}" is in {stated}. Give it in {unit}, or put it in ignore.')
            table[name] *= factor
            units[name] = unit
            trials["result" if name == data.target else name] *= factor
    if table[data.target].median() > 150:
        raise UserError(f'Put the unit in the header of "{data.target}": it cannot be MPa.')
    return replace(data, X=table[list(data.X)], y=table[data.target], units=units), trials
