"""`pavebook predict` against the public data: recipes, ages and doubtful trials."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pavebook import UserError
from pavebook.cli import predict as command
from pavebook.datasets.public import load_public, load_recipes
from pavebook.prediction import answers
from pavebook.prediction.inputs import read_batches
from pavebook.prediction.predictor import Predictor
from pavebook.resources import get_project_root

CASES = get_project_root() / "tests" / "cases"
DATA = get_project_root() / "data"
RECIPE = "Cement (kg/m3),Water (kg/m3),Coarse aggregate (kg/m3),Sand (kg/m3)"
MIX = "350,175,1050,780"
MIXES = "WC,AC,RCA,NMR,NMN,BDR,BDN,WAR,WAN"


@cache
def fit_predictor(is_recipe):
    return Predictor(load_recipes() if is_recipe else load_public("strength"), known=True)


@pytest.fixture(autouse=True)
def reuse_predictors(papers_data, tmp_path, monkeypatch):
    """Fit each public table once, and leave the error to expect to other tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        answers,
        "fit_public_predictor",
        lambda data: (fit_predictor("Cement" in data.X), pd.DataFrame()),
    )


def write_rows(*lines):
    Path("new.csv").write_text("\n".join(lines), encoding="utf-8")
    return Path("new.csv")


def run_predict(file, study="strength", **options):
    Path("out.csv").unlink(missing_ok=True)
    command.predict(study, file, None, Path("out.csv"), **options)
    return pd.read_csv("out.csv", dtype={"warning": str}).fillna({"warning": ""})


def test_late_trials_do_not_set_early_strength(capsys):
    rows = [f"{MIX},{rest}" for rest in ("28,41", "28,42", "3,", "28,", "90,")]
    *_, early, expected, late = run_predict(write_rows(f"{RECIPE},Age,Cube strength (MPa)", *rows))[
        "predicted"
    ]
    assert expected == pytest.approx(41.5, rel=0.04)
    assert 0.4 < early / expected < 0.7 and 1.05 < late / expected < 1.35
    printed = capsys.readouterr().out
    assert "effective water" in printed and "A cube is taken" in printed
    assert "recycled coarse, fly ash, silica fume, slag and superplasticiser" in printed


def test_cube_ratio_and_default_age_apply(capsys):
    rows = [f"{MIX},{shape}" for shape in ("cube", "cylinder")]
    cube, cylinder = run_predict(write_rows(f"{RECIPE},Shape", *rows), study="")["predicted"]
    assert cube == pytest.approx(1.1 * cylinder, rel=1e-3)
    assert "assumed to be at 28 days" in capsys.readouterr().out
    assert run_predict(write_rows(f"{RECIPE},Age (weeks)", f"{MIX},4"))["predicted"][0] == cylinder


def test_register_predicts_28_days_from_7():
    output = run_predict(CASES / "cube-register.xlsx", study="").dropna(subset="predicted")
    late = output[output["Age (days)"] == 28].set_index("Batch")
    assert list(late.index) == ["B061", "B062", "B063", "B064"] and set(late["warning"]) == {""}
    sheet = pd.read_excel(CASES / "cube-register.xlsx", header=None, skiprows=4, index_col=0)
    early = sheet[[8, 9, 10]].mean(axis=1)
    later = sheet[[11, 12, 13]].mean(axis=1)
    expected = early * (later / early).groupby(sheet[3]).transform("mean")  # by fly ash
    for batch in ("B061", "B062"):
        assert late["predicted"][batch] == pytest.approx(expected[batch], rel=0.06)
        assert late["lower"][batch] < expected[batch] < late["upper"][batch]
    assert (late["upper"] - late["lower"]).max() < 12


@pytest.mark.parametrize(
    ("header", "message"),
    [("Magic dust (kg/m3)", "needs review"), ("Metakaolin (kg/m3)", "its effect.*--ignore")],
)
def test_unknown_numeric_column_is_rejected(header, message):
    file = write_rows(f"{RECIPE},{header}", f"{MIX},30")
    with pytest.raises(UserError, match=message):
        read_batches(file)
    assert read_batches(file, ignore=[header]).problems.tolist() == [""]


UNITLESS = "Cement,Water,Coarse aggregate,Sand"
CUBES = "7 day cube (MPa),28 day cube (MPa)"


