"""`pavebook refresh`: re-execute committed notebooks in place."""

from pathlib import Path

from pavebook.errors import UserError
from pavebook.files import write_atomically
from pavebook.publishing.chapters import Chapter, list_notebook_paths, read_chapter
from pavebook.publishing.execute import execute_chapters
from pavebook.publishing.kernels import get_avx2_environment
from pavebook.resources import get_project_root


def refresh(paths: list[Path]) -> None:
    """Store fresh outputs, from the default parameters, in each notebook."""
    root = get_project_root()
    if not paths and not (root / "pyproject.toml").exists():
        raise UserError("Name the notebooks to refresh. An installed package is never modified.")
    chapters = {read_chapter(p): p for p in dict.fromkeys(paths or list_notebook_paths(root))}
    original_contents = {path: path.read_bytes() for path in chapters.values()}
    for chapter in chapters:
        chapter.remove_cells("injected-parameters")

    def save_chapter(chapter: Chapter) -> None:
        path = chapters[chapter]
        if path.read_bytes() != original_contents[path]:
            raise UserError(f"{path} was edited while it ran, so its new outputs were not saved.")
        write_atomically(path, chapter.to_bytes())

    # With AVX2 alone, the tests get the same outputs on another processor.
    execute_chapters(list(chapters), save_chapter, **get_avx2_environment())
