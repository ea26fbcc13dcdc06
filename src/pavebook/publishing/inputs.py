"""Save the inputs of a report, so that kernels can read them and a command can repeat it."""

import os
import shlex
import sys
from base64 import encodebytes
from contextlib import suppress
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

import cloudpickle
from sklearn.base import clone

from pavebook.analysis.default_models import load_user_models
from pavebook.datasets.dataset import Dataset
from pavebook.datasets.reading import read_external_dataset
from pavebook.datasets.writing import write_dataset
from pavebook.errors import UserError
from pavebook.files import write_atomically
from pavebook.publishing.markup import render_template
from pavebook.publishing.output_directory import write_files
from pavebook.schema.file import format_schema, get_schema_path
from pavebook.wording import format_command


def save_inputs(data: Any, dataset: Dataset, models: Any, test: Any, directory: Path) -> dict:
    """Validate `write_report`'s arguments, and write those that are not files to `directory`.

    Returns the absolute path for each notebook parameter. `dataset` is `data` as it was read.
    """
    csv_name = "synthetic-data.csv" if dataset.origin == "example" else "data.csv"
    paths = {"data_file": _save_data(data, dataset, directory / csv_name)}
    paths["schema"] = get_schema_path(directory / csv_name)
    if not paths["schema"].exists():
        write_atomically(paths["schema"], format_schema(dataset.schema).encode())
    if models:
        paths["models_file"] = _save_models(models, directory)
        load_user_models(paths["models_file"])
    if test is not None:
        test_dataset = test if isinstance(test, Dataset) else read_external_dataset(test, dataset)
        paths["test_file"] = _save_data(test, test_dataset, directory / "test.csv")
    return paths


def _save_data(source: Any, dataset: Dataset, csv_path: Path) -> Path:
    if isinstance(source, str | Path):
        return Path(source).expanduser().absolute()  # It is never mistaken for a public table.
    write_dataset(dataset, csv_path)
    return csv_path


def _save_models(models: Any, directory: Path) -> Path:
    """Write a models file to `directory`, and return the absolute path of the file to execute.

    `models` is a dict of estimators, or a file, which is copied with the modules that it imports
    from its own directory.
    """
    if isinstance(models, str | Path):
        path = Path(models).expanduser().absolute()
        finder = ModuleFinder([str(path.parent)])
        with suppress(Exception):  # load_user_models reports a file that cannot be run.
            finder.run_script(str(path))
        paths = [Path(module.__file__) for module in finder.modules.values() if module.__file__]  # type: ignore[attr-defined]
        write_files(directory, {str(p.relative_to(path.parent)): p.read_bytes() for p in paths})
        return path
    try:
        models = {name: clone(model) for name, model in models.items()}  # Drops any fitted state.
        pickled = encodebytes(cloudpickle.dumps(models)).decode()
    except (AttributeError, TypeError) as error:
        expected = "a dict of scikit-learn regressors, or the path of a Python file"
        raise UserError(f"extra_models must be {expected}; got {models!r}. {error}") from error
    # A class from a module beside the caller's script or notebook is pickled by name.
    import_paths = map(os.path.abspath, [sys.path[0], ""])
    content = render_template("models.py.jinja", models=models, pickled=pickled, paths=import_paths)
    write_atomically(directory / "models.py", content)
    return directory / "models.py"


def format_run_command(paths: dict[str, Path], parameters: dict[str, str], **options: Any) -> str:
    """Return the `pavebook run` command for `paths`, which are keyed by notebook parameter."""
    options |= {name.removesuffix("_file"): path for name, path in paths.items()}
    command = format_command("run", "", options.pop("data"), **options)
    return command + "".join(f" -p {shlex.join(pair)}" for pair in parameters.items()) + "\n"
