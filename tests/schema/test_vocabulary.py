"""Headers as the field writes them, in invented tables that need no option."""

import numpy as np
import pytest

from pavebook import read_dataset
from pavebook.schema.cells import format_cell
from pavebook.schema.units import UNITS, split_unit
from pavebook.schema.vocabulary import QUANTITIES, Kind, match_header
from tests.reading import raises_codes


def read_headers(tmp_path, columns):
    """`columns` is "header=size" for each, separated by "|"."""
    pairs = [each.rsplit("=", 1) for each in columns.split("|")]
    values = np.random.default_rng(0).uniform(0.9, 1.1, (12, len(pairs))) * [
        float(s) for _, s in pairs
    ]
    lines = [
        "\t".join(header for header, _ in pairs),
        *("\t".join(f"{v:.4f}" for v in row) for row in values),
    ]
    (tmp_path / "table.tsv").write_text("\n".join(lines), encoding="utf-8")
    return read_dataset(tmp_path / "table.tsv")


@pytest.mark.parametrize(
    ("columns", "inputs", "result"),
    [
        (
            "cement=300|slag=70|ash=50|water=180|superplastic=6|coarseagg=970|"
            "fineagg=770|age=28|strength=35",
            "cement slag fly_ash water superplasticiser natural_coarse fine_aggregate age",
            "compressive_strength",
        ),
        (
            "Cement (component 1)(kg in a m^3 mixture)=300|Age (day)=28|"
            "Concrete compressive strength(MPa, megapascals)=35",
            "cement age",
            "compressive_strength",
        ),
        (
            "No=5|OPC=300|FA=700|CA=1100|W/C=0.5|SLUMP(cm)=12|FLOW(cm)=50|"
            "Compressive Strength (28-day)(Mpa)=35",
            "cement fine_aggregate natural_coarse water_cement_ratio",
            "compressive_strength",
        ),
        (
            "C=300|FA=80|W=170|Sand=700|RCA=500|Grade=30|Cube weight (kg)=8|"
            "Failure load (kN)=800|fck (N/mm2)=35",
            "cement fly_ash water fine_aggregate recycled_coarse",
            "compressive_strength",
        ),
        (
            "w/b=0.4|RCA=50|Steel fibre (%)=1|Cement strength (MPa)=45|"
            "Target strength (MPa)=30|fc=40|SD=2",
            "water_binder_ratio recycled_share ingredient property",
            "compressive_strength",
        ),
        (
            "Gravel=10|Sand=40|Fines=50|LL=40|PL=20|PI=20|OMC=14|MDD=1.8|Soaked CBR (%)=6",
            "grading grading fines_content liquid_limit plastic_limit plasticity_index "
            "optimum_moisture maximum_dry_density",
            "cbr",
        ),
        (
            "Water content (%)=18|Lime content=4|FC=60|Curing period=14|"
            "Failure strain (%)=2|UCS (kPa)=900",
            "moisture lime fines_content age",
            "unconfined_strength",
        ),
        (
            "σ3 (psi)=6|Deviator stress (psi)=8|Bulk stress (psi)=26|P200=30|"
            "w=12|k1=900|M_R (ksi)=14",
            "confining_stress deviator_stress fines_content moisture",
            "resilient_modulus",
        ),
        (
            "Zement=300|Wasser=170|Alter=28|Druckfestigkeit=35",
            "cement water age",
            "compressive_strength",
        ),
        (
            "水泥=300|水胶比=0.4|龄期=28|抗压强度=35",
            "cement water_binder_ratio age",
            "compressive_strength",
        ),
        (
            "Cement=300|w/c=0.4|Splitting tensile strength=3",
            "cement water_cement_ratio",
            "tensile_strength",
        ),
        (
            "FA/B=0.2|SiO2:Al2O3=2|Ms=1.5|Curing temp (oC)=60|Oven curing time (h)=24|"
            "Age=28|Porosity (%)=12|Water absorption 24h (%)=5|Comp. strength=40",
            "property property silica_modulus temperature exposure_time age",
            "compressive_strength",
        ),
        (
            "C3S=55|Lf/df=60|Tensile strength of fibre (MPa)=1100|PET (%)=2|"
            "Compressive strength of cement (MPa)=48|7d/28d ratio=0.7|fcm cube wet (28 d)=40",
            "property property property ingredient property",
            "compressive_strength",
        ),
        (
            "L.L=40|P.I=20|#200=60|Free swell index (%)=50|Porosity=35|mdd_gcm3=1.7|"
            "Phi (deg)=30|U.C.S=300",
            "liquid_limit plasticity_index fines_content property soil_porosity "
            "maximum_dry_density",
            "unconfined_strength",
        ),
        (
            "Bitumen (%)=5|Pbe=4.5|T (°C)=60|Flow (mm)=3|Marshall quotient=4|MS (kN)=12",
            "bitumen bitumen temperature",
            "stability",
        ),
    ],
    ids=range(15),
)
def test_usual_tables(tmp_path, columns, inputs, result):
    data = read_headers(tmp_path, columns)
    assert [data.quantities[name] for name in (*data.X, data.target)] == [*inputs.split(), result]


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ("Cement=300|FA=370|CS=35", "AMBIGUOUS_HEADER"),
        ("Cement=300|Water=170|fck=35", "AMBIGUOUS_HEADER"),
        ("Cement=300|T=20|CS=35", "AMBIGUOUS_HEADER"),
        ("Cement=300|Water=170|MR=4", "AMBIGUOUS_HEADER"),
        ("Cement=300|D=3|CS=35", "PARTIAL_HEADER"),
        ("Cement=300|Design moisture=12|CS=35", "PARTIAL_HEADER"),
        ("Cement=300|Age of the moon=12|CS=35", "PARTIAL_HEADER"),
        ("Cement=300|Magic dust (kg/m3)=12|CS=35", "PARTIAL_HEADER"),
        ("Cement=300|Diameter (mm)=100|CS=35", "POSSIBLE_INPUT"),
        ("Cement=300|Water=170|Design strength (MPa)=30", "UNCERTAIN_TARGET"),
        ("Cement=300|Water=170|Load (kN)=800", "UNCERTAIN_TARGET"),
        ("Cement=300|S=120|N=50|P=80|Sr=90|CS=35", "UNKNOWN_HEADER"),
        ("w/c=0.5|OPC strength=30|GPC strength=38", "PARTIAL_HEADER"),
        ("PI=20|CBR soaked=5|CBR unsoaked=9", "UNCERTAIN_TARGET"),
        ("Cement=300|f'c=30|Measured=38", "UNCERTAIN_TARGET"),
        ("Cement=300|7D=20|28D=30|Tensile strength=3", "UNCERTAIN_TARGET"),
    ],
)
def test_uncertain_header_needs_review(tmp_path, columns, code):
    with raises_codes(code):
        read_headers(tmp_path, columns)


