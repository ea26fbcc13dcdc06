"""A file is predicted only from data on the same test, in units that are known to agree."""

import shutil
from pathlib import Path

import openpyxl
import pytest
from openpyxl.comments import Comment

from pavebook import UserError
from pavebook.cli.predict import predict
from pavebook.prediction.inputs import read_batches
from pavebook.schema.file import format_schema, get_schema_path
from tests.reading import CASES, accept_draft, raises_codes


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_pair(training_header, *lines, rows=8, **options):
    """Learn from two inputs and a result under the `training_header` headers."""
    tests = [f"{2 + n},{50 + 7 * (n % 3)},{10 + 4 * n}" for n in range(rows)]
    Path("data.csv").write_text("\n".join([training_header, *tests]), encoding="utf-8")
    Path("new.csv").write_text("\n".join(lines), encoding="utf-8")
    return read_batches(Path("new.csv"), Path("data.csv"), **options)


BASE = "Cement (%),Water (kg/m3)"


@pytest.mark.parametrize(
    ("training_header", "asked"),
    [("Soaked CBR", "Unsoaked CBR"), ("CBR at 2.5 mm (%)", "CBR at 5.0 mm (%)")],
)
def test_another_test_stops_and_of_two_columns_the_same_test_is_taken(training_header, asked):
    with raises_codes("OTHER_SETTING"):
        read_pair(f"{BASE},{training_header}", f"{BASE},{asked}", "4,55,")
    both = read_pair(
        f"{BASE},{training_header}", f"{BASE},{asked},{training_header}", "4,55,31,18", "5,55,38,"
    )
    assert both.rows.y[0] == 18 and both.blank.tolist() == [False, True]


@pytest.mark.parametrize(
    ("training_header", "asked"),
    [
        ("Curing temperature (°C)", "Curing temperature (°F)"),
        ("Lime (%)", "Lime (kg/m3)"),
    ],
)
def test_a_unit_that_cannot_be_converted_stops(training_header, asked):
    with raises_codes("INCOMPATIBLE_UNIT"):
        read_pair(
            f"Cement (%),{training_header},UCS (MPa)",
            f"Cement (%),{asked},UCS (MPa)",
            "4,73,",
            inputs="A:B",
        )


def test_a_result_in_an_unknown_unit_stops():
    with raises_codes("PARTIAL_HEADER"):
        read_pair(f"{BASE},UCS (MPa)", f"{BASE},UCS (t/sq ft)", "4,55,")


def test_a_test_that_one_file_names_in_a_column_and_the_other_in_a_header():
    with raises_codes("OTHER_SETTING"):
        read_pair(f"{BASE},Soaked CBR", f"{BASE},Condition,CBR", "4,55,Un-soaked,")
    Path("data.csv").write_text(Path("data.csv").read_text().replace("\n", "\nSoaked,"))
    Path("data.csv").write_text(
        "Condition," + Path("data.csv").read_text().replace("Soaked C", "C")
    )
    Path("new.csv").write_text(f"{BASE},Unsoaked CBR\n4,55,")
    with raises_codes("OTHER_SETTING"):
        read_batches(Path("new.csv"), Path("data.csv"))


def test_direct_tension_is_not_splitting():
    with raises_codes("OTHER_RESULT"):
        read_pair(f"{BASE},Split tensile (MPa)", f"{BASE},Direct tensile strength (MPa)", "4,55,")


def test_a_litre_of_water_is_a_kilogram():
    batches = read_pair(f"{BASE},UCS (MPa)", "Cement (%),Water (l/m3),UCS (MPa)", "4,55,")
    assert batches.X["Water (kg/m3)"].tolist() == [55]


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Lime (%)", (6, 6)),
        ("PI", (10, 25)),
        ("Fibre type", ("steel", "none")),
        ("Freeze-thaw cycles", (12, 12)),
    ],
)
def test_an_input_that_the_data_lacks_stops_until_it_is_ignored(header, values):
    files = [f"{BASE},UCS (MPa)", f"{BASE},{header},UCS (MPa)", *(f"4,55,{v}," for v in values)]
    with pytest.raises(UserError, match="cannot show its effect"):
        read_pair(*files)
    assert read_pair(*files, ignore=[header]).problems.tolist() == ["", ""]
    with pytest.raises(UserError, match='no column "Colour"'):
        read_pair(*files, ignore=[header, "Colour"])


def test_an_absent_ingredient_and_a_ratio_of_the_inputs_do_not_stop():
    lines = [f"{BASE},Slag,w/c,UCS (MPa)", "4,55,0,0.5,", "5,55,0,0.4,"]
    assert read_pair(f"{BASE},UCS (MPa)", *lines).problems.tolist() == ["", ""]


