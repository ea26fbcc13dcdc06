"""Write a user's table back with its predictions, without losing or overwriting anything."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pavebook.errors import UserError
from pavebook.io.files import open_sheets
from pavebook.io.writers import encode_csv, encode_xlsx
from pavebook.schema.answers import ANSWER_HEADERS, normalize_cell
from pavebook.schema.cells import format_cell, parse_number
from pavebook.schema.model import Role, Schema
from pavebook.schema.table import SkipReason, Table
from pavebook.schema.units import split_unit


def build_output_rows(
    table: Table, schema: Schema, answers: pd.DataFrame
) -> tuple[list[list[Any]], Schema]:
    """Return the header, any row of units and every line below, and the schema that reads them.

    `answers` is indexed by line. A column of the table that shares a name with one is renamed.
    """
    columns = {column.index: column for column in table.columns.values()}
    indices = sorted(set(columns).union(*(row.cells for row in table.body)))
    headers: dict[int, str] = {}
    for index in indices:
        header = columns[index].header if index in columns else ""
        while header and header in (*answers, *headers.values()):
            header += " (earlier)"
        headers[index] = header
    rows = [[*headers.values(), *answers]]
    padding = [""] * answers.shape[1]
    units = {
        columns[i].index: e.unit
        for i in columns
        if (e := schema.columns.get(columns[i].header))
        and e.unit
        and e.unit != split_unit(columns[i].header)[1]
        and (columns[i].heading.unit or columns[i].heading.band)
    }
    if units:
        rows.append([units.get(index, "") for index in indices] + padding)
    output_schema = replace(
        schema,
        sheet=None,
        encoding=None,
        delimiter=None,
        range="A1:",
        transpose=False,
        header_rows=len(rows),
        exclude_lines=[],
    )
    output_schema.columns = {
        headers[table.columns[h].index]: entry for h, entry in schema.columns.items()
    }
    answers_by_line = defaultdict(list)
    for line, *values in answers.astype(object).fillna("").itertuples():
        answers_by_line[line].append(values)
    for line, cells, _ in table.body:
        reason = table.skipped.get(line)
        if reason in (SkipReason.EXCLUDED_LINE, SkipReason.HIDDEN):
            output_schema.exclude_lines.append(len(rows) + 1)
        for values in answers_by_line[line] or [[*padding[1:], f"not read as data: {reason}"]]:
            rows.append([cells.get(index, "") for index in indices] + values)
    return rows, output_schema


def encode_rows(rows: list[list[Any]], table: Table, schema: Schema, suffix: str) -> bytes:
    """Keep a text file's delimiter and decimal mark. In a workbook, store plain numbers as such."""
    if suffix.lower() == ".csv":
        delimiter = table.sheet.delimiter or ","
        return encode_csv(rows, delimiter, schema.decimal or "." if delimiter != "," else ".")
    numeric = {
        h
        for h in schema.get_headers(Role.TARGET, Role.INPUT)
        if schema.columns[h].type != "categorical"
    }

    def convert_cell(header: str, cell: Any) -> Any:
        number = (
            header in numeric
            and not format_cell(cell).strip("0123456789.,+-eE' ")
            and parse_number(cell)
        )
        return number.get_value(schema.decimal) if number else cell

    return encode_xlsx(
        [rows[0], *(list(map(convert_cell, rows[0], row, strict=True)) for row in rows[1:])]
    )


def check_replaceable(path: Path, rows: list[list[Any]]) -> None:
    """Refuse `path` unless it is one sheet of predictions, with no other cell that `rows` lack."""
    try:
        sheets = open_sheets(path)
        header, *old_rows = sheets[0].iterate_rows()
    except ValueError as error:
        raise UserError(
            f"{path} exists and is no file of predictions. Choose another --out."
        ) from error
    names = {index: format_cell(cell).lstrip("'") for index, cell in header.cells.items()}
    has_more = len(sheets) > 1 or re.search(rb"xl/(comments|drawings)", path.read_bytes())
    if has_more or not set(ANSWER_HEADERS) <= set(names.values()):
        raise UserError(f"{path} exists and holds more than predictions. Choose another --out.")
    new_rows = [
        dict(zip(map(format_cell, rows[0]), map(normalize_cell, row), strict=True)) for row in rows
    ]
    keys_by_names: dict[tuple[str, ...], set[tuple[str | None, ...]]] = {}
    for line, cells, _ in [header, *old_rows]:
        filled_cells = {
            names.get(i, str(i)): normalize_cell(c)
            for i, c in cells.items()
            if names.get(i) not in ANSWER_HEADERS
        }
        if (filled := tuple(filled_cells)) not in keys_by_names:
            keys_by_names[filled] = {tuple(map(row.get, filled)) for row in new_rows}
        if tuple(filled_cells.values()) not in keys_by_names[filled]:
            raise UserError(
                f"Line {line} of {path} holds something that the file to predict lacks, and would "
                "be lost. Choose another --out, or delete that file."
            )
