"""`pavebook predict` loses no row, overwrites nothing of the user's and pools no materials."""

import io
import shutil
from datetime import time
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from pavebook import UserError, read_dataset
from pavebook.cli import predict as command
from pavebook.datasets.studies import STUDIES
from pavebook.io.writers import encode_xlsx
from pavebook.prediction.inputs import read_batches
from pavebook.schema.file import format_schema, get_schema_path
from tests.reading import CASES, accept_draft

MIXES = pd.read_csv(STUDIES["strength"].example).head(40).rename(columns={"CS": "CS (MPa)"})
NEW = MIXES.head(3).assign(**{"CS (MPa)": ""})


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "print_prediction_report", lambda *_: None)  # It refits the model.
    MIXES.to_csv("strength.csv", index=False)
    pd.read_csv(STUDIES["modulus"].example)[::13].to_csv("modulus.csv", index=False)


def run_predict(file, out="out.csv", study="strength"):
    if isinstance(file, pd.DataFrame):
        file.to_csv("new.csv", index=False)
    source = "new.csv" if isinstance(file, pd.DataFrame) else file
    command.predict(study, Path(source), Path(f"{study}.csv"), Path(out))
    return pd.read_csv(out) if out.endswith(".csv") else pd.read_excel(out, engine="openpyxl")


@pytest.mark.parametrize(
    ("name", "study", "rows"),
    [("sweep-cycles.csv", "modulus", 16), ("row-named-max.csv", "strength", 3)],
)
def test_a_row_to_predict_is_never_a_statistic(name, study, rows):
    assert run_predict(CASES / name, study=study)["predicted"].notna().sum() == rows


def test_lines_that_are_no_data_are_written_too():
    rows = pd.concat([MIXES.head(2), NEW, MIXES.head(1)]).assign(Mix=[*"abcde", "Mean"])
    answers = run_predict(pd.concat([rows, pd.DataFrame({"WC": ["Note: checked"]})]))
    assert answers["predicted"].notna().tolist() == [False] * 2 + [True] * 3 + [False] * 2
    assert (
        answers["WC"].iloc[-1] == "Note: checked"
        and "as a statistic" in answers["warning"].iloc[-2]
    )


def test_a_stacked_sheet_gets_a_line_for_each_row_and_age():
    shutil.copy(CASES / "ages-across.csv", "strength.csv")
    answers = run_predict(pd.DataFrame({"w/c": [0.45, 0.5], "Slag": 30, "7D": [31, ""], "28D": ""}))
    assert answers["Age (days)"].tolist() == [7, 28, 7, 28]
    assert answers["predicted"].notna().tolist() == [False, True, True, True]


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_earlier_answers_are_replaced_unless_they_hold_more_than_the_file(out):
    answers = run_predict(NEW.head(2), out)
    assert len(run_predict(NEW, out)) == 3
    for column, file in [
        ("CS (MPa)", NEW),
        ("CS (MPa)", NEW.drop(columns="CS (MPa)")),
        ("WC", NEW),
        ("Note", NEW),
    ]:
        edited = answers.assign(**{column: 0.77})
        (edited.to_csv if out.endswith(".csv") else edited.to_excel)(out, index=False)
        before = Path(out).read_bytes()
        with pytest.raises(UserError, match="Line .* would be lost"):
            run_predict(file, out)
        assert Path(out).read_bytes() == before


def test_a_workbook_with_an_added_sheet_is_not_replaced():
    shutil.copy(CASES / "predictions-plus-sheet.xlsx", "out.xlsx")
    with pytest.raises(UserError, match="holds more than predictions"):
        run_predict(pd.read_excel("out.xlsx", engine="openpyxl").iloc[:, :-4], "out.xlsx")
    assert Path("out.xlsx").read_bytes() == (CASES / "predictions-plus-sheet.xlsx").read_bytes()


def test_a_group_that_the_file_lacks_stops_and_shared_labels_are_joined():
    MIXES.assign(Pit=list("ABCD") * 10).to_csv("strength.csv", index=False)
    trials = pd.concat([MIXES.head(1), NEW])
    trials.to_csv("new.csv", index=False)
    with pytest.raises(UserError, match='lacks the group "Pit"'):
        read_batches(Path("new.csv"), Path("strength.csv"), group=["Pit"])
    trials.assign(Pit=["b", "B", "Z", "Z"]).to_csv("new.csv", index=False)
    batches = read_batches(Path("new.csv"), Path("strength.csv"), group=["Pit"])
    assert batches.materials.isin(batches.training.groups).tolist() == [True, True, False, False]
    assert '"B" joined' in batches.grouping


@pytest.mark.parametrize(("header", "value"), [("CS", 400), ("CS", 4)])
def test_a_unit_is_not_assumed_for_results_of_another_size(header, value):
    NEW.drop(columns="CS (MPa)").assign(**{header: [value, "", ""]}).to_csv("new.csv", index=False)
    with pytest.raises(UserError, match='no unit in "new.csv"'):
        read_batches(Path("new.csv"), Path("strength.csv"))


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [
        ("design-wc.csv", [55.7, 31.1], 0.06),
        ("air.csv", [42.7, 28.6], 0.06),
        ("alter-std.csv", [3.3, 15.0], 0.1),
        ("uscs16.csv", [60, 4.0], 0.25),
        ("dash-control.csv", [120], 0.1),
        ("author-year.csv", [29.9, 55.5], 0.06),
        ("rejected.csv", [42.7], 0.05),
        ("hidden-rows.xlsx", [42.7], 0.05),
        ("length-change.csv", [-0.0095, -0.0072], 0.3),
    ],
)
def test_own_data_gives_the_formulas_value(name, expected, tolerance):
    path = Path(shutil.copy(CASES / name, name))
    get_schema_path(path).write_text(format_schema(accept_draft(path)), encoding="utf-8")
    command.predict("", path, path, Path("out.xlsx"))
    predicted = pd.read_excel("out.xlsx", engine="openpyxl")["predicted"].dropna()
    assert predicted.tolist()[-len(expected) :] == pytest.approx(expected, rel=tolerance)
    # The schema beside the output reads it as the input was read.
    pd.testing.assert_frame_equal(read_dataset("out.xlsx").frame, read_dataset(path).frame)


def test_time_of_day_is_not_written_as_a_date():
    cell = openpyxl.load_workbook(io.BytesIO(encode_xlsx([[time(9, 30)]]))).active["A1"]
    assert (cell.value, cell.number_format) == (time(9, 30), "hh:mm")
