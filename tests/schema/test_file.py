"""The schema file: validation, precedence and later rows."""

import tomllib

import pytest

from pavebook import UserError, infer_schema, read_dataset
from pavebook.cli.check import write_draft
from pavebook.files import write_atomically
from pavebook.schema.file import format_schema, get_schema_path
from tests.reading import accept_draft, raises_codes

LINES = ["Mix,Lime (%),T,UCS (kPa)", "A,-,7,110", "A,-,28,130", "B,4,7,420", "B,4,28,610"]


@pytest.fixture
def path(write):
    path = write(*LINES)
    get_schema_path(path).write_text(format_schema(accept_draft(path)), encoding="utf-8")
    return path


def append_line(path, line):
    path.write_text(f"{path.read_text()}\n{line}")


def test_init_writes_a_whole_draft_that_stops_until_reviewed(write):
    path = write(*LINES)
    with pytest.raises(UserError, match="pavebook init"):
        read_dataset(path)
    write_draft("", path)
    text = get_schema_path(path).read_text()
    columns = tomllib.loads(text)["columns"]
    assert [entry["role"] for entry in columns.values()] == ["group", "input", "input", "target"]
    assert [header for header in columns if "review" in columns[header]] == ["Lime (%)", "T"]
    with raises_codes("OPEN_ENTRY"):
        read_dataset(path)
    with pytest.raises(UserError, match="never overwritten"):
        write_draft("", path)
    kept = [line for line in text.splitlines() if not line.startswith("review")]
    get_schema_path(path).write_text("\n".join(kept))
    data = read_dataset(path)
    assert (data.X["Lime (%)"].tolist(), data.days.tolist()) == ([0, 0, 4, 4], [7, 28, 7, 28])


def test_added_rows_need_no_edit_but_are_checked(path):
    append_line(path, "C,8,7,700")
    assert len(read_dataset(path).y) == 5
    append_line(path, "C,8,28,broke")
    with raises_codes("TEXT_AMONG_NUMBERS"):
        read_dataset(path)


def test_added_column_is_reviewed_and_missing_column_stops(path):
    path.write_text("\n".join(f"{line},{n or 'Foo'}" for n, line in enumerate(LINES)))
    with raises_codes("UNKNOWN_HEADER"):
        read_dataset(path)
    path.write_text("\n".join(line.partition(",")[2] for line in LINES))
    with raises_codes("NO_COLUMN"):
        read_dataset(path)


def test_constant_unknown_column_is_not_pooled_once_it_varies(write):
    path = write("Lime,Foo,UCS", "2,1,300", "4,1,500")
    schema = accept_draft(path)
    assert list(read_dataset(path, schema=schema).X) == ["Lime"]
    append_line(path, "6,2,900")
    assert list(read_dataset(path, schema=schema).X) == ["Lime", "Foo"]


def test_options_override_the_file(path):
    assert list(read_dataset(path, ignore="T").X) == ["Lime (%)"]
    assert list(read_dataset(path, inputs="T").X) == ["T"]
    assert read_dataset(path, group="T").group_name == "T"
    assert read_dataset(path, target="Lime").target == "Lime (%)"


def test_stated_keys_are_final(read):
    columns = {
        "Cement": {"role": "target", "quantity": "cbr", "unit": "%", "label": "Bearing ratio"},
        "Strength (MPa)": {"role": "input", "quantity": "age", "unit": "h"},
        "Remarks": {"role": "input", "type": "categorical", "condition": True},
    }
    data = read("Cement,Strength (MPa),Remarks", "30,24,1", "40,48,2", schema={"columns": columns})
    assert (data.label(data.target), data.days.tolist()) == ("Bearing ratio (%)", [1, 2])
    assert data.conditions == ("Strength (MPa)", "Remarks = 1", "Remarks = 2")


def test_named_column_does_not_take_a_doubtful_guess(read):
    data = read(*LINES, inputs=["Lime", "T"], blank_is_zero="Lime", ignore="Mix")
    assert data.days is None and not data.mixes_are_known


def test_targets_stack_by_their_stated_ages(read):
    columns = {"early": {"role": "target", "age": "24 h"}, "late": {"role": "target", "age": 28}}
    data = read("w/c,early,late", "0.4,12,45", "0.5,8,", schema={"columns": columns})
    assert (data.days.tolist(), data.y.tolist(), data.dropped) == ([1, 28, 1], [12, 45, 8], ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shet = 'A'", "sheet, encoding.*shet"),
        ("version = 2", "version must be one of"),
        ("header_rows = 'two'", "header_rows must be"),
        ("header_rows = 0", "header_rows must be"),
        ("range = 'A1-D9'", "A5:M120"),
        ("constants = { agee = 7 }", "age, shape.*agee"),
        ("constants = { age = 'soon' }\ncolumns.T.role = 'ignore'", "age must be"),
        ("columns.T.rol = 'input'", "role, quantity.*rol"),
        ("columns.T.role = 'inptu'", "target, input.*inptu"),
        ("columns.T.unit = 'furlongs'", "MPa.*days.*furlongs"),
        ("columns.T.quantity = 'aeg'", "cement.*aeg"),
        ("columns.T.bounds = [5]", "bounds must be"),
        ("columns.T = 3", "columns must be"),
        ("range = ", "cannot be read"),
    ],
)
def test_invalid_schema_names_the_valid_values(write, text, message):
    path = write("Lime (%),T,UCS (kPa)", "2,7,110", "4,7,420")
    get_schema_path(path).write_text(text)
    with pytest.raises(UserError, match=message):
        read_dataset(path)


def test_format_schema_keeps_any_header_as_text(write):
    path = write('Cement,"a ""b""] = \\ σ",fc', "300,1,30", "350,2,40")
    assert 'a "b"] = \\ σ' in tomllib.loads(format_schema(infer_schema(path)))["columns"]


def test_write_atomically_keeps_the_file_mode(tmp_path):
    (path := tmp_path / "private.csv").touch(0o600)
    mode = path.stat().st_mode
    write_atomically(path, b"new")
    assert (path.stat().st_mode, path.read_bytes()) == (mode, b"new")


def test_draft_that_keeps_zeros_still_bounds_the_rest(write):
    path = write("Lime,fc (MPa)", "0,0", "2,0", "4,12", "6,4800")
    schema = accept_draft(path)
    assert schema.columns["fc (MPa)"].bounds == [0, 300]
    append_line(path, "8,5 kN")
    with raises_codes("TEXT_AMONG_NUMBERS"):
        read_dataset(path, schema=schema)
