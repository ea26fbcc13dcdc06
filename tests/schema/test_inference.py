"""Tables as people type them, each with its right reading worked by hand."""

import tomllib

import pandas as pd
import pytest

from pavebook import UserError, read_dataset
from tests.reading import get_codes, raises_codes, read_accepted

MIXES = ["Mix,Cement,fc (MPa)", *(f"M{n},{300 + 10 * n},{30 + n}" for n in range(1, 9))]


@pytest.mark.parametrize(
    "headers",
    [
        "Cycle 1,Cycle 2,Cycle 3",
        "σ3 = 14 kPa,σ3 = 28 kPa,σ3 = 41 kPa",
        "3%,5%,7%",
        "0,3,12",
        "20 °C,21 °C,22 °C",
        "Soaked,Unsoaked,Soaked 2",
    ],
)
def test_results_under_different_conditions_are_not_pooled(read, headers):
    lines = ["Mix,Lime (%),UCS (MPa),,", f",,{headers}", "A,2,3.1,2.5,2.1", "B,4,4.2,3.3,2.9"]
    lines += ["C,6,5.3,4.1,3.7"]
    with raises_codes():
        read(*lines)
    with raises_codes("UNLIKE_TARGETS"):
        read(*lines, target="C:E")


@pytest.mark.parametrize(
    ("lines", "ages", "results"),
    [
        (["Lime (%),UCS 0 days (kPa),UCS 7 days (kPa)", "2,110,310"], [0, 7], [110, 310]),
        (["Age,fc (MPa)", "24 h,9", "7 d,21", "1 year,45"], [1, 7, 365], [9, 21, 45]),
        (["Age (mo),fc (MPa)", "1,30", "3,36"], [30, 90], [30, 36]),
        (["w/c,7D,28D", "0.4,30,45"], [7, 28], [30, 45]),
        (["w/c,day_7,day_90", "0.4,30,45"], [7, 90], [30, 45]),
        (["w/c,fc7 (MPa),fc28 (MPa)", "0.4,30,45"], [7, 28], [30, 45]),
        (["w/c,UCS 24h,UCS 4 weeks", "0.4,30,45"], [1, 28], [30, 45]),
        (["w/c,CS 7d (MPa),CS 28d (ksi)", "0.4,30,6"], [7, 28], [30, 41.3685]),
        (["Cement,Curado (días),fc", "300,7,21", "300,28,31"], [7, 28], [21, 31]),
        (["Cement,Lagerung,fc", "300,7,21", "300,28,31"], [7, 28], [21, 31]),
        (["Cement,Échéance (j),fc", "300,7,21", "300,28,31"], [7, 28], [21, 31]),
        (
            ["Cement,Compressive strength (MPa),,,", ",7 days,,28 days,", ",Mean,SD,Mean,SD"]
            + ["300,17,0.7,25,1.0", "350,19,0.8,28,1.1"],
            [7, 28, 7, 28],
            [17, 25, 19, 28],
        ),
        (
            ["Mix,Cement,Age,Strength (MPa),Average (MPa)", "A,300,7,20,21", ",,,22,"]
            + ["A,300,28,30,31", ",,,32,", "B,350,7,25,26", ",,,27,"],
            [7, 7, 28, 28, 7, 7],
            [20, 22, 30, 32, 25, 27],
        ),
    ],
)
def test_ages_are_read_in_days(read, lines, ages, results):
    data = read(*lines)
    assert data.days.tolist() == pytest.approx(ages)
    assert data.y.tolist() == pytest.approx(results, abs=1e-4)


@pytest.mark.parametrize("dates", ["DOC,DOT", "Fecha de vaciado,Fecha de rotura", "Date,Test date"])
def test_dates_without_age_need_review_and_give_age_from(write, dates):
    path = write(f"Cement,{dates},fc", "300,13/1/2024,20/1/2024,21", "350,13/1/2024,10/2/2024,35")
    with raises_codes("AGE_IN_DATES"):
        read_dataset(path)
    assert read_accepted(path).days.tolist() == [7, 28]
    assert read_dataset(path, schema={"age_from": []}).days is None
    assert read_dataset(path, ignore=dates.split(",")[1]).days is None


@pytest.mark.parametrize(
    "date_format",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%d %B %Y",
        "%b %d, %Y",
        "%Y/%m/%d 08:30",
    ],
)
def test_casting_dates_are_parsed(write, date_format):
    dates = pd.date_range("2026-01-05", periods=12, freq="5D")
    table = pd.DataFrame({"Date cast": dates, "Cement": range(300, 312), "fc": [30, 41, 35] * 4})
    data = read_dataset(write(table.to_csv(index=False, date_format=date_format)))
    assert data.dates.tolist() == dates.tolist()


