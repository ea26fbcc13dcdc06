"""Public tables as their owners saved them, and the papers' files."""

import json

import pandas as pd
import pytest

from pavebook import UserError, read_dataset
from pavebook.datasets.sources import fetch
from pavebook.schema.cells import format_cell
from tests.reading import accept_draft

# Each table, and whether it is read with no schema and no option.
TABLES = {
    "field/boxcrete.csv": False,
    "field/mr_biochar.xlsx": True,
    "field/rac_ggbs_dashes.csv": False,
    "field/rac_jayasuriya2021.csv": False,
    "field/rac_rubberized.csv": True,
    "field/rac_xie2020.csv": False,
    "field/uci_yeh_decimal_comma_es.csv": True,
    "field/uci_yeh_semicolon.csv": True,
    "more/lc3_full.ods": True,
    "more/lc3_wide.xlsx": True,
    "more/mr_dnit_one_specimen.xlsx": True,
    "more/mr_ltpp_unbound.csv": False,
    "more/onepart_geopolymer.csv": True,
    "more/rac_phoeuk2023.csv": False,
    "more/ucs_cement_soils.csv": False,
    "wider/cracked-carbonation.csv": True,
    "wider/fhwa-rutting.xlsx": False,
    "wider/plastic-asphalt-marshall.xlsx": False,
    "wider/slump.csv": True,
    "wider/steel-slag-geopolymer-zh.xlsx": False,
    "wider/us-lime-cement-ucs.xlsx": False,
    "wider/vietnam-soil-cement-ucs.csv": False,
}


def get_index_entry(path):
    index = json.loads(path.with_name("index.json").read_text("utf-8"))
    return next(entry for entry in index if entry["file"] == path.name)


@pytest.mark.parametrize("name", TABLES)
def test_edited_draft_gives_the_indexed_rows_and_means(field_tables, name):
    path = field_tables.parent / name
    entry = get_index_entry(path)
    target, *inputs = map(format_cell, [entry["target"], *entry["inputs"]])
    schema = accept_draft(path, sheet=entry["sheet"])
    # The index counts the rows in which the target is positive and every input has a value.
    schema.missing_values = ["", "-", "NS"]
    for header, column in schema.columns.items():
        column.role = "target" if header == target else "input" if header in inputs else "ignore"
        column.fill = column.age = column.group = None
        column.replace = {}
        column.bounds = [1e-9 if header == target else -1e9, float("inf")]
    data = read_dataset(path, schema=schema)
    means = entry.get("means") or {target: entry["target_mean"]}
    assert len(data.y) == entry["complete_rows"]
    assert {h: data.frame[h].mean() for h in means} == pytest.approx(means, abs=0.006)


@pytest.mark.parametrize("name", TABLES)
def test_table_without_schema_gives_the_right_target_or_a_review(field_tables, name):
    path = field_tables.parent / name
    entry = get_index_entry(path)
    if not TABLES[name]:
        with pytest.raises(UserError, match="needs review"):
            read_dataset(path)
    if name not in ("wider/fhwa-rutting.xlsx", "wider/plastic-asphalt-marshall.xlsx"):
        schema = read_dataset(path).schema if TABLES[name] else accept_draft(path)
        assert format_cell(entry["target"]) in schema.get_headers("target")
        leaks = {"Mix Number", "year", "Strength1 (psi)", "STD", "7D", "RESILIENT_MODULUS_K1"}
        assert leaks.isdisjoint(schema.get_headers("input"))


def test_transposed_block_reads_with_range_and_transpose(field_tables):
    path = field_tables.parent / "wider/hma-dynamic-modulus.csv"
    data = read_dataset(
        path,
        schema={
            "range": "A28:G29",
            "transpose": True,
            "columns": {"Column A": {"quantity": "frequency"}},
        },
    )
    assert data.X["Column A"].tolist() == [25, 10, 5, 1, 0.5, 0.1]
    assert data.y.mean() == pytest.approx(get_index_entry(path)["target_mean"])


def test_ltpp_sections_need_their_state_and_class_codes_are_labels(field_tables):
    path = field_tables.parent / "more/mr_ltpp_unbound.csv"
    assert read_dataset(path, schema=(schema := accept_draft(path))).groups.nunique() == 31
    assert schema.columns["AASHTO_SOIL_CLASS"].type == "categorical"


def test_line_that_lacks_one_age_is_not_dropped(field_tables):
    data = read_dataset(field_tables.parent / "more/lc3_wide.xlsx")
    assert {row.line for row in data.dropped}.isdisjoint(data.lines.tolist())


def test_papers_files_need_no_schema(modulus):
    pd.testing.assert_frame_equal(
        read_dataset(fetch("dataset.xlsx"), "modulus").frame, modulus.frame
    )
    names = ["ISARCHackathonDataset_O1.csv", "test_hackathon_2023.csv"]
    parts = [read_dataset(fetch(name), "strength") for name in names]
    assert sum(len(part.y) for part in parts) == 241
    assert sum(len(part.y) + len(part.dropped) for part in parts) == 754
