"""A file as people save it reads like the clean one, or gets a message that names the cause."""

import csv
import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P

from pavebook import UserError, read_dataset
from pavebook.datasets.studies import STUDIES
from pavebook.schema.infer import resolve_schema
from pavebook.schema.model import Context
from pavebook.schema.options import ReadOptions
from tests.reading import accept_draft, raises_codes, read_accepted

CLEAN = pd.read_csv(STUDIES["strength"].example).head(30).astype(float)
HEADER = list(CLEAN)
ROWS = [[f"{value:g}" for value in row] for row in CLEAN.to_numpy()]
UNITS = ["-", "-", "%", "mm", "mm", "kg/m³", "kg/m³", "%", "%", "MPa"]
MEANS = [f"{value:.2f}" for value in CLEAN.mean()]
WORKBOOKS = ["xlsx", "xls", "ods"]


def save_text(directory, rows, delimiter=",", encoding="utf-8", ending="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(rows)
    (directory / "mixes.csv").write_bytes(text.getvalue().encode(encoding))
    return directory / "mixes.csv"


def save_workbook(directory, kind, cells, percent_column=None, merged=()):
    """`cells` maps (row, column) to a value. `merged` holds (first, last) rows of column 0."""
    path = directory / f"mixes.{kind}"
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for (row, column), value in cells.items():
            cell = book.active.cell(row + 1, column + 1, value)
            cell.number_format = "0.0%" if column == percent_column else "General"
        for first, last in merged:
            book.active.merge_cells(f"A{first + 1}:A{last + 1}")
    elif kind == "xls":
        book = xlwt.Workbook()
        sheet, styles = book.add_sheet("Sheet"), [xlwt.easyxf(), xlwt.easyxf(num_format_str="0%")]
        for (row, column), value in cells.items():
            sheet.write(row, column, value, styles[column == percent_column])
        for first, last in merged:
            sheet.merge(first, last, 0, 0)
    else:
        book = OpenDocumentSpreadsheet()
        book.spreadsheet.addElement(make_ods_sheet(cells, percent_column, dict(merged)))
    book.save(str(path))
    return path


def make_ods_sheet(cells, percent_column, merged):
    sheet, at = Table(name="Sheet"), (-1, 0)
    for (row, column), value in sorted(cells.items()):
        if row > at[0]:
            if row > at[0] + 1:
                sheet.addElement(gap := TableRow(numberrowsrepeated=row - at[0] - 1))
                gap.addElement(TableCell())
            sheet.addElement(line := TableRow())
            at = (row, -1)
        if column > at[1] + 1:
            blank = CoveredTableCell if merged else TableCell
            line.addElement(blank(numbercolumnsrepeated=column - at[1] - 1))
        if isinstance(value, str):
            cell = TableCell(valuetype="string")
        else:
            kind = "percentage" if column == percent_column else "float"
            cell = TableCell(valuetype=kind, value=value)
        if column == 0 and row in merged:
            cell.setAttribute("numberrowsspanned", merged[row] - row + 1)
        cell.addElement(P(text=str(value)))
        line.addElement(cell)
        at = (row, column)
    return sheet


def to_cells(table, top=0, left=0):
    rows = [list(table), *table.to_numpy().tolist()]
    return {(top + i, left + j): v for i, row in enumerate(rows) for j, v in enumerate(row)}


def read_table(path):
    return resolve_schema(path, "", ReadOptions(), Context()).table


def get_cells(table):
    return {header: column.cells for header, column in table.columns.items()}


def map_cells(change):
    return [[change(cell) for cell in row] for row in ROWS]


def assert_clean(data):
    np.testing.assert_allclose(np.column_stack([data.X, data.y]), CLEAN)
    assert [*data.X, data.target] == HEADER
    assert data.dropped == ()


FORMS = {
    "padded": [[f" {h} " for h in HEADER], *map_cells(lambda c: f" {c}\xa0")],
    "thousands": [HEADER, *map_cells(lambda c: f"{float(c):,g}")],
    "spaced thousands": [HEADER, *map_cells(lambda c: f"{float(c):,g}".replace(",", "\u202f"))],
    "decimal commas": [HEADER, *map_cells(lambda c: c.replace(".", ","))],
    "continental": [HEADER, *map_cells(lambda c: f"{float(c):,g}".translate({44: 46, 46: 44}))],
    "scientific": [HEADER, *map_cells(lambda c: f"{float(c):.4E}")],
    "units in cells": [HEADER, *([*r[:2], r[2] + "%", *r[3:9], r[9] + " MPa"] for r in ROWS)],
    "titles": [["Mixes, spring; lab 2"], ["Project", "1204"], [], HEADER, *ROWS],
    "band": [["Mix", "", "", "Aggregates", *[""] * 5, "Result"], HEADER, *ROWS],
    "units row": [HEADER, UNITS, *ROWS],
    "units row of dashes": [HEADER, ["-"] * 10, *ROWS],
    "split header": [
        [*HEADER[:5], "Density", "", "Water absorption", "", "CS"],
        [*[""] * 5, "RCA", "NA", "RCA", "NA", ""],
        *ROWS,
    ],
    "empty rows and columns": [[], *(["", *r[:3], "", *r[3:], ""] for r in [HEADER, [], *ROWS])],
    "header repeated": [HEADER, *ROWS[:9], HEADER, *ROWS[9:]],
    "notes below": [HEADER, *ROWS, [], ["Note: cured at 20 °C"], ["Checked"]],
    "average": [HEADER, *ROWS, ["Average", *MEANS[1:]], ["SD", *MEANS[1:]]],
    "labelled average": [["Mix", *HEADER], *(["A", *row] for row in ROWS), ["Mean", *MEANS]],
    "average of replicates": [
        ["Mix", "Cube", *HEADER],
        *(["A", "1", *row] for row in ROWS[:3]),
        ["A", "Avg.", *MEANS],
        *(["B", "2", *row] for row in ROWS[3:]),
    ],
    "subtotals": [
        ["Mix", *HEADER],
        *(["A", *row] for row in ROWS[:3]),
        ["Average", *(f"{value:.2f}" for value in CLEAN[:3].mean())],
        ["SD", *MEANS],
        *(["B", *row] for row in ROWS[3:]),
    ],
    "a grade called average": [
        ["Quality", *HEADER],
        *(["Average" if i % 2 else "Good", *row] for i, row in enumerate(ROWS)),
    ],
    "statistics in the result's column": [HEADER, *ROWS, [*[""] * 8, "Mean", MEANS[9]]],
    "a note between rows": [HEADER, *ROWS[:9], ["Note: new mixer"], *ROWS[9:]],
    "notes in the margin": [HEADER, [*ROWS[0], "", "checked"], [*[""] * 11, "by JB"], *ROWS[1:]],
    "spreads after the values": [HEADER, *([*row[:9], f"{row[9]} +/- 1.5"] for row in ROWS)],
    "upper case": [[header.upper() for header in HEADER], [unit.upper() for unit in UNITS], *ROWS],
    "trailing delimiter": [HEADER, *([*row, ""] for row in ROWS)],
    "reversed": [row[::-1] for row in [HEADER, *ROWS]],
}


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize("form", FORMS)
def test_text_forms_read_like_the_clean_file(tmp_path, form, delimiter):
    assert_clean(read_dataset(save_text(tmp_path, FORMS[form], delimiter), "strength"))


@pytest.mark.parametrize("form", FORMS)
def test_the_same_forms_stored_as_text_in_a_workbook(tmp_path, form):
    cells = {(i, j): v for i, row in enumerate(FORMS[form]) for j, v in enumerate(row) if v}
    assert_clean(read_dataset(save_workbook(tmp_path, "xlsx", cells), "strength"))


@pytest.mark.parametrize(
    ("between", "line"),
    [
        ([[], [f"Sieve {c}" for c in "ABCDEFGHIJ"]], 33),
        ([["Series B"]], 32),
        ([["7 days"]], 32),
        ([["Age (days)", "7"]], 32),
        ([["Note: the rest is in psi"]], 32),
        ([[*[""] * 9, "psi"]], 32),
        ([["Retested"], HEADER], 32),
        ([[*HEADER[:9], "Tensile strength"]], 32),
    ],
)
def test_interrupting_title_needs_review_and_draft_ends_above_it(tmp_path, between, line):
    path = save_text(tmp_path, [HEADER, *ROWS, *between, *ROWS[:5]])
    with raises_codes("INTERRUPTING_TITLE"):
        read_dataset(path, "strength")
    assert accept_draft(path).range == f"A1:{line - 1}"
    assert_clean(read_accepted(path, "strength"))
    assert_clean(read_dataset(path, "strength", cell_range=f"A1:J{line - 1}"))


def test_exclude_lines_joins_blocks_across_a_title(tmp_path):
    path = save_text(tmp_path, [HEADER, *ROWS[:9], ["Series B"], *ROWS[9:]])
    assert_clean(read_dataset(path, schema={"exclude_lines": [11]}))


@pytest.mark.parametrize("last", [[MEANS], [MEANS, ["0.1"] * 10]])
def test_unlabelled_mean_needs_review(tmp_path, last):
    with raises_codes("UNLABELLED_STATISTIC"):
        read_dataset(save_text(tmp_path, [HEADER, *ROWS, *last]), "strength")


def test_a_lone_short_label_is_a_mix_unless_its_result_could_be_a_spread(tmp_path):
    rows = [["Mix", *HEADER], *(["CV" if i == 9 else f"M{i}", *row] for i, row in enumerate(ROWS))]
    assert_clean(read_dataset(save_text(tmp_path, rows), "strength"))
    rows[10][-1] = "2.1"
    with raises_codes("POSSIBLE_STATISTIC"):
        read_dataset(save_text(tmp_path, rows), "strength")


def test_a_mix_that_was_not_tested_is_a_dropped_row(tmp_path):
    rows = [["Mix", *HEADER], *([f"M{i}", *row] for i, row in enumerate(ROWS))]
    rows[10] = rows[10][:1]
    assert [row.line for row in read_dataset(save_text(tmp_path, rows), "strength").skipped] == [11]


def test_transposed_sheet_needs_review_and_reads_with_transpose(tmp_path):
    path = save_text(tmp_path, [["Mixes, spring"], *zip(HEADER, *ROWS, strict=True)])
    with raises_codes("TRANSPOSED"):
        read_dataset(path)
    assert_clean(read_accepted(path))
    assert_clean(read_dataset(path, schema={"transpose": True}))


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_punctuation_in_headers_is_no_delimiter(tmp_path, delimiter):
    names = ["it's; ~a\\b", 'Size, 3/4"', "f'c|d"]
    pd.DataFrame(ROWS).iloc[:, -3:].to_csv(
        tmp_path / "a.csv", sep=delimiter, header=names, index=False
    )
    assert list(get_cells(read_table(tmp_path / "a.csv"))) == names


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8-sig", ["σ", "水泥", "Прочность"]),
        ("utf-16", ["σ", "水泥", "Прочность"]),
        ("cp1252", ["Cement (kg/m³)", "Temp (°C)", "f’c"]),
        ("cp1252", ["Cement (kg/m³)", "Water", "Strength"]),
        ("cp1252", ["Ciment (kg/m³)", "Âge", "Résistance à la compression"]),
        ("cp1252", ["Größtkorn", "Zement", "Würfeldruckfestigkeit (N/mm²)"]),
        ("cp1252", ["Cemento", "Tamaño máximo", "Resistencia a la compresión"]),
        ("cp1252", ["Relação a/c", "Water", "CS"]),
        ("utf-16-le", ["σ", "Water", "Strength"]),
        ("gb18030", ["水泥用量", "水灰比", "抗压强度"]),
    ],
)
def test_encodings(tmp_path, encoding, names):
    path = save_text(tmp_path, [names, *(row[-3:] for row in ROWS)], ";", encoding, "\r\n")
    assert list(get_cells(read_table(path))) == names


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Цемент", "Вода", "Прочность"]),
        ("cp932", ["セメント量", "水比", "圧縮強度"]),
    ],
)
def test_a_wrong_guess_at_the_encoding_names_the_option(tmp_path, encoding, names):
    path = save_text(tmp_path, [names, *(row[-3:] for row in ROWS)], ";", encoding, "\r\n")
    options = {"target": names[2], "inputs": names[:2]}
    with pytest.raises(UserError, match="set encoding"):
        read_dataset(path, **options)
    assert list(read_dataset(path, **options, encoding=encoding).y) == list(CLEAN["CS"])
    with pytest.raises(UserError, match="encoding klingon"):
        read_dataset(path, encoding="klingon")