@pytest.mark.parametrize(
    ("header", "quantity"),
    [
        ("Rut depth (mm)", "rut_depth"),
        ("IDEAL-CT", "cracking_index"),
        ("TSR (%)", "tensile_strength_ratio"),
        ("Optimum bitumen content", "bitumen"),
        ("Air voids (%)", "air_voids"),
        ("No. of gyrations", "compaction_effort"),
        ("Degree of compaction (%)", "relative_compaction"),
        ("Charge passed (coulombs)", "chloride_charge"),
        ("Drying shrinkage 28 d", "length_change"),
        ("Flexural tensile strength (MPa)", "flexural_strength"),
        ("CEM III/A (kg/m3)", "blended_cement"),
        ("Rice husk ash replacement (%)", "ingredient"),
    ],
)
def test_match_header_recognises_whole_header(header, quantity):
    assert match_header(header, split_unit(header)[1]) == ([QUANTITIES[quantity]], True)


def test_soaked_and_unsoaked_rows_are_distinguished(tmp_path):
    rows = [f"{i + 1},{i // 4},{10 + i // 2},{'un' * (i % 2)}soaked,{3 + i * i}" for i in range(12)]
    (tmp_path / "cbr.csv").write_text("\n".join(["Sr,source_study,PI,cbr_condition,CBR", *rows]))
    data = read_dataset(tmp_path / "cbr.csv")
    assert list(data.inputs) == ["PI", "cbr_condition"]
    assert data.group_name == "source_study"


def test_vocabulary_is_consistent():
    for quantity in QUANTITIES.values():
        assert {*quantity.beside, *quantity.unless, quantity.joins} <= {*QUANTITIES, ""}
        assert set(quantity.ranges) <= {*UNITS, ""}
        is_measured = quantity.role in (Kind.RESULT, Kind.INPUT) and quantity.units
        assert quantity.ranges or not is_measured or quantity.name in ("result", "other_strength")


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("Age （days）", "days"),
        ("fc (M Pa)", "MPa"),
        ("σ3 (K Pa)", "kPa"),
        ("D50_um", "µm"),
        ("Heat (oC)", "°C"),
        ("Organic content (OC)", ""),
        ("GCC", ""),
        *((header, "hours") for header in ("Age in hours", "age_h", "Age, hrs", "Alter (Std.)")),
        ("Age (mo)", "months"),
        ("Publication year", ""),
        ("sigma d", ""),
        ("Jnr (1/kPa)", "1/kPa"),
        *((header, "?") for header in ("Mr (×10³ MPa)", "Efficiency (MPa/kg)", "Inertia mm^4")),
    ],
)
def test_units_as_they_are_typed(header, unit):
    assert split_unit(format_cell(header))[1] == unit