def write_register(early, late, pending, label="Batch", name=str):
    results = [f"{a:.1f},{b:.1f}" for a, b in zip(early, late, strict=True)]
    results += [f"{a}," for a in pending]
    rows = [f"{name(i + 1)},{MIX},{each}" for i, each in enumerate(results)]
    return write_rows(f"{label},{UNITLESS},{CUBES}", *rows)


@pytest.mark.parametrize(
    ("n", "label", "name"), [(3, "Batch", str), (30, "Batch", str), (30, "Mix", lambda _: "C30")]
)
def test_weak_batch_stays_weak(n, label, name):
    rng = np.random.default_rng(0)
    late = 40 * rng.lognormal(0, 0.1, n)
    output = run_predict(
        write_register(0.7 * late * rng.lognormal(0, 0.015, n), late, [22, 34], label, name)
    )
    assert set(output["warning"]) == {""}
    output = output.dropna(subset="predicted")
    expected = np.array([22, 34]) / 0.7
    assert output["predicted"].tolist() == pytest.approx(expected, rel=0.04)
    assert (output["lower"] < expected).all() and (expected < output["upper"]).all()


def test_early_cube_has_low_weight_when_tests_are_noisy():
    noise = np.random.default_rng(0).lognormal(0, 0.06, (2, 40))
    output = run_predict(write_register(28 * noise[0], 40 * noise[1], [25])).iloc[-1]
    assert output["predicted"] == pytest.approx(40, rel=0.04)
    assert output["upper"] / output["lower"] == pytest.approx(np.exp(2 * 1.645 * 0.06), rel=0.05)


def test_outlying_early_cube_is_followed_and_flagged():
    output = run_predict(write_register([27, 26, 27.5, 26.5], [41, 39.5, 41.5, 40], [15]))
    assert "contradicts" in output["warning"].iloc[-2]
    assert output["lower"].iloc[-1] < 15 * 41 / 27 and output["upper"].iloc[-1] > 39


def test_register_output_can_be_filled_and_read_again():
    first = run_predict(write_register([27, 26, 30], [41, 39.5, 45], [24, 28]))
    first.to_csv("again.csv", index=False)
    pd.testing.assert_frame_equal(run_predict(Path("again.csv")), first)
    direct = run_predict(write_register([27, 26, 30, 24], [41, 39.5, 45, 36], [28]))
    for line in (6, 7):
        edited = first.copy()
        edited.loc[line, "28 day cube (MPa)"] = 36
        edited.to_csv("again.csv", index=False)
        pd.testing.assert_frame_equal(run_predict(Path("again.csv")), direct)
    edited.loc[6, "28 day cube (MPa)"] = 37
    edited.to_csv("again.csv", index=False)
    with pytest.raises(UserError, match="lines 8 and 9 .*28 day cube.* differs"):
        read_batches(Path("again.csv"))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Recycled coarse", [f"{MIX},30", f"{MIX},100"]),
        ("Fly ash", [f"{MIX},25", f"{MIX},0"]),
        ("Fly ash", ["262,175,1050,780,25", f"{MIX},0"]),
        ("Fly ash", [f"{300 + 7 * n},{170 + n},1050,780,25" for n in range(4)]),
        ("Fly ash", [f"{350 - kg},175,1050,780,{kg}" for kg in (0, 20, 40)]),
        ("GGBS", [f"{MIX},50"]),
    ],
)
def test_ambiguous_amounts_need_unit(header, rows):
    with pytest.raises(UserError, match=f'"{header}" has no unit'):
        read_batches(write_rows(f"{UNITLESS},{header}", *rows))
    assert set(read_batches(write_rows(f"{UNITLESS},{header} (kg/m3)", *rows)).problems) == {""}


@pytest.mark.parametrize("masses", [[0], [80], [0, 40, 80]])
def test_large_masses_need_no_unit(masses):
    rows = [f"{350 - kg},175,1050,780,{kg}" for kg in masses]
    assert read_batches(write_rows(f"{UNITLESS},Fly ash", *rows)).X["Fly ash"].tolist() == masses


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        (f"{UNITLESS},Air (%)", f"{MIX},6", "entrained.*--ignore"),
        (f"{UNITLESS},RCA", f"{MIX},30", "reads as a percentage"),
        (f"{UNITLESS},RCA (%)", f"{MIX},30", "reads as a percentage"),
        (
            "Cement,Water,Sand,20mm,10mm",
            "350,175,780,700,350",
            '"20mm" is not recognised',
        ),
        (f"{UNITLESS},Coarse aggregate 10mm", "350,175,700,780,350", "by size"),
    ],
)
def test_unsupported_columns_are_rejected_with_remedy(header, row, message):
    with pytest.raises(UserError, match=message):
        read_batches(write_rows(header, row))


