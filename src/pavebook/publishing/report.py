"""Execute the book's chapters on a user's data, and write them as a report."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from papermill.translators import PythonTranslator

from pavebook.analysis.validation import check_size
from pavebook.datasets.dataset import Dataset
from pavebook.datasets.reading import read_dataset
from pavebook.errors import UserError
from pavebook.parameters import format_parameter, parse_list
from pavebook.publishing.chapters import Chapter, get_output_metadata, has_tag, read_user_chapters
from pavebook.publishing.execute import execute_chapters
from pavebook.publishing.inputs import format_run_command, save_inputs
from pavebook.publishing.markup import render_template
from pavebook.publishing.output_directory import (
    compute_checksum,
    lock_output_directory,
    publish_files,
    read_files,
)
from pavebook.publishing.parameters import DATA_PARAMETERS, set_parameters
from pavebook.publishing.record import render_record
from pavebook.publishing.render import QUICK_NOTICE, render_site
from pavebook.publishing.word import make_word_report
from pavebook.resources import get_project_root
from pavebook.schema.file import get_schema_path

MISSING_GLYPH_WARNING = (
    "Some figures show a box for a character that no installed font has. For Chinese, Japanese or "
    "Korean, install Noto Sans CJK, or give the column a label in the schema."
)


def write_report(
    data: Dataset | pd.DataFrame | str | Path,
    output_directory: str | Path,
    *,
    chapters: str | Sequence[str] | None = None,
    extra_models: Any = None,
    test: Dataset | pd.DataFrame | str | Path | None = None,
    quick: bool = False,
    parameters: Mapping[str, Any] | None = None,
    **read_options: Any,
) -> Path:
    """Execute the book's chapters on `data`, and write the report that `pavebook run` writes.

    Each chapter runs in a kernel of its own, and progress is printed. The output directory gets the
    site (`html/index.html`), `report.docx`, every table, figure and notebook, the resolved schema
    and the models (`inputs/`), and the command that repeats the report (`command.txt`). An earlier
    report there is replaced, but never a file that you added or edited.

    Parameters
    ----------
    data : Dataset, DataFrame or path
        The rows to analyse. Unless they are in a file, they are saved in `inputs/` as CSV.
    output_directory : path
    chapters : str or list of str, default "study"
        Any of "study", "modulus", "strength" and "optimizers".
    extra_models : dict or path, optional
        scikit-learn regressors by name, to compare with the default models; or a Python file
        that defines such a dict as `models`.
    test : Dataset, DataFrame or path, optional
        An external test set, on which nothing is fitted, tuned or explained.
    quick : bool, default False
        Use small searches and few repeats. Every page then says so.
    parameters : dict, optional
        Notebook parameters, such as `{"folds": 10, "seed": 1}`.
    **read_options
        Those of `read_dataset`, for a DataFrame or a file.

    Returns
    -------
    Path
        The output directory.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from pavebook import load_dataset, write_report
    >>> data = load_dataset("modulus", "example").take(range(0, 200, 5))
    >>> with TemporaryDirectory() as directory:  # doctest: +ELLIPSIS
    ...     report = write_report(data, directory, chapters="modulus", quick=True)
    ...     (report / "report.docx").exists()
    Executing...
    True
    """
    directory = Path(output_directory).expanduser().absolute()
    chapter_sets = list(dict.fromkeys(parse_list(chapters) or ["study"]))
    notebooks = [
        chapter for name in chapter_sets for chapter in read_user_chapters(get_project_root(), name)
    ]
    parameters = {name: format_parameter(value) for name, value in (parameters or {}).items()}
    set_parameters(notebooks, parameters, quick)
    valid_options = () if isinstance(data, Dataset) else DATA_PARAMETERS[1:]
    if unknown := read_options.keys() - valid_options:
        raise UserError(f"write_report takes no {min(unknown)}= with a {type(data).__name__}.")
    dataset = data if isinstance(data, Dataset) else read_dataset(data, **read_options)
    check_size(dataset)

    with TemporaryDirectory(prefix="pavebook-") as temporary_directory:
        staging = Path(temporary_directory)
        paths = save_inputs(data, dataset, extra_models, test, staging / "inputs")
        if unused := set(paths).difference(["schema"], *(c.defaults for c in notebooks)):
            raise UserError(f"None of the chapters {chapter_sets} takes a {min(unused)}.")
        checksums = {path: compute_checksum(path.read_bytes()) for path in paths.values()}
        files = read_files(staging)
        expected_names = ["html/index.html", "report.docx", "command.txt", *files]
        expected_names += [f"notebooks/{chapter.name}.ipynb" for chapter in notebooks]
        with lock_output_directory(directory, expected_names) as work_directory:
            _set_paths(notebooks, paths)
            print(f"Executing {len(notebooks)} notebooks")
            execute_chapters(notebooks, PAVEBOOK_CACHE=str(work_directory), PAVEBOOK_REPORT="1")
            for name, path in paths.items():
                if compute_checksum(path.read_bytes()) != checksums[path]:
                    raise UserError(f"{path} changed during the analysis. Run the command again.")
                # The saved notebooks and the command name the copies in the output directory.
                if path.is_relative_to(staging) or name == "models_file":
                    paths[name] = directory / "inputs" / path.name
            _set_paths(notebooks, paths)
            files["command.txt"] = format_run_command(
                paths, parameters, chapters=chapter_sets, quick=quick, out=directory
            ).encode()
            files |= _render_report(dataset, notebooks, checksums, quick)
            # A repeated report reads its data from the directory that it replaces.
            input_paths = [path.resolve() for path in checksums]
            publish_files(directory, files, input_paths + list(map(get_schema_path, input_paths)))
    return directory


def _set_paths(chapters: list[Chapter], paths: dict[str, Path]) -> None:
    """Set the parameters that name files, also in the cell that papermill has injected."""
    for chapter in chapters:
        # The schema states any study, so a paper's chapters do not require its variables.
        chapter.parameters |= {"study": ""} | {name: str(path) for name, path in paths.items()}
        for cell in chapter.notebook.cells:
            if has_tag(cell, "injected-parameters"):
                cell.source = PythonTranslator.codify(chapter.parameters)


def _render_report(
    data: Dataset, chapters: list[Chapter], checksums: dict[Path, str], quick: bool
) -> dict[str, bytes]:
    """Return the site, the exports and the Word file, by their paths in the output directory."""
    summary = f"From {data.source}: {len(data.y)} rows used, {len(data.dropped)} left out."
    if data.dropped and next(iter(checksums)).name not in data.source:
        summary += " The chapters read only the rows used, so they count none as left out."
    warnings = list(data.warnings)
    if any(
        get_output_metadata(o)["has_missing_glyphs"]
        for c in chapters
        for o in c.iter_outputs("figure")
    ):
        print(MISSING_GLYPH_WARNING)
        warnings.append(MISSING_GLYPH_WARNING)
    # The findings about the models come before those about the data.
    findings = sorted(chapters, key=lambda chapter: chapter.name.endswith("/data"))
    front_matter = {
        f"Report on {data.meaning}": [summary, QUICK_NOTICE] if quick else [summary],
        "Findings": [out.data["text/plain"] for c in findings for out in c.iter_outputs("answer")],
        "Warnings": warnings,
        "Notes on the file": [note for note in data.notes if note not in data.warnings],
    }
    book = read_files(get_project_root() / "book")
    sources = {name: book[name] for name in book if re.match("assets/|references|_config", name)}
    sources["_toc.yml"] = render_template("toc.yml", chapters=chapters)
    sources["index.md"] = render_template(
        "report.md", front_matter=front_matter, chapters=findings, data=data
    )
    sources["record.md"] = render_record(
        chapters, [(p.name, checksums[p]) for p in checksums], True
    )
    files = render_site(sources, chapters, quick, is_report=True)
    files["report.docx"] = files["html/report.docx"] = make_word_report(front_matter, chapters)
    return files