@pytest.mark.parametrize("kind", WORKBOOKS)
def test_workbook_with_margins_and_percentages(tmp_path, kind):
    cells = {(0, 0): "Trial mixes"} | to_cells(CLEAN.assign(RCA=CLEAN["RCA"] / 100), top=3, left=1)
    path = save_workbook(tmp_path, kind, cells, percent_column=3)
    assert_clean(read_dataset(path, "strength"))
    assert read_table(path).lines.tolist() == list(range(5, 35))


@pytest.mark.parametrize("kind", WORKBOOKS)
def test_merged_cells_cover_their_rows(tmp_path, kind):
    cells = to_cells(CLEAN, left=1) | {(0, 0): "Quarry", (1, 0): "A", (11, 0): "B", (26, 0): "A"}
    path = save_workbook(tmp_path, kind, cells, merged=[(1, 10), (11, 25), (26, 30)])
    groups = read_dataset(path, "strength", group="Quarry").groups
    assert list(groups) == ["A"] * 10 + ["B"] * 15 + ["A"] * 5


def test_merged_group_cells_saved_as_csv(tmp_path):
    rows = [["" if i % 10 else f"Q{i}", *row] for i, row in enumerate(ROWS)]
    data = read_dataset(
        save_text(tmp_path, [["Quarry", *HEADER], *rows]), "strength", group="Quarry"
    )
    assert list(data.groups) == ["Q0"] * 10 + ["Q10"] * 10 + ["Q20"] * 10


