from pathlib import Path

import pandas as pd
import pytest

from pavebook import UserError, read_dataset
from pavebook.prediction.specimens import get_stress_states, read_triaxial_tests
from pavebook.prediction.stress_model import StressModel

T307 = Path(__file__).parents[1] / "cases" / "t307.csv"
SHEET = pd.read_csv(T307).iloc[:, [1, 3, 5]]
PSI = 6.894757


@pytest.fixture
def read(tmp_path):
    def read(table, **units):
        table.to_csv(tmp_path / "test.csv", index=False)
        return get_stress_states(read_dataset(tmp_path / "test.csv"), **units)

    return read


def get_values(readings):
    return readings[["σ3", "σd", "Mr"]].to_numpy()


def test_a_t307_sheet_is_one_specimen_loaded_by_its_cyclic_stress():
    readings = get_stress_states(read_dataset(T307))
    assert readings["specimen"].nunique() == 1
    assert get_values(readings) == pytest.approx(SHEET.to_numpy())


def test_units_come_from_the_headers_or_the_parameters_and_are_never_guessed(read):
    in_psi = SHEET / [PSI, PSI, PSI / 1000]
    stated = in_psi.set_axis(["σ3 (psi)", "σd (psi)", "Mr (psi)"], axis=1)
    bare = in_psi.set_axis(["σ3", "σd", "Mr"], axis=1)
    for readings in (read(stated), read(bare, stress_unit="PSI", modulus_unit="psi")):
        assert get_values(readings) == pytest.approx(SHEET.to_numpy(), rel=1e-5)
    for table, units, named in (
        (bare, {}, 'unit of "σ3".* set stress_unit'),
        (bare, {"stress_unit": "psi"}, 'unit of "Mr".* modulus_unit'),
        (bare, {"stress_unit": "MPa", "modulus_unit": "psi"}, "which no test gives"),
        (stated, {"stress_unit": "kPa"}, "is in psi, but stress_unit says kPa"),
    ):
        with pytest.raises(UserError, match=named):
            read(table, **units)


def test_specimens_are_never_pooled(read):
    both = pd.concat([SHEET.assign(Specimen="a"), (SHEET * [1, 1, 2]).assign(Specimen="b")])
    models = [StressModel(rows) for _, rows in read(both).groupby("specimen")]
    first, second = (model.get_coefficients()["value"] for model in models)
    assert second.tolist() == pytest.approx((first * [2, 1, 1]).tolist())
    with pytest.raises(UserError, match="several specimens"):
        read(both.drop(columns="Specimen"))


def test_conditioning_is_left_out_and_a_lone_specimen_keeps_its_name(tmp_path):
    sheet = pd.concat([SHEET[:1] * [3, 3, 1], SHEET]).assign(Specimen="A", Sequence=range(16))
    sheet.to_csv(tmp_path / "test.csv", index=False)
    data = read_triaxial_tests(tmp_path / "test.csv")
    assert [each.line for each in data.dropped] == [2]
    assert get_values(get_stress_states(data)) == pytest.approx(SHEET.to_numpy())
    assert set(get_stress_states(data)["specimen"]) == {"A"}


def test_repeated_load_cycles_count_as_one_reading(read):
    cycles = pd.concat([SHEET * [1, 1.01, 1.02], SHEET * [1, 0.99, 0.98]]).sort_index(kind="stable")
    assert get_values(read(cycles)) == pytest.approx(SHEET.to_numpy())


def test_missing_stress_column_is_named(read):
    with pytest.raises(UserError, match="Deviator stress"):
        read(SHEET.iloc[:, [0, 2]])
