"""The papers' own data and printed values."""

import tomllib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.sources import fetch
from pavebook.datasets.studies import STUDIES
from pavebook.resources import get_project_root

# The complete rows that the strength paper did not use, by file and line. The notebook
# strength/recovery finds them from the paper's Table 1.
UNUSED_LINES = {
    "ISARCHackathonDataset_O1.csv": (
        *(12, 17, 61, 83, 93, 118, 175, 196),
        *(310, 363, 383, 450, 477, 497, 515, 540),
    ),
    "test_hackathon_2023.csv": (2, 32, 59, 99, 103, 150, 157, 215, 226, 237),
}


def load_printed_values(study: str) -> dict[str, Any]:
    """Return the numbers that a paper prints, as text so that their digits are kept."""
    file = get_project_root() / "data" / f"{study}-printed.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.exists() else {}


def load_modulus() -> Dataset:
    """Return the modulus paper's 704 tests, grouped into ten mixes.

    CSAFR and DMR identify eleven. DMR 4.40 was tested only at 30 cycles, and DMR 4.63 with the
    same binder only at 0, 8 and 16, so we infer that they are one mix.
    """
    study = STUDIES["modulus"]
    table = pd.read_excel(fetch("dataset.xlsx"), sheet_name="Sheet1", engine="openpyxl")
    data = study.dataset(table.rename(columns={"MR": "Mr"}), "paper", "the modulus paper's data")
    groups = study.groups(data.X.replace({"DMR": {4.40: 4.63}}))
    return replace(data, groups=groups, group_rule=f"{data.group_rule} (taking 4.40 as 4.63)")


def get_modulus_split() -> tuple[np.ndarray, np.ndarray]:
    """Return the modulus paper's training and test rows: this order gives all of its Table 1."""
    order = np.argsort(np.random.RandomState(12).rand(704))
    return order[:493], order[493:]


def load_concrete_mixes() -> pd.DataFrame:
    """Return all 754 public concrete mixes, blanks included, indexed by file and line.

    `Shape` is inferred from the files' specimen codes: S for cubes and C for cylinders.
    """
    names = ["Shape", *STUDIES["strength"].input_names, "CS"]
    tables = {}
    for name in UNUSED_LINES:
        table = pd.read_csv(fetch(name), skip_blank_lines=False).rename(index=lambda row: row + 2)
        tables[name] = table.iloc[:, [0, 4, 5, 6, 8, 9, 10, 11, 12, 13, 18]].set_axis(names, axis=1)
    mixes = pd.concat(tables, names=["file", "line"]).dropna(how="all")
    return mixes.assign(Shape=mixes["Shape"].str[0].map({"S": "cube", "C": "cylinder"}))


def load_strength() -> Dataset:
    """Return the strength paper's 215 mixes, reconstructed, grouped by natural aggregate."""
    unused = [(name, line) for name, lines in UNUSED_LINES.items() for line in lines]
    table = load_concrete_mixes().drop(index=unused, columns="Shape").dropna()
    return STUDIES["strength"].dataset(table, "paper", "the strength paper's data, reconstructed")
