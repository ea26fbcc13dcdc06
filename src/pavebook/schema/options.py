"""The reading options of the commands and notebooks, and their effect on a schema."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

from pavebook.io.sheet import parse_column_letters
from pavebook.parameters import parse_list
from pavebook.schema.cells import format_cell, parse_number
from pavebook.schema.diagnostics import Error, raise_error
from pavebook.schema.file import SchemaSource
from pavebook.schema.model import ColumnSchema, Role, Schema
from pavebook.schema.table import Table
from pavebook.schema.units import split_unit
from pavebook.schema.vocabulary import find_named_quantities

type Headers = Sequence[str] | str | None


@dataclass
class ReadOptions:
    """The keywords of `read_dataset`, which are also command options and notebook parameters."""

    target: Headers = ()
    inputs: Headers = ()
    ignore: Headers = ()
    group: Headers = ()
    blank_is_zero: Headers = ()
    split: Headers = ()
    impute: bool = False
    sheet: str = ""
    cell_range: str = ""
    encoding: str = ""
    schema: SchemaSource = None

    def __post_init__(self) -> None:  # `papermill -p` passes false as text, and 2024 as a number.
        self.impute = str(self.impute).lower() in ("true", "1", "yes")
        self.sheet = format_cell(self.sheet or "")


READ_PARAMETERS = tuple(field.name for field in fields(ReadOptions))
COLUMN_OPTIONS = READ_PARAMETERS[:6]
_ROLES = {"target": Role.TARGET, "inputs": Role.INPUT, "split": Role.SPLIT, "ignore": Role.IGNORE}
# An option replaces the columns that have its role in the file, which then take the second role.
_REPLACED_ROLES = {
    "target": (Role.TARGET, Role.IGNORE),
    "inputs": (Role.INPUT, None),
    "split": (Role.SPLIT, Role.IGNORE),
    "group": (Role.GROUP, Role.METADATA),
}


def select_read_options(namespace: dict[str, Any]) -> dict[str, Any]:
    """Return the reading options that are set in a command's or a notebook's namespace."""
    return {name: namespace[name] for name in READ_PARAMETERS if namespace.get(name)}


def apply_column_options(
    table: Table, schema: Schema, options: ReadOptions, optional_names: Sequence[str]
) -> dict[str, list[str]]:
    """Override the schema's entries, and return the headers that each option names."""
    headers = {
        name: find_columns(table, getattr(options, name), optional_names) for name in COLUMN_OPTIONS
    }
    for option, (role, replacement) in _REPLACED_ROLES.items():
        for entry in schema.columns.values():
            if headers[option] and entry.role is role:
                entry.role = replacement
                entry.review = None
    for option, option_headers in headers.items():
        for header in option_headers:
            if option != "target" and header in headers["target"]:
                raise_error(Error.CONFLICTING_ROLES, header)
            entry = schema.columns.setdefault(header, ColumnSchema())
            entry.review = None
            entry.role = _ROLES.get(option, entry.role)
            if option in ("target", "inputs"):
                entry.rename = False
            elif option == "blank_is_zero":
                entry.fill = "zero"
    if headers["group"]:
        for header, entry in schema.columns.items():
            entry.group = header in headers["group"] or None
    return headers


def find_columns(table: Table, names: Headers, optional_names: Sequence[str] = ()) -> list[str]:
    """Return the headers that an option names, each once."""
    names = [names] if isinstance(names, str) and names in table.columns else parse_list(names)
    headers = []
    for name in map(format_cell, names):
        matches = _match_name(table, name)
        if not matches and name not in optional_names:
            close = get_close_matches(name, table.columns, n=1)
            raise_error(
                Error.NO_COLUMN,
                name,
                table.columns,
                f' Did you mean "{close[0]}"?' if close else "",
            )
        headers += matches
    return list(dict.fromkeys(headers))


def get_stem(header: str) -> str:
    """Return a header without its unit, case and spaces."""
    return "".join((split_unit(header)[0] or header).casefold().split())


def _match_name(table: Table, name: str) -> list[str]:
    """Look for a header as written, in any case, without its unit, by meaning, or by letters."""
    key = "".join(name.casefold().split())
    meanings = find_named_quantities(name)[:1] if name.isalnum() and name.isupper() else []
    for predicate in (
        lambda column: column.header == name,
        lambda column: "".join(column.header.casefold().split()) == key,
        lambda column: key in (get_stem(column.header), get_stem(column.heading.title)),
        lambda column: parse_number(name) and parse_number(column.header) == parse_number(name),
        lambda column: meanings and meanings[0] in find_named_quantities(column.header),
    ):
        matches = [column.header for column in filter(predicate, table.columns.values())]
        if len(matches) > 1:
            raise_error(Error.AMBIGUOUS_COLUMN, name, matches)
        if matches:
            return matches
    if not (letters := re.fullmatch("([A-Z]+):([A-Z]+)", name.upper())):
        return []
    first, last = sorted(map(parse_column_letters, letters.groups()))
    return [header for header, column in table.columns.items() if first <= column.index <= last]