def test_date_format_settles_ambiguous_dates(read):
    lines = ["Date cast,Cement,fc", "01/02/2026,300,30", "03/02/2026,350,40"]
    with raises_codes("AMBIGUOUS_DATES"):
        read(*lines)
    data = read(*lines, schema={"columns": {"Date cast": {"date_format": "%m/%d/%Y"}}})
    assert data.dates.dt.month.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("lines", "groups"),
    [
        (
            ["Ref.,Cement,fc", "[1],300,31", '"""",ditto,33', "[2],350,41", "〃,360,42"],
            [0, 0, 1, 1],
        ),
        (
            ["Ref.,Cement,fc", "[1],300,31", "ibid.,320,33", "[2],350,41", "ibid.,360,42"],
            [0, 0, 1, 1],
        ),
        (
            ["Mix,Cement,fc", "A,300,20", "A,300,21", ",350,30", "B,350,31", "B,350,32"],
            [0, 0, 1, 1, 1],
        ),
        (["Mix,w/c,fc", "A,0.4,51", ",,52", "B,0.5,41", ",,42"], [0, 0, 1, 1]),
        (
            ["Source,Mix,w/c,fc", "a,1,0.4,51", "a,2,0.5,42", "b,3,0.4,55", "b,3,0.4,56"],
            [0, 0, 1, 1],
        ),
        (["Author,Year,w/c,fc", "Li,2015,0.4,51", "Li,2015,0.5,42", "Li,2020,0.4,55"], [0, 0, 1]),
        (
            ["State,Section,PI,CBR", "4,101,9,51", "4,101,7,42", "6,101,5,55", "6,102,3,58"],
            [0, 0, 1, 2],
        ),
        (
            ["Specimen,Lime,Age,UCS", "S1,4,7,90", "S2,4,28,95", "S3,6,7,99", "S4,6,28,105"],
            [0, 0, 1, 1],
        ),
    ],
)
def test_groups_follow_the_labels(read, lines, groups):
    assert read(*lines).groups.factorize()[0].tolist() == groups


def test_similar_group_labels_need_review(write):
    path = write("Source,w/c,fc", "Li et al,0.4,51", "Li et al.,0.5,42", "Wu,0.4,55", "Wu,0.6,31")
    with raises_codes("SIMILAR_LABELS"):
        read_dataset(path)
    assert read_accepted(path).groups.nunique() == 2
    distinct = {"columns": {"Source": {"role": "group", "replace": {"Li et al": "Li et al"}}}}
    assert read_dataset(path, schema=distinct).groups.nunique() == 3


@pytest.mark.parametrize(
    "line",
    ["1,2,3,4", "x̄,325,28,36", "5% fractile,300,28,24", "Specification limit,320,28,30"],
)
def test_line_that_is_no_test_is_skipped(read, line):
    data = read("Mix,Cement,Age,fc (MPa)", line, "A,300,28,31", "B,350,28,41")
    assert data.y.tolist() == [31, 41]
    assert [row.line for row in data.skipped] == [2]


@pytest.mark.parametrize("label", ["Q1", "25%", "Mode", "Characteristic", "Mittel geom.", ""])
@pytest.mark.parametrize("last", [[], ["Median,345,34.5"]])
def test_unknown_row_among_statistics_needs_review(read, label, last):
    with raises_codes("UNLABELLED_STATISTIC"):
        read(*MIXES, "Mean,345,34.5", "SD,24,2.4", f"{label},327,32.7", *last)


def test_rows_after_a_blocks_mean_are_data(read):
    blocks = ["Control mean,345,34.5", "RAC1,300,25", "RAC2,320,27", "RAC mean,310,26"]
    assert read(*MIXES, *blocks).y.tolist()[-3:] == [38, 25, 27]
    assert read(*MIXES, "Mean,345,34.5", "M10,400,41").y.tolist()[-2:] == [38, 41]


def test_stated_exclusions_are_final_and_a_new_statistic_needs_review(read):
    lines = [*MIXES, "Mean,345,34.5", "SD,24,2.4"]
    schema = {"exclude_rows": {"Mix": ["SD"]}}
    with raises_codes("POSSIBLE_STATISTIC"):
        read(*lines, schema=schema)
    assert read(*lines, schema=schema | {"keep_rows": {"Mix": ["Mean"]}}).y.tolist()[-1] == 34.5


