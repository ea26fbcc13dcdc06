"""Render executed chapters and prose with Jupyter Book."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from pavebook.publishing import BuildError
from pavebook.publishing.chapters import Chapter
from pavebook.publishing.exports import collect_exports
from pavebook.publishing.ledger import collect_entries
from pavebook.publishing.output_directory import read_files, write_files
from pavebook.publishing.pages import make_page, render_answer

QUICK_NOTICE = (
    "Quick build: searches and repeats are cut short, so these numbers are only a rough guide."
)
# The pages load tex-chtml.js. The other bundles would double the size of a report.
_UNUSED_MATHJAX = r"_static/mathjax/(?!tex-chtml\.js)(tex|mml|node)-[\w-]+\.js"
# Garbage collection would take a quarter of this short process's time.
_JUPYTER_BOOK = "import gc; gc.disable(); from jupyter_book.cli.main import main; main()"


def render_site(
    sources: dict[str, bytes], chapters: list[Chapter], quick: bool, is_report: bool = False
) -> dict[str, bytes]:
    """Return the site, tables, figures and notebooks, by their paths in the output directory.

    `sources` holds `_config.yml`, `_toc.yml` and the prose. Any warning is an error.
    """
    print("Rendering the pages")
    files = collect_exports(chapters)
    downloads = {name: files[name] for name in files if not name.startswith("notebooks/")}
    staged_files = sources | downloads
    page_names = {*sources, *(f"{chapter.name}.ipynb" for chapter in chapters)}
    ledger = collect_entries(chapters)
    for chapter in chapters:
        staged_files[f"{chapter.name}.ipynb"] = make_page(chapter, page_names, ledger)
        answer_name = f"_generated/answers/{chapter.name.replace('/', '-')}.md"
        staged_files[answer_name] = render_answer(chapter).encode()
        # The download buttons give the runnable notebook, not the page made from it. A page opened
        # from disk can load it only as a script, which calls a function of pavebook.js.
        notebook = files[f"notebooks/{chapter.name}.ipynb"]
        downloads[f"_sources/{chapter.name}.ipynb"] = notebook
        script = f"saveNotebook({json.dumps(notebook.decode())});"
        downloads[f"_sources/{chapter.name}.ipynb.js"] = script.encode()
    config = yaml.safe_load(sources["_config.yml"])
    config.setdefault("html", {})["announcement"] = QUICK_NOTICE if quick else ""
    if is_report:
        config["title"] = "pavebook report"
        config["html"]["home_page_in_navbar"] = False  # The theme would not escape its title there.
        # A reference to the rest of the book is shown as its text, and the user's quotes as typed.
        config["sphinx"]["config"] |= {
            "suppress_warnings": ["ref", "myst.domains"],
            "smartquotes": False,
        }
    staged_files["_config.yml"] = yaml.safe_dump(config).encode()
    site = _run_jupyter_book(staged_files) | downloads
    return files | {f"html/{n}": site[n] for n in site if not re.fullmatch(_UNUSED_MATHJAX, n)}


def _run_jupyter_book(files: dict[str, bytes]) -> dict[str, bytes]:
    with TemporaryDirectory(prefix="pavebook-") as temporary_directory:
        directory = Path(temporary_directory).resolve()
        write_files(directory, files)
        result = subprocess.run(
            [sys.executable, "-Xutf8", "-c", _JUPYTER_BOOK, "build", ".", "-Wnq", "--keep-going"],
            cwd=directory,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if result.returncode:
            # Jupyter Book follows Sphinx's warnings with a redundant traceback.
            log = result.stderr.partition("Traceback (most recent call last)")[0] or result.stderr
            log = re.sub(r"\x1b\[[\d;]*m", "", log).replace(f"{directory}{os.sep}", "").strip()
            raise BuildError(f"Jupyter Book could not render the pages:\n{log}")
        return read_files(directory / "_build/html")
