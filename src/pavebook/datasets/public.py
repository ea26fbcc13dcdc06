"""The public data behind `pavebook predict`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.load import load_table_registry
from pavebook.datasets.papers import load_concrete_mixes, load_modulus
from pavebook.datasets.reading import read_dataset
from pavebook.datasets.sources import fetch
from pavebook.datasets.studies import STUDIES, get_study
from pavebook.schema.diagnostics import Diagnostic, Note

# Each aggregate's properties, with round values that are usual for it.
RECYCLED = {"NMR": 20, "BDR": 2400, "WAR": 5}
NATURAL = {"NMN": 20, "BDN": 2650, "WAN": 1}
CUBE = "Cube"  # the input that is 1 for a cube and 0 for a cylinder
# Phoeuk and Kwon give cylinder equivalents. On the mixes whose 150 mm cubes Xie et al. list, they
# divided by this, so it turns their values back into cube strengths.
CUBE_PER_CYLINDER = 1.1

# A recipe's inputs, in the order of Phoeuk and Kwon's table, with their names in the vocabulary.
INGREDIENTS = {
    "Cement": "cement",
    "Water": "water",
    "Natural coarse": "natural_coarse",
    "Recycled coarse": "recycled_coarse",
    "Sand": "fine_aggregate",
    "Fly ash": "fly_ash",
    "Silica fume": "silica_fume",
    "Slag": "slag",
    "Superplasticiser": "superplasticiser",
}
ADDITIVES = ("Fly ash", "Silica fume", "Slag", "Superplasticiser")


def load_recipes() -> Dataset:
    """Return Phoeuk and Kwon's 2,312 cylinder strengths: recipes in kg/m³, at 1 to 90 days."""
    entry = load_table_registry()["phoeuk"]
    data = read_dataset(fetch(entry["file"]), group=entry["group"], schema=entry["schema"])
    quantities = INGREDIENTS | {"Age": "age"}
    assert data.groups is not None
    return Dataset(
        X=pd.DataFrame({name: data.X[data.column(q)] for name, q in quantities.items()}),
        y=data.y.rename("CS"),
        groups=data.groups.str.replace(" / ", " "),
        study="",
        origin="public",
        source="Phoeuk and Kwon's recipes",
        units=dict.fromkeys(INGREDIENTS, "kg/m³") | {"Age": "days", "CS": "MPa"},
        group_rule="the same authors and year",
        groups_are_materials=True,
        quantities=quantities | {"CS": "compressive_strength"},
        group_name="study",
    )


def load_public(study: str) -> Dataset:
    """Return the modulus paper's data, or every usable row of the public concrete mixes.

    A mix is usable if it gives its specimen shape, its proportions and the properties of each
    aggregate that it holds. Those of an absent aggregate are NaN, so models need `weight_by_share`.
    """
    variables = get_study(study)
    if study == "modulus":
        return load_modulus()
    mixes = load_concrete_mixes()
    X = mixes[variables.input_names].assign(
        **{CUBE: mixes["Shape"].map({"cube": 1, "cylinder": 0})}
    )
    is_usable = (X.notna() | mask_absent_aggregates(X)).all(axis=1)
    X = X[is_usable].reset_index(drop=True)
    return replace(
        variables.dataset(mixes[is_usable], "public", "the public concrete mixes"),
        X=X.mask(mask_absent_aggregates(X)),
        groups=label_aggregate_sources(X),
        group_rule="the same aggregates",
        diagnostics=(
            Diagnostic(Note.PUBLIC_MIXES, detail=f"{is_usable.sum()} of the {len(mixes)}"),
        ),
    )


def mask_absent_aggregates(X: pd.DataFrame) -> pd.DataFrame:
    """Mark the properties of an aggregate that a mix does not hold."""
    absent = dict.fromkeys(RECYCLED, X["RCA"] == 0) | dict.fromkeys(NATURAL, X["RCA"] == 100)
    return pd.DataFrame(absent).reindex(columns=X.columns, fill_value=False)


def weight_by_share(X: pd.DataFrame) -> pd.DataFrame:
    """Weight how unusual each aggregate is by its share, so that an absent one has no effect."""
    weighted = {}
    for usual, share in ((RECYCLED, X["RCA"] / 100), (NATURAL, 1 - X["RCA"] / 100)):
        for name, value in usual.items():
            weighted[name] = np.where(share > 0, share * (X[name] - value), 0)
    return X.assign(**weighted)


def label_aggregate_sources(X: pd.DataFrame) -> pd.Series:
    """Label mixes by natural aggregate, as the strength study does.

    A mix that gives none joins the source that most often uses its recycled aggregate.
    """
    natural = STUDIES["strength"].groups(X).where(X[["BDN", "WAN"]].notna().all(axis=1))
    recycled = "recycled " + X["BDR"].map("{:g}".format) + " / " + X["WAR"].map("{:g}".format)
    partner = natural.dropna().groupby(recycled).agg(lambda labels: labels.mode().iloc[0])
    return natural.astype(object).fillna(recycled.map(partner)).fillna(recycled)
