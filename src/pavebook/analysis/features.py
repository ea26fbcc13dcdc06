"""Derived features that strength is known to follow: log age and water ratios."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import FunctionTransformer

from pavebook.datasets.dataset import Dataset

BINDERS = ("cement", "fly_ash", "slag", "silica_fume")


def make_feature_transformer(data: Dataset) -> FunctionTransformer:
    """Return a stateless transformer that derives features from DataFrames like `data.X`.

    The age column is replaced by asinh(2 × days), which is log(4 × days) but finite at zero.
    `water/cement` and `water/binder` are appended if every row of `data` contains cement.
    A feature is skipped if its columns are absent, as they are in an ablation.
    """
    age = data.column("age")
    cement = data.column("cement")
    unit = data.units.get(cement)
    arguments = {
        "age": age,
        "days_per_unit": float(np.nanmedian(data.days / data.X[age])) if age else 1,
        "water": data.column("water"),
        "binders": [n for n in map(data.column, BINDERS) if n and data.units.get(n) == unit],
        # This lower bound keeps the ratios of a new row without cement finite.
        "min_binder": float(data.X[cement].min()) / 2 if cement else 0,
    }
    return FunctionTransformer(derive_features, kw_args=arguments)


def derive_features(
    X: pd.DataFrame, age: str, days_per_unit: float, water: str, binders: list, min_binder: float
) -> pd.DataFrame:
    """Return a copy of `X` with log age and the water ratios. `binders` starts with the cement."""
    X = X.copy()
    if age in X:
        X[age] = np.arcsinh(2 * days_per_unit * X[age])
    if min_binder > 0 and water in X and binders[0] in X:
        X["water/cement"] = X[water] / X[binders[0]].clip(min_binder)
        X["water/binder"] = X[water] / X.filter(binders).sum(axis=1).clip(min_binder)
    return X
