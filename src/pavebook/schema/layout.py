"""Infer where the table is: `sheet`, `range`, `transpose` and `header_rows`."""

import re

from pavebook.io.sheet import (
    MAX_COLUMNS,
    UNCALCULATED,
    CellRange,
    Row,
    Sheet,
)
from pavebook.schema.cells import format_cell, is_excluded, is_text, parse_number
from pavebook.schema.diagnostics import Diagnostic, Error, Note, Review, raise_error
from pavebook.schema.header import build_headings, find_header
from pavebook.schema.model import Schema
from pavebook.schema.state import Inference
from pavebook.schema.table import SkipReason, Table, extract_table, select_rows
from pavebook.schema.units import get_dimension, split_unit
from pavebook.schema.vocabulary import (
    UNNAMED_RESULT,
    Kind,
    contains_phrase,
    find_named_quantities,
    find_partial_matches,
    match_header,
    parse_header,
)

PREVIEW_ROW_COUNT = 250


def select_sheet(
    sheets: list[Sheet], schema: Schema, expected_headers: set[str]
) -> tuple[Sheet, list[Diagnostic]]:
    """Return the stated sheet, or else the one with the expected headers, a result or most rows."""
    diagnostics = []
    if schema.sheet:
        key = schema.sheet.strip().casefold()
        candidates = [sheet for sheet in sheets if sheet.name == schema.sheet]
        candidates += [sheet for sheet in sheets if sheet.name.strip().casefold() == key]
        if not candidates:
            raise_error(Error.NO_SHEET, schema.sheet, [sheet.name or "none" for sheet in sheets])
    elif len(candidates := [sheet for sheet in sheets if not sheet.is_hidden] or sheets) > 1:
        previews = {sheet: select_rows(sheet, schema, PREVIEW_ROW_COUNT) for sheet in candidates}
        scores = {sheet: _score_table(rows, expected_headers) for sheet, rows in previews.items()}
        best = [sheet for sheet in candidates if scores[sheet] == max(scores.values())]
        longest = max(len(previews[sheet]) for sheet in best)
        candidates = [sheet for sheet in best if 4 * len(previews[sheet]) >= longest]
        if len(candidates) > 1 and any(scores[best[0]]):
            names = [sheet.name for sheet in candidates]
            diagnostics.append(
                Diagnostic(Review.SEVERAL_SHEETS, "", names, fix={"sheet": names[0]})
            )
        if others := [s.name for s, rows in previews.items() if rows and s is not candidates[0]]:
            diagnostics.append(Diagnostic(Note.SHEET, candidates[0].name, others))
    schema.sheet = candidates[0].name or None
    encoding = candidates[0].encoding or "utf"
    if not schema.encoding and not encoding.lower().startswith(("utf", "ascii")):
        diagnostics.append(Diagnostic(Note.ENCODING, detail=encoding))
    return candidates[0], diagnostics


def infer_header(sheet: Sheet, schema: Schema, expected_headers: set[str]) -> list[Diagnostic]:
    """Set `range` and `header_rows`, and `transpose` if the names run down the first column."""
    if schema.range and schema.header_rows:
        return []
    doubts = []
    rows = select_rows(sheet, schema, PREVIEW_ROW_COUNT)
    if schema.transpose is None and (names := _find_transposed_names(rows, expected_headers)):
        schema.transpose = True
        doubts.append(Diagnostic(Review.TRANSPOSED, values=names[:3], fix={"transpose": True}))
    if schema.transpose or not rows:
        wide_lines = (row.line for row in rows if len(row.cells) > 2)
        schema.range = schema.range or f"A{next(wide_lines, 1)}:"
        schema.header_rows = schema.header_rows or 1
        return doubts
    header = _find_header_rows(rows)
    if not header and not schema.range and not any(map(is_text, rows[0].cells.values())):
        raise_error(Error.NO_TABLE)
    header = header or rows[:1]
    main = max(header, key=lambda row: len(row.cells))
    above = [
        row.line
        for row in rows[: rows.index(header[0])]
        if _count_numbers(row) > max(1, len(main.cells) / 2)
    ]
    if above and schema.range:
        header = rows[:1]
    schema.header_rows = schema.header_rows or header[-1].line - header[0].line + 1
    is_range_stated = bool(schema.range)
    _move_range(schema, top=header[0].line)
    if above and not is_range_stated:
        doubts.append(Diagnostic(Review.DATA_ABOVE_HEADER, lines=above))
    if (width := _measure_repeated_headers(main)) and not is_range_stated:
        _move_range(schema, right=list(main.cells)[width - 1])
        doubts.append(Diagnostic(Review.SIDE_BY_SIDE, fix={"range": schema.range}))
    return doubts


def _measure_repeated_headers(row: Row) -> int:
    """Return the length of a run of headers, with inputs among them, that repeats; or else 0."""
    names = [format_cell(cell).casefold() for cell in row.cells.values()]
    run = names[: names.index(names[0], 1)] if names[0] in names[1:] else []
    is_repeated = len(run) > 2 and names[: 2 * len(run)] == 2 * run
    return len(run) if is_repeated and _has_kind(run, Kind.INPUT) else 0