def test_sheets(tmp_path):
    path = tmp_path / "mixes.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Sieve": range(99), "Passing": range(99)}).to_excel(book, sheet_name="Sieves")
        CLEAN.to_excel(book, sheet_name="2024", index=False)
    assert_clean(read_dataset(path, "strength"))
    with pd.ExcelWriter(path, mode="a", engine="openpyxl") as book:
        CLEAN.head(25).to_excel(book, sheet_name="Old mixes", index=False)
    with raises_codes("SEVERAL_SHEETS"):
        read_dataset(path, "strength")
    assert_clean(read_dataset(path, "strength", sheet=2024))
    with raises_codes("NO_SHEET"):
        read_dataset(path, "strength", sheet="2025")


def test_an_error_cell_is_not_a_blank(tmp_path):
    path = save_workbook(tmp_path, "xlsx", to_cells(CLEAN) | {(4, 2): "#DIV/0!"})
    with raises_codes("TEXT_AMONG_NUMBERS"):
        read_dataset(path, "strength", blank_is_zero="RCA")
    assert [row.line for row in read_accepted(path, "strength", blank_is_zero="RCA").dropped] == [5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"WC,AC,CS\n", "No table"),
        (b"1,2,3\n4,5,6\n7,8,9\n", "row of headers"),
        (b"Some notes\nand no table\n", "No columns"),
        (b"%PDF-1.7\n1,2,3\n", "not a table"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not a table"),
        (b"PK\x03\x04 and no more", "truncated"),
        (b"\xd0\xcf\x11\xe0 and no more", "truncated"),
        (b'a,b,c\n1,2,3\n4,"5,6\n7,8,9\n1,2,3\n', "Line 3 .* quotation mark"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files(tmp_path, content, message):
    (tmp_path / "mixes.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / "mixes.csv")


@pytest.mark.parametrize(
    "text", ["a,b,c\n1,2,3\n4,1,108,6\n7,8,9\n", "a,b,note\n1,2,\n4,1,108,\n7,8,ok\n"]
)
def test_shifted_cells_need_review(tmp_path, text):
    (tmp_path / "mixes.csv").write_text(text)
    with raises_codes("SHIFTED_CELLS"):
        read_dataset(tmp_path / "mixes.csv", target="a", inputs="b")
    assert read_accepted(tmp_path / "mixes.csv", target="a", inputs="b").y.tolist() == [1, 7]


def test_missing_file_and_directory(tmp_path):
    with pytest.raises(UserError, match="no file"):
        read_table(tmp_path / "mixes.csv")
    with pytest.raises(UserError, match="is a directory"):
        read_table(tmp_path)


def test_a_last_line_that_is_cut_short_is_dropped(tmp_path):
    data = read_dataset(save_text(tmp_path, [HEADER, *ROWS[:-1], ROWS[-1][:4]]), "strength")
    assert [row.line for row in data.dropped] == [31]


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (["1.250", "2.500", "3.750"], "AMBIGUOUS_DECIMAL"),
        (["2,5", "1.250", "3.750"], "AMBIGUOUS_DECIMAL"),
        (["20%", "50%", "0.3"], "FRACTIONS_AMONG_PERCENTAGES"),
    ],
)
def test_ambiguous_numbers_need_review(tmp_path, cells, code):
    with raises_codes(code):
        read_dataset(
            save_text(tmp_path, [["a", "b"], *(["1", cell] for cell in cells)], ";"), target="b"
        )


@pytest.mark.parametrize(("decimal", "expected"), [(".", [1.25, 2.5]), (",", [1250, 2500])])
def test_decimal_settles_ambiguous_numbers(tmp_path, decimal, expected):
    path = save_text(tmp_path, [["a", "b"], ["1", "1.250"], ["1", "2.500"]], ";")
    assert read_dataset(path, target="b", schema={"decimal": decimal}).y.tolist() == expected


def test_limits_on_rows_columns_and_bytes(tmp_path):
    assert len(read_table(save_text(tmp_path, [["a", "b"], *[[1, 2]] * 10_000])).lines) == 10_000
    assert (
        len(read_table(save_text(tmp_path, [[f"c{j}" for j in range(200)], [1] * 200])).columns)
        == 200
    )
    for height, width in [(10_001, 2), (50_000, 2), (2, 201), (2, 5000)]:
        path = save_text(tmp_path, [[f"c{j}" for j in range(width)], *[[1] * width] * height])
        with pytest.raises(UserError, match="10,000 rows and 200 columns"):
            read_table(path)
    path.write_bytes(b"1,2\n" * 6_000_000)
    with pytest.raises(UserError, match="too large"):
        read_table(path)


@pytest.mark.parametrize(
    ("kind", "far"),
    [("xlsx", (1_048_575, 16_383)), ("ods", (20_000, 200)), ("xls", (65_535, 255))],
)
def test_a_stray_far_cell_is_listed_and_costs_nothing(tmp_path, kind, far):
    data = read_dataset(save_workbook(tmp_path, kind, to_cells(CLEAN) | {far: "oops"}), "strength")
    assert_clean(data)
    assert data.skipped == ((far[0] + 1, "beside the table"),)


def test_a_workbook_that_unpacks_to_far_more_is_refused(tmp_path):
    path = save_workbook(tmp_path, "xlsx", to_cells(CLEAN))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 30 * 2**20)
    with pytest.raises(UserError, match="unpacks to 30 MB"):
        read_table(path)


