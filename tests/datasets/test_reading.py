"""The options, the papers' variables, DataFrames, second files and what is said of a table."""

import numpy as np
import pandas as pd
import pytest

from pavebook import (
    Dataset,
    UserError,
    load_dataset,
    load_from_parameters,
    load_table,
    read_dataset,
)
from pavebook.datasets.reading import read_external_dataset
from pavebook.datasets.studies import STUDIES
from pavebook.datasets.writing import write_dataset
from pavebook.resources import get_project_root
from tests.reading import CASES, get_codes, raises_codes

MODULUS = pd.read_csv(STUDIES["modulus"].example).iloc[::11].reset_index(drop=True).astype(float)
STRENGTH = pd.read_csv(STUDIES["strength"].example).head(60).astype(float)
MIXES = pd.DataFrame(
    {
        "Cement (kg/m3)": np.repeat(np.arange(300, 450, 10), 2),
        "Water": np.repeat([170, 185, 160], 10),
        "Age": [7, 28] * 15,
        "Load (psi)": np.random.default_rng(0).integers(3000, 6000, 30),
    }
)
CHOSEN = {"target": "Load (psi)", "inputs": ["Cement (kg/m3)", "Water", "Age"]}


@pytest.fixture(params=["file", "frame"])
def read(request, tmp_path):
    def read_table(table, study="", **options):
        if request.param == "frame":
            return Dataset.from_frame(table, study, **options)
        table.to_csv(tmp_path / "mixes.csv", index=False)
        return read_dataset(tmp_path / "mixes.csv", study, **options)

    return read_table


def set_cells(table, column, values):
    table = table.astype({column: object})
    table.loc[list(values), column] = list(values.values())
    return table


def test_study_variables_take_the_papers_names_order_and_units(read):
    table = pd.DataFrame(
        {
            "No.": range(len(MODULUS)),
            "Resilient modulus (GPa)": MODULUS["Mr"] / 1000,
            "deviator stress [psi]": MODULUS["σd"] * 0.1450377,
            "sigma3, MPa": MODULUS["σ3"] / 1000,
            "DMR (kN/m3)": MODULUS["DMR"],
            "csafr (%)": MODULUS["CSAFR"],
            "W-D": MODULUS["WDC"],
        }
    )
    data = read(table, "modulus")
    pd.testing.assert_frame_equal(data.frame, MODULUS, rtol=1e-6)
    assert data.units == {"DMR": "kN/m³/%", "σ3": "kPa", "σd": "kPa", "Mr": "MPa"}
    assert data.headers["σd"] == "deviator stress [psi]"
    assert {"CONVERTED", "UNUSED_COLUMNS"} <= get_codes(data)


@pytest.mark.parametrize(
    ("column", "header", "factor"),
    [("BDR", "BDR (g/cm³)", 1e-3), ("CS", "CS (ksi)", 0.1450377), ("WC", "W/C (%)", 100)],
)
def test_stated_units_are_converted(read, column, header, factor):
    data = read(STRENGTH.drop(columns=column).assign(**{header: STRENGTH[column] * factor}))
    pd.testing.assert_frame_equal(data.frame, STRENGTH, rtol=1e-6)


@pytest.mark.parametrize(
    ("column", "header", "factor", "code"),
    [
        ("BDR", "BDR", 1e-3, "OUT_OF_RANGE"),
        ("RCA", "RCA (%)", 0.01, "FRACTIONS_AMONG_PERCENTAGES"),
        ("RCA", "RCA (%)", 10, "OUT_OF_RANGE"),
        ("WAN", "WAN", 0.01, "FRACTIONS_AMONG_PERCENTAGES"),
        ("CS", "CS (psi)", 1, "OUT_OF_RANGE"),
        ("CS", "CS (kN)", 1, "UNCERTAIN_TARGET"),
        ("σ3", "σ3", 0.145, "OUT_OF_RANGE"),
    ],
)
def test_study_variable_in_another_unit_needs_review(read, column, header, factor, code):
    table, study = (MODULUS, "modulus") if column in MODULUS else (STRENGTH, "strength")
    with raises_codes(code):
        read(table.drop(columns=column).assign(**{header: table[column] * factor}), study)


def test_chosen_columns_keep_their_names_and_units(read):
    data = read(
        MIXES.rename(columns={"Load (psi)": "f'c (psi)"}), "strength", **CHOSEN | {"target": "F'C"}
    )
    assert (data.target, data.unit, list(data.y)) == ("f'c (psi)", "psi", list(MIXES["Load (psi)"]))
    assert data.label("Cement (kg/m3)") == "Cement (kg/m3)"


