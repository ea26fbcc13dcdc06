import runpy

import numpy as np
import pandas as pd
import pytest

from pavebook import UserError, load_dataset, read_dataset
from pavebook.analysis.summary import statistics
from pavebook.datasets.papers import get_modulus_split, load_concrete_mixes, load_printed_values
from pavebook.datasets.studies import STUDIES
from pavebook.resources import get_project_root


def mismatches(cells, ours):
    return [
        (name, column)
        for name, row in cells.items()
        for column, cell in zip(ours.columns, row, strict=True)
        if round(ours.loc[name, column], len(cell.partition(".")[2])) != float(cell)
    ]


def test_the_split_gives_all_84_cells_of_the_modulus_table_1(modulus):
    columns = ["Mean", "Median", "Min", "Max", "SD", "Kurtosis", "Skewness"]
    for part, rows in zip(["train", "test"], get_modulus_split(), strict=True):
        ours = statistics(modulus.X.join(modulus.y).iloc[rows])[columns]
        cells = load_printed_values("modulus")["table1"][part]
        assert len(cells) == 6 and mismatches(cells, ours) == []


def test_the_215_rows_give_59_of_the_60_cells_of_the_strength_table_1(strength):
    table = load_printed_values("strength")["table1"]
    ours = statistics(strength.X.join(strength.y), ddof=0)[table["columns"]]
    assert ours.size == 60 and mismatches(table["rows"], ours) == [("BDR", "Median")]


def test_sizes_and_groups(modulus, strength):
    assert (len(modulus.y), modulus.groups.nunique()) == (704, 10)
    assert (len(strength.y), strength.groups.nunique()) == (215, 33)
    share = load_concrete_mixes()["RCA"]
    assert (len(share), (share == 0).sum(), (share == 100).sum()) == (754, 164, 262)


@pytest.mark.parametrize("study", ["modulus", "strength"])
def test_an_example_file_is_what_its_function_makes(study):
    make = runpy.run_path(get_project_root() / "benchmarks" / "synthetic.py")[f"make_{study}"]
    pd.testing.assert_frame_equal(pd.read_csv(STUDIES[study].example), make())
    assert not load_dataset(study, "example").is_paper


def test_the_examples_follow_their_laws():
    base, concrete = (
        pd.read_csv(STUDIES["modulus"].example),
        pd.read_csv(STUDIES["strength"].example),
    )
    assert base.groupby("WDC")["Mr"].mean().is_monotonic_decreasing
    abrams = np.polyfit(concrete["WC"], np.log(concrete["CS"]), 1)[0]
    assert abrams == pytest.approx(-np.log(11), abs=0.5)


def test_a_column_choice_is_not_silently_ignored():
    with pytest.raises(UserError, match="target"):
        load_dataset("modulus", "example", target="DMR", inputs=[])
    with pytest.raises(UserError, match="modulus or strength"):
        load_dataset("strenght", "example")


def test_an_example_read_as_a_file_is_still_synthetic_until_it_is_edited(tmp_path):
    copy = tmp_path / "mixes.csv"
    copy.write_bytes(STUDIES["strength"].example.read_bytes())
    assert read_dataset(copy, "strength").origin == "example"
    pd.read_csv(copy).head(50).to_csv(copy, index=False)
    assert read_dataset(copy, "strength").origin == "user"
