"""`pavebook lab`: open the notebooks in JupyterLab."""

import os
import re
from pathlib import Path

from pavebook.errors import UserError
from pavebook.files import write_atomically
from pavebook.publishing.chapters import read_chapters
from pavebook.publishing.pages import rewrite_links
from pavebook.resources import get_project_root
from pavebook.teaching.exercises import make_student_cells

# The pages that are readable without a build. They keep their paths relative to book/.
_PAGE_PATTERNS = ("glossary.md", "teaching.md", "manual/*.md")
_DATA_PATTERNS = ("data/*-template.*", "data/*-example.*", "data/*-trials.*")
# A student copy omits everything from this heading of teaching.md onwards.
_TEACHER_HEADING = "\n## Set the assignment"


def lab(directory: Path | None, student: bool, launch: bool) -> None:
    """Open the checkout's notebooks, or copies of them in `directory`."""
    root = get_project_root()
    if directory is None and (root / "pyproject.toml").exists() and not student:
        directory = root / "notebooks"
    else:
        directory = directory or Path("pavebook-student" if student else "pavebook-notebooks")
        if directory.resolve().is_relative_to(root / "notebooks"):
            raise UserError(f"{directory} holds the originals. Choose another directory.")
        _write_missing_files(directory, _collect_files(root, student))
    if launch:
        _launch_jupyterlab(directory.resolve())


def _write_missing_files(directory: Path, files: dict[str, bytes]) -> None:
    modified_names = []
    try:
        for name, content in files.items():
            path = directory / name
            if not path.exists():
                write_atomically(path, content)
            elif path.read_bytes() != content:
                modified_names.append(name)
    except OSError as error:
        raise UserError(f"Cannot write to {directory}: {error.strerror}.") from error
    print(f"The notebooks are in {directory}, with the templates and example files in its data/.")
    if modified_names:
        print(
            f"Kept your own version of {', '.join(modified_names)}, with any solutions in it. "
            "Delete a file to get a fresh copy."
        )


def _collect_files(root: Path, student: bool) -> dict[str, bytes]:
    """Return the notebooks, and the pages and data files that they name, by relative path."""
    chapters = read_chapters(root)
    pages = {
        name: text.decode() for name, text in _read_files(root / "book", _PAGE_PATTERNS).items()
    }
    files = _read_files(root, _DATA_PATTERNS)
    names = {*pages, *(f"{chapter.name}.ipynb" for chapter in chapters)}
    sources = [cell.source for chapter in chapters for cell in chapter.notebook.cells]
    # Sphinx drops a heading's capitals and punctuation from its anchor, and JupyterLab keeps them.
    hyphenated = "\n".join([*pages.values(), *sources]).replace(" ", "-").replace("`", "")
    anchors = re.findall(r"(?m)^##+-(\S+)", hyphenated)
    anchor_by_slug = {re.sub(r"[^\w-]", "", anchor.lower()): anchor for anchor in anchors}

    def convert_links(text: str, name: str) -> str:
        text = rewrite_links(text, name, names)
        return re.sub(r"(?<=#)[\w-]+(?=\))", lambda m: anchor_by_slug.get(m[0], m[0]), text)

    for chapter in chapters:
        if student:
            chapter.notebook.cells = make_student_cells(chapter)
        for cell in chapter.notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = convert_links(cell.source, chapter.name)
            elif student:
                cell.update(outputs=[], execution_count=None)
        files[f"{chapter.name}.ipynb"] = chapter.to_bytes()
    for name, text in pages.items():
        if student:
            text = text.partition(_TEACHER_HEADING)[0]
        files[name] = convert_links(text, name).encode()
    return files


def _read_files(directory: Path, patterns: tuple[str, ...]) -> dict[str, bytes]:
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for pattern in patterns
        for path in directory.glob(pattern)
    }


def _launch_jupyterlab(directory: Path) -> None:
    # Otherwise another "python3" kernel of the user's takes precedence over this environment's.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    from jupyterlab.labapp import main

    main([str(directory)])
