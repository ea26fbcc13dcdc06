"""`pavebook run`: write a report on the user's file."""

from pathlib import Path
from typing import Any

from pavebook.cli.check import print_dataset
from pavebook.datasets.reading import read_dataset
from pavebook.publishing.report import write_report


def run(
    study: str,
    file: Path,
    out: Path | None,
    quick: bool,
    parameters: dict[str, str],
    models: Path | None = None,
    chapter_sets: list[str] | None = None,
    test_file: Path | None = None,
    **read_options: Any,
) -> Path:
    """Write the report to `out`, or to a directory named after `file`, and return the directory."""
    print_dataset(read_dataset(file, study, **read_options))
    return write_report(
        file,
        out or f"{file.stem}-report",
        chapters=chapter_sets,
        extra_models=models,
        test=test_file,
        quick=quick,
        parameters=parameters,
        study=study,
        **read_options,
    )
