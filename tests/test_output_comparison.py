"""A changed result fails the notebook tests, and a rounding error does not."""

import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from tests.output_comparison import compare_text, list_differences


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ("RMSE 349 MPa", "RMSE 350 MPa"),
        ("6.49", "6.50"),
        ("a  9.99  1", "a  10.0  1"),
        ("a  9.9\nb  1.0", "a  10.0\nb   1.0"),
        ("99.9", "100"),
        ("0.000", "-0.001"),
        ("9.99e+02", "1.00e+03"),
        ("0", "-3.1e-16"),
        ("349.22821234", "349.22821987"),
    ],
)
def test_compare_text_accepts_rounding_error(expected, actual):
    assert compare_text(expected, actual)
    assert compare_text(actual, expected)


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ("349", "949"),
        ("349", "355"),
        ("349", "351"),
        ("8329", "8331"),
        ("6.49", "6.51"),
        ("6.49", "-6.49"),
        ("6.49", "64.9"),
        ("0.5", "0.55"),
        ("1.20e-05", "1.20e-04"),
        ("0 of 10", "1 of 10"),
        ("349 MPa", "349 kPa"),
        ("349", "nan"),
        ("1 2", "1 2 3"),
        ("σ3", "σ1"),
        ("#100200", "#100201"),
    ],
)
def test_compare_text_rejects_changed_result(expected, actual):
    assert not compare_text(expected, actual)
    assert not compare_text(actual, expected)


def make_display_output(text="349", png="AAAA", csv="349.2282", **data):
    data |= {"text/plain": text, "image/png": png}
    return new_output("display_data", data, metadata={"pavebook": {"csv": csv}})


@pytest.mark.parametrize(
    "actual",
    [
        [],
        [make_display_output(text="355")],
        [make_display_output(csv="350.2282")],
        [make_display_output(**{"text/html": "349"})],
        [make_display_output(), new_output("stream", name="stderr", text="Warning")],
    ],
    ids=["missing output", "text", "metadata", "extra MIME type", "extra stream"],
)
def test_list_differences_reports_changed_output(actual):
    assert len(list_differences([make_display_output()], actual)) == 1


def test_list_differences_ignores_image_bytes_addresses_and_stream_chunks():
    expected = [make_display_output(), new_output("stream", text="<f at 0x7f>\n2\n")]
    actual = [
        make_display_output(png="BBBB", csv="349.2301"),
        new_output("stream", text="<f at 0xa1>\n"),
        new_output("stream", text="2\n"),
    ]
    assert list_differences(expected, actual) == []
    assert actual[1].text == "<f at 0xa1>\n"


def test_nbval_fails_exactly_the_cells_whose_stored_number_changed(tmp_path, pytestconfig):
    """Run pytest as `make test` does, with the project's own configuration."""
    (tmp_path / "tests").mkdir()
    for name in ("pyproject.toml", "conftest.py", "tests/output_comparison.py"):
        shutil.copy(pytestconfig.rootpath / name, tmp_path / name)
    cases = [
        ("349", []),
        ("350", []),
        ("949", []),
        ("355", []),
        ("949", ["nbval-ignore-output"]),
        ("949", ["nbval-skip"]),
    ]
    cells = [
        new_code_cell(
            "print('RMSE', 349)",
            execution_count=index + 1,
            metadata={"tags": tags},
            outputs=[new_output("stream", text=f"RMSE {stored_number}\n")],
        )
        for index, (stored_number, tags) in enumerate(cases)
    ]
    path = tmp_path / "notebooks" / "methods" / "lesson.ipynb"
    path.parent.mkdir(parents=True)
    nbformat.write(new_notebook(cells=cells), path)

    result = subprocess.run(
        [sys.executable, "-m", "pytest", "notebooks"], cwd=tmp_path, capture_output=True, text=True
    )

    assert re.findall(r"^FAILED .*::Cell (\d)", result.stdout, re.M) == ["2", "3", "4", "5"]
    assert "4 failed, 2 passed" in result.stdout
    assert "-RMSE 355\n+RMSE 349" in result.stdout
