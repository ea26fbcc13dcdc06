"""The columns that `predict` adds to a table, and how to read such a file again."""

from dataclasses import replace

import numpy as np

from pavebook.io.sheet import Row
from pavebook.schema.cells import format_cell, is_missing, parse_number
from pavebook.schema.diagnostics import Error, raise_error
from pavebook.schema.model import Schema
from pavebook.schema.table import Table, build_columns

ANSWER_HEADERS = ["predicted", "lower", "upper", "warning"]
AGE_HEADER = "Age (days)"  # of each answer, where the targets have a column for each age


def merge_answer_rows(table: Table, schema: Schema) -> Table:
    """Undo the expansion of each row into a line for each age, keeping what was typed in."""
    added = {AGE_HEADER, *ANSWER_HEADERS}
    original_columns = {
        column.index: column for header, column in table.columns.items() if header not in added
    }
    ages = {column.parsed_header.age for column in original_columns.values()} | {
        e.age for e in schema.columns.values()
    }
    if not added - {"warning"} <= table.columns.keys() or len(ages - {None}) < 2:
        return table
    age_by_line = dict(zip(table.lines.tolist(), table.columns[AGE_HEADER].labels, strict=True))
    added_indices = {column.index for column in table.columns.values()} - original_columns.keys()
    body: list[Row] = []
    seen_ages: set[str] = set()
    for row in table.body:
        cells = {index: cell for index, cell in row.cells.items() if index not in added_indices}
        age = age_by_line.get(row.line, "")
        if not age or not seen_ages or seen_ages & {age, ""}:
            body.append(row._replace(cells=cells))
            seen_ages = {age}
            continue
        seen_ages.add(age)
        for index, cell in cells.items():
            if is_missing(first := body[-1].cells.get(index, "")):
                body[-1].cells[index] = cell
            elif not is_missing(cell) and normalize_cell(cell) != normalize_cell(first):
                raise_error(
                    Error.ANSWER_ROWS_DIFFER,
                    original_columns[index].header,
                    lines=[body[-1].line, row.line],
                )
    rows = [row for row in body if row.line in age_by_line]
    columns = build_columns(
        rows, {index: c.heading for index, c in original_columns.items()}, schema.decimal
    )
    return replace(table, columns=columns, lines=np.array([row.line for row in rows]), body=body)


def normalize_cell(cell: object) -> str:
    """Return a cell in a form that compares equal between CSV and xlsx."""
    text = format_cell(cell).lstrip("'").removesuffix(" 00:00:00")
    number = parse_number(cell)
    if number and not text.strip("0123456789.,+-eE' "):
        return f"{min(number.get_value('.'), number.get_value(',')):.12g}"
    return text
