"""`write_report`, on a tiny project whose notebooks only fit the user's models."""

import json
import shlex
import sys
from html import unescape
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from pavebook import Dataset, UserError, write_report
from pavebook.publishing.chapters import read_chapter
from pavebook.publishing.execute import execute_chapters
from pavebook.publishing.output_directory import read_files

PARAMETERS = 'data_file = "paper"\nstudy = "modulus"\nschema = ""\nseed = 0\nlabel = ""\n'
STUDY_CODE = """
import pandas as pd
from pavebook import Page, load_from_parameters
from pavebook.analysis.default_models import load_user_models
from pavebook.datasets.reading import read_external_dataset

data = load_from_parameters(globals())
test = read_external_dataset(test_file, data) if test_file else data
models = load_user_models(models_file)
table = pd.DataFrame({name: m.fit(data.X, data.y).predict(test.X) for name, m in models.items()})
page = Page(data)
page.table(table, "predictions", "Predictions.")
page.answer(f"{data.groups.nunique()} groups, seed {seed}, {label}.")
"""
# A class that is defined in the notebook, so that the report's kernels cannot import it.
CALLER_CODE = """
import sys, types, pandas as pd, pavebook.resources
from pathlib import Path
from sklearn.linear_model import LinearRegression
pavebook.resources.get_project_root = lambda: Path(root)
sys.modules["xgboost"] = types.SimpleNamespace(__version__="3.1.4")
from pavebook import Dataset, write_report

class Doubled(LinearRegression):
    def fit(self, X, y):
        sys.modules["xgboost"] = types.SimpleNamespace(__version__="3.1.4")
        return super().fit(X, 2 * y)

frame = pd.read_csv(f"{root}/rows.csv")
data = Dataset.from_frame(frame, target="UCS", inputs=["Cement", "水泥"], group="Source")
write_report(
    data,
    f"{root}/my report",
    chapters=["study", "modulus"],
    extra_models={"Doubled": Doubled()},
    test=frame.head(3),
    parameters={"seed": 7, "label": "it's"},
)
"""
FIGURE_CODE = """
from pavebook import Page
from pavebook.plots.style import create_panels

figure, (axes,) = create_panels()
axes.set_xlabel("\\U0010ff00")
Page().figure(figure, "line", "A line.")
"""
READ_OPTIONS = {"target": "UCS", "inputs": ["Cement", "水泥"], "group": "Source"}


def make_frame():
    frame = pd.DataFrame(
        np.random.default_rng(0).uniform(1, 9, (30, 2)), columns=["Cement", "水泥"]
    )
    return frame.assign(UCS=100 + 50 * frame["Cement"], Source=list("ABCDE") * 6)


def add_notebooks(project):
    parameters = f'{PARAMETERS}models_file = ""\ntest_file = ""'
    project.notebook("study/models", (parameters, "parameters"), STUDY_CODE)
    cells = [(PARAMETERS, "parameters"), ("1 / 0", "paper-only"), FIGURE_CODE]
    project.notebook("modulus/data", *cells, user_title="Your data")
    make_frame().to_csv(project.root / "rows.csv", index=False)
    return project


@pytest.fixture(scope="module")
def report(new_project):
    """A project in which a running notebook has written a report."""
    project = add_notebooks(new_project())
    caller = project.notebook("methods/caller", f"root = {str(project.root)!r}", CALLER_CODE)
    project.caller = read_chapter(caller)
    execute_chapters([project.caller])
    project.directory = project.root / "my report"
    return project


@pytest.fixture
def executed_chapters(project, monkeypatch):
    """Point `write_report` at the tiny project, and stub the kernels and the renderer."""
    add_notebooks(project)
    chapters = []

    def record_parameters(notebooks, **environment):
        chapters.extend(dict(chapter.parameters) for chapter in notebooks)

    monkeypatch.chdir(project.root)
    monkeypatch.setattr("pavebook.publishing.report.get_project_root", lambda: project.root)
    monkeypatch.setattr("pavebook.publishing.report.execute_chapters", record_parameters)
    monkeypatch.setattr("pavebook.publishing.report.render_site", lambda *_, **options: {})
    return chapters


def test_write_report_runs_in_notebook_and_prints_progress(report):
    stdout = report.caller.notebook.cells[-1].outputs[0].text
    assert "[  2/2]" in stdout
    assert "no installed font" in stdout


def test_write_report_passes_models_test_set_and_parameters(report):
    predictions = pd.read_csv(report.directory / "tables/study-predictions.csv")
    assert predictions["Doubled"].tolist() == pytest.approx(2 * make_frame()["UCS"].head(3))
    first_page = unescape((report.directory / "html/index.html").read_text("utf-8"))
    for text in ("5 groups, seed 7, it's.", "Your data", "no installed font"):
        assert text in first_page


