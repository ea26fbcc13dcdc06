"""`edit_schema` in a real JupyterLab, from a doubtful file to a report."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import nbformat
import pytest

from tests.reading import CASES

TIMEOUT_MILLISECONDS = 300_000
CELLS = [
    'from pavebook import edit_schema, read_dataset, write_report\nedit_schema("tests.csv")',
    'write_report(read_dataset("tests.csv"), "report", quick=True)\nprint("report", "written")',
]


@pytest.fixture
def notebook_url(tmp_path):
    shutil.copy(CASES / "depth-read-as-age.csv", tmp_path / "tests.csv")
    header, *rows = (tmp_path / "tests.csv").read_text().splitlines()
    deeper = [f"{float(row.partition(',')[0]) + 1},{row.partition(',')[2]}" for row in rows]
    (tmp_path / "tests.csv").write_text("\n".join([header, *rows, *deeper]))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "edit.ipynb")
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(tmp_path / ".jupyter"),
        "JUPYTER_PREFER_ENV_PATH": "1",
    }
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            matches = (
                re.search(r"(http://127\S+/lab)(\?token=\w+)", line) for line in server.stderr
            )
            match = next(filter(None, matches))
            yield f"{match[1]}/tree/edit.ipynb{match[2]}"
        finally:
            server.terminate()
            server.communicate()


def test_edit_schema_settles_a_doubtful_file_for_a_report(chromium, notebook_url, tmp_path):
    page = chromium.new_page(viewport={"width": 1400, "height": 1400})
    page.set_default_timeout(TIMEOUT_MILLISECONDS)
    page.goto(notebook_url)
    page.get_by_text("| Idle").wait_for()

    def run_cell(index):
        page.locator(".jp-CodeCell .cm-content").nth(index).click()
        page.keyboard.press("Control+Enter")

    run_cell(0)
    page.get_by_role("button", name="Save", exact=True).wait_for()
    assert page.locator(".jupyter-widgets b").all_inner_texts()[:2] == ["D", "Cp"]
    for index, quantity in enumerate(["depth", "age"]):
        page.get_by_label("role").nth(index).select_option("input")
        page.get_by_label("quantity").nth(index).select_option(quantity)
    page.get_by_label("unit", exact=True).nth(1).select_option("days")
    page.screenshot(path=tmp_path / "editor.png")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("No entry needs review").wait_for()
    columns = tomllib.loads((tmp_path / "tests.pavebook.toml").read_text())["columns"]
    assert columns["Cp"] == {"role": "input", "quantity": "age", "unit": "days"}
    run_cell(1)
    page.get_by_text(re.compile("report written|Traceback")).first.wait_for()
    assert "Cp" in (tmp_path / "report/html/index.html").read_text(encoding="utf-8")
    page.close()
