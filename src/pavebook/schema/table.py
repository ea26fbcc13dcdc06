"""Cut the table out of a sheet as the schema says, and account for every line."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import accumulate, islice, takewhile
from typing import Any, Self

import numpy as np

from pavebook.io.sheet import (
    LIMITS,
    MAX_COLUMNS,
    MAX_ROWS,
    MAX_SHEET_ROWS,
    UNCALCULATED,
    CellRange,
    Row,
    Sheet,
    StruckCell,
    format_column_letters,
)
from pavebook.schema.cells import format_cell, is_missing, is_text, parse_number
from pavebook.schema.diagnostics import Error, raise_error
from pavebook.schema.header import Heading, build_headings
from pavebook.schema.model import Schema
from pavebook.schema.vocabulary import (
    ParsedHeader,
    contains_phrase,
    find_named_quantities,
    parse_header,
)

DITTO_MARKS = set("\" '' ” 〃 -do- do do. Do ditto Ditto same Same ibid ibid. Ibid. idem".split())  # noqa: SIM905


class SkipReason(StrEnum):
    """Why a line is not a row of data."""

    ABOVE_HEADER = "above the header"
    BESIDE_TABLE = "beside the table"
    REPEATED_HEADER = "the header or a title again"
    COLUMN_NUMBERS = "the columns' numbers"
    NOTE = "a note or title"
    EXCLUDED_LABEL = "labelled as a statistic, or listed in exclude_rows"
    EXCLUDED_LINE = "listed in exclude_lines"
    HIDDEN = "hidden"


@dataclass(frozen=True, eq=False)
class Column:
    """A column's unparsed cells. `header` is unique in its table."""

    header: str
    index: int  # in the sheet
    heading: Heading
    cells: list[Any]
    decimal: str | None = None

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each cell's number in its own unit, or NaN."""
        parsed = map(parse_number, self.cells)
        return np.array(
            [each.get_value(self.decimal) if each else np.nan for each in parsed], float
        )

    @cached_property
    def number_count(self) -> int:
        return int(np.isfinite(self.numbers).sum())

    @cached_property
    def is_text(self) -> bool:
        """Whether it holds more text than numbers."""
        others = (self.cells[index] for index in np.flatnonzero(np.isnan(self.numbers)))
        return sum(is_text(cell) and cell != UNCALCULATED for cell in others) > self.number_count

    @cached_property
    def labels(self) -> list[str]:
        """Each cell's text, or "". Labels that differ in case or spacing take the first spelling.

        "NA", "X" and "none" are labels, since they can mean natural aggregate, a mix and no fibres.
        """
        spellings: dict[str, str] = {}
        labels = {}
        for cell in dict.fromkeys(self.cells):
            label = " ".join(format_cell(cell).split())
            is_label = label.casefold() in ("na", "x", "none") or not is_missing(label)
            labels[cell] = spellings.setdefault(label.casefold(), label) if is_label else ""
        return [labels[cell] for cell in self.cells]

    @cached_property
    def levels(self) -> set[str]:
        """The distinct labels."""
        return set(self.labels) - {""}

    @cached_property
    def is_empty(self) -> bool:
        return not self.number_count and not self.levels

    @property
    def is_numeric(self) -> bool:
        return not (self.is_text or self.is_empty)

    @property
    def varies(self) -> bool:
        """Whether its rows differ. In a column of text, a blank is a value too."""
        values = self.labels if self.is_text else self.numbers[np.isfinite(self.numbers)].tolist()
        return len(set(values)) > 1 or UNCALCULATED in self.cells

    @property
    def parsed_header(self) -> ParsedHeader:
        """Its own header's parts, with the age and the shape from any band above."""
        parsed_name = parse_header(self.heading.name)
        whole = parse_header(self.heading.title)
        if find_named_quantities(self.heading.title):
            return whole
        age = whole.age if parsed_name.age is None else parsed_name.age
        return parsed_name._replace(age=age, shape=parsed_name.shape or whole.shape)


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of data under a header.

    `columns` are keyed by header: a repeated one gets " (2)", and a blank one becomes "Column C".
    `lines` numbers the rows of data, `skipped` explains every other non-empty line, and `body`
    holds every row below the header, skipped or not.
    """

    sheet: Sheet
    columns: dict[str, Column]
    lines: np.ndarray
    skipped: dict[int, SkipReason]
    body: list[Row]

    def skip_lines(self, reasons: dict[int, SkipReason]) -> Self:
        """Return the table without these lines."""
        indices = [index for index, line in enumerate(self.lines.tolist()) if line not in reasons]
        if len(indices) == len(self.lines):
            return self
        if not indices:
            raise_error(Error.NO_TABLE)
        columns = {
            header: replace(column, cells=[column.cells[index] for index in indices])
            for header, column in self.columns.items()
        }
        return replace(
            self, columns=columns, lines=self.lines[indices], skipped=self.skipped | reasons
        )

    def get_column(self, header: str) -> Column:
        """Return the column that a schema names, or raise an error that lists the headers."""
        if header not in self.columns:
            raise_error(Error.NO_COLUMN, header, self.columns)
        return self.columns[header]


def select_rows(sheet: Sheet, schema: Schema, limit: int = MAX_SHEET_ROWS + 1) -> list[Row]:
    """Return up to `limit` non-empty rows within `range`, unmerged and transposed if stated."""
    left, top, right, bottom = CellRange.parse(schema.range or "A1:")
    # An xlsx sheet lists its merged cells last, so it is read to its end unless that is far.
    nearby = takewhile(lambda row: row.line <= bottom + MAX_SHEET_ROWS, sheet.iterate_rows())
    clipped = (
        row._replace(
            cells={index: cell for index, cell in row.cells.items() if left <= index <= right}
        )
        for row in nearby
        if top <= row.line <= bottom
    )
    rows = list(islice((row for row in clipped if row.cells), limit))
    cells = {row.line: row.cells for row in rows}
    for first, last, index in sheet.merged_ranges:
        if index in cells.get(first, ()):
            for line in cells.keys() & range(first + 1, min(last, first + MAX_SHEET_ROWS) + 1):
                cells[line][index] = cells[first][index]
    if not schema.transpose:
        return rows
    transposed: dict[int, dict[int, Any]] = defaultdict(dict)
    for row in rows:
        for index, cell in row.cells.items():
            transposed[index + 1][row.line - top] = cell
    return [Row(*item) for item in sorted(transposed.items())]


def extract_table(sheet: Sheet, schema: Schema) -> Table:
    """Return the table under the first `header_rows` lines of `range`."""
    rows = select_rows(sheet, schema)
    head = [row for row in rows if row.line < rows[0].line + (schema.header_rows or 1)]
    body = rows[len(head) :]
    if len(rows) > MAX_SHEET_ROWS or any(len(row.cells) > 2 * MAX_COLUMNS for row in head):
        raise_error(Error.TOO_LARGE, detail=LIMITS)
    if not body or not (headings := build_headings(head)):
        raise_error(Error.NO_TABLE)
    if schema.struck_cells == "keep":
        for row in body:
            row.cells.update(
                {i: c.value for i, c in row.cells.items() if isinstance(c, StruckCell)}
            )
    above = (
        []
        if schema.transpose
        else list(takewhile(lambda row: row.line < head[0].line, sheet.iterate_rows()))
    )
    skipped = {row.line: SkipReason.ABOVE_HEADER for row in above}
    titles = defaultdict(set)  # by their first cell, so that most rows need no comparison
    for row in above + head:
        if not all(map(parse_number, row.cells.values())):
            key = _get_text_key(row)
            titles[key[0]].add(key)
    for row in body:
        if reason := _get_skip_reason(row, headings, titles):
            skipped[row.line] = reason
    if _get_text_key(body[0]) == tuple(str(n + 1) for n in range(max(len(headings), 4))):
        skipped[body[0].line] = SkipReason.COLUMN_NUMBERS
    data = [row for row in body if row.line not in skipped]
    columns = build_columns(data, headings, schema.decimal)
    if len(data) > MAX_ROWS or len(columns) > MAX_COLUMNS:
        raise_error(Error.TOO_LARGE, detail=LIMITS)
    if not data:
        raise_error(Error.NO_TABLE)
    return Table(sheet, columns, np.array([row.line for row in data]), skipped, body)


def build_columns(
    rows: list[Row], headings: dict[int, Heading], decimal: str | None
) -> dict[str, Column]:
    """Return a column for each heading, and for any other index at which a row has a cell."""
    columns: dict[str, Column] = {}
    for index in sorted(set(headings).union(*(row.cells for row in rows))):
        heading = headings.get(index, Heading(""))
        header = name = heading.name or f"Column {format_column_letters(index)}"
        count = 1
        while header in columns:
            count += 1
            header = f"{name} ({count})"
        cells = [row.cells.get(index, "") for row in rows]
        if not DITTO_MARKS.isdisjoint(cells):
            cells = list(accumulate(cells, lambda above, c: above if c in DITTO_MARKS else c))
        columns[header] = Column(header, index, heading, cells, decimal)
    return columns


def fill_down(column: Column) -> Column:
    """Repeat each cell over the empty cells below it."""
    cells: Iterable[Any] = accumulate(
        column.cells, lambda above, cell: above if cell == "" else cell
    )
    return replace(column, cells=list(cells))


def exclude_rows(table: Table, schema: Schema) -> Table:
    """Apply `exclude_rows`, `exclude_lines` and `hidden_rows`."""
    listed = {row.line for row in table.body}.intersection(schema.exclude_lines)
    reasons = dict.fromkeys(sorted(listed), SkipReason.EXCLUDED_LINE)
    if schema.hidden_rows == "drop":
        reasons |= dict.fromkeys(
            table.sheet.hidden_lines.intersection(table.lines.tolist()), SkipReason.HIDDEN
        )
    for header, labels in (schema.exclude_rows or {}).items():
        lines = table.lines[match_cells(table.get_column(header), labels)]
        reasons |= dict.fromkeys(lines.tolist(), SkipReason.EXCLUDED_LABEL)
    return table.skip_lines(reasons)


def match_cells(column: Column, values: Iterable[str | float]) -> np.ndarray:
    """Mark the cells that equal any of `values`: numerically, or as text in any case."""
    texts = {format_cell(value).casefold() for value in values}
    numbers = [value for value in values if not isinstance(value, str)]
    matching = (
        {cell for cell in set(column.cells) if format_cell(cell).casefold() in texts}
        if texts
        else ()
    )
    return np.isin(column.numbers, numbers) | np.array(
        [cell in matching for cell in column.cells], bool
    )


def _get_text_key(row: Row) -> tuple[str, ...]:
    return tuple(format_cell(cell).casefold() for cell in row.cells.values())


def _get_skip_reason(
    row: Row, headings: dict[int, Heading], titles: dict[str, set[tuple[str, ...]]]
) -> SkipReason | None:
    cells = [cell for index, cell in row.cells.items() if index in headings]
    if not cells:
        return SkipReason.BESIDE_TABLE
    candidates = titles.get(format_cell(next(iter(row.cells.values()))).casefold())
    if candidates and _get_text_key(row) in candidates:
        return SkipReason.REPEATED_HEADER
    has_number = any(isinstance(cell, StruckCell) or parse_number(cell) for cell in cells)
    is_sparse = len(cells) <= max(len(headings) / 2, 1)
    is_note = not has_number and (
        is_sparse or contains_phrase(" ".join(map(str, cells)), "{remark}")
    )
    return SkipReason.NOTE if is_note else None