def find_interrupting_title(state: Inference) -> None:
    """Doubt the first line that may change the meaning of later rows, and end `range` above it."""
    table = state.table
    schema = state.schema
    numeric = _get_numeric_indices(table)
    previous = None
    title = None
    for row in table.body:
        reason = table.skipped.get(row.line)
        if row.line in schema.exclude_lines or reason not in (None, SkipReason.NOTE):
            continue
        if _is_title(row, previous, numeric):
            title = title or row
        elif title and _count_numbers(row):
            fix: dict[str, object] = {"exclude_lines": [title.line]}
            if previous and not schema.transpose:
                _move_range(schema, bottom=title.line - 1)
                state.table = extract_table(table.sheet, schema)
                fix = {"range": schema.range}
            state.add_doubt(
                Review.INTERRUPTING_TITLE, "", list(title.cells.values()), [title.line], **fix
            )
            return
        elif not reason:
            previous = row


def find_shifted_rows(state: Inference) -> None:
    """Doubt the lines of a text file in which a stray delimiter has shifted the cells."""
    table = state.table
    header = select_rows(table.sheet, state.schema, state.schema.header_rows or 1)
    width = max(row.field_count for row in header)
    is_numeric = any(
        c.index == width - 1 and 2 * c.number_count > len(c.cells) for c in table.columns.values()
    )
    lines = []
    for row in table.body:
        if row.field_count > width and row.line not in (
            *state.schema.exclude_lines,
            *table.skipped,
        ):
            last = row.cells.get(width - 1, "")
            overflow = [cell for index, cell in row.cells.items() if index >= width]
            is_misplaced = is_text(last) if is_numeric else parse_number(last)
            if is_misplaced or any(map(parse_number, overflow)):
                lines.append(row.line)
    if lines:
        state.add_doubt(Review.SHIFTED_CELLS, "", (), lines, exclude_lines=lines)


def _get_numeric_indices(table: Table) -> set[int]:
    return {column.index for column in table.columns.values() if column.is_numeric}


def _move_range(schema: Schema, **bounds: int) -> None:
    schema.range = str(CellRange.parse(schema.range or "A1:")._replace(**bounds))


def _count_numbers(row: Row) -> int:
    return sum(bool(parse_number(cell)) for cell in row.cells.values())


def _has_kind(names: list[str], kind: Kind) -> bool:
    return any(quantity.role is kind for name in names for quantity in match_header(name)[0])


def _find_header_rows(rows: list[Row]) -> list[Row]:
    is_too_wide = any(len(row.cells) > 2 * MAX_COLUMNS for row in rows)
    return [] if is_too_wide else [rows[index] for index in find_header(rows)]


def _score_table(rows: list[Row], expected_headers: set[str]) -> tuple[int, bool, bool, bool]:
    header = _find_header_rows(rows)
    headings = build_headings(header).values() if header else ()
    names = [text for heading in headings for text in (heading.name, heading.title)]
    is_testable = any(q.is_testable for name in names for q in find_named_quantities(name))
    unnamed = {name for name in names if match_header(name)[0] == [UNNAMED_RESULT]}
    # A lone header such as D90 is as likely a particle size as an age.
    has_result = len(unnamed) > 1 or _has_kind([n for n in names if n not in unnamed], Kind.RESULT)
    return (
        len(expected_headers.intersection(names)),
        has_result,
        has_result or is_testable,
        bool(names),
    )


def _find_transposed_names(rows: list[Row], expected_headers: set[str]) -> list[str]:
    """Return the first column's names, if they include a result and the header does not."""
    if not rows or any(_score_table(rows, expected_headers)[:3]):
        return []
    first = min(min(row.cells) for row in rows)
    texts = {format_cell(row.cells[first]) for row in rows if first in row.cells}
    names = sorted(t for t in texts if not t.startswith("#") and is_text(t) and match_header(t)[0])
    return names if len(names) > max(1, len(texts) / 4) and _has_kind(names, Kind.RESULT) else []


def _is_title(row: Row, previous: Row | None, numeric: set[int]) -> bool:
    """Whether a line is a heading. Before any data it covers all rows, so only a unit matters."""
    if len(row.cells) > 3 and any(parse_number(cell) for cell in row.cells.values()):
        return False
    index = min(row.cells)
    texts = [format_cell(cell) for cell in row.cells.values()]
    if _count_numbers(row):
        if len(texts) == 1:  # "28 days", or 28 among the labels
            return len(numeric) > 1 and (index not in numeric or bool(parse_header(texts[0]).age))
        kinds = [quantity.role for quantity in find_named_quantities(texts[0])]
        return len(texts) < len(numeric) and Kind.CONDITION in kinds  # "Age (days):", 28
    if any(get_dimension(split_unit(text)[1]) in ("stress", "density") for text in texts):
        return True
    if not previous or any(map(is_excluded, row.cells.values())):
        return False
    if any(
        parse_header(t).age or any(q.role is Kind.RESULT for q in find_partial_matches(t))
        for t in texts
    ):
        return True
    # M7 after M6 is a mix that was not tested.
    is_label = re.sub(r"\d", "", texts[0]) == re.sub(r"\d", "", str(previous.cells.get(index)))
    is_remark = texts[0].startswith(("#", "*")) or contains_phrase(" ".join(texts), "{remark}")
    is_untested = len(texts) > 1 and numeric.isdisjoint(row.cells)
    return (
        any(map(is_text, texts))
        and UNCALCULATED not in texts
        and not (is_label or is_remark or is_untested)
    )
