"""`pavebook predict`, on files as an engineer would write them."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from pavebook import UserError, read_dataset
from pavebook.cli.predict import predict
from pavebook.prediction import answers
from pavebook.prediction.inputs import read_batches
from pavebook.prediction.model import ModelDesign
from pavebook.resources import get_project_root

HEADER = "Lab,w/b,Age (days),Fibre,Strength (MPa)"
COLUMNS = {"target": "Strength", "inputs": ["w/b", "Age", "Fibre"], "group": ["Lab"]}
MIXES = "WC,AC,RCA,NMR,NMN,BDR,BDN,WAR,WAN"


def compute_strength(ratio, age):
    return 120 / 9**ratio * (age / 28) ** 0.2


@pytest.fixture(autouse=True)
def lab_directory(tmp_path, monkeypatch):
    """Work in a directory that holds ten laboratories' results."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = [HEADER]
    for name, level in zip("ABCDEFGHIJ", rng.lognormal(0, 0.2, 10), strict=True):
        for ratio, age in [(0.4, 7), (0.6, 7), (0.4, 28), (0.5, 28), (0.6, 28)]:
            strength = level * compute_strength(ratio, age) * rng.lognormal(0, 0.03)
            rows.append(f"{name},{ratio},{age},{rng.choice(['steel', 'none'])},{strength:.1f}")
    Path("lab.csv").write_text("\n".join(rows))


@pytest.fixture
def skip_error_estimate(monkeypatch):
    """Skip the cross-validation, which other tests cover."""
    monkeypatch.setattr(answers, "estimate_error", lambda data: pd.DataFrame())


