"""What nbval cannot see in the committed notebooks."""

import ast
import json
import re

import pytest
import yaml
from papermill import inspect_notebook

from pavebook.parameters import parse_parameter
from pavebook.publishing.chapters import has_tag, list_notebook_paths, read_chapter
from pavebook.publishing.execute import execute_chapters
from pavebook.publishing.exports import collect_exports
from pavebook.publishing.parameters import DATA_PARAMETERS
from pavebook.resources import get_project_root
from tests.output_comparison import list_differences

BOOK_DIRECTORY = get_project_root() / "book"
PATHS = {read_chapter(path).name: path for path in list_notebook_paths(get_project_root())}
CHAPTERS = {name: read_chapter(path) for name, path in PATHS.items()}
STORED_NAMES = [name for name, chapter in CHAPTERS.items() if chapter.options.get("stored")]
LIVE_NAMES = [name for name in CHAPTERS if name not in STORED_NAMES]
MACHINE_PATH = re.compile(
    r"(?<![\w/+.])/(?:home|Users|root|tmp|work|var|opt|usr)/|\b[A-Z]:\\\\|site-packages"
)
parametrize_notebooks = pytest.mark.parametrize("name", PATHS)


def list_code_cells(chapter):
    return [cell for cell in chapter.notebook.cells if cell.cell_type == "code"]


def list_outputs(chapter):
    return [output for cell in list_code_cells(chapter) for output in cell.outputs]


@parametrize_notebooks
def test_cells_were_executed_once_in_order(name):
    cells = list_code_cells(CHAPTERS[name])
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert any(cell.outputs for cell in cells)
    assert not any(has_tag(cell, "injected-parameters") for cell in cells)


@parametrize_notebooks
def test_notebook_is_small_and_has_no_warning_or_path(name):
    max_bytes = 1.7e6 if name.startswith("study/") else 1e6  # A report holds its PDFs too.
    assert PATHS[name].stat().st_size <= max_bytes
    for output in list_outputs(CHAPTERS[name]):
        assert output.output_type != "error"
        assert output.get("name") != "stderr", output.text
    text = PATHS[name].read_text(encoding="utf-8")
    assert not MACHINE_PATH.findall(re.sub(r'"image/\w+": ".*"', "", text))


@parametrize_notebooks
def test_figures_have_digest(name):
    """Images are not compared, so a figure with Matplotlib's default text would go unchecked."""
    texts = [
        output.get("data", {}).get("text/plain", "") for output in list_outputs(CHAPTERS[name])
    ]
    assert [text for text in texts if re.fullmatch(r"<\w*Figure size .* Axes>", text)] == []


@parametrize_notebooks
def test_parameters_are_used_and_can_be_set(name):
    chapter = CHAPTERS[name]
    cells = list_code_cells(chapter)
    assert sum(has_tag(cell, "parameters") for cell in cells) == 1
    assert list(inspect_notebook(PATHS[name])) == list(chapter.defaults)
    used_names = {
        node.id
        for cell in cells
        for node in ast.walk(ast.parse(cell.source))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }
    if used_names & {"load_from_parameters", "select_read_options"}:
        used_names |= set(DATA_PARAMETERS)
    assert set(chapter.defaults) <= used_names
    quick_values = chapter.options.get("quick", {})
    assert set(quick_values) <= set(chapter.defaults)
    for parameter, value in [*chapter.defaults.items(), *quick_values.items()]:
        if not isinstance(value, str):
            text = json.dumps(value)
            assert parse_parameter(parameter, text, chapter.defaults[parameter]) == json.loads(text)


@parametrize_notebooks
def test_chapter_has_title_and_one_answer(name):
    chapter = CHAPTERS[name]
    assert chapter.title
    if chapter.needs_data:
        assert len(list(chapter.iter_outputs("answer"))) == 1


@pytest.mark.parametrize("name", [name for name in STORED_NAMES if name.startswith("study/")])
def test_report_chapter_declares_data_parameters(name):
    assert set(DATA_PARAMETERS) <= set(CHAPTERS[name].defaults)


@parametrize_notebooks
def test_links_resolve_to_page(name):
    """The build would show a broken link as plain text, as a report needs."""
    directories = [PATHS[name].parent, (BOOK_DIRECTORY / name).parent]
    for cell in CHAPTERS[name].notebook.cells:
        for link in re.findall(r"\]\(([\w./-]+\.(?:ipynb|md))", cell.source):
            exists = any((directory / link).resolve().exists() for directory in directories)
            assert exists or link == "../record.md", link  # The build generates that page.


def test_toc_lists_every_notebook():
    toc = yaml.safe_load((BOOK_DIRECTORY / "_toc.yml").read_text(encoding="utf-8"))
    entries = [page["file"] for part in toc["parts"] for page in part["chapters"]]
    directory_names = {path.parent.name for path in PATHS.values()}
    notebook_entries = [
        name
        for name in entries
        if name.partition("/")[0] in directory_names
        and not (BOOK_DIRECTORY / f"{name}.md").exists()
    ]
    assert sorted(notebook_entries) == sorted(PATHS)


def test_collect_exports_finds_no_duplicate_name():
    assert collect_exports(list(CHAPTERS.values()))


@pytest.mark.built
@pytest.mark.parametrize("name", LIVE_NAMES)
def test_built_outputs_match_stored_outputs(name, pytestconfig):
    output_directory = pytestconfig.getoption("built")
    record = (output_directory / "html" / "record.html").read_text(encoding="utf-8")
    assert f"<td>{name}</td> <td>executed</td>" in record
    built_cells = list_code_cells(read_chapter(output_directory / "notebooks" / f"{name}.ipynb"))
    stored_cells = list_code_cells(CHAPTERS[name])
    assert [cell.source for cell in built_cells] == [cell.source for cell in stored_cells]
    differences = [
        f"Cell {index}:\n{difference}"
        for index, (stored, built) in enumerate(zip(stored_cells, built_cells, strict=True))
        for difference in list_differences(stored.outputs, built.outputs)
    ]
    assert not differences, "\n".join(differences)


def execute_with_quick_parameters(names, **parameters):
    """Execute notebooks in one call, so that they share their imports."""
    chapters = [read_chapter(PATHS[name]) for name in names]
    for chapter in chapters:
        chapter.parameters = chapter.options.get("quick", {}) | parameters
    execute_chapters(chapters)
    return chapters


def test_stored_chapters_run_with_quick_parameters(papers_data):
    for chapter in execute_with_quick_parameters(STORED_NAMES):
        assert len(list(chapter.iter_outputs("answer"))) == 1, chapter.name
        assert collect_exports([chapter]).keys() == collect_exports([CHAPTERS[chapter.name]]).keys()


@pytest.mark.stands_in_for_data
def test_notebooks_run_on_examples_without_public_data(monkeypatch, tmp_path):
    monkeypatch.setenv("PAVEBOOK_DATA_DIR", str(tmp_path))
    names = [name for name in LIVE_NAMES if "data_file" in CHAPTERS[name].defaults]
    assert names
    for chapter in execute_with_quick_parameters(names, data_file="example"):
        (answer,) = chapter.iter_outputs("answer")
        assert "Synthetic" in answer.data["text/plain"], chapter.name
        assert not list(chapter.iter_outputs("ledger")), chapter.name
