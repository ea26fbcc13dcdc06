"""Parse one column by its schema entry."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pavebook.schema.cells import (
    DECLARED_MISSING,
    format_cell,
    is_excluded,
    is_missing,
    parse_number,
)
from pavebook.schema.diagnostics import Error, raise_error
from pavebook.schema.model import ColumnSchema, Schema
from pavebook.schema.studies import Variable
from pavebook.schema.table import Column, Table, fill_down, match_cells
from pavebook.schema.units import get_conversion_factor, parse_unit

RESIDUE_RATIO = 1e-13  # A value this far below its column's largest is a rounding error of zero.


@dataclass
class Field:
    """A parsed column. `values` are numbers or labels, and NaN where `problems` gives a reason.

    `unit` is the values' unit, and `stated_unit` the file's. `is_blank` marks missing cells.
    """

    header: str
    name: str
    quantity: str
    values: np.ndarray
    problems: np.ndarray
    is_blank: np.ndarray
    unit: str = ""
    stated_unit: str = ""

    def take(self, rows: np.ndarray) -> Self:
        """Return the field at these row indices."""
        return replace(
            self,
            values=self.values[rows],
            problems=self.problems[rows],
            is_blank=self.is_blank[rows],
        )


def edit_cells(column: Column, entry: ColumnSchema, schema: Schema) -> Column:
    """Apply `replace`, `missing_values` and `fill`."""
    declared = [value for value in (*schema.missing_values, *entry.missing_values) if value != ""]
    edits = [([key], value) for key, value in entry.replace.items()] + [
        (declared, DECLARED_MISSING)
    ]
    if entry.replace or declared:
        cells = np.array(column.cells, object)
        for keys, value in edits:
            cells[match_cells(column, keys)] = value
        column = replace(column, cells=cells.tolist())
    if entry.fill == "zero":
        zero = "none" if entry.type == "categorical" else 0.0
        gaps = {cell for cell in set(column.cells) if is_missing(cell) and not is_excluded(cell)}
        gaps -= column.levels if entry.type == "categorical" else set()
        return replace(column, cells=[zero if cell in gaps else cell for cell in column.cells])
    return fill_down(column) if entry.fill == "down" else column


def get_cell_units(table: Table, column: Column, entry: ColumnSchema) -> np.ndarray:
    """Return the unit that each number carries in its cell or in `unit_column`, or ""."""
    units = [number.unit if number else "" for number in map(parse_number, column.cells)]
    if entry.unit_column:
        beside = table.get_column(entry.unit_column).labels
        units = [unit or parse_unit(text) or text for unit, text in zip(units, beside, strict=True)]
    return np.array(units, object)


def parse_field(table: Table, column: Column, entry: ColumnSchema) -> Field:
    """Parse edited cells as labels, or as numbers in the entry's unit."""
    header = column.header
    problems = np.full(len(column.cells), "", object)
    if entry.type == "categorical":
        values = np.array([label or np.nan for label in column.labels], object)
        is_blank = np.array(column.labels) == ""
    else:
        values = column.numbers.copy()
        units = get_cell_units(table, column, entry)
        for unit in set(units) - {"", entry.unit}:
            alias = "months" if entry.quantity == "age" and unit in ("M", "m") else unit
            default_unit = "days" if entry.quantity == "age" else unit
            values[units == unit] *= (
                get_conversion_factor(alias, entry.unit or default_unit) or np.nan
            )
        values[np.abs(values) < RESIDUE_RATIO * np.nanmax(np.abs(values), initial=0)] = 0
        is_blank = np.zeros(len(values), bool)
        for row in np.flatnonzero(np.isnan(values)):
            is_blank[row] = is_missing(column.cells[row])
            problems[row] = (
                f'{header} is "{format_cell(column.cells[row])[:40]}", which is not a number'
            )
    problems[is_blank] = f"{header} is missing"
    unit = entry.unit or ""
    return Field(header, header, entry.quantity or "", values, problems, is_blank, unit, unit)


def apply_bounds(field: Field, low: float, high: float) -> None:
    """Turn each value outside the bounds into a problem."""
    for row in np.flatnonzero((field.values < low) | (field.values > high)):
        value = field.values[row]
        field.problems[row] = f"{field.header} is {value:g}, and must be from {low:g} to {high:g}"
        field.values[row] = np.nan


def convert_field(field: Field, variable: Variable, is_target: bool = False) -> Field:
    """Give a field a variable's name and unit. An input with no unit is taken to have that unit."""
    field = replace(field, name=variable.name, quantity=variable.quantity or field.quantity)
    if (
        field.values.dtype == object
        or (not field.unit and is_target)
        or not (variable.unit or variable.possible)
    ):
        return field
    is_same = field.unit in ("", *variable.printed_units)
    factor = 1.0 if is_same else get_conversion_factor(field.unit, variable.unit)
    if factor is None:
        raise_error(
            Error.INCOMPATIBLE_UNIT,
            field.header,
            [field.unit],
            f"{variable.name} in {variable.unit or 'no unit'}",
        )
    return replace(field, values=field.values * factor, unit=variable.unit)
