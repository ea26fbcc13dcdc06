import pytest

from pavebook.errors import UserError
from pavebook.publishing.chapters import read_user_chapters

PARAMETERS = ('data_file = "paper"', "parameters")


def test_read_user_chapters_follows_toc_and_omits_paper_notebooks(project):
    project.notebook("modulus/data-checks", PARAMETERS)
    project.notebook("modulus/data", PARAMETERS)
    project.notebook("modulus/recovery", PARAMETERS, paper_only=True)
    project.notebook("modulus/fixed-data", ("seed = 0", "parameters"))
    project.notebook("strength/data", PARAMETERS)
    path = project.notebook("modulus/ablation", PARAMETERS)
    path.with_stem("a-not-in-toc").write_bytes(path.read_bytes())
    names = [chapter.name for chapter in read_user_chapters(project.root, "modulus")]
    assert names == [f"modulus/{n}" for n in ("data-checks", "data", "ablation", "a-not-in-toc")]


def test_read_user_chapters_removes_paper_cells_and_replaces_title(project):
    cells = [("1 / 0", "paper-only"), ("md:Why?", "exercise"), ("md:Because.", "solution")]
    cells += [("md:Your table.", "user-only"), "print(1)"]
    project.notebook("modulus/data", PARAMETERS, *cells, user_title="Your data")
    (chapter,) = read_user_chapters(project.root, "modulus")
    sources = [cell.source for cell in chapter.notebook.cells]
    assert sources == ["# Your data\n\nIntroduction.", PARAMETERS[0], "Your table.", "print(1)"]


def test_read_user_chapters_keeps_title_of_removed_first_cell(project):
    path = project.notebook("modulus/data", PARAMETERS)
    path.write_text(path.read_text().replace('"tags": []', '"tags": ["paper-only"]', 1))
    (chapter,) = read_user_chapters(project.root, "modulus")
    assert chapter.notebook.cells[0].source == "# Title of modulus/data\n\n"
    assert chapter.defaults == {"data_file": "paper"}


def test_read_user_chapters_rejects_unknown_set(project):
    with pytest.raises(UserError, match="study, modulus, strength, optimizers; got 'methods'"):
        read_user_chapters(project.root, "methods")