def run_predict(*rows, header=HEADER, data="lab.csv", out="out.csv", **columns):
    Path("new.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    options = COLUMNS | columns if data else columns
    predict("strength", Path("new.csv"), data and Path(data), Path(out), **options)
    if out.endswith(".csv"):
        output = pd.read_csv(out, sep=";" if ";" in header else ",", dtype={"warning": str})
        return output.fillna({"warning": ""})
    return openpyxl.load_workbook(out).active


def test_trial_corrects_only_its_material(capsys):
    output = run_predict(
        f"Y,0.4,28,none,{1.3 * compute_strength(0.4, 28):.1f}", "Y,0.6,7,none,", "Z,0.6,7,none,"
    )
    assert list(output) == [*HEADER.split(","), "predicted", "lower", "upper", "warning"]
    assert np.isnan(output["predicted"][0]) and set(output["warning"]) == {""}
    assert output["predicted"][1] == pytest.approx(1.3 * compute_strength(0.6, 7), rel=0.08)
    width = output["upper"] - output["lower"]
    assert width[1] < width[2] / 2
    printed = capsys.readouterr().out
    assert "held-out groups" in printed and "below the lower bound" in printed
    assert "No trial shares the material of line 4" in printed


def fit_estimator():
    """Return the laboratories' features and the estimator, with each mix nested in its lab."""
    data = read_dataset("lab.csv", "strength", **COLUMNS)
    design = ModelDesign(data)
    X = design.compute_features(data.X)
    groups = np.column_stack([data.groups, data.mixes])
    return X, groups, design.make_regressor(0).fit(X, data.y, groups)


def test_named_material_joins_training_group(skip_error_estimate, capsys):
    X, groups, model = fit_estimator()
    row = Path("lab.csv").read_text().splitlines()[1].rpartition(",")[0] + ","
    output = run_predict(row, row.replace("A", "Z"))[["lower", "upper"]]
    bounds = [model.predict_interval(X[:1], labels)[0] for labels in (groups[:1], None)]
    np.testing.assert_allclose(output, bounds, rtol=1e-3)
    assert '"A" joined the rows with that label in lab.csv' in capsys.readouterr().out


def test_output_uses_file_unit(skip_error_estimate):
    row = "Z,0.4,7,none,"
    metric = run_predict("Z,0.5,28,none,50", row)
    psi = run_predict("Z,0.5,28,none,7252", row, header=HEADER.replace("MPa", "psi"), out="psi.csv")
    assert psi["predicted"][1] == pytest.approx(145.04 * metric["predicted"][1], rel=1e-3)


def test_invalid_rows_keep_order_and_get_warning():
    rows = ["Z,0.6,28,none,", "Z,0.62,28,none,", "Z,,28,none,", "Z,0.5,28,glass,"]
    rows += ["Z,0.5,28,none,-4", "Y,0.5,28,none,400"]
    with pytest.raises(UserError, match='needs review:\n.*"-4" and "400"'):
        run_predict(*rows)
    Path("new.pavebook.toml").write_text('[columns."Strength (MPa)"]\nbounds = [1, 500]')
    output = run_predict(*rows)
    assert output["predicted"].notna().tolist() == [True, True] + [False] * 4
    causes = ["", "w/b 0.62 is outside", "w/b is missing", "glass", "from 1 to 500", "check it"]
    assert all(cause in warning for cause, warning in zip(causes, output["warning"], strict=True))
    width = output["upper"] - output["lower"]
    assert width[1] > 1.3 * width[0] and output["lower"][1] > 0


def test_constant_training_input_is_checked():
    pd.read_csv("lab.csv").assign(Heat=20, Cure="wet").to_csv("lab.csv", index=False)
    rows = [f"Z,0.5,28,none,,{rest}" for rest in ("20,wet", "60,wet", "20,dry")]
    output = run_predict(
        *rows, header=f"{HEADER},Heat,Cure", inputs=[*COLUMNS["inputs"], "Heat", "Cure"]
    )
    assert output["warning"][0] == ""
    assert "Heat 60 is outside" in output["warning"][1] and '"dry"' in output["warning"][2]


def test_self_trained_file_counts_rows_once():
    rows = Path("lab.csv").read_text().splitlines()[1:]
    output = run_predict(*rows, rows[3].rpartition(",")[0] + ",", data="new.csv")
    X, groups, model = fit_estimator()
    bounds = model.predict_interval(X[3:4], groups[3:4])
    np.testing.assert_allclose(output[["lower", "upper"]][-1:], bounds, rtol=1e-3)


@pytest.mark.parametrize(
    ("trained", "asked", "zeros", "warning"),
    [
        ("", "", [], ""),
        ("", "20", [], ""),
        ("20", "20", [], ""),
        ("20", "10", [], "NMN 10 mm is outside the training range, 20 to 20"),
        ("", "10", ["NMN"], "NMN 10 mm is outside the training range, 0 to 0"),
    ],
)
def test_constant_input_is_checked_and_empty_input_ignored(
    skip_error_estimate, trained, asked, zeros, warning
):
    mixes = pd.read_csv(get_project_root() / "data" / "strength-example.csv").head(40)
    mixes.assign(NMN=trained).to_csv("tests.csv", index=False)
    mixes.head(1).assign(NMN=asked, CS="").to_csv("new.csv", index=False)
    predict("strength", Path("new.csv"), Path("tests.csv"), Path("out.csv"), blank_is_zero=zeros)
    (output,) = pd.read_csv("out.csv", keep_default_na=False).itertuples()
    assert output.warning == warning and output.lower < mixes["CS"][0] < output.upper


def test_full_disk_keeps_previous_output(skip_error_estimate, fill_disk):
    run_predict("Z,0.5,28,none,")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with fill_disk(), pytest.raises(UserError, match="No space left"):
        run_predict("Z,0.5,28,none,")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_output_keeps_text_and_dialect(skip_error_estimate, capsys):
    rows = ["=1+1,0.55,28,none,,007", "[red]Z,0.5,28,none,,-5"]
    header = f"{HEADER},lower"
    output = run_predict(*rows, header=header)
    assert output["Lab"].tolist() == ["'=1+1", "[red]Z"]
    assert output["lower (earlier)"].tolist() == [7, -5]
    cells = run_predict(*rows, header=header, out="out.xlsx")[2]
    assert [cell.value for cell in cells[:6]] == ["=1+1", 0.55, 28, "none", None, "007"]
    assert cells[0].data_type == "s" and cells[6].value == output["predicted"][0]
    european = run_predict("Z;0,55;28;none;", header=HEADER.replace(",", ";"), out="european.csv")
    assert european["predicted"][0] == str(output["predicted"][0]).replace(".", ",")


def test_only_previous_predictions_are_overwritten(skip_error_estimate):
    output = run_predict("Z,0.5,28,none,")
    assert len(run_predict("Z,0.5,28,none,", "Z,0.4,28,none,")) == 2
    output.assign(**{"Strength (MPa)": 40}).to_csv("out.csv", index=False)
    Path("notes.csv").write_text("mine")
    Path("new-predicted.csv").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for out in ("new.csv", "lab.csv", "notes.csv", "out.csv", "out.pdf"):
        with pytest.raises(UserError, match="--out"):
            predict("strength", Path("new.csv"), Path("lab.csv"), Path(out), **COLUMNS)
    predict("strength", Path("new.csv"), Path("lab.csv"), None, **COLUMNS)
    assert Path("new-predicted-2.csv").exists()
    assert {path: path.read_bytes() for path in before} == before


def test_errors_name_the_mistake():
    with pytest.raises(UserError, match="nothing to predict"):
        run_predict("Z,0.5,28,none,40")
    with pytest.raises(UserError, match='no column for "Fibre"'):
        run_predict("Z,0.5,28,", header=HEADER.replace("Fibre,", ""))
    with pytest.raises(UserError, match='it is in "kN"'):
        run_predict("Z,0.5,28,none,", header=HEADER.replace("MPa", "kN"))
    with pytest.raises(UserError, match="--input needs --data"):
        run_predict("Z,0.5,28,none,", data=None, inputs=["w/b"])


def test_missing_public_data_suggests_data_option(monkeypatch, tmp_path):
    monkeypatch.setenv("PAVEBOOK_DATA_DIR", str(tmp_path))
    with pytest.raises(UserError, match="--data"):
        run_predict("0.5,3,50,20,20,2400,2650,5,1", header=MIXES, data=None)
    assert not Path("out.csv").exists()


def test_single_age_data_rejects_other_age(skip_error_estimate):
    pd.read_csv("lab.csv").query("`Age (days)` == 28").to_csv("lab.csv", index=False)
    output = run_predict("Z,0.5,7,none,30", "Z,0.5,7,none,", "Z,0.5,28,none,")
    assert output["predicted"].notna().tolist() == [False, False, True]
    assert output["predicted"][2] == pytest.approx(40, rel=0.15) and "28" in output["warning"][1]


def test_modulus_trials_file_works_on_example():
    data = pd.read_csv(get_project_root() / "data" / "modulus-example.csv")
    data[::7].to_csv("tests.csv", index=False)
    shutil.copy(get_project_root() / "data" / "modulus-trials.csv", "new.csv")
    predict("modulus", Path("new.csv"), Path("tests.csv"), None)
    output = pd.read_csv("new-predicted.csv")
    assert 3480 > output["predicted"][3] > output["predicted"][4]
    assert "WDC 60 is outside" in output["warning"][5]


def read_new_rows(*rows):
    Path("new.csv").write_text("\n".join([HEADER, *rows]), encoding="utf-8")
    return read_batches(Path("new.csv"), Path("lab.csv"), "strength", **COLUMNS)


def test_model_name_refits_user_model_with_out_of_fold_interval():
    Path("mine.py").write_text(
        "from sklearn.linear_model import Ridge\nmodels = {'Ridge': Ridge(0.01)}"
    )
    batches = read_new_rows("Z,0.5,28,none,", "Z,0.9,28,none,", "Z,0.4,28,none,50")
    result = answers.predict_batches(batches, "Ridge", Path("mine.py"))
    data = batches.training
    median = Ridge(0.01).fit(data.X, data.y).predict(batches.X[:1])[0]
    held_out = cross_val_predict(
        Ridge(0.01), data.X, data.y, groups=data.groups, cv=LeaveOneGroupOut()
    )
    first, outside, trial = result.answers.itertuples()
    assert first.predicted == pytest.approx(median)
    residuals = data.y - held_out if outside.predicted <= 0 else median * (data.y / held_out - 1)
    assert (median + residuals).between(first.lower, first.upper).mean() == pytest.approx(0.92)
    assert "outside" in outside.warning
    assert "not used as a trial" in trial.warning


def test_model_name_must_be_on_leaderboard():
    batches = read_new_rows("Z,0.5,28,none,")
    with pytest.raises(UserError, match='"Ensemble".*Forest'):
        answers.predict_batches(batches, "Forest")
    predicted = answers.predict_batches(batches, "Mean baseline").answers["predicted"][0]
    assert predicted == pytest.approx(batches.training.y.mean())


def test_fit_public_predictor_caches_by_data(tmp_path, monkeypatch, skip_error_estimate):
    monkeypatch.setattr(answers.pooch, "os_cache", lambda name: tmp_path / name)
    data = read_dataset("lab.csv", "strength", **COLUMNS)
    expected = answers.fit_public_predictor(data)[0].predict(data.X)
    doubled = answers.fit_public_predictor(replace(data, y=2 * data.y))[0].predict(data.X)
    np.testing.assert_allclose(doubled["predicted"], 2 * expected["predicted"], rtol=1e-3)
    monkeypatch.setattr(answers, "Predictor", None)  # A second fit would now fail.
    pd.testing.assert_frame_equal(answers.fit_public_predictor(data)[0].predict(data.X), expected)
