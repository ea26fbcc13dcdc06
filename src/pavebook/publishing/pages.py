"""Convert an executed notebook into the page that the book shows."""

import copy
import posixpath
import re
from collections.abc import Container, Iterator
from itertools import groupby

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from pavebook.publishing.chapters import Chapter, get_output_metadata, has_tag
from pavebook.publishing.exports import export_output
from pavebook.publishing.ledger import Entry, render_verdicts
from pavebook.publishing.markup import load_macros, make_anchor, render_box, wrap_raw_html

_MACROS = load_macros("elements.html")
_FOLD_TITLES = {"solution": "Solution", "parameters": "Default parameters"}  # By cell tag.


def render_answer(chapter: Chapter) -> str:
    """Return a chapter's answer as Markdown, or "" if it has none."""
    outputs = chapter.iter_outputs("answer")
    return "".join(wrap_raw_html(output.data["text/html"]) for output in outputs)


def make_page(chapter: Chapter, page_names: Container[str], ledger: list[Entry]) -> bytes:
    """Return the notebook to render, with links to `page_names` only."""
    notebook = copy.deepcopy(chapter.notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = rewrite_links(cell.source, chapter.name, page_names)
    first_cell, *cells = notebook.cells
    introduction = first_cell.source.partition("\n")[2]
    notice = chapter.notice and wrap_raw_html(_MACROS.paragraph(chapter.notice, "notice"))
    first_cell.source = f"# {chapter.title}\n\n{notice}\n{render_answer(chapter)}\n{introduction}"
    notebook.cells = [first_cell]
    cells = [cell for cell in cells if _prepare_cell(cell, chapter, ledger)]
    for tags, group in groupby(cells, lambda cell: [t for t in _FOLD_TITLES if has_tag(cell, t)]):
        if tags:
            start = (
                f'<details class="pavebook-{tags[0]}"><summary>{_FOLD_TITLES[tags[0]]}</summary>'
            )
            notebook.cells += [_make_html_cell(start), *group, _make_html_cell("</details>")]
        else:
            for cell in group:
                notebook.cells += [*_make_index_cells(cell, chapter), cell]
    notebook.cells.append(_make_html_cell(_MACROS.notebook_link(chapter.name)))
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "python"}
    return nbformat.writes(notebook).encode()


def rewrite_links(text: str, name: str, page_names: Container[str]) -> str:
    """Point the links of the page `name` at `page_names`. Any other link becomes plain text."""

    def rewrite_link(link: re.Match[str]) -> str:
        label, target, anchor = link.groups("")
        target = target.replace("../../book/", "../")  # That form also works in the repository.
        path = posixpath.normpath(f"{name}/../{target}")
        return f"[{label}]({target}{anchor})" if path in page_names else label

    return re.sub(r"\[([^\[\]]+)\]\(([\w./-]+\.\w+)(#[\w-]+)?\)", rewrite_link, text)


def _prepare_cell(cell: NotebookNode, chapter: Chapter, ledger: list[Entry]) -> bool:
    """Add alt text, downloads and tallies to a cell's outputs. Return whether to show the cell."""
    if not cell.get("outputs"):
        return not has_tag(cell, "injected-parameters")
    links = ""
    for output in list(cell.outputs):
        metadata = get_output_metadata(output)
        kind = metadata.get("kind")
        if kind in ("table", "figure"):
            paths = list(export_output(chapter, output))
            links = _MACROS.download_links(paths)
        if kind == "answer":
            cell.outputs.remove(output)
        elif kind == "ledger":
            output.data["text/html"] = render_box(
                kind, render_verdicts(metadata["entries"], ledger)
            )
        elif kind == "figure":
            output.data = {"text/html": str(_MACROS.figure(paths[0], metadata["alt"]))}
        elif kind in ("table", "caption"):  # A figure's caption is the output after it.
            output.data["text/html"] = output.data["text/html"].replace("</p>", f" {links}</p>", 1)
    # A hidden cell whose only output was the answer has nothing left to show.
    return bool(cell.outputs) or not has_tag(cell, "hide-input")


def _make_index_cells(cell: NotebookNode, chapter: Chapter) -> Iterator[NotebookNode]:
    """Yield the anchor of a cell's numbered table or figure, and its entries for the search.

    Sphinx finds a number, as in "Figure 10" or "369.592", only through an entry in its index.
    """
    for metadata in map(get_output_metadata, cell.get("outputs", [])):
        if item := metadata.get("paper"):
            anchor = make_anchor(chapter.directory, item)
            yield new_markdown_cell(f"```{{index}} ! {item}\n:name: {anchor}\n```")
        if numbers := {entry["printed"] for entry in metadata.get("entries", [])} - {"claimed"}:
            yield new_markdown_cell(f"```{{index}} ! {', ! '.join(sorted(numbers))}\n```")


def _make_html_cell(html: str) -> NotebookNode:
    return new_markdown_cell(wrap_raw_html(html))
