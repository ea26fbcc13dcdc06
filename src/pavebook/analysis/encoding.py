"""Convert a user's raw rows to the columns that a model was fitted on."""

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.joining import make_context
from pavebook.datasets.reading import read_rows
from pavebook.errors import UserError
from pavebook.schema.options import ReadOptions
from pavebook.wording import join_items

_ENCODE_STEP = "encode_rows"


def read_new_rows(rows: pd.DataFrame, data: Dataset, with_target: bool = False) -> Dataset:
    """Read every row of `rows` by the schema of `data`, ignoring the columns that it lacks."""
    if not isinstance(rows, pd.DataFrame):
        raise UserError(f"The rows must be a DataFrame; got {type(rows).__name__}.")
    headers = [*data.schema.columns, *data.inputs, data.target]
    rows = rows.rename(columns=str).filter(dict.fromkeys(headers))
    if not with_target:
        rows = rows.drop(columns=[*data.result_headers, data.target], errors="ignore")
    options = ReadOptions(impute=bool(data.schema.impute))
    reading = read_rows(rows, "", options, make_context(data), data)
    problems = set(reading.problems.to_numpy().ravel()) - {""}
    problems |= {f"{name} is missing" for name in data.inputs if name not in reading.data.inputs}
    if not with_target and len(reading.data.y) != len(rows):
        problems.add("a row is blank or excluded")
    if with_target and reading.data.y.isna().any():
        problems.add(f"{data.target} is missing")
    if problems:
        raise UserError(f"The rows cannot be used: {join_items(sorted(problems), 5)}.")
    return reading.data


def encode_rows(rows: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Return the columns of `data.X` for raw `rows`. Complete rows of `data.X` are unchanged."""
    is_encoded = list(getattr(rows, "columns", [])) == list(data.X)
    if is_encoded and (data.categories or rows.select_dtypes("number").count().sum() == rows.size):
        return rows
    return read_new_rows(rows, data).X[data.X.columns]


def add_encoder(fitted: BaseEstimator, data: Dataset) -> Pipeline:
    """Return a Pipeline that encodes and imputes raw rows for a model fitted to all of `data`."""
    encoder = FunctionTransformer(encode_rows, kw_args={"data": data})
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    imputer.set_output(transform="pandas").fit(data.X)
    return Pipeline([(_ENCODE_STEP, encoder), ("impute", imputer), ("model", fitted)])


def remove_encoder(model: BaseEstimator) -> BaseEstimator:
    """Return the model inside a Pipeline from `add_encoder`. Any other is returned unchanged."""
    return model[-1] if _ENCODE_STEP in getattr(model, "named_steps", {}) else model
