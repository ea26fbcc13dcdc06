"""`pavebook build` from end to end, on tiny projects."""

import csv
import json
import re
from pathlib import Path

import nbformat
import pytest

from pavebook.cli.build import build
from pavebook.errors import UserError
from pavebook.publishing.output_directory import read_files

UNAVAILABLE_SOURCE = '["absent.csv"]\nurl = ""\nsha256 = "0123abcd"\ncredit = ""\n'
STUDY_CODE = """
import pandas as pd
from types import SimpleNamespace
from pavebook import Page
from pavebook.plots.style import create_panels

page = Page(SimpleNamespace(origin=data_file))
page.table(pd.DataFrame({"σ3": [repeats]}), "scores", "Scores.", paper="Table 2")
figure, (axes,) = create_panels()
axes.plot([1, 2])
page.figure(figure, "line", "A line.", alt='It "rises".')
"""
LEDGER_CODE = """
entry = dict(paper="modulus", item="Table 2", quantity="RMSE <b>", printed="1.0", reproduced="1.0")
entry |= dict(low="", high="", verdict="exact", note="", recovered=False)
claim = entry | dict(quantity="No overfitting", verdict="differs")
page.ledger(SimpleNamespace(pop_entries=lambda: [entry, claim]))
"""
FRONT_PAGE = "# Front\n\n![A line](figures/modulus-line.png) [The ledger](ledger.csv)\n" + "".join(
    f"\n```{{include}} _generated/{name}.md\n```\n"
    for name in ("answers/modulus-comparison", "ledger-summary", "ledger-modulus")
)


def read_text(path):
    return Path(path).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def book(new_project):
    project = new_project()
    project.notebook(
        "modulus/comparison",
        ('data_file = "paper"\nrepeats = 9\nseed = 4', "parameters"),
        STUDY_CODE,
        LEDGER_CODE,
        "md:See [the lesson](../methods/lesson.ipynb) and [the top](comparison.ipynb).",
        ('page.answer(f"The answer is {repeats}.")', "hide-input"),
        quick={"repeats": 2},
    )
    project.notebook(
        "methods/lesson",
        ("tune = True\nsizes = [10]", "parameters"),
        "print(tune, sum(sizes))",
        ("md:Because.", "solution"),
        ("6 * 7", "solution"),
        ("md:Only in a report.", "user-only"),
        ("md:Only in the book.", "paper-only"),
    )
    project.notebook("study/slow", ("n = 1", "parameters"), "1 / 0", stored=True, quick={"n": 2})
    project.write("book/index.md", FRONT_PAGE)
    project.write("_build/tables/mine.csv", "mine")
    project.result = project.run("build", "--quick", "-p", "tune", "false", "-p", "sizes", "[1, 2]")
    assert project.result.returncode == 0, project.result.stderr
    project.output_directory = project.root / "_build"
    return project


def test_build_prints_each_notebook_and_index_path(book):
    assert book.result.stderr == ""
    for name in ("modulus/comparison", "methods/lesson", "index.html"):
        assert name in book.result.stdout


def test_build_exports_tables_figures_and_ledger_beside_user_files(book):
    assert sorted(read_files(book.output_directory / "tables")) == [
        "mine.csv",
        "modulus-table-2-scores.csv",
    ]
    assert (book.output_directory / "tables/modulus-table-2-scores.csv").read_text(
        "utf-8-sig"
    ) == ",σ3\n0,2\n"
    assert (book.output_directory / "figures/modulus-line.png").read_bytes().startswith(b"\x89PNG")
    header, *rows = csv.reader(
        (book.output_directory / "ledger.csv").read_text("utf-8-sig").splitlines()
    )
    assert ",".join(header) == "paper,item,quantity,printed,reproduced,low,high,verdict,note"
    assert [row[7] for row in rows] == ["exact", "differs"]


def test_page_opens_with_answer_and_links_downloads(book):
    html = read_text(book.output_directory / "html/modulus/comparison.html")
    assert html.count("The answer is 2.") == 1
    assert html.index("The answer is 2.") < html.index("Introduction.")
    assert 'alt="It &#34;rises&#34;."' in html
    assert "injected-parameters" not in html
    links = re.findall(r'class="pavebook-download" href="(.*?)"', html)
    assert [Path(link).suffix for link in links] == [".csv", ".png", ".ipynb"]
    assert all((book.output_directory / "html/modulus" / link).is_file() for link in links)


def test_downloaded_notebook_is_executed_notebook(book):
    notebook = book.output_directory / "html/_sources/methods/lesson.ipynb"
    assert (
        notebook.read_bytes()
        == (book.output_directory / "notebooks/methods/lesson.ipynb").read_bytes()
    )
    assert "{raw}" not in read_text(notebook)
    assert nbformat.read(notebook, 4).cells[3].outputs[0].text == "False 3\n"


def test_stored_chapter_is_not_executed_and_has_notice(book):
    assert "was not executed by this build" in read_text(
        book.output_directory / "html/study/slow.html"
    )
    row = "<td>study/slow</td> <td>stored</td> <td>–</td> <td>–</td>"
    assert row in read_text(book.output_directory / "html/record.html")


