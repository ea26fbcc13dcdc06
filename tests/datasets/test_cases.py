"""The invented files in tests/cases, each of which stands for a kind of sheet."""

import pandas as pd
import pytest

from pavebook import UserError, read_dataset
from tests.reading import CASES, accept_draft, raises_codes, read_accepted

KSI = 6.894757  # MPa


def read_case(name, study="", **options):
    return read_dataset(CASES / name, study, **options)


@pytest.mark.parametrize(
    ("name", "study", "row_count", "group_count"),
    [
        ("text-row.csv", "strength", 208, 30),
        ("sd-rows.csv", "strength", 63, 6),
        ("series-average.csv", "strength", 42, 6),
        ("dmr-per-specimen.csv", "modulus", 640, 8),
        ("label-on-first-row.csv", "strength", 36, 6),
        ("ages-across.csv", "strength", 48, 24),
        ("cube-register.xlsx", "strength", 366, 62),
        ("plus-minus.csv", "strength", 42, 6),
        ("two-ages.csv", "strength", 84, 6),
        ("long-log-sheet.xlsx", "strength", 30, 4),
        ("wide-other-sheet.ods", "strength", 36, 6),
        ("sigma-gbk.csv", "modulus", 50, 8),
        ("dynamic-modulus.csv", "", 24, 3),
        ("formula-pass.xlsx", "", 24, 12),
        ("groesstkorn.csv", "", 24, 12),
        ("month-M.csv", "", 48, 12),
        ("nfd-source.csv", "", 18, 3),
        ("author-year.csv", "", 36, 6),
    ],
)
def test_case_needs_no_schema(name, study, row_count, group_count):
    for data in (read_case(name, study), read_case(name), read_accepted(CASES / name, study)):
        assert (len(data.y), data.groups.nunique()) == (row_count, group_count)


@pytest.mark.parametrize(
    ("name", "code", "row_count"),
    [
        ("titled-second-table.csv", "INTERRUPTING_TITLE", 24),
        ("header-again-ksi.csv", "INTERRUPTING_TITLE", 24),
        ("two-ksi-cells.csv", "PARTLY_STATED_UNIT", None),
        ("design-strength.csv", "UNCERTAIN_TARGET", None),
        ("soil-cbr.csv", "UNCERTAIN_TARGET", None),
        ("not-stated-placeholder.csv", "TEXT_AMONG_NUMBERS", 11),
        ("cement-class.csv", "TEXT_AMONG_NUMBERS", 48),
        ("blank-age.csv", "COSTLY_GAPS", 72),
        ("one-source-in-kgf.csv", "OUT_OF_RANGE", 40),
        ("mr-scale-in-unit.csv", "UNKNOWN_UNIT", 15),
        ("compound-units.csv", "UNKNOWN_UNIT", 12),
        ("formula-cached-zero.xlsx", "UNCALCULATED_FORMULA", 12),
        ("trailing-minus.csv", "TEXT_AMONG_NUMBERS", 6),
        ("depth-read-as-age.csv", "PARTIAL_HEADER", 18),
        ("fck-only.csv", "AMBIGUOUS_HEADER", 2),
        ("hidden-rows.xlsx", "HIDDEN_ROWS", 32),
        ("rejected.csv", "REJECTED_ROWS", 32),
        ("dash-control.csv", "DASH_IN_AMOUNT", 25),
        ("ucs-zero.csv", "ZERO_RESULT", 48),
    ],
)
def test_case_needs_review_and_reads_by_its_draft(name, code, row_count):
    with raises_codes(code):
        read_case(name)
    assert len(read_accepted(CASES / name).y) == (row_count or len(pd.read_csv(CASES / name)))


@pytest.mark.parametrize(
    ("name", "options", "row_count"),
    [
        ("not-stated-placeholder.csv", {"impute": True, "schema": {"missing_values": ["NS"]}}, 12),
        ("cement-type-1L.csv", {}, 48),
        ("zero-slump.csv", {"target": "C:C"}, 12),
        ("strict.xlsx", {"schema": {"struck_cells": "keep"}}, 24),
        ("header-line-break.ods", {"schema": {"struck_cells": "keep"}}, 24),
        (
            "trailing-minus.csv",
            {"schema": {"columns": {"Temperature (°C)": {"replace": {"5.5-": -5.5}}}}},
            12,
        ),
        ("header-again-ksi.csv", {"cell_range": "A26:K44"}, 18),
    ],
)
def test_case_gives_every_row(name, options, row_count):
    assert len(read_case(name, **options).y) == row_count


