"""Turn a notebook's parameters into a Dataset."""

import tomllib
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.reading import read_dataset
from pavebook.datasets.sources import fetch
from pavebook.datasets.studies import get_study
from pavebook.errors import UserError
from pavebook.parameters import validate_parameters
from pavebook.resources import get_project_root
from pavebook.schema.options import select_read_options


def load_dataset(study: str, data_file: str, **options: Any) -> Dataset:
    """Load "paper", "example", a public table's name or a user's file.

    `options` are those of `read_dataset`. Empty ones count as not given.
    """
    given = {name: value for name, value in options.items() if value}
    if not isinstance(data_file, str) or data_file not in (
        "paper",
        "example",
        *load_table_registry(),
    ):
        return read_dataset(data_file, study, **given)
    if given:
        raise UserError(f"{', '.join(given)}: this applies only when data_file is your own file.")
    if data_file in load_table_registry():
        return load_table(data_file)
    description = get_study(study or "strength")
    if data_file == "paper":
        return resolve_name(description.loader)()
    return description.dataset(
        pd.read_csv(description.example), "example", "a synthetic example table"
    )


def load_from_parameters(parameters: dict[str, Any], study: str = "") -> Dataset:
    """Load what a notebook's parameters name. Pass it `globals()`."""
    validate_parameters(parameters)
    study = study or parameters.get("study", "")
    return load_dataset(study, parameters["data_file"], **select_read_options(parameters))


def load_table_registry() -> dict[str, dict[str, Any]]:
    """Return the public tables beyond the papers, by name."""
    return tomllib.loads((get_project_root() / "data" / "tables.toml").read_text("utf-8"))


def load_table(name: str) -> Dataset:
    """Return a public table: phoeuk, jayasuriya, yeh, boxcrete, soils or geopolymer."""
    registry = load_table_registry()
    if name not in registry:
        raise UserError(f"name must be one of {', '.join(registry)}; got {name!r}.")
    entry = registry[name]
    data = read_dataset(fetch(entry["file"]), **select_read_options(entry))
    group_name = entry.get("group_name", data.group_name)
    return replace(data, origin="public", source=entry["title"], group_name=group_name)
