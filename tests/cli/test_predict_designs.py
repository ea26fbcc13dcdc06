"""`predict --data` on experiments whose true values follow a formula."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pavebook.cli.predict import predict
from pavebook.resources import get_project_root

CASES = get_project_root() / "tests" / "cases"
FILE = Path("tests.csv")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_tests(table, target, expected, is_blank):
    measured = expected * np.random.default_rng(0).lognormal(0, 0.03, len(table))
    table.assign(**{target: measured.round(1).mask(is_blank)}).to_csv(FILE, index=False)


def predict_blanks(path=FILE, **options):
    predict("", path, path, Path("out.csv"), **options)
    return pd.read_csv("out.csv").dropna(subset="predicted")


@pytest.mark.parametrize(("tested", "age"), [([7, 90], 28), ([3, 28], 7), ([1, 7, 28], 3)])
def test_untested_age_follows_another_gain_curve_and_is_flagged(tested, age):
    design = product([0.35, 0.45, 0.55, 0.65], [0, 15, 30], [*tested, age])
    table = pd.DataFrame(design, columns=["w/c", "Fly ash (%)", "Age"])
    gain = 0.25 * (1 - np.sqrt(28 / table["Age"]))  # EN 1992-1-1, not the predictor's own curve.
    expected = 110 * np.exp(-2 * table["w/c"] - table["Fly ash (%)"] / 150 + gain)
    write_tests(table, "fc (MPa)", expected, table["Age"] == age)
    output = predict_blanks()
    expected = expected[output.index]
    assert expected.between(output["lower"], output["upper"]).all()
    assert output["warning"].str.contains("far from every age").all()
    assert (output["predicted"] / expected).mean() == pytest.approx(1, abs=0.08)


def test_ages_between_1_and_28_days_are_within_8_percent():
    output = predict_blanks(CASES / "age-between.csv")
    expected = pd.Series([18.5, 28.3, 35.4, 38.2], output.index)
    np.testing.assert_allclose(output["predicted"], expected, rtol=0.08)
    assert expected.between(output["lower"], output["upper"]).all()


def test_first_readings_of_specimen_predict_its_others(capsys):
    offsets = [0.8, 1.25, 1, 1.2, 0.85, 1, 1.1, 1.25, 0.7]
    design = product(range(9), [20, 40, 70, 100], [1, 2, 3])
    table = pd.DataFrame(
        [(f"S{n}", 4 + 2 * (n // 3), cell, ratio * cell) for n, cell, ratio in design],
        columns=["Specimen", "Moisture content (%)", "σ3 (kPa)", "σd (kPa)"],
    )
    bulk = 3 * table["σ3 (kPa)"] + table["σd (kPa)"]
    expected = 20 * bulk**0.5 * np.exp(-table["Moisture content (%)"] / 10) * np.repeat(offsets, 12)
    is_blank = (table["Specimen"] == "S8") & (table["σ3 (kPa)"] > 40)
    write_tests(table, "Mr (MPa)", expected, is_blank)
    np.testing.assert_allclose(predict_blanks()["predicted"], expected[is_blank], rtol=0.1)
    assert "Dropped" not in capsys.readouterr().out


def test_step_over_time_is_not_attributed_to_confounded_input(capsys):
    rows = [f"2026-03-02,350,175,{fly_ash}," for fly_ash in (0, 60)]
    FILE.write_text("\n".join([*(CASES / "two-periods.csv").read_text().splitlines(), *rows]))
    output = predict_blanks()
    # Fly ash has no effect, and strength has dropped by a quarter from 110 / 7^0.5.
    np.testing.assert_allclose(output["predicted"], 0.75 * 110 / 7**0.5, rtol=0.04)
    assert (output["upper"] / output["lower"] < 1.3).all()
    printed = capsys.readouterr().out
    assert "most sharply on" in printed
    assert "back-tested" in printed


def test_drift_in_training_data_is_followed():
    assert predict_blanks(CASES / "drift-large.csv")["predicted"].item() == pytest.approx(32, abs=1)


def test_intervals_reach_zero_for_target_with_zeros():
    table = pd.read_csv(CASES / "ucs-zero.csv").rename(columns={"UCS (kPa)": "Retained (kPa)"})
    table.to_csv(FILE, index=False)
    output = predict_blanks(target="Retained (kPa)")
    assert output["lower"].tolist() == [0, 0, 0]
    assert (output["predicted"] < 60).all()


def test_negative_target_is_predicted():
    output = predict_blanks(CASES / "length-change.csv", target="Length change (%)", inputs="A:C")
    np.testing.assert_allclose(output["predicted"], [-0.0095, -0.0072], atol=0.0015)


def test_six_ungrouped_rows_are_enough(capsys):
    table = pd.DataFrame({"w/c": [0.35, 0.4, 0.45, 0.55, 0.6, 0.65, 0.5]})
    write_tests(table, "fc (MPa)", 110 / 7 ** table["w/c"], table["w/c"] == 0.5)
    assert predict_blanks()["predicted"].item() == pytest.approx(110 / 7**0.5, rel=0.05)
    assert "held-out rows" in capsys.readouterr().out
