import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavebook.publishing.latex import PAGE_WIDTH, format_latex_table, measure_columns, split_columns

LATIN = "".join(chr(code) for code in range(0x21, 0x180) if not 0x7F <= code <= 0xA0)
LATIN = LATIN.translate(dict.fromkeys(map(ord, "ĦħĸĿŀŉŦŧſ")))  # No pdfLaTeX encoding has these.
GREEK = "".join(chr(code) for code in range(0x386, 0x3CF) if code not in (0x38B, 0x38D, 0x3A2))
SIGNS = "≤≥≈−′″√∆℃％（）µϕ⁻¹⁰₂₉–—‘’“”„‹›…‰•€→×±·∞≠ȘșȚț"
TABLES = {
    "narrow": [["Model", "RMSE (MPa)"], ["Ensemble", "4.53"]],
    "wide": [
        ["Model", *(f"Training RMSE {index} (kg/m³)" for index in range(14))],
        ["Untuned random forest", *["2.41e+10", "-0.000123"] * 7],
    ],
    "long": [["Row", "Value"], *([f"Row {index}", "1.0"] for index in range(200))],
    "text": [
        ["Fold", "Hyperparameters", "MAX_LAB_DRY_DENSITY_OF_THE_SECOND_LAYER"],
        *[["Grouped, fold 1", "max_features = 3, min_samples_leaf = 1, " * 3, "WWW"]] * 40,
    ],
    "scripts": [["Αντοχή", "Gęstość «a»"], *([char, "1"] for char in LATIN + GREEK + SIGNS)],
}


def test_format_latex_table_escapes_commands():
    text = "[a] \\input{x} ^^5c\n\n% &"
    expected = r"{[}a{]} \textbackslash{}input\{x\} \textasciicircum{}\textasciicircum{}5c \% \&"
    assert format_latex_table([["", text], [text, "1"]], text, "t").count(expected) == 3


def test_format_latex_table_spans_columns_only_if_wide():
    assert "{table*}" not in format_latex_table(TABLES["narrow"], "", "t")
    assert "begin{table}" not in format_latex_table(TABLES["text"], "", "t")


def test_split_columns_wraps_text_before_it_splits():
    row = ["Untuned random forest", *["0.0123"] * 7, "not significant"]
    assert list(split_columns([row, row])) == [[row, row]]


@given(st.lists(st.text(max_size=60), min_size=2, max_size=30))
def test_split_columns_fits_page_and_keeps_every_cell(row):
    parts = list(split_columns([row, row]))
    assert all(sum(measure_columns(part)) <= PAGE_WIDTH + 1e-9 for part in parts)
    assert {part[1][0] for part in parts} == {row[0]}
    assert [cell for part in parts for cell in part[1][1:]] == row[1:]


@pytest.mark.third_party
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_tables_compile_without_overflow(tmp_path, layout):
    body = "".join(
        format_latex_table(cells, "Wytrzymałość, «ę» ή.", name) + r"\clearpage"
        for name, cells in TABLES.items()
    )
    preamble = rf"\documentclass[{layout}]{{article}}\usepackage{{booktabs}}"
    source = f"{preamble}\\begin{{document}}\n{body}\\end{{document}}"
    (tmp_path / "a.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "a.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    problems = ("! ", "Overfull", "LaTeX Warning: Float too large")
    assert [line for line in result.stdout.splitlines() if line.startswith(problems)] == []
    assert result.returncode == 0