def test_record_has_versions_of_packages_used_and_no_paths(report):
    record = (report.directory / "html/record.html").read_text("utf-8")
    assert "<td>xgboost</td> <td>3.1.4</td>" in record
    assert "lightgbm" not in record
    assert report.root.parent.name not in record


def test_saved_notebooks_name_files_in_output_directory(report):
    parameters = {}
    notebook = nbformat.read(report.directory / "notebooks/study/models.ipynb", 4)
    exec(notebook.cells[2].source, parameters)
    for name in ("data_file", "schema", "models_file", "test_file"):
        assert Path(parameters[name]).parent == report.directory / "inputs"
        assert Path(parameters[name]).is_file()


@pytest.mark.skipif(sys.platform == "win32", reason="splits a POSIX command")
def test_command_repeats_report_and_keeps_its_inputs(report):
    def read_results():
        files = read_files(report.directory)
        prefixes = ("tables/", "figures/", "inputs/", "command.txt")
        return {name: files[name] for name in files if name.startswith(prefixes)}

    expected = read_results()
    (report.directory / "tables/study-predictions.csv").unlink()
    program, *arguments = shlex.split(expected["command.txt"].decode())
    result = report.run(*arguments)
    assert (program, result.returncode) == ("pavebook", 0), result.stderr
    actual = read_results()
    assert actual.keys() == expected.keys()
    del actual["inputs/data.pavebook.toml"]  # It is resolved again, which may add keys.
    assert actual.items() <= expected.items()


def test_write_report_saves_schema_and_models_with_their_modules(project, executed_chapters):
    project.write("helpers/__init__.py", "from sklearn.linear_model import Ridge")
    project.write("unrelated.py", "")
    project.write("mine.py", "from helpers import Ridge\nmodels = {'Ridge': Ridge()}")
    directory = write_report("rows.csv", "out", extra_models="mine.py", **READ_OPTIONS)
    saved_names = set(read_files(directory / "inputs"))
    assert saved_names == {"data.pavebook.toml", "mine.py", "helpers/__init__.py"}
    data = Dataset.from_frame(make_frame(), schema=directory / "inputs/data.pavebook.toml")
    assert (data.target, list(data.X), data.groups.nunique()) == ("UCS", ["Cement", "水泥"], 5)


def test_write_report_saves_no_fitted_state(executed_chapters):
    model = LinearRegression().fit([[0], [1]], [0, 1])
    directory = write_report(make_frame(), "out", extra_models={"a": model}, **READ_OPTIONS)
    namespace = {}
    exec((directory / "inputs/models.py").read_text("utf-8"), namespace)
    assert not hasattr(namespace["models"]["a"], "coef_")


def test_write_report_expands_home_directory(project, executed_chapters, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project.root))
    assert write_report("~/rows.csv", "~/out", **READ_OPTIONS) == project.root / "out"
    assert executed_chapters[0]["data_file"] == str(project.root / "rows.csv")


def test_write_report_replaces_directory_of_release(project, executed_chapters):
    project.write("out/report.docx", "")
    project.write("out/tables/study-old.csv", "")
    empty_checksum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    manifest = dict.fromkeys(["report.docx", "tables/study-old.csv"], [None, empty_checksum])
    project.write("out/.pavebook/manifest.json", json.dumps(manifest))
    directory = write_report("rows.csv", "out", **READ_OPTIONS)
    assert (directory / "report.docx").stat().st_size > 0
    assert not (directory / "tables").exists()


def test_write_report_detects_data_changed_during_analysis(project, executed_chapters, monkeypatch):
    def edit_data(*arguments, **environment):
        project.write("rows.csv", "edited")

    monkeypatch.setattr("pavebook.publishing.report.execute_chapters", edit_data)
    with pytest.raises(UserError, match="rows.csv changed during the analysis"):
        write_report("rows.csv", "out", **READ_OPTIONS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parameters": {"target": "x"}}, "--target"),
        ({"parameters": {"sead": 1}}, "The parameters are: label, seed"),
        ({"parameters": {"seed": -1}}, "seed must be an integer .* got -1"),
        ({"chapters": "lessons"}, "chapters must be among .* got 'lessons'"),
        ({"chapters": "modulus", "test": make_frame()}, "takes a test_file"),
        ({"chapters": "modulus", "extra_models": {"a": LinearRegression()}}, "takes a models_file"),
        ({"extra_models": [LinearRegression()]}, "extra_models must be a dict"),
        ({"extra_models": {"a": 1}}, "extra_models must be a dict"),
        ({"extra_models": "absent.py"}, "absent.py could not be run"),
        ({"test": make_frame().drop(columns="Cement")}, "Cement"),
        ({"models": {}}, "takes no models="),
        ({"data": make_frame().head(15)}, "20 or more usable rows"),
    ],
)
def test_write_report_rejects_bad_argument_before_writing(executed_chapters, arguments, message):
    with pytest.raises(UserError, match=message):
        write_report(**{"data": make_frame(), "output_directory": "out"} | READ_OPTIONS | arguments)
    assert not Path("out").exists()
