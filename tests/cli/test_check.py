import json
import shlex
import shutil
import subprocess
import sys

import pytest

from pavebook.cli.check import check
from pavebook.datasets.studies import STUDIES
from tests.reading import CASES

OPTIONS = {"target": "f'c (psi)", "inputs": ["[bold]$w$", "Fibre"], "group": ["Mix"]}


@pytest.fixture
def mixes(tmp_path):
    rows = [f"M{i % 4},{i},{'steel' if i % 2 else 'PP'},{3000 + 100 * (i % 5)}" for i in range(30)]
    path = tmp_path / "lab's; mixes.csv"
    path.write_text("\n".join(["Mix, [bold]$w$ ,Fibre,f'c (psi)", *rows, *["M1,,PP,3000"] * 3]))
    return path


def test_json(mixes, capsys):
    check("strength", mixes, True, **OPTIONS)
    report = json.loads(capsys.readouterr().out)
    assert (report["rows"], report["target"], report["groups"]) == (30, "f'c (psi)", 4)
    result = report["columns"]["f'c (psi)"]
    assert [result[key] for key in ("mean", "min", "max", "unit")] == [3200, 3000, 3400, "psi"]
    assert report["columns"]["[bold]$w$"]["mean"] == 14.5
    assert report["columns"]["Fibre"]["labels"] == ["PP", "steel"]
    assert report["dropped"] == [
        {"line": line, "reason": "[bold]$w$ is missing"} for line in range(32, 35)
    ]


def test_text_gives_dropped_rows_and_a_quoted_command(mixes, capsys):
    check("strength", mixes, False, **OPTIONS, blank_is_zero=(), sheet=None)
    printed = capsys.readouterr().out
    assert "30 usable rows, 3 dropped" in printed
    assert "Dropped: lines 32 to 34 ([bold]$w$ is missing)" in printed
    assert "Rows with the same Mix form a group, and there are 4." in printed
    assert shlex.split(printed.splitlines()[-1]) == [
        *("pavebook", "run", "strength", str(mixes), "--target", "f'c (psi)"),
        *("--input", "[bold]$w$", "--input", "Fibre", "--group", "Mix"),
    ]


def test_the_mapping_is_printed(tmp_path, capsys):
    example = STUDIES["modulus"].example.read_text("utf-8")
    (tmp_path / "tests.csv").write_text(example.replace("σ3", "Cell pressure"), "utf-8")
    check("modulus", tmp_path / "tests.csv", False)
    assert "Cell pressure -> σ3: 0 to 140 kPa" in capsys.readouterr().out


def test_check_loads_no_modelling_library():
    code = "import sys, pavebook.cli.check; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "pandas" in loaded.split()
    assert not {"sklearn", "scipy", "matplotlib"} & set(loaded.split())


def test_stacked_sheet_counts_results_and_lines_apart(capsys):
    check("", CASES / "ages-across.csv", False)
    assert "48 usable results. Of its lines, 24 are used and 0 dropped" in capsys.readouterr().out
    check("", CASES / "ages-across.csv", True)
    columns = json.loads(capsys.readouterr().out)["columns"]
    assert [header for header in columns if columns[header]["role"] == "result"] == ["7D", "28D"]


def test_open_review_exits_with_status_2_and_its_init_command_works(tmp_path):
    path = shutil.copy(CASES / "dash-control.csv", tmp_path / "lab's.csv")

    def run_command(*words):
        return subprocess.run(
            [sys.executable, "-m", "pavebook", *words], capture_output=True, text=True
        )

    stopped = run_command("check", path, "--target", "UCS")
    assert stopped.returncode == 2
    assert run_command(*shlex.split(stopped.stderr.splitlines()[-1])[1:]).returncode == 0
    assert "review = " in (tmp_path / "lab's.pavebook.toml").read_text()