def test_solution_cells_share_one_fold(book):
    html = read_text(book.output_directory / "html/methods/lesson.html")
    (fold,) = re.findall("<summary>Solution</summary>(.*?)</details>", html, re.DOTALL)
    assert "Because." in fold
    assert "42" in fold


def test_build_removes_user_only_cells(book):
    html = read_text(book.output_directory / "html/methods/lesson.html")
    assert "Only in the book." in html
    assert "Only in a report." not in html


def test_quick_build_marks_every_page(book):
    for name in ("index", "record", "modulus/comparison", "methods/lesson"):
        assert "Quick build" in read_text(book.output_directory / f"html/{name}.html")


def test_prose_includes_answers_and_ledger(book):
    html = read_text(book.output_directory / "html/index.html")
    assert "The answer is 2." in html
    assert "<td>Exact</td> <td>1</td>" in html and "<td>Consistent</td> <td>0</td>" in html
    assert "Table 2: 1 exact; 1 differs" in html and "No overfitting" in html
    assert "RMSE &lt;b&gt;" in html


def test_record_has_seeds_and_checksums_and_no_paths(book):
    html = read_text(book.output_directory / "html/record.html")
    assert "<td>modulus/comparison</td> <td>executed</td> <td>4</td> <td>repeats = 2</td>" in html
    assert re.search("<td>data/modulus-example.csv</td> <td>[0-9a-f]{64}</td>", html)
    for page in (book.output_directory / "html").rglob("*.html"):
        assert book.root.parent.name not in read_text(page)


def test_build_shows_stored_outputs_without_data_and_is_never_stale(project):
    path = project.notebook("strength/data", ("seed = 0", "parameters"), "raise SystemError")
    stored = json.loads(read_text(path))
    stored["cells"][2]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "kept"}]
    path.write_text(json.dumps(stored), encoding="utf-8")
    project.write("data/sources.toml", UNAVAILABLE_SOURCE)
    lesson = project.notebook("methods/lesson", "print(1000 + 1)")
    project.notebook("methods/old")
    project.notebook("methods/same", "print(2000 + 1)")
    html = project.root / "_build/html"

    result = project.run("build")
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("PAVEBOOK_DATA_DIR") == 1
    assert re.search("was not executed.*kept", read_text(html / "strength/data.html"), re.DOTALL)
    assert "1001" in read_text(html / "methods/lesson.html")
    assert "Quick build" not in read_text(html / "methods/lesson.html")

    for arguments in (["--strict"], ["-p", "seed", "1"]):
        result = project.run("build", *arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert "PAVEBOOK_DATA_DIR" in result.stderr

    lesson.write_text(read_text(lesson).replace("1000 + 1", "1000 + 2"), encoding="utf-8")
    (project.root / "notebooks/methods/old.ipynb").unlink()
    project.pages.remove({"file": "methods/old"})
    project.list_page("record")
    result = project.run("build")
    assert "1 of 2 notebooks are unchanged" in result.stdout
    assert "methods/same" not in result.stdout
    assert "2001" in read_text(html / "methods/same.html")
    assert "1002" in read_text(html / "methods/lesson.html")
    assert not (html / "methods/old.html").exists()


def test_build_names_failed_notebook_and_keeps_previous_book(book):
    before = [read_files(book.output_directory / name) for name in ("html", "notebooks")]
    path = book.notebook("modulus/audit", ("seed = 0", "parameters"), "ratio = 1 / 0")
    result = book.run("build", "-p", "seed", "1")
    path.unlink()
    assert result.returncode == 1
    assert result.stderr == (
        "modulus/audit failed in cell 3 of 3:\n\n    ratio = 1 / 0\n\n"
        "ZeroDivisionError: division by zero\n"
    )
    assert [read_files(book.output_directory / name) for name in ("html", "notebooks")] == before


def test_build_fails_on_renderer_warning(project):
    project.write("book/index.md", "# Front\n\n[Lost](nowhere.md)\n")
    result = project.run("build")
    assert result.returncode == 1
    assert re.search(r"^index.md:3: WARNING.*nowhere", result.stderr, re.MULTILINE)
    assert "Traceback" not in result.stderr
    assert not (project.root / "_build/html").exists()


@pytest.mark.parametrize(
    ("directory", "parameters", "message"),
    [
        ("new", {"repets": "3"}, "The parameters are: repeats, seed, sizes, tune."),
        ("new", {"data_file": "example"}, "pavebook run"),
        ("notebooks/out", {}, "among the book's sources"),
        (".", {}, "is not pavebook's"),
    ],
)
def test_build_rejects_bad_arguments_before_execution(
    book, monkeypatch, directory, parameters, message
):
    monkeypatch.setattr("pavebook.cli.build.get_project_root", lambda: book.root)
    monkeypatch.setattr("pavebook.datasets.sources.load_source_registry", dict)
    monkeypatch.setattr("pavebook.cli.build.execute_changed_chapters", None)
    with pytest.raises(UserError, match=message):
        build(book.root / directory, False, False, parameters)
    assert not (book.root / "new").exists()