def test_options_name_columns_by_letters_and_by_exclusion(read):
    table = MIXES.assign(
        Foo=MIXES["Water"] % 7, No=range(30), Bar=MIXES["Water"] % 9, SD=MIXES["Age"] / 9
    )
    assert list(read(table, target="D:D", inputs="A:C").X) == list(MIXES)[:3]
    assert list(read(table, target="Load", ignore="Foo").X) == [*list(MIXES)[:3], "Bar"]
    assert list(read(table, target="Load", inputs="Water").X) == ["Water", "Age"]
    assert list(read(MIXES, target="Load", ignore="Age").X) == list(MIXES)[:2]


@pytest.mark.parametrize("inputs", ['["Age", "[1]"]', "['Age','[1]']", ["Age", "[1]"]])
def test_options_as_plain_papermill_passes_them(read, inputs):
    table = MIXES.rename(columns={"Load (psi)": "28", "Water": "[1]"})
    data = read(table, target=28, inputs=inputs, group="[1]", blank_is_zero="[]", schema="")
    assert (list(data.X), data.target, data.groups.nunique()) == (["Age", "[1]"], "28", 3)


@pytest.mark.parametrize(
    ("table", "options", "code"),
    [
        (MIXES, {"inputs": ["Watter", "Age"]}, "NO_COLUMN"),
        (MIXES, {"inputs": ["Water", "Load"]}, "CONFLICTING_ROLES"),
        (MIXES, {"inputs": ["Water"], "blank_is_zero": "Cement"}, "FILL_WITHOUT_INPUT"),
        (MIXES.assign(Set=["train", "valid"] * 15), {"split": "Set"}, "INVALID_SPLIT"),
        (MIXES, {"sheet": "Sheet1"}, "NO_SHEET"),
        (MIXES.assign(Water=""), {}, "COSTLY_GAPS"),
        (MIXES.assign(**{"CS 7 days": 20}), {"target": ["Load", "CS 7 days"]}, "UNLIKE_TARGETS"),
    ],
)
def test_mistaken_option_is_refused(read, table, options, code):
    with raises_codes(code):
        read(table, **CHOSEN | options)


def test_split_and_impute(read):
    table = set_cells(MIXES.assign(Set=["Train", "TEST", "train"] * 10), "Water", {0: np.nan})
    data = read(table, **CHOSEN, split="Set", impute=True)
    assert data.is_test.tolist() == [False, True, False] * 10
    assert np.isnan(data.X["Water"][0]) and "IMPUTED" in get_codes(data)


def test_categorical_input_is_encoded_in_x_and_kept_in_frame(read):
    table = MIXES.assign(Fibre=["steel", "None", "Steel ", "PP", "-"] * 6)
    data = read(table, target="Load", inputs=["Fibre", "Water"], blank_is_zero="Fibre")
    assert data.inputs["Fibre"] == ["Fibre = None", "Fibre = PP", "Fibre = steel"]
    assert list(data.X[data.inputs["Fibre"]].sum()) == [12, 6, 12]
    assert data.frame["Fibre"][:5].tolist() == ["steel", "None", "steel", "PP", "None"]


def test_leaks_duplicates_outliers_and_constants_are_pointed_out(read):
    assert read(MIXES, **CHOSEN).notes == ()
    table = set_cells(
        MIXES.assign(Bar=MIXES["Load (psi)"] / 145, Foo=MIXES["Water"], Slag=5), "Foo", {4: 1700}
    )
    data = read(pd.concat([table, table[:1]]), target="Load", inputs=["Foo", "Bar", "Slag"])
    assert {"POSSIBLE_LEAK", "DUPLICATE_ROWS", "OUTLIER", "CONSTANT_INPUTS"} <= get_codes(data)
    assert len(data.warnings) == 2 and data.notes[:2] == data.warnings


def test_groups_come_from_the_option_then_the_study_then_the_mix(read):
    data = read(STRENGTH.assign(Lab=["a", "b"] * 30, Pit=[1, 2, 3] * 20), group=["Lab", "Pit"])
    assert (data.groups.nunique(), data.groups_are_materials) == (6, False)
    for options in ({}, {"inputs": ["WC", "RCA"]}):
        data = read(STRENGTH, **options)
        assert data.groups.nunique() == len(STRENGTH.groupby(["BDN", "WAN"]))
        assert (data.group_rule, data.groups_are_materials) == ("the same BDN and WAN", True)
    data = read(MIXES, **CHOSEN)
    assert list(data.groups.factorize()[0]) == list(np.repeat(range(15), 2))
    assert (data.group_name, data.group_rule) == ("mix", "the same inputs apart from Age")
    assert read(MIXES.assign(Mix="A"), **CHOSEN, group="Mix").groups is None