@pytest.mark.parametrize(
    ("header", "labels", "code"),
    [
        ("Treatment", ["plain", "acid"], "UNKNOWN_HEADER"),
        ("Remarks", ["plain", "acid"], "CONDITION_IN_LABELS"),
        ("Remarks", ["", "after fire"], "CONDITION_IN_LABELS"),
        ("Mix", ["M{}-28d-1", "M{}-7d-1"], "CONDITION_IN_LABELS"),
        ("Specimen ID", ["M{}D28", "M{}D7"], "CONDITION_IN_LABELS"),
        ("Mix", ["M{} (dry)", "M{} (soaked)"], "CONDITION_IN_LABELS"),
        ("Test", ["Compressive", "Flexural"], "POSSIBLE_INPUT"),
        ("Test date", ["2026-03-09", "2026-03-30"], "AGE_IN_DATES"),
        ("Remarks", ["Soaked", "Unsoaked"], "input"),
        ("Series", ["water cured", "Air cured"], "input"),
        ("Specimen", ["Cube", "Cylinder"], "input"),
        ("Lagerung", ["Wasser", "Luft"], "input"),
        ("Status", ["Pass", "Fail"], "unused"),
        ("Remarks", ["", "honeycombed"], "unused"),
        ("Mix", ["M{}0", "M{}1"], "unused"),
    ],
)
def test_condition_in_words_is_an_input_or_needs_review(read, header, labels, code):
    rows = [
        f"{300 + 20 * n},{label.format(n)},{30 + n + 9 * i}"
        for n in range(6)
        for i, label in enumerate(labels)
    ]
    lines = [f"Cement,{header},fc (MPa)", *rows]
    if code.islower():
        assert (header in read(*lines).inputs) == (code == "input")
    else:
        with raises_codes(code):
            read(*lines)
        assert len(read(*lines, ignore=header).y) == 12


@pytest.mark.parametrize(
    ("header", "factor", "code"),
    [
        ("fc (MPa)", 145, "OUT_OF_RANGE"),
        ("Cement", 0.001, "OUT_OF_RANGE"),
        ("Fly ash (%)", 0.01, "FRACTIONS_AMONG_PERCENTAGES"),
        ("fc (MPa)", 0, "ZERO_RESULT"),
    ],
)
def test_doubtful_values_need_review_until_bounds_are_stated(read, header, factor, code):
    table = pd.DataFrame({"Cement": range(300, 312), "Fly ash (%)": [0, 10, 20, 30] * 3})
    table = table.assign(**{"fc (MPa)": [31, 45, 28, 39, 52, 33] * 2}).astype(float)
    table.loc[9:, header] *= factor
    with raises_codes(code):
        read(table.to_csv(index=False), target="fc", inputs="A:B")
    data = read(table.to_csv(index=False), schema={"columns": {header: {"bounds": [0, 1e4]}}})
    assert data.frame[header].tolist() == pytest.approx(table[header].tolist())


def test_lone_negative_needs_review_and_other_negatives_are_values(read):
    with raises_codes("LONE_NEGATIVE"):
        read("Foo,fc", "3,30", "-999,35", "5,40", inputs="Foo")
    assert read("Foo,fc", "3,30", "-2,35", "-5,40", inputs="Foo").X["Foo"].tolist() == [3, -2, -5]


@pytest.mark.parametrize(
    "lines",
    [
        [
            "Fibre type,Fibre (kg/m3),fc (MPa)",
            "PP,0.6,31",
            "PP,0.9,33",
            "steel,40,38",
            "steel,60,41",
        ],
        ["Cement (%),UCS (kPa)", "0,30", "0,45", "6,1900", "9,3600"],
        ["Fines (%),CBR (%)", "1,95", "1,70", "65,3", "99,2"],
        ["NaOH molarity,fc (MPa)", "8M,31", "10 M,35", "12M,38", "14M,39"],
        ["Cement,Cube 1,Cube 2,Mean (MPa)", "300,30,32,31", "350,40,42,"],
    ],
)
def test_plain_table_needs_no_review(read, lines):
    assert len(read(*lines).y) == 4


