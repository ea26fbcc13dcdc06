"""`pavebook build`: execute every notebook and render the book."""

import sys
from pathlib import Path

from pavebook.datasets.sources import fetch_all, load_source_registry
from pavebook.errors import DataUnavailable, UserError
from pavebook.publishing.cache import execute_changed_chapters
from pavebook.publishing.chapters import Chapter, read_chapters
from pavebook.publishing.exports import collect_exports
from pavebook.publishing.ledger import make_ledger_files
from pavebook.publishing.output_directory import (
    STATE_DIRECTORY,
    compute_checksum,
    lock_output_directory,
    publish_files,
    read_files,
)
from pavebook.publishing.parameters import set_parameters
from pavebook.publishing.record import render_record
from pavebook.publishing.render import render_site
from pavebook.resources import get_project_root

STORED_NOTICE = (
    "To save time, this chapter was not executed by this build. It shows the outputs "
    "stored with its notebook, made with the default parameters; pavebook refresh renews them."
)
NO_DATA_NOTICE = (
    "The papers' data was not available to this build, so this chapter was not executed. "
    "It shows the outputs stored with its notebook, which were made from that data."
)


def build(output_directory: Path, quick: bool, strict: bool, parameters: dict[str, str]) -> None:
    """Build the book in `output_directory`."""
    root = get_project_root()
    for name in ("book", "notebooks", "data"):
        if output_directory.resolve().is_relative_to(root / name):
            raise UserError(
                f"{output_directory} is among the book's sources. Choose another --out."
            )
    chapters = read_chapters(root)
    for chapter in chapters:
        chapter.remove_cells("user-only")
        if chapter.options.get("stored"):
            chapter.notice = STORED_NOTICE
    live_chapters = [chapter for chapter in chapters if not chapter.notice]
    set_parameters(live_chapters, parameters, quick)
    _fetch_data([chapter for chapter in live_chapters if chapter.needs_data], strict, parameters)
    data_files = {f"data/{name}": content for name, content in read_files(root / "data").items()}
    checksums = {name: source["sha256"] for name, source in load_source_registry().items()}
    checksums |= {name: compute_checksum(content) for name, content in data_files.items()}

    expected_names = ["html/index.html", "ledger.csv", *collect_exports(chapters)]
    with lock_output_directory(output_directory, expected_names) as work_directory:
        execute_changed_chapters(
            [chapter for chapter in chapters if not chapter.notice],
            root,
            output_directory / STATE_DIRECTORY / "cache",
            PAVEBOOK_CACHE=str(work_directory),
        )
        sources = read_files(root / "book") | data_files | make_ledger_files(chapters)
        sources["record.md"] = render_record(chapters, checksums.items())
        files = render_site(sources, chapters, quick)
        publish_files(output_directory, files | {"ledger.csv": sources["ledger.csv"]})


def _fetch_data(chapters: list[Chapter], strict: bool, parameters: dict[str, str]) -> None:
    """Fetch the public data. Without it, `chapters` show their stored outputs if that is safe."""
    try:
        fetch_all()
    except DataUnavailable as error:
        if strict:
            raise
        for chapter in chapters:
            if names := parameters.keys() & chapter.defaults:
                raise DataUnavailable(f"-p {min(names)} needs the papers' data. {error}") from error
            chapter.notice = NO_DATA_NOTICE
            chapter.parameters = {}
        print(f"{error}\nChapters that need it will show their stored outputs.", file=sys.stderr)
