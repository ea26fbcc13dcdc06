"""Arrange a table of triaxial tests by specimen, in kPa and MPa."""

from typing import Any

import numpy as np
import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.reading import drop_invalid_rows, read_rows
from pavebook.errors import UserError
from pavebook.io.files import Source
from pavebook.schema.options import ReadOptions
from pavebook.schema.units import get_conversion_factor, parse_unit
from pavebook.schema.vocabulary import contains_phrase

WEATHERING = {"WDC": "wet_dry_cycles", "CSAFR": "csafr", "DMR": "dmr"}
STRESS_TOLERANCE = 0.06  # the share by which an applied stress may wander about its nominal value


def read_triaxial_tests(data_file: Source, **options: Any) -> Dataset:
    """Read a file without sequence 0, which only seats the specimen, and keep constant inputs."""
    reading = read_rows(data_file, "", ReadOptions(**options))
    for header, column in reading.parsed.table.columns.items():
        if contains_phrase(header, "seq|sequence"):
            is_first = column.numbers[reading.parsed.rows] == 0
            reading.problems[header] = np.where(is_first, "sequence 0 is the conditioning", "")
    return drop_invalid_rows(reading, keep_constants=True)


def get_stress_states(data: Dataset, stress_unit: str = "", modulus_unit: str = "") -> pd.DataFrame:
    """Return the `specimen`, `mix`, `σ3`, `σd`, `Mr` and any `WEATHERING` of each stress state.

    The units are for columns that state none. Consecutive readings at one state are averaged.
    """
    stresses = [data.column("confining_stress"), data.column("deviator_stress")]
    if not all(stresses) or data.quantities.get(data.target, "") not in ("", "resilient_modulus"):
        raise UserError(
            f'{data.source} needs columns headed like "Confining pressure (kPa)", "Deviator stress '
            '(kPa)" or "Cyclic stress (kPa)", and "Resilient modulus (MPa)".'
        )
    rows = pd.DataFrame(
        {name: data.X[c] for name, q in WEATHERING.items() if (c := data.column(q))}
    )
    for name, column in zip(["σ3", "σd"], stresses, strict=True):
        rows[name] = data.X[column] * _get_unit_factor(
            data, column, stress_unit, "stress_unit", "kPa"
        )
    rows["Mr"] = data.y * _get_unit_factor(data, data.target, modulus_unit, "modulus_unit", "MPa")
    for name, unit, low, high in (("σd", "kPa", 10, 2000), ("Mr", "MPa", 2, 60_000)):
        if not low <= rows[name].median() <= high:
            raise UserError(
                f"{name} comes to about {rows[name].median():.3g} {unit}, which no test gives. "
                "Check the units in the headers, stress_unit and modulus_unit."
            )
    if (is_impossible := (rows["σ3"] < 0) | (rows["σd"] <= 0)).any():
        raise UserError(
            f"Line {data.lines[is_impossible][0]} of {data.source} has an impossible stress."
        )
    rows["mix"] = data.source if data.groups is None else data.groups
    rows["specimen"] = _name_specimens(data, stresses)
    return pd.concat(
        _average_readings(specimen) for _, specimen in rows.groupby("specimen", sort=False)
    ).reset_index(drop=True)


def _get_unit_factor(
    data: Dataset, column: str, given_unit: str, parameter: str, target_unit: str
) -> float:
    header = data.headers.get(column, column)
    stated = data.stated.get(column, "")
    if stated and given_unit and parse_unit(given_unit) != stated:
        raise UserError(f'"{header}" is in {stated}, but {parameter} says {given_unit}.')
    unit = parse_unit(given_unit) if given_unit and not stated else data.units.get(column, "")
    if not (factor := get_conversion_factor(unit, target_unit)):
        raise UserError(
            f'k1 depends on the unit of "{header}". Where the headers state none, set stress_unit '
            "and modulus_unit to kPa, MPa, GPa, psi or ksi."
        )
    return factor


def _name_specimens(data: Dataset, stresses: list[str]) -> pd.Series:
    """Name each row's specimen by whatever tells it from the others."""
    parts = [] if data.groups is None or not data.schema.get_group_headers() else [data.groups]
    parts += [data.labels[kind] for kind in ("material", "mix", "specimen") if kind in data.labels]
    parts += [pd.Series(data.result_headers)] if len(set(data.result_headers)) > 1 else []
    parts += [data.X[c].map(lambda v, c=c: f"{c} {v:g}") for c in data.X if c not in stresses]
    names = pd.Series("", data.y.index)
    for part in parts:
        if part.groupby(names).nunique().max() > 1:
            names = (names + ", " + part).str.strip(", ")
    specimens = data.labels.get("specimen", names)
    return names.where(names != "", specimens).replace("", data.source)


def _average_readings(rows: pd.DataFrame) -> pd.DataFrame:
    levels = np.log(rows[["σ3", "σd"]] + 10) / STRESS_TOLERANCE  # The 10 kPa keeps zero in reach.
    runs = rows.groupby((levels.diff().abs() > 1).any(axis=1).cumsum())
    states = runs.first().assign(**runs[["σ3", "σd", "Mr"]].mean())
    if levels.loc[runs.head(1).index].round().duplicated().mean() > 0.25:
        raise UserError(
            f"The stress sequence repeats in {rows['specimen'].iloc[0]}, as if for several "
            'specimens. Name them in a column "Specimen", or give their column as group.'
        )
    return states