@given(
    values=st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=12),
    decimals=st.sampled_from([1, 2, 4]),
    marks=st.sampled_from([".", ".,", ".'", ",", ",.", ", "]),
    delimiter=st.sampled_from(",;\t"),
)
def test_numbers_survive_any_locale(tmp_path_factory, values, decimals, marks, delimiter):
    numbers = [value / 10**decimals for value in values]
    written = [f"{n:,.{decimals}f}".translate({46: marks[0], 44: marks[1:]}) for n in numbers]
    rows = [["Mix", "Water", "Cement"], *(["A", cell, cell] for cell in written)]
    path = save_text(tmp_path_factory.mktemp("numbers"), rows, delimiter)
    schema = {
        "columns": {"Water": {"role": "target", "quantity": "", "bounds": [-1e9, 1e9]}},
        "exclude_rows": {"Water": []},
    }
    assert read_dataset(path, ignore="Cement", schema=schema).y.tolist() == numbers


@given(
    names=st.lists(st.text("aZσ水é,;\"'<>$*[]\\", min_size=1), min_size=3, max_size=3, unique=True),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_headers_survive(tmp_path_factory, names, delimiter, encoding):
    rows = [names, *(row[-3:] for row in ROWS)]
    table = read_table(save_text(tmp_path_factory.mktemp("headers"), rows, delimiter, encoding))
    assert get_cells(table) == {name: [row[j - 3] for row in ROWS] for j, name in enumerate(names)}


def test_file_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_text(tmp_path, [HEADER, *ROWS]).rename("~tests.csv")
    assert_clean(read_dataset("./~tests.csv"))
    assert_clean(read_dataset("~tests.csv"))


def test_missing_relative_path_is_reported_as_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=re.escape(str(tmp_path / "absent.csv"))):
        read_dataset("absent.csv")
