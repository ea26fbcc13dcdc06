"""A workbook's number means what its format shows."""

import openpyxl
import pytest
import xlsxwriter
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.style import Style, TextProperties
from odf.table import Table, TableCell, TableRow
from odf.text import P, Span
from openpyxl.styles import Font

from pavebook import read_dataset
from tests.reading import accept_draft, raises_codes, read_accepted

ROWS = [["Cement", "Age", "fc (MPa)"], [300, 24, 9], [320, 7, 21], [340, 28, 33], [360, 28, 38]]


def save_workbook(path, struck=(), formats=None, hidden=(), noted=None):
    """`struck` holds (row, column) pairs, and `formats` maps them to number formats.

    `hidden` holds rows. In xls and ods, the cell `noted` gets a raised 1.
    """
    cells = {(i, j): value for i, row in enumerate(ROWS) for j, value in enumerate(row)}
    codes = dict.fromkeys(cells, "General") | (formats or {})
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for (i, j), value in cells.items():
            cell = book.active.cell(i + 1, j + 1, value)
            cell.font, cell.number_format = Font(strike=(i, j) in struck), codes[i, j]
            book.active.row_dimensions[i + 1].hidden = i in hidden
    elif path.suffix == ".xls":
        sheet = (book := xlwt.Workbook()).add_sheet("Sheet", cell_overwrite_ok=True)
        for at, value in cells.items():
            sheet.write(*at, value, xlwt.easyxf(f"font: struck_out {at in struck}", codes[at]))
            sheet.row(at[0]).hidden = at[0] in hidden
        if noted:
            raised = xlwt.easyfont("escapement superscript")
            sheet.write_rich_text(*noted, [str(cells[noted]), ("1", raised)])
    else:
        book, style = OpenDocumentSpreadsheet(), Style(name="struck", family="table-cell")
        style.addElement(TextProperties(textlinethroughstyle="solid"))
        book.automaticstyles.addElement(style)
        book.automaticstyles.addElement(raised := Style(name="raised", family="text"))
        raised.addElement(TextProperties(textposition="33% 58%"))
        book.spreadsheet.addElement(sheet := Table(name="Sheet"))
        for (i, j), value in cells.items():
            if j == 0:
                sheet.addElement(row := TableRow(visibility="filter" if i in hidden else "visible"))
            kind = {"valuetype": "float", "value": value}
            kind = kind if i and (i, j) != noted else {"valuetype": "string"}
            kind |= {"stylename": style} if (i, j) in struck else {}
            row.addElement(cell := TableCell(**kind))
            cell.addElement(paragraph := P(text=value))
            if (i, j) == noted:
                paragraph.addElement(Span(stylename=raised, text="1"))
    book.save(str(path))
    return path


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
@pytest.mark.parametrize("struck", [[(2, 2)], [(2, 0), (2, 1), (2, 2)]])
def test_struck_cells_need_review_and_are_kept_or_dropped(tmp_path, kind, struck):
    path = save_workbook(tmp_path / f"a.{kind}", struck)
    with raises_codes("STRUCK_CELLS"):
        read_dataset(path)
    data = read_accepted(path)
    assert list(data.y) == [9, 33, 38]
    assert [row.line for row in data.dropped] == [3]
    assert list(read_dataset(path, schema={"struck_cells": "keep"}).y) == [9, 21, 33, 38]


def test_most_rows_struck_out_and_a_number_stored_as_text(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "ROWS", [*ROWS, ["380", "28", "41"], [400, 7, 30]])
    path = save_workbook(tmp_path / "a.xlsx", [(i, j) for i in (1, 2, 3, 5) for j in range(3)])
    assert read_accepted(path).X.to_numpy().tolist() == [[360, 28], [400, 7]]


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_number_format_gives_the_displayed_unit_and_scale(tmp_path, kind):
    formats = {(1, 1): '0 "h"', (2, 1): r"0\ \d", (3, 1): '0" days"', (4, 1): '0" days"'}
    formats |= {(1, 2): '0.0," GPa"', (2, 2): "#,##0.0_);(#,##0.0)", (1, 0): '"H"00'}
    data = read_dataset(save_workbook(tmp_path / f"a.{kind}", formats=formats))
    assert list(data.X["Age"]) == pytest.approx([1, 7, 28, 28])
    assert list(data.y) == pytest.approx([9, 21, 33, 38])


@pytest.mark.parametrize("inline", [False, True])
def test_a_raised_digit_is_a_power_or_a_footnote_and_never_part_of_a_number(tmp_path, inline):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"constant_memory": inline}) as book:
        sheet, raised = book.add_worksheet(), book.add_format({"font_script": 1})
        for i, row in enumerate(ROWS):
            sheet.write_row(i, 0, row)
            if i == 0:
                sheet.write_rich_string(0, 0, "Cement (kg/m", raised, "3", ")")
            if i == 2:
                sheet.write_rich_string(2, 2, "21", raised, "1")
    data = read_accepted(tmp_path / "a.xlsx")
    assert list(data.y) == [9, 33, 38]
    assert data.units["Cement (kg/m³)"] == "kg/m³"


@pytest.mark.parametrize("kind", ["xls", "ods"])
def test_a_footnote_mark_is_no_digit_in_the_other_formats(tmp_path, kind):
    path = save_workbook(tmp_path / f"a.{kind}", noted=(2, 2))
    assert accept_draft(path).columns["fc (MPa)"].missing_values == ["21¹"]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_hidden_rows_need_review_and_are_kept_or_dropped(tmp_path, kind):
    path = save_workbook(tmp_path / f"a.{kind}", hidden=[2])
    with raises_codes("HIDDEN_ROWS"):
        read_dataset(path)
    assert list(read_accepted(path).y) == [9, 33, 38]
    assert list(read_dataset(path, schema={"hidden_rows": "keep"}).y) == [9, 21, 33, 38]


@pytest.mark.parametrize("header", ["Slag", "Binder X"])
def test_a_formula_with_no_value_is_never_a_blank(tmp_path, monkeypatch, header):
    rows = [[*row, "=A2/10" if i else header] for i, row in enumerate(ROWS)]
    monkeypatch.setitem(globals(), "ROWS", rows)
    file = save_workbook(tmp_path / "a.xlsx")
    with raises_codes():
        read_dataset(file)
    with raises_codes("UNCALCULATED_FORMULA"):
        read_dataset(file, blank_is_zero=[header], inputs=["Cement", header])
    for options in ({"ignore": [header]}, {"target": "fc", "inputs": "Cement"}):
        assert list(read_dataset(file, **options).y) == [9, 21, 33, 38]


def test_formulas_in_a_footer_need_no_value(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "ROWS", [*ROWS, ["Mean", "=AVERAGE(B2:B5)", "=AVERAGE(C2:C5)"]])
    assert list(read_dataset(save_workbook(tmp_path / "a.xlsx")).y) == [9, 21, 33, 38]
