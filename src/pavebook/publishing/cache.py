"""Cache the book's executed notebooks, so that the next build executes only what has changed."""

import gzip
import os
import platform
import sys
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

import nbformat

from pavebook.publishing.chapters import Chapter
from pavebook.publishing.execute import execute_chapters
from pavebook.publishing.output_directory import compute_checksum, read_files

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]


def execute_changed_chapters(
    chapters: list[Chapter], root: Path, cache_directory: Path, **environment: str
) -> None:
    """Load each chapter's outputs from `cache_directory`, or execute it and store them there.

    An entry is a gzipped notebook: plain data with a checksum, never a pickle. Its name is its
    key. Entries that this build does not use are deleted.
    """
    source_checksum = _hash_sources(root)
    # The start of the metadata holds the name and the version. Parsing all of it is slow.
    libraries = sorted(
        str(library.read_text("METADATA") or library.read_text("PKG-INFO"))[:500]
        for library in distributions()
    )
    shared_key = (source_checksum, libraries, sys.version, platform.platform())
    paths = {
        chapter: cache_directory / f"{_compute_key(chapter, shared_key)}.ipynb.gz"
        for chapter in chapters
    }
    for path in set(cache_directory.glob(f"{'?' * 64}.ipynb.gz")) - set(paths.values()):
        path.unlink()
    changed_chapters = []
    for chapter, path in paths.items():
        try:
            chapter.notebook = nbformat.reads(gzip.decompress(path.read_bytes()).decode(), 4)
        except Exception:  # The entry is missing or corrupt.
            changed_chapters.append(chapter)
    if hit_count := len(chapters) - len(changed_chapters):
        print(f"{hit_count} of {len(chapters)} notebooks are unchanged since the last build")

    def store_chapter(chapter: Chapter) -> None:
        if _hash_sources(root) == source_checksum:  # After an edit, the key misstates what ran.
            with suppress(OSError):
                cache_directory.mkdir(exist_ok=True)
                paths[chapter].unlink(missing_ok=True)
                paths[chapter].write_bytes(gzip.compress(chapter.to_bytes(), 1))

    execute_chapters(changed_chapters, store_chapter, **environment)


def _hash_sources(root: Path) -> str:
    """Return a checksum of the package and of `data/`, which lists the public files' checksums."""
    return compute_checksum(
        repr([read_files(PACKAGE_DIRECTORY), read_files(root / "data")]).encode()
    )


def _compute_key(chapter: Chapter, shared_key: object) -> str:
    """Hash a notebook, its parameters, and each file that they name with its schema file."""
    parameters = chapter.defaults | chapter.parameters
    paths = [Path(path) for path in map(str, parameters.values()) if os.path.isfile(path)]  # noqa: PTH113
    paths += [path.with_suffix(".pavebook.toml") for path in paths]
    contents = [path.read_bytes() for path in paths if path.exists()]
    key = (chapter.name, parameters, contents, shared_key)
    return compute_checksum(chapter.to_bytes() + repr(key).encode())