def test_trapped_air_and_air_temperature_are_accepted():
    assert read_batches(write_rows(f"{UNITLESS},Air (%),Air temp", f"{MIX},2,25")).blank.all()
    assert read_batches(write_rows(f"{UNITLESS},Air", f"{MIX},6"), ignore=["Air"]).blank.all()


def test_report_uses_file_unit(capsys):
    run_predict(write_rows(f"{UNITLESS},Strength (psi)", f"{MIX},5000", f"{MIX},"))
    assert "90% intervals, in psi:" in capsys.readouterr().out
    file = write_register([27, 26], [41, 39.5], [24])
    assert read_batches(file, file).training.meaning == "compressive strength"


def test_incomplete_mix_is_rejected():
    with pytest.raises(UserError, match='no column for "Sand"'):
        read_batches(write_rows(RECIPE.rpartition(",")[0], "350,175,1050"))
    rows = ["590,295,1770,1315,0", f"{MIX},", f"{MIX},-5", "350,175,550,780,0"]
    file = write_rows(f"{RECIPE},Fly ash (kg/m3)", *rows)
    with pytest.raises(UserError, match='needs review:\n.*"-5"'):
        run_predict(file)
    file.with_suffix(".pavebook.toml").write_text('[columns."Fly ash (kg/m3)"]\nbounds = [0, 500]')
    output = run_predict(file)
    assert output["predicted"].notna().tolist() == [False, False, False, True]
    causes = ["adds up to 3970 kg", "is missing", "from 0 to 500", "adds up to 1855 kg"]
    assert all(cause in message for cause, message in zip(causes, output["warning"], strict=True))


def test_zero_cement_or_age_gives_no_prediction():
    rows = ["0,175,1400,780,28,", *(f"{MIX},{rest}" for rest in ("0,", "28,40", "365,"))]
    output = run_predict(write_rows(f"{RECIPE},Age,Strength (MPa)", *rows))
    assert all("above zero" in message for message in output["warning"][:2])
    year = output.iloc[3]
    assert 20 < year["lower"] < 40 < year["predicted"] < year["upper"] < 100
    assert "outside" in year["warning"]


@pytest.mark.parametrize("target", [[], ["Tensile strength"]])
def test_tensile_column_is_not_filled(target):
    file = write_rows(f"{RECIPE},Tensile strength (MPa)", f"{MIX},3", f"{MIX},")
    with pytest.raises(UserError, match="Tensile.* holds another result.* predicts compressive"):
        read_batches(file, target=target)
    assert read_batches(file, ignore=["Tensile strength"]).blank.all()


def test_cement_types_are_separate_materials():
    rows = [f"{MIX},{rest}" for rest in ("CEM I,35,50", "CEM I,,", "CEM III,,")]
    file = write_rows(f"{RECIPE},Cement type,7-day strength (MPa),28-day strength (MPa)", *rows)
    output = read_batches(file)
    assert output.materials.factorize()[0].tolist() == [0, 0, 0, 0, 1, 1]
    assert "the same Cement type" in output.grouping
    assert read_batches(file, ignore=["Cement type"]).materials.nunique() == 1


def test_unsupported_test_conditions_are_not_pooled():
    with pytest.raises(UserError, match="Curing temperature.* cannot show its effect"):
        read_batches(write_rows(f"{RECIPE},Curing temperature (C)", f"{MIX},5", f"{MIX},40"))
    output = read_batches(CASES / "seven-day-trials.csv", DATA / "strength-example.csv", "strength")
    assert output.problems.str.contains("only for 28 days").tolist() == [True, True, False, True]


def test_template_and_example_are_valid():
    lines = (DATA / "recipe-template.csv").read_text().splitlines()
    output = read_batches(write_rows(*lines, "A,350,175,700,350,780,0,0,0,2,7,cube,"))
    assert output.X.iloc[0].tolist() == [350, 175, 700, 350, 780, 0, 0, 0, 2, 7, 1]
    assert run_predict(DATA / "recipe-trials.csv")["predicted"][4:].is_monotonic_increasing


def test_paper_variables_require_28_days():
    output = run_predict(CASES / "seven-day-trials.csv")
    assert output["predicted"].notna().tolist() == [False, False, True, False]
    assert output["predicted"][2] > 33 and "give a recipe" in output["warning"][3]


