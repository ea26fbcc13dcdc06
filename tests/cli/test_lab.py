import re

import nbformat
import pytest

from pavebook.cli.lab import lab
from pavebook.errors import UserError
from pavebook.publishing.chapters import has_tag, read_chapters
from pavebook.resources import get_project_root


@pytest.fixture
def source_notebook(project, monkeypatch, tmp_path):
    monkeypatch.setattr("pavebook.cli.lab.get_project_root", lambda: project.root)
    monkeypatch.chdir(tmp_path)
    cells = ["md:Exercise 1", ("md:Because.", "solution"), ("6 * 7", "solution")]
    return project.notebook("methods/a", *cells)


def test_lab_student_copy_omits_solutions(source_notebook, tmp_path):
    lab(None, student=True, launch=False)
    copied_text = (tmp_path / "pavebook-student/methods/a.ipynb").read_text()
    assert "Exercise 1" in copied_text
    assert "Because" not in copied_text
    assert "6 * 7" not in copied_text
    assert "6 * 7" in source_notebook.read_text()


@pytest.fixture(scope="module")
def student_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("class")
    lab(directory, student=True, launch=False)
    return directory


@pytest.fixture(scope="module")
def student_markdown(student_directory):
    """The Markdown of each page and notebook in a student copy of the real book, by path."""
    texts = {path: path.read_text(encoding="utf-8") for path in student_directory.rglob("*.md")}
    for path in student_directory.rglob("*.ipynb"):
        cells = nbformat.read(path, as_version=4).cells
        texts[path] = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return texts


def test_lab_student_notebooks_have_no_outputs_or_solutions(student_directory):
    for chapter in read_chapters(get_project_root()):
        notebook = nbformat.read(student_directory / f"{chapter.name}.ipynb", as_version=4)
        nbformat.validate(notebook)
        assert not any(c.get("outputs") or c.get("execution_count") for c in notebook.cells)
        solutions = {cell.source for cell in chapter.notebook.cells if has_tag(cell, "solution")}
        assert not solutions & {cell.source for cell in notebook.cells}


def test_lab_links_match_files_and_jupyterlab_heading_ids(student_markdown):
    anchor_count = 0
    for path, text in student_markdown.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target_path = (path.parent / target).resolve() if target else path
            assert target_path.is_file(), (path.name, target)
            if anchor:
                # JupyterLab's id is the heading's text, with a hyphen for each space.
                headings = re.findall(r"(?m)^#+ (.+)", student_markdown[target_path])
                assert anchor in [h.replace(" ", "-").replace("`", "") for h in headings], path
                anchor_count += 1
    assert anchor_count > 10


def test_lab_copies_the_data_files_that_notebooks_name(student_directory, student_markdown):
    text = "".join(text for path, text in student_markdown.items() if path.suffix == ".ipynb")
    names = set(re.findall(r"data/[\w-]+\.csv", text))
    assert "data/recipe-template.csv" in names
    for name in names:
        assert (student_directory / name).read_bytes() == (get_project_root() / name).read_bytes()


def test_lab_student_copy_does_not_point_to_the_assignments_solution(student_markdown):
    assert not re.findall(r"test_assignment|key\.csv", "".join(student_markdown.values()))
    guide = (get_project_root() / "book/teaching.md").read_text(encoding="utf-8")
    assert "key.csv" in guide
    assert "test_assignment" not in guide


def test_lab_gives_an_unchecked_exercise_an_empty_cell(source_notebook, tmp_path):
    lab(tmp_path, student=True, launch=False)
    cells = nbformat.read(tmp_path / "methods/a.ipynb", as_version=4).cells
    assert [cell.source for cell in cells[1:]] == ["Exercise 1", ""]


def test_lab_keeps_and_reports_a_modified_copy(source_notebook, tmp_path, capsys):
    lab(tmp_path, student=False, launch=False)
    copy = tmp_path / "methods/a.ipynb"
    assert "6 * 7" in copy.read_text()
    copy.write_text("my work")
    lab(tmp_path, student=False, launch=False)
    assert copy.read_text() == "my work"
    assert "Kept your own version of methods/a" in capsys.readouterr().out


def test_lab_leaves_no_partial_file_on_a_full_disk(source_notebook, tmp_path, fill_disk):
    with fill_disk(), pytest.raises(UserError, match="No space left"):
        lab(tmp_path / "copies", student=False, launch=False)
    assert not [path for path in (tmp_path / "copies").rglob("*") if path.is_file()]


def test_lab_opens_originals_only_in_a_checkout(source_notebook, project, tmp_path, monkeypatch):
    launched_directories = []
    monkeypatch.setattr("pavebook.cli.lab._launch_jupyterlab", launched_directories.append)
    lab(None, student=False, launch=True)
    (project.root / "pyproject.toml").unlink()
    lab(None, student=False, launch=True)
    assert launched_directories == [project.root / "notebooks", tmp_path / "pavebook-notebooks"]


def test_lab_rejects_a_directory_among_the_originals(source_notebook):
    with pytest.raises(UserError, match="holds the originals"):
        lab(source_notebook.parent, student=True, launch=False)