def test_ods_that_expands_past_the_limit_is_refused():
    with pytest.raises(UserError, match="over 5,000,000 cells"):
        read_case("repeated-sheets.ods")


def test_error_names_the_sheet_that_was_read_and_the_others():
    with pytest.raises(UserError, match='Sheet "Curves" was read, and not "Results"'):
        read_case("error-omits-sheet.xlsx")


def test_every_line_is_accounted_for():
    assert [row.line for row in read_case("text-row.csv").skipped] == [62]
    data = read_case("sd-rows.csv")
    table = pd.read_csv(CASES / "sd-rows.csv")
    is_specimen = table["Specimen"].str.isdigit()
    assert list(data.y) == list(table["CS"][is_specimen])
    assert [row.line for row in data.skipped] == list(table.index[~is_specimen] + 2)


def test_units_above_in_a_band_and_in_a_column():
    above = read_case("unit-above.csv", "modulus")
    assert (above.y[0], above.X["σd"][0], above.unit) == (pytest.approx(514 * KSI), 70, "MPa")
    band = read_case("unit-in-band.csv", "modulus")
    assert (band.y[1], *band.X.loc[1, ["σ3", "σd"]]) == pytest.approx(
        (613 * KSI, 22.8 * KSI, 30.5 * KSI)
    )
    table = pd.read_csv(CASES / "unit-column.csv")
    expected = table["CS"] * table["Unit"].map({"ksi": KSI, "MPa": 1})
    for data in (read_case("unit-column.csv"), read_accepted(CASES / "unit-column.csv")):
        assert list(data.y) == pytest.approx(list(expected))


def test_units_that_cells_display():
    assert read_case("format-mixed-units.xlsx").y.iloc[-1] == pytest.approx(6.57 * KSI)
    assert read_case("age-format.ods").days[:3].tolist() == [1, 28, 0.5]
    assert read_case("age-duration.xlsx").days[:3].tolist() == [1, 3, 0.5]
    assert read_case("month-M.csv").days[:4].tolist() == [7, 28, 90, 180]
    assert read_accepted(CASES / "compound-units.csv").unit == "1/kPa"
    assert read_case("mr-scale-in-unit.csv", target="C:C").unit == ""
    assert read_case("psi-unlabelled.csv").unit == read_case("kgf-unlabelled.csv").unit == ""


def test_roles_and_values():
    soil = read_case("fines-as-fc.csv", "strength")
    assert (soil.target, soil.quantities["FC"]) == ("qu (kPa)", "fines_content")
    assert list(read_case("t307.csv", "modulus").X) == ["σ3", "σd"]
    assert read_case("rounding-residue.csv").X["Gravel"][:3].tolist() == [0, 0, 0]
    assert "Größtkorn" in read_case("groesstkorn.csv").X
    assert read_case("length-change.csv").y[0] == -0.0053
    assert len(read_case("uscs16.csv").categories["USCS"]) == 16
    forced = read_case(
        "rate-jitter-forced-input.csv", target="CT Index", inputs="A:B", ignore="E:E"
    )
    assert list(forced.inputs) == ["Lane", "Lab Aging"]


def test_struck_replicate_does_not_count_through_its_average():
    data = read_accepted(CASES / "struck-average.xlsx")
    assert data.y[data.groups == "M0"].mean() == pytest.approx(39.45)


def test_age_that_the_user_names_joins_each_mix():
    columns = {"T": {"quantity": "age"}, "CTR": {"condition": False}}
    data = read_case("unrecognised-age-splits-mix.csv", schema={"columns": columns})
    assert (data.group_name, data.groups.nunique()) == ("mix", 4)
    assert read_case("unrecognised-age-splits-mix.csv", inputs="A:C").group_name != "mix"


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("replicates-as-inputs.xlsx", ["Binder (%)"]),
        ("leak-efficiency.csv", ["Cement (kg/m3)", "Water (kg/m3)", "Sand (kg/m3)"]),
    ],
)
def test_draft_proposes_no_leak(name, inputs):
    assert accept_draft(CASES / name).get_headers("input") == inputs
