"""Read an ods workbook: its values with calamine, and its formats, which that omits, from XML."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from pavebook.errors import UserError
from pavebook.io.formats import CellFormat, format_text_run
from pavebook.io.sheet import LIMITS, MAX_COLUMNS, Row, Sheet

MAX_CELLS = 5_000_000  # in the bounding boxes of all sheets, which calamine allocates at once

type Styles = dict[str | None, dict[str, str]]


TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
DEFAULT_STYLE = TABLE + "default-cell-style-name"


def read_ods(content: bytes, source: str) -> list[Sheet]:
    """Return every sheet."""
    from python_calamine import CalamineWorkbook

    archive = ZipFile(io.BytesIO(content))
    document = Element("")
    for name in {"styles.xml", "content.xml"}.intersection(archive.namelist()):
        document.append(fromstring(archive.read(name)))
    tables = document.findall(".//{*}spreadsheet/{*}table")
    if sum(map(_count_cells, tables)) > MAX_CELLS:
        raise UserError(f"{source} spans over {MAX_CELLS:,} cells, counting stray ones. {LIMITS}")
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    styles = _read_styles(document)
    sheets = []
    for table in tables:
        is_hidden = styles[table.get(TABLE + "style-name")].get(TABLE + "display") == "false"
        sheet = Sheet(source, table.attrib[TABLE + "name"], is_hidden=is_hidden)
        sheet.rows = _parse_rows(book, table, sheet, styles)
        sheets.append(sheet)
    return sheets


def _read_styles(document: Element) -> Styles:
    """Return each style's properties, with its parent's and its number format's `suffix`."""
    styles: Styles = defaultdict(dict)
    for style in document.iterfind(f".//*[@{STYLE}name]"):
        properties = {key: value for node in style.iter() for key, value in node.items()}
        if style.tag.endswith("}number-style"):
            properties["suffix"] = (style.findtext("{*}text[last()]") or "").strip(" -()")
        styles[style.get(STYLE + "name")] = properties
    for name, properties in list(styles.items()):
        for key in ("parent-style-name", "data-style-name"):
            styles[name] = styles[properties.get(STYLE + key)] | styles[name]
    return styles


def _iterate_runs(nodes: Iterable[Element], axis: str) -> Iterator[tuple[range, Element]]:
    """Yield each row, column or cell with the 0-based indices over which it repeats."""
    indices = range(0)
    for node in nodes:
        count = int(node.get(f"{TABLE}number-{axis}-repeated", 1))
        indices = range(indices.stop, indices.stop + count)
        yield indices, node


def _iterate_cells(table: Element) -> Iterator[tuple[range, Element, list[tuple[range, Element]]]]:
    """Yield each run of non-empty rows, with its runs of non-empty cells."""
    for row_indices, row in _iterate_runs(table.iter(TABLE + "table-row"), "rows"):
        if runs := [run for run in _iterate_runs(row, "columns") if _has_content(run[1])]:
            yield row_indices, row, runs


def _has_content(cell: Element) -> bool:
    return len(cell) > 0 or VALUE_TYPE in cell.attrib


def _count_cells(table: Element) -> int:
    corners = [(rows.stop, runs[-1][0].stop) for rows, _, runs in _iterate_cells(table)]
    return corners[-1][0] * max(width for _, width in corners) if corners else 0


def _parse_rows(book: Any, table: Element, sheet: Sheet, styles: Styles) -> Iterator[Row]:
    values = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
        skip_empty_area=False
    )
    column_styles = {
        index: column.get(DEFAULT_STYLE)
        for indices, column in _iterate_runs(table.iter(TABLE + "table-column"), "columns")
        for index in indices[:MAX_COLUMNS]
    }
    for row_indices, row, runs in _iterate_cells(table):
        cells = {}
        for indices, cell in runs:
            for index in indices:
                name = cell.get(
                    TABLE + "style-name", row.get(DEFAULT_STYLE, column_styles.get(index))
                )
                # calamine returns neither an error's text nor superscripts.
                is_plain = cell.find("*/{*}span") is None and "error" not in cell.attrib.values()
                is_stored = row_indices.start < len(values) and index < len(values[0])
                value = values[row_indices.start][index] if is_stored else ""
                if not is_plain and isinstance(value, str):
                    value = _get_rich_text(cell, styles)
                if str(value).strip():
                    cells[index] = _get_cell_format(cell, styles[name]).apply(value)
            if span := cell.get(TABLE + "number-rows-spanned"):
                top = row_indices.start
                sheet.merged_ranges.append((top + 1, top + int(span), indices.start))
        for row_index in row_indices:
            if row.get(TABLE + "visibility") in ("collapse", "filter"):
                sheet.hidden_lines.add(row_index + 1)
            yield Row(row_index + 1, cells.copy())


def _get_cell_format(cell: Element, style: dict[str, str]) -> CellFormat:
    is_struck = style.get(STYLE + "text-line-through-style", "none") != "none"
    if cell.get(VALUE_TYPE) == "percentage":
        return CellFormat(is_struck, "%", 100)
    return CellFormat(is_struck, style.get("suffix", ""))


def _get_rich_text(cell: Element, styles: Styles) -> str:
    for node in cell.iter():
        position = styles[node.get(TEXT + "style-name")].get(STYLE + "text-position", "")
        node.text = format_text_run(node.text or "", bool(re.match("super|[1-9]", position)))
        if node.tag.endswith(("}s", "}tab", "}line-break")):
            node.text = " "
    return " ".join("".join(paragraph.itertext()) for paragraph in cell.findall("{*}p"))