def test_gaps_need_review_only_above_a_tenth(read):
    rows = [f"{300 + n},{170 + n % 3},{30 + n}" for n in range(18)]
    assert len(read("Cement,Water,fc", *rows, "400,,41", "410,n/a,44").dropped) == 2
    lines = ["Cement,Water,fc", *rows, "400,,41", "410,n/a,44", "420,,47"]
    with raises_codes("COSTLY_GAPS"):
        read(*lines)
    data = read(*lines, schema={"missing_values": [""]})
    assert len(data.dropped) == 3 and "ROWS_LOST" in get_codes(data)
    assert read(*lines, impute=True).X["Water"].isna().sum() == 3
    assert read(*lines, blank_is_zero="Water").X["Water"].tolist()[-3:] == [0, 0, 0]


def test_fill_zero_leaves_declared_missing_values_missing(read):
    schema = {"columns": {"Slag": {"fill": "zero", "missing_values": ["NS"]}}}
    data = read("Slag,fc", ",30", "NS,35", "50,40", schema=schema)
    assert data.X["Slag"].tolist() == [0, 50]


def test_side_by_side_tables_need_review(write):
    path = write(
        "Mix,Cement,fc (MPa),,Mix,Cement,fc (MPa)", "A,300,31,,C,310,52", "B,350,41,,D,360,58"
    )
    with raises_codes("SIDE_BY_SIDE"):
        read_dataset(path)
    assert read_accepted(path).y.tolist() == [31, 41]


def test_source_label_that_mentions_a_test_is_only_a_label(read):
    lines = ["Source,Lime,ucs_kpa", "CBR of clays,2,300", "CBR of clays,4,500", "UCS study,2,350"]
    assert read(*lines, "UCS study,4,520", target="ucs_kpa").groups.nunique() == 2


def test_thousands_in_rca_are_masses(read):
    data = read("Cement,RCA,fc", '300,"1,020",31.5', '350,"1,100",35.5')
    assert data.X[data.column("recycled_coarse")].tolist() == [1020, 1100]


SOURCES = [
    "Reference,Cement,fc (MPa)",
    *("Kou,300,31", "{0},320,33", "{0},340,36", "Li,310,28", "{0},330,30", "{0},350,35"),
]


@pytest.mark.parametrize("mark", ["", "do", "same", "ditto"])
@pytest.mark.parametrize("entry", ["", 'fill = "down"', 'label = "Paper"'])
def test_partial_entry_keeps_inferred_groups(write, mark, entry):
    path = write(*(line.format(mark) for line in SOURCES))
    path.with_suffix(".pavebook.toml").write_text(f"[columns.Reference]\n{entry}")
    assert read_dataset(path).groups.tolist() == ["Kou"] * 3 + ["Li"] * 3


def test_age_in_footer_or_remark_needs_review(read):
    with raises_codes("AGE_IN_TITLE"):
        read(*MIXES, "All cubes tested at 7 days")
    with raises_codes("AGE_IN_TITLE"):
        read(f"{MIXES[0]},Remarks", *MIXES[1:-1], f"{MIXES[-1]},tested at 7 days")
    assert len(read(*MIXES, "All cubes tested at 28 days").y) == 8


def test_mix_named_like_an_average_is_data(read):
    assert len(read(*MIXES[:5], "AV1,395,41", *MIXES[5:]).y) == 9


def test_bare_result_in_last_row_is_not_filled_down(read):
    assert read(*MIXES, "M9,390,39", "M10,400,40", ",,35.5").y.tolist() == list(range(31, 41))


def test_unmatched_excluded_label_is_reported(write):
    path = write(*MIXES)
    path.with_suffix(".pavebook.toml").write_text('exclude_rows = { Mix = ["M2", "M44"] }')
    data = read_dataset(path)
    assert len(data.y) == 7
    assert [each.values for each in data.diagnostics if each.code.name == "UNMATCHED_LABELS"] == [
        ["M44"]
    ]


def test_age_from_settles_its_headers(write):
    rows = ["0.4,2024-03-01,2024-03-08,30", "0.5,2024-03-01,2024-03-29,35"]
    path = write("w/c,Cast,Tested,fc (MPa)", *rows)
    path.with_suffix(".pavebook.toml").write_text('age_from = ["Cast", "Tested"]')
    assert read_dataset(path).days.tolist() == [7, 28]


def test_proposal_is_valid_toml(read):
    with pytest.raises(UserError) as error:
        read(*MIXES, "All cubes tested at 7 days")
    proposal = str(error.value).partition("Proposed: ")[2].splitlines()[0]
    assert tomllib.loads(proposal) == {"constants": {"age": "7 d"}}


def test_series_is_rejected():
    with pytest.raises(UserError, match="got a Series"):
        read_dataset(pd.Series([1.0, 2.0]))
