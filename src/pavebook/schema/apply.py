"""Parse a table by its schema, with no guess, into one row for each result."""

from dataclasses import dataclass

import numpy as np

from pavebook.io.sheet import LIMITS, MAX_ROWS
from pavebook.schema.cells import parse_number
from pavebook.schema.checks import ColumnCheck, check_gaps, check_group_labels
from pavebook.schema.dates import parse_dates
from pavebook.schema.diagnostics import Diagnostic, Error, raise_error
from pavebook.schema.fields import Field, apply_bounds, convert_field, edit_cells, parse_field
from pavebook.schema.model import Role, Schema
from pavebook.schema.studies import Variable
from pavebook.schema.table import Column, Table, exclude_rows
from pavebook.schema.units import get_conversion_factor
from pavebook.schema.vocabulary import UNNAMED_RESULT, get_quantity

AGE = "Age"  # the name of an input that no column holds


@dataclass
class ParsedTable:
    """The target and the inputs, stacked, and the doubts about their values.

    `rows` gives each result's row index in `table`, and `result_headers` its column. `columns`
    holds every column in use after the schema's edits, unstacked.
    """

    table: Table
    columns: dict[str, Column]
    rows: np.ndarray
    result_headers: np.ndarray
    target: Field
    inputs: list[Field]
    doubts: list[Diagnostic]


def apply_schema(table: Table, schema: Schema, variables: dict[str, Variable]) -> ParsedTable:
    """Parse `table`. The columns in `variables` take that variable's name and unit."""
    table = exclude_rows(table, schema)
    columns = {
        header: edit_cells(table.get_column(header), entry, schema)
        for header, entry in schema.columns.items()
        if entry.role is not Role.IGNORE or entry.group
    }
    fields = {}
    doubts: list[Diagnostic] = []
    gap_checks = []
    for header in schema.get_headers(Role.TARGET, Role.INPUT):
        entry = schema.columns[header]
        field = fields[header] = parse_field(table, columns[header], entry)
        variable = variables.get(header, Variable(header))
        check = ColumnCheck(field, columns[header], entry, variable, table.lines)
        doubts += check.find_doubts()
        if entry.bounds and entry.type != "categorical":
            apply_bounds(field, *entry.bounds)
        # A study's own tables leave the properties of an absent aggregate blank.
        accepts_gaps = "" in (*schema.missing_values, *entry.missing_values) or variable.possible
        if entry.role is Role.INPUT and not (accepts_gaps or schema.impute):
            gap_checks.append(check)
    if headers := schema.get_group_headers():
        doubts += check_group_labels([columns[h] for h in headers], schema.columns[headers[0]])
    targets = [fields.pop(header) for header in schema.get_headers(Role.TARGET)]
    if any(target.values.dtype == object for target in targets):
        raise_error(Error.INVALID_VALUE, "type of the target", ["categorical"], "numeric")
    if not doubts:  # A gap's cost is known only once the rest is settled.
        doubts += check_gaps(gap_checks, np.any([np.isfinite(t.values) for t in targets], axis=0))
    rows, ages, result_headers, target = _stack_targets(targets, schema, len(table.lines))
    order = dict.fromkeys([*variables, *fields])
    inputs = [fields[header].take(rows) for header in order if header in fields]
    if age := _derive_age(table, columns, schema, rows, ages):
        if any(field.quantity == "age" for field in inputs):
            raise_error(Error.UNCLEAR_AGES, values=[target.header for target in targets])
        inputs.append(age)
    inputs = [convert_field(f, variables[f.header]) if f.header in variables else f for f in inputs]
    if targets and targets[0].header in variables:
        target = convert_field(target, variables[targets[0].header], is_target=True)
    return ParsedTable(table, columns, rows, result_headers, target, inputs, doubts)


def _parse_days(age: float | str | None) -> float | None:
    if age is None:
        return None
    number = parse_number(age)
    if not number or not (factor := get_conversion_factor(number.unit or "days", "days")):
        raise_error(Error.INVALID_VALUE, "age", [age], 'a number of days, or a time such as "24 h"')
    return number.get_value(".") * factor


def _stack_targets(
    targets: list[Field], schema: Schema, row_count: int
) -> tuple[np.ndarray, list[float | None], np.ndarray, Field]:
    """Give a row to each filled target cell, and to each line and age that has none."""
    blank = Field(
        "",
        "",
        "",
        np.full(row_count, np.nan),
        np.full(row_count, "", object),
        np.ones(row_count, bool),
    )
    indices_by_age: dict[float | None, list[int]] = {}
    for index, target in enumerate(targets):
        indices_by_age.setdefault(_parse_days(schema.columns[target.header].age), []).append(index)
    if None in indices_by_age and len(indices_by_age) > 1:
        raise_error(Error.UNCLEAR_AGES, values=[target.header for target in targets])
    targets = targets or [blank]
    picks = [
        (row, index, age)
        for row in range(row_count)
        for age, indices in (indices_by_age or {None: [0]}).items()
        for index in [i for i in indices if not targets[i].is_blank[row]] or indices[:1]
    ]
    if len(picks) > MAX_ROWS:
        raise_error(Error.TOO_LARGE, detail=f"It has {len(picks):,} rows once stacked. {LIMITS}")
    rows, indices, ages = map(list, zip(*picks, strict=True))
    unit = next((target.unit for target in targets if target.unit), "")
    targets = [convert_field(target, Variable(target.header, unit=unit)) for target in targets]
    quantity = next(
        (t.quantity for t in targets if t.quantity not in ("", UNNAMED_RESULT.name)), ""
    )
    name = (
        targets[0].header
        if len(targets) == 1
        else (get_quantity(quantity).meaning or "result").capitalize()
    )

    def stack(attribute: str) -> np.ndarray:
        return np.array([getattr(target, attribute) for target in targets])[indices, rows]

    stacked = Field(
        name, name, quantity, stack("values"), stack("problems"), stack("is_blank"), unit, unit
    )
    return (
        np.array(rows),
        ages,
        np.array([target.header for target in targets], object)[indices],
        stacked,
    )


def _derive_age(
    table: Table,
    columns: dict[str, Column],
    schema: Schema,
    rows: np.ndarray,
    ages: list[float | None],
) -> Field | None:
    """Return the age that the targets' entries, `age_from` or `constants` give."""
    if ages[0] is not None:
        days = np.array(ages)
    elif schema.age_from:
        dates = []
        for header in schema.age_from:
            column = columns.get(header) or table.get_column(header)
            dates.append(parse_dates(column, schema.columns[header].date_format))
            if (is_invalid := dates[-1].isna() & (np.array(column.labels) != "")).any():
                raise_error(
                    Error.INVALID_DATE,
                    header,
                    np.array(column.labels)[is_invalid],
                    lines=table.lines[is_invalid].tolist(),
                )
        days = (dates[1] - dates[0]).dt.days.to_numpy(float)[rows]
    elif (age := _parse_days((schema.constants or {}).get("age"))) is not None:
        days = np.full(len(rows), age)
    else:
        return None
    problems = np.select(
        [np.isnan(days), days < 0], [f"{AGE} is missing", f"{AGE} is negative"], ""
    )
    return Field(
        AGE,
        AGE,
        "age",
        np.where(days < 0, np.nan, days),
        problems.astype(object),
        np.isnan(days),
        "days",
        "days",
    )
