"""Fixtures for the real data, and a tiny project to build."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import nbformat
import pytest
import yaml
from hypothesis import settings
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from pavebook import load_modulus, load_strength
from pavebook.resources import get_project_root

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def modulus(papers_data):
    return load_modulus()


@pytest.fixture(scope="session")
def strength(papers_data):
    return load_strength()


@pytest.fixture(scope="session")
def field_tables():
    if not os.environ.get("PAVEBOOK_FIELD_DIR"):
        pytest.skip("needs the field tables: set PAVEBOOK_FIELD_DIR")
    return Path(os.environ["PAVEBOOK_FIELD_DIR"])


@pytest.fixture
def fill_disk():
    """Return a context in which a write of bytes stops half-way."""

    def write_half(path, content):
        with path.open("wb") as stream:
            stream.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    return lambda: mock.patch.object(Path, "write_bytes", write_half)


class Project:
    """A tiny project with the real book's configuration, which the commands take as their root."""

    LAUNCH_SCRIPT = (
        # A shell starts a background job, such as this test run, with Ctrl-C ignored.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "import sys, pathlib, pavebook.resources as r; root = pathlib.Path(sys.argv.pop(1));"
        "r.get_project_root = lambda: root; from pavebook.cli.main import main; main()"
    )

    def __init__(self, root):
        self.root = root
        self.pages = []
        shutil.copytree(get_project_root() / "book" / "assets", root / "book" / "assets")
        shutil.copytree(get_project_root() / "data", root / "data")
        shutil.copy(get_project_root() / "book" / "_config.yml", root / "book")
        self.write("pyproject.toml", "")
        self.write("book/references.bib", "")
        self.write("book/index.md", "# Front\n")
        self.write("data/sources.toml", "")  # The papers' data is then never missing.
        self.list_page("record")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def list_page(self, name):
        if {"file": name} not in self.pages:
            self.pages.append({"file": name})
        toc = {"format": "jb-book", "root": "index", "parts": [{"chapters": self.pages}]}
        self.write("book/_toc.yml", yaml.safe_dump(toc))

    def notebook(self, name, *cells, **options):
        """Add a notebook. A cell is code, or Markdown after "md:"; or a pair of that and a tag."""
        notebook = new_notebook()
        kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
        notebook.metadata.update(kernelspec=kernel, pavebook=options)
        for cell in (f"md:# Title of {name}\n\nIntroduction.", *cells):
            source, *tags = (cell,) if isinstance(cell, str) else cell
            create_cell = new_markdown_cell if source.startswith("md:") else new_code_cell
            notebook.cells.append(create_cell(source.removeprefix("md:"), metadata={"tags": tags}))
        self.list_page(name)
        return self.write(f"notebooks/{name}.ipynb", nbformat.writes(notebook))

    def start(self, *arguments, **environment):
        return subprocess.Popen(
            [sys.executable, "-c", self.LAUNCH_SCRIPT, self.root, *arguments],
            cwd=self.root,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run(self, *arguments, **environment):
        with self.start(*arguments, **environment) as process:
            stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("project") / "chaussée {1} [a]")


@pytest.fixture
def project(new_project):
    return new_project()