def test_unlabelled_row_stays_with_its_mix_and_apart_from_user_labels(read):
    table = MIXES.assign(Source=np.repeat(["mix 15", "b", "c"], 10))
    data = read(set_cells(table, "Source", {1: "", 12: "", 28: "", 29: ""}), **CHOSEN)
    assert list(data.groups[:28]) == list(table["Source"][:28])
    assert data.groups[28] == data.groups[29] and data.groups.nunique() == 4


def test_group_option_leaves_a_similar_header_among_the_unused(read):
    table = MIXES.assign(**{"Mix source": list("abc") * 10, "Mix": np.repeat(range(15), 2)})
    assert list(read(table, **CHOSEN, group="Mix source").unused) == ["Mix"]


def test_from_frame_reads_pandas_types():
    frame = MIXES.convert_dtypes().assign(
        Fibre=pd.Categorical(["a", "b"] * 15), Wet=[True, False, True] * 10
    )
    frame = frame.set_axis(pd.Index(list("xyz") * 10, name="Source"))
    data = Dataset.from_frame(frame, target="Load", inputs=["Water", "Fibre", "Wet"])
    assert (list(data.categories), data.groups.nunique()) == (["Fibre", "Wet"], 3)
    assert data.take([2, 0]).y.tolist() == MIXES["Load (psi)"][[2, 0]].tolist()


def test_html_display_escapes_headers():
    data = Dataset.from_frame(MIXES.rename(columns={"Water": "<b>"}), target="Load", inputs="<b>")
    assert "&lt;b&gt;" in data._repr_html_() and "<b>" not in data._repr_html_()


@pytest.mark.parametrize(
    "name", ["cube-register.xlsx", "uscs16.csv", "length-change.csv", "sd-rows.csv"]
)
def test_write_dataset_round_trips(tmp_path, name):
    data = read_dataset(CASES / name)
    write_dataset(data, tmp_path / "copy.csv")
    copy = read_dataset(tmp_path / "copy.csv")
    pd.testing.assert_frame_equal(copy.frame, data.frame)
    assert (copy.units, copy.conditions, copy.group_name) == (
        data.units,
        data.conditions,
        data.group_name,
    )
    assert data.groups is None or copy.groups.tolist() == data.groups.tolist()


def test_external_dataset_takes_the_training_columns_and_units():
    training = Dataset.from_frame(
        pd.DataFrame(
            {"Age (days)": [7, 28], "Fibre (S = steel)": ["S", "G"], "fc (MPa)": [20, 30]}
        ),
        inputs="A:B",
    )
    test = pd.DataFrame(
        {"Strength (ksi)": [2, 4], "Fibre (S = steel)": ["s", "s"], "age_h": [24, 48]}
    )
    data = read_external_dataset(test, training)
    assert list(data.X) == list(training.X)
    assert data.X.to_numpy().tolist() == [[1, 0, 1], [2, 0, 1]]
    assert data.y.tolist() == pytest.approx([13.7895, 27.579], abs=1e-3)
    with raises_codes("MISSING_INPUTS"):
        read_external_dataset(test.drop(columns="age_h"), training)


@pytest.mark.parametrize("delimiter", [",", ";"])
@pytest.mark.parametrize("study", ["modulus", "strength"])
def test_filled_template_needs_no_schema(tmp_path, study, delimiter):
    template_path = get_project_root() / "data" / f"{study}-template.csv"
    with raises_codes("NO_TABLE"):
        read_dataset(template_path)
    rows = pd.read_csv(STUDIES[study].example)
    if study == "strength":
        rows.insert(9, "Shape", "cube")
    tables = (pd.read_csv(template_path, header=None), rows)
    text = "".join(table.to_csv(sep=delimiter, header=False, index=False) for table in tables)
    (tmp_path / "filled.csv").write_text(text)
    data = read_dataset(tmp_path / "filled.csv")
    example = load_dataset(study, "example")
    pd.testing.assert_frame_equal(data.frame, example.frame)
    assert list(data.groups) == list(example.groups)


def test_notebook_parameters_take_a_schema(tmp_path):
    (tmp_path / "s.toml").write_text('columns."Lime (%)".fill = "zero"')
    parameters = {"data_file": str(CASES / "dash-control.csv"), "schema": str(tmp_path / "s.toml")}
    assert len(load_from_parameters(parameters).y) == 25


def test_load_table_lists_the_valid_names():
    with pytest.raises(UserError, match="phoeuk.*yehh"):
        load_table("yehh")
