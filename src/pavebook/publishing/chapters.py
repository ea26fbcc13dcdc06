"""Read notebooks as chapters, and select the cells that a book or a report shows."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from pavebook.errors import UserError

CHAPTER_SETS = ("study", "modulus", "strength", "optimizers")


@dataclass(eq=False)
class Chapter:
    """A notebook, its page in the book and the parameters to execute it with.

    Attributes
    ----------
    name : str
        The page's path without a suffix, as in "modulus/data".
    parameters : dict
        The values to inject over the notebook's defaults.
    notice : str
        Set if the committed outputs are shown without execution. The page displays it.
    """

    name: str
    notebook: NotebookNode
    parameters: dict[str, Any] = field(default_factory=dict)
    notice: str = ""

    @property
    def directory(self) -> str:
        return self.name.partition("/")[0]

    @property
    def options(self) -> dict[str, Any]:
        """The notebook's `pavebook` metadata, such as `quick`, `stored` and `public_data`."""
        return self.notebook.metadata.get("pavebook", {})

    @property
    def needs_data(self) -> bool:
        """Whether it reads the public data. By default, all but the lessons do."""
        return self.options.get("public_data", self.directory != "methods")

    @property
    def defaults(self) -> dict[str, Any]:
        """The values in the `parameters` cell."""
        try:
            return {
                ast.unparse(statement.targets[0]): ast.literal_eval(statement.value)
                for cell in self.notebook.cells
                if has_tag(cell, "parameters")
                for statement in ast.parse(cell.source).body
                if isinstance(statement, ast.Assign)
            }
        except (SyntaxError, ValueError) as error:
            message = f"{self.name}: each line of the parameters cell must be `name = literal`."
            raise UserError(message) from error

    @property
    def title(self) -> str:
        """The heading that opens the first cell."""
        if self.notebook.cells and (heading := re.match("# (.+)", self.notebook.cells[0].source)):
            return heading[1].strip()
        raise UserError(f"{self.name} must begin with a `# Title` line.")

    def iter_outputs(self, *kinds: str) -> Iterator[NotebookNode]:
        """Yield the outputs of these `kinds` that `pavebook.Page` displayed."""
        for cell in self.notebook.cells:
            for output in cell.get("outputs", []):
                if get_output_metadata(output).get("kind") in kinds:
                    yield output

    def remove_cells(self, *tags: str) -> None:
        """Remove the cells that carry any of `tags`."""
        self.notebook.cells = [cell for cell in self.notebook.cells if not has_tag(cell, *tags)]

    def to_bytes(self) -> bytes:
        """Return the notebook's file, which is the same on every platform."""
        return f"{nbformat.writes(self.notebook)}\n".encode()


def has_tag(cell: NotebookNode, *tags: str) -> bool:
    """Return whether a cell carries any of `tags`."""
    return not set(tags).isdisjoint(cell.metadata.get("tags", []))


def get_output_metadata(output: NotebookNode) -> dict[str, Any]:
    """Return what `pavebook.Page` recorded about an output."""
    return output.get("metadata", {}).get("pavebook", {})


def read_chapter(path: Path) -> Chapter:
    """Read a notebook, naming it after its directory and file."""
    try:
        return Chapter(f"{path.resolve().parent.name}/{path.stem}", nbformat.read(path, 4))
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise UserError(f"{path} cannot be read as a notebook: {error}") from error


def list_notebook_paths(root: Path, directory: str = "[!.]*") -> list[Path]:
    """Return the paths of the project's notebooks, or of those in one `directory`."""
    return sorted(root.glob(f"notebooks/{directory}/[!.]*.ipynb"))


def read_chapters(root: Path, directory: str = "[!.]*") -> list[Chapter]:
    """Read the project's notebooks, or those in one `directory`."""
    return [read_chapter(path) for path in list_notebook_paths(root, directory)]


def read_user_chapters(root: Path, chapter_set: str) -> list[Chapter]:
    """Read one of `CHAPTER_SETS` in the book's order, without what applies only to a paper."""
    if chapter_set not in CHAPTER_SETS:
        raise UserError(f"chapters must be among {', '.join(CHAPTER_SETS)}; got {chapter_set!r}.")
    chapters = [
        chapter
        for chapter in read_chapters(root, chapter_set)
        if "data_file" in chapter.defaults and not chapter.options.get("paper_only")
    ]
    for chapter in chapters:
        title = chapter.options.get("user_title", chapter.title)
        chapter.remove_cells("paper-only", "solution", "exercise")
        cells = chapter.notebook.cells
        if cells[0].cell_type != "markdown":
            cells.insert(0, nbformat.v4.new_markdown_cell(id="title"))
        cells[0].source = f"# {title}\n" + re.sub(r"\A(# .*\n*)?", "\n", cells[0].source)
    # A notebook that the table of contents does not list goes last.
    toc = (root / "book/_toc.yml").read_text("utf-8")
    return sorted(chapters, key=lambda chapter: len(re.split(rf"{chapter.name}\s", toc)[0]))
