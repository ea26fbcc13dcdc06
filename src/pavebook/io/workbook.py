"""Read an xlsx or xls workbook."""

import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from pavebook.io.formats import CellFormat, format_text_run, parse_number_format
from pavebook.io.sheet import UNCALCULATED, Row, Sheet

STRICT_NAMESPACE = rb"http://purl.oclc.org/ooxml/(\w+)/"
TRANSITIONAL_NAMESPACE = rb"http://schemas.openxmlformats.org/\1/2006/"


def read_xlsx(content: bytes, source: str) -> list[Sheet]:
    """Stream each sheet with openpyxl's private parser.

    Its public readers either load every sheet or omit merged cells and hidden rows.
    """
    from openpyxl import load_workbook
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils import range_boundaries
    from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, WorkSheetParser

    stream = io.BytesIO(content)
    archive = ZipFile(stream)
    manifest = b"".join(archive.read(n) for n in archive.namelist() if n.endswith("workbook.xml"))
    if re.search(STRICT_NAMESPACE, manifest):
        stream = io.BytesIO()
        with ZipFile(stream, "w") as converted:
            for name in archive.namelist():
                member = re.sub(STRICT_NAMESPACE, TRANSITIONAL_NAMESPACE, archive.read(name))
                converted.writestr(name, member)
    # A writer that cannot calculate stores 0 for each formula, and requests a recalculation.
    placeholders = (None, 0) if re.search(rb'fullCalcOnLoad="[1t]', manifest) else (None,)
    book = load_workbook(stream, read_only=True, keep_links=False, rich_text=True)

    def parse_rows(worksheet: Any, sheet: Sheet) -> Iterator[Row]:
        styles = (ReadOnlyCell(worksheet, 0, 0, 0, "n", i) for i in range(len(book._cell_styles)))
        formats = dict(
            enumerate(parse_number_format(s.number_format, s.font.strike) for s in styles)
        )
        parser = WorkSheetParser(
            None,
            worksheet._shared_strings,
            True,
            book.epoch,
            book._date_formats,
            book._timedelta_formats,
            True,
        )
        for _, element in iterparse(worksheet._get_source()):  # Its own loop takes twice as long.
            if element.tag == ROW_TAG:
                line, records = parser.parse_row(element)
                cells = {}
                for record, node in zip(records, element, strict=True):
                    value = record["value"]
                    if isinstance(value, list):
                        value = "".join(map(_format_rich_text, value))
                    # A formula whose value is empty text has the type "str".
                    if (
                        value in placeholders
                        and node.findall(FORMULA_TAG)
                        and node.get("t") != "str"
                    ):
                        value = UNCALCULATED
                    if value is not None and str(value).strip():
                        cell_format = formats.get(record["style_id"]) or CellFormat()
                        cells[record["column"] - 1] = cell_format.apply(value)
                if element.get("hidden") in ("1", "true"):
                    sheet.hidden_lines.add(line)
                yield Row(line, cells)
                element.clear()
            elif element.tag.endswith("}mergeCell"):
                left, top, _, bottom = range_boundaries(element.attrib["ref"])
                sheet.merged_ranges.append((top, bottom, left - 1))

    sheets = []
    for worksheet in book.worksheets:
        sheet = Sheet(source, worksheet.title, is_hidden=worksheet.sheet_state != "visible")
        sheet.rows = parse_rows(worksheet, sheet)
        sheets.append(sheet)
    return sheets


def _format_rich_text(run: Any) -> str:
    is_superscript = not isinstance(run, str) and run.font.vertAlign == "superscript"
    return format_text_run(str(run), is_superscript)


def read_xls(content: bytes, source: str) -> list[Sheet]:
    """Read each sheet with xlrd."""
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    formats = [
        parse_number_format(
            book.format_map[style.format_key].format_str or "",
            book.font_list[style.font_index].struck_out,
        )
        for style in book.xf_list
    ]

    def convert_cell(cell: Any, runs: list[tuple[int, int]] | None) -> Any:
        if runs:  # (start offset, font index)
            cell.value = "".join(
                format_text_run(cell.value[start:stop], book.font_list[font].escapement == 1)
                for (start, font), (stop, _) in pairwise([(0, 0), *runs, (len(cell.value), 0)])
            )
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        return formats[cell.xf_index].apply(cell.value)

    def parse_rows(worksheet: Any) -> Iterator[Row]:
        for row_index, row in enumerate(worksheet.get_rows()):
            cells = {
                index: convert_cell(cell, worksheet.rich_text_runlist_map.get((row_index, index)))
                for index, cell in enumerate(row)
                if str(cell.value).strip()
            }
            yield Row(row_index + 1, cells)

    return [
        Sheet(
            source,
            worksheet.name,
            parse_rows(worksheet),
            worksheet.visibility > 0,
            [(top + 1, bottom, left) for top, bottom, left, _ in worksheet.merged_cells],
            {index + 1 for index, row in worksheet.rowinfo_map.items() if row.hidden},
        )
        for worksheet in book.sheets()
    ]
