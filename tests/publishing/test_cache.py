"""The notebook cache never gives a stale result. A stub of the kernel records each execution."""

import gzip
from importlib.metadata import distributions
from types import SimpleNamespace

import pytest
from nbformat.v4 import new_output

from pavebook.publishing import cache
from pavebook.publishing.chapters import read_chapters


@pytest.fixture
def book(project, monkeypatch):
    """Two lessons, built once. `book.build()` returns the names of those that were executed."""
    project.notebook("methods/a", ("seed = 0\nfile = ''", "parameters"), "1")
    project.notebook("methods/b", "2")
    project.cache = project.root / "cache"
    project.version = "1.0"
    project.on_execute = lambda: None
    project.write("src/models/elm.py", "neurons = 10")
    library = SimpleNamespace(read_text=lambda _: f"Name: numpy\nVersion: {project.version}")
    executed = []

    def execute_chapters(chapters, on_finished):
        for chapter in chapters:
            project.on_execute()
            chapter.notebook.cells[-1].outputs = [new_output("stream", text=f"σ {chapter.name}")]
            executed.append(chapter.name[-1])
            on_finished(chapter)

    def build(**parameters):
        executed.clear()
        chapters = read_chapters(project.root)
        chapters[0].parameters = parameters
        cache.execute_changed_chapters(chapters, project.root, project.cache)
        assert all(c.notebook.cells[-1].outputs[0].text == f"σ {c.name}" for c in chapters)
        return "".join(executed)

    monkeypatch.setattr(cache, "execute_chapters", execute_chapters)
    monkeypatch.setattr(cache, "PACKAGE_DIRECTORY", project.root / "src")
    monkeypatch.setattr(cache, "distributions", lambda: [library])
    project.build = build
    assert build() == "ab"
    return project


def test_cache_ignores_prose_and_compiled_files(book):
    book.write("book/index.md", "# Another front page\n")
    book.write("src/models/__pycache__/elm.pyc", "compiled")
    assert book.build() == ""


def test_cache_executes_only_changed_notebook(book):
    book.notebook("methods/b", "3")
    assert (book.build(), book.build()) == ("b", "")


def test_cache_key_includes_parameters(book):
    assert [book.build(seed=seed) for seed in (1, 1, 2, 2.0)] == ["a", "", "a", "a"]


def test_cache_key_includes_file_named_by_parameter(book):
    executions = [
        book.build(file=str(book.write("trials.csv", text))) for text in ("30", "30", "31")
    ]
    assert executions == ["a", "", "a"]


@pytest.mark.parametrize(
    "name", ["src/models/elm.py", "src/new.js", "data/strength-example.csv", "data/sources.toml"]
)
def test_cache_key_includes_source_and_data(book, name):
    book.write(name, "changed")
    assert (book.build(), book.build()) == ("ab", "")


def test_cache_key_includes_library_and_python_versions(book, monkeypatch):
    book.version = "1.1"
    assert book.build() == "ab"
    monkeypatch.setattr("sys.version", "3.99")
    assert book.build() == "ab"


def test_cache_key_includes_schema_beside_named_file(book):
    path = str(book.write("trials.csv", "30"))
    assert book.build(file=path) == "a"
    book.write("trials.pavebook.toml", "version = 1")
    assert (book.build(file=path), book.build(file=path)) == ("a", "")


def test_cache_reads_versions_from_installed_metadata(book, monkeypatch):
    site_packages = book.root / "site-packages"
    monkeypatch.setattr(cache, "distributions", lambda: distributions(path=[str(site_packages)]))
    for version, expected in [("1.0", "ab"), ("1.0", ""), ("1.1", "ab")]:
        book.write("site-packages/a.dist-info/METADATA", f"Name: a\nVersion: {version}\n")
        assert book.build() == expected


def test_cache_discards_outputs_if_source_changed_during_execution(book):
    book.on_execute = lambda: book.write("src/models/elm.py", "neurons = 20")
    assert book.build(seed=1) == "a"
    book.write("src/models/elm.py", "neurons = 10")
    assert book.build(seed=1) == "a"


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda old: b"",
        lambda old: old[: len(old) // 2],
        lambda old: old[:60] + bytes([old[60] ^ 1]) + old[61:],
        lambda old: b"text",
        lambda old: gzip.compress(b"[1]"),
        lambda old: gzip.compress(b"{}"),
    ],
)
def test_cache_rebuilds_corrupt_entry(book, corrupt):
    for entry in book.cache.iterdir():
        entry.write_bytes(corrupt(entry.read_bytes()))
    assert (book.build(), book.build()) == ("ab", "")


def test_cache_keeps_one_entry_per_notebook(book):
    for seed in range(3):
        book.build(seed=seed)
    assert len(list(book.cache.iterdir())) == 2


def test_cache_tolerates_missing_or_unwritable_directory(book):
    book.cache.rename(book.root / "elsewhere")
    book.cache.write_text("not a directory")
    assert (book.build(), book.build()) == ("ab", "ab")
    book.cache.unlink()
    assert (book.build(), book.build()) == ("ab", "")
