"""Export the tables and figures in the notebooks' outputs as files."""

from base64 import b64decode

from nbformat import NotebookNode

from pavebook.publishing import BuildError
from pavebook.publishing.chapters import Chapter, get_output_metadata
from pavebook.publishing.latex import format_latex_table


def export_output(chapter: Chapter, output: NotebookNode) -> dict[str, bytes]:
    """Return a table's or a figure's files, by their paths in the output directory."""
    metadata = get_output_metadata(output)
    name = f"{chapter.directory}-{metadata['name']}"
    if metadata["kind"] == "table":
        files = {f"tables/{name}.csv": metadata["csv"].encode("utf-8-sig")}  # Excel needs the BOM.
    else:
        files = {f"figures/{name}.png": b64decode(output.data["image/png"])}
    if "cells" in metadata:
        table = format_latex_table(metadata["cells"], metadata["caption"], name)
        files[f"tables/{name}.tex"] = table.encode()
    if "pdf" in metadata:
        files[f"figures/{name}.pdf"] = b64decode(metadata["pdf"])
    return files


def collect_exports(chapters: list[Chapter]) -> dict[str, bytes]:
    """Return every table, figure and notebook, by its path in the output directory."""
    files = {}
    for chapter in chapters:
        files[f"notebooks/{chapter.name}.ipynb"] = chapter.to_bytes()
        for output in chapter.iter_outputs("table", "figure"):
            for path, content in export_output(chapter, output).items():
                if path in files:
                    raise BuildError(f"{chapter.name} makes a second {path}. Give it another name.")
                files[path] = content
    return files