def test_data_with_no_age_answers_only_for_28_days_and_says_so():
    batches = read_pair(f"{BASE},fc (MPa)", f"{BASE},Age,fc (MPa)", "4,55,7,", "4,55,28,")
    assert [bool(problem) for problem in batches.problems] == [True, False]
    assert any("taken to be at 28 days" in note for note in batches.notes)


def test_too_few_results_to_learn_from():
    with pytest.raises(UserError, match="needs 5 results to learn from, and data.csv has 1"):
        read_pair(f"{BASE},fc (MPa)", f"{BASE},fc (MPa)", "4,55,", rows=1)


def test_a_workbooks_numbers_stay_numbers_and_a_comment_on_an_answer_is_not_lost():
    read_pair(f"{BASE},fc (MPa)", f"{BASE},fc (MPa)", "4,55,")
    book = openpyxl.Workbook()
    for row in ([*BASE.split(","), "fc (MPa)"], [0.04, 55, None]):
        book.active.append(row)
    book.active["A2"].number_format = "0%"
    book.save("new.xlsx")
    files = Path("new.xlsx"), Path("data.csv"), Path("out.xlsx")
    for _ in range(2):  # The second run replaces the first's answer.
        predict("", *files)
    answer = openpyxl.load_workbook("out.xlsx")
    share, water, _, predicted, *_ = answer.active[2]
    assert (share.value, water.value) == (0.04, 55) and share.number_format.endswith("%")
    assert predicted.value == pytest.approx(18, rel=0.1)
    predicted.comment = Comment("cast on Monday", "lab")
    answer.save("out.xlsx")
    with pytest.raises(UserError, match="holds more than predictions"):
        predict("", *files)


def read_case(name, data=None, accept=False, **options):
    """Read a case for prediction. With `accept`, its draft's proposals are accepted first."""
    shutil.copy(CASES / name, name)
    if accept:
        get_schema_path(name).write_text(format_schema(accept_draft(name)), encoding="utf-8")
    return read_batches(Path(name), data and CASES.joinpath(data), **options)


@pytest.mark.parametrize(
    ("name", "code", "days"),
    [
        ("age-in-hours.csv", "", [1, 2]),
        ("wide-3-mo.csv", "", [1, 90]),
        ("title-3-days.csv", "AGE_IN_TITLE", [3]),
        ("date-sampled-recipe.csv", "AGE_IN_DATES", [3, 90]),
    ],
)
def test_age_is_read_in_days_or_reviewed(papers_data, name, code, days):
    if code:
        with raises_codes(code):
            read_case(name)
    assert read_case(name, accept=bool(code)).X["Age"].tolist() == pytest.approx(days)


@pytest.mark.parametrize(
    ("name", "message"),
    [("total-water.csv", '"Water".*effective water'), ("cem-iii.csv", '"Cement".*Portland cement')],
)
def test_public_recipes_need_effective_water_and_portland_cement(papers_data, name, message):
    with pytest.raises(UserError, match=message):
        read_case(name)


def test_design_strength_is_no_trial_unreviewed(papers_data):
    with raises_codes("AMBIGUOUS_HEADER"):
        read_case("fck-only.csv", study="strength")


def test_one_test_does_not_fill_anothers_blanks():
    with raises_codes("OTHER_RESULT"):
        read_case("flexural-to-predict.csv", "splitting.csv")


def test_second_file_inherits_entries_and_converts_units():
    Path("data.csv").write_text(
        "Foo (MPa),T,Bar\n" + "".join(f"{n},{7 * n},{n + 9}\n" for n in range(1, 7))
    )
    get_schema_path("data.csv").write_text(
        '[columns]\n"Foo (MPa)".role = "input"\nT = { quantity = "age" }\nBar.role = "target"'
    )
    Path("new.csv").write_text("Age (weeks),Foo (kPa),Bar\n2,3000,\n")
    assert read_batches(Path("new.csv"), Path("data.csv")).X.to_numpy().tolist() == [[3, 14]]


def test_user_label_that_looks_generated_is_joined_and_a_blank_one_is_not():
    rows = [f"mix {n % 2 + 1},{300 + n},{30 + n % 5}" for n in range(8)]
    Path("data.csv").write_text("\n".join(["Lab,Cement,fc", *rows]))
    Path("new.csv").write_text("Lab,Cement,fc\n,320,\nmix 1,310,\nother,330,")
    batches = read_batches(Path("new.csv"), Path("data.csv"), group="Lab")
    assert batches.materials.isin(batches.training.groups).tolist() == [False, True, False]