def test_contradicting_trials_are_inside_interval():
    pending = run_predict(CASES / "contradicting-trials.csv").iloc[2]
    assert pending["lower"] < 20 and pending["upper"] > 60 and "contradict" in pending["warning"]


def test_trial_in_ksi_is_excluded():
    output = run_predict(CASES / "ksi-trial.csv")
    assert output["predicted"][2] > 33 and "left out" in output["warning"][2]
    assert "not used" in output["warning"][1]


def test_other_recycled_aggregate_is_other_material():
    output = run_predict(CASES / "other-recycled-aggregate.csv")
    assert output["predicted"][0] == pytest.approx(41, abs=3)


def test_high_aggregate_ratio_is_flagged():
    rows = [f"0.5,{ratio},50,20,20,2400,2650,5,1" for ratio in (3, 5.2)]
    assert ["sand" in message for message in run_predict(write_rows(MIXES, *rows))["warning"]] == [
        False,
        True,
    ]


def test_public_mixes_handle_shape_and_absent_aggregate(capsys):
    mixes = ["0,,20,,2650,,1,", "0,32,20,2000,2650,11,1,cylinder", "0,,20,,2650,,1,cube"]
    mixes += ["100,20,,2400,,5,,cube", "50,20,20,,2650,5,1,cube", "0,,20,,2650,,1,prism"]
    output = run_predict(write_rows(f"{MIXES},Shape", *(f"0.5,3,{mix}" for mix in mixes)))
    assert output["predicted"][0] == output["predicted"][1] < output["predicted"][2]
    assert "cylinder" in output["warning"][0] and set(output["warning"][1:4]) == {""}
    assert output["predicted"].notna().tolist() == [True] * 4 + [False] * 2
    printed = capsys.readouterr().out
    assert "28 days" in printed and "of the 754" in printed and "No column of results" in printed


def test_ignored_label_does_not_separate_batches():
    file = write_rows(f"Mix,{RECIPE},Date cast", f"A,{MIX},2026-03-02", f"A,{MIX},2026-03-09")
    assert read_batches(file).casts.nunique() == 2
    assert read_batches(file, ignore=["Date cast"]).casts.tolist() == ["A", "A"]
    assert read_batches(file, ignore=["Date cast", "Mix"]).casts.tolist() == ["", ""]


def test_water_cement_sweep_never_rises():
    output = run_predict(CASES / "water-cement-sweep.csv")
    assert output["predicted"].is_monotonic_decreasing
    assert output["lower"].is_monotonic_decreasing
    assert output["predicted"].iloc[-1] < 0.7 * output["predicted"][0]


@pytest.mark.parametrize(
    ("column", "values", "sign"),
    [
        ("WC", np.arange(20, 100) / 100, -1),
        ("Water", np.arange(90, 290, 2.5), -1),
        ("Cement", np.arange(100, 700, 7.5), 1),
        ("Age", np.geomspace(0.5, 400, 80), 1),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_random_sweeps_are_monotonic_before_and_after_trials(column, values, sign, seed):
    rng = np.random.default_rng(seed)
    prior = fit_predictor(column != "WC")
    sweep = prior.data.X.sample(1, random_state=rng).iloc[[0] * 80].reset_index(drop=True)
    sweep[column] = values
    trials = sweep.loc[rng.choice(range(20, 55), 3)]
    results = prior.predict(trials)["predicted"] * rng.lognormal(0, 0.2, 3)
    columns = ["predicted"] if column == "Age" else ["predicted", "lower"]
    for predictor in prior, prior.with_trials(trials, results):
        assert (sign * predictor.predict(sweep)[columns].diff()[1:] >= -1e-9).all(axis=None)


def test_cylinder_interval_from_cube_trials_holds_eurocode_ratio():
    rows = [f"{MIX},{rest}" for rest in ("cube,45", "cube,44.5", "cube,45.5", "cube,", "cylinder,")]
    *_, cube, cylinder = run_predict(
        write_rows(f"{RECIPE},Shape,Strength (MPa)", *rows)
    ).itertuples()
    assert cube.lower > 38
    assert cylinder.lower < 35 < cylinder.predicted < cube.predicted


def test_drifting_register_is_followed_and_backtested(capsys):
    assert run_predict(CASES / "drift-large.csv")["predicted"].iloc[-1] == pytest.approx(32, abs=1)
    printed = capsys.readouterr().out
    assert "back-tested" in printed
    assert 0.7 < float(re.search(r"A new batch: RMSE ([\d.]+)", printed)[1]) < 1.6
