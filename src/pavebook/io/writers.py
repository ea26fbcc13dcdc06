"""Serialise rows of cells as CSV or xlsx, so that text stays text."""

import csv
import io
import re
from datetime import date, time
from functools import cache
from typing import Any

from pavebook.io.sheet import FormattedNumber


def escape_formula(value: Any) -> Any:
    """Prefix text that a spreadsheet would evaluate. A signed number or a dash is left as it is.

    >>> escape_formula("=1+1"), escape_formula("-2,5"), escape_formula(-1)
    ("'=1+1", '-2,5', -1)
    """
    if isinstance(value, str) and re.match(r"\s*(?![-+][-\d.,eE %]*$)[-+=@]", value):
        return f"'{value}"
    return value


def encode_csv(rows: list[list[Any]], delimiter: str = ",", decimal: str = ".") -> bytes:
    """Return a CSV file, with the byte-order mark that Excel needs unless it is ASCII."""

    def format_cell(cell: Any) -> Any:
        if isinstance(cell, float):
            return f"{cell:.15g}".replace(".", decimal)
        return escape_formula(cell)

    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(map(format_cell, row) for row in rows)
    text = stream.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def encode_xlsx(rows: list[list[Any]]) -> bytes:
    """Return a workbook of one sheet, in which each cell keeps its type."""
    import xlsxwriter

    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        get_format = cache(lambda code: book.add_format({"num_format": code}))
        for row_index, row in enumerate(rows):
            for index, cell in enumerate(row):
                value, code = _get_value_and_format(cell)
                write = sheet.write_string if isinstance(value, str) and value else sheet.write
                write(row_index, index, value, get_format(code) if code else None)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    return stream.getvalue()


def _get_value_and_format(cell: Any) -> tuple[Any, str]:
    if isinstance(cell, FormattedNumber):
        digits, _, suffix = cell.partition(" ")
        if suffix == "%":
            return float(digits) / 100, "0.0#########%"
        return float(digits), f'General" {suffix}"'
    if isinstance(cell, date):
        return cell, "yyyy-mm-dd hh:mm" if getattr(cell, "hour", 0) else "yyyy-mm-dd"
    return cell, "hh:mm" if isinstance(cell, time) else ""
