"""Load, validate and format a schema file."""

import os
import tomllib
from copy import deepcopy
from dataclasses import asdict
from enum import EnumType
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import tomli_w

from pavebook.errors import UserError
from pavebook.io.files import Source, expand_path
from pavebook.schema.diagnostics import Error, raise_error
from pavebook.schema.model import ColumnSchema, Role, Schema
from pavebook.schema.units import UNITS, parse_unit
from pavebook.schema.vocabulary import QUANTITIES

type SchemaSource = Schema | dict[str, Any] | str | os.PathLike[str] | None


def get_schema_path(path: str | os.PathLike[str]) -> Path:
    """Return the path of the schema file that belongs beside a data file."""
    return expand_path(path).with_suffix(".pavebook.toml")


def load_schema(schema: SchemaSource, source: Source) -> Schema:
    """Return a validated copy of `schema`, or else of the file beside `source`, if any."""
    if not schema and isinstance(source, str | os.PathLike) and expand_path(source).is_file():
        schema = get_schema_path(source) if get_schema_path(source).exists() else None
    if isinstance(schema, Schema):
        schema = convert_to_document(schema)
    if not schema:
        return Schema()
    if isinstance(schema, dict):
        return parse_schema(schema, "schema")
    try:
        document = tomllib.loads(expand_path(schema).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"The schema {schema} cannot be read: {error}") from error
    return parse_schema(document, Path(schema).name)


def parse_schema(document: dict[str, Any], name: str) -> Schema:
    """Validate a TOML document. `name` identifies it in error messages."""
    schema = Schema(**_validate_table(document, Schema, name))
    schema.columns = {}
    for header, entry in document.get("columns", {}).items():
        location = f'{name}, column "{header}"'
        column = ColumnSchema(**_validate_table(entry, ColumnSchema, location))
        column.role = column.role and Role(column.role)
        column.unit = column.unit and (parse_unit(column.unit) or column.unit)
        _validate_choice(location, "unit", column.unit, UNITS)
        _validate_choice(location, "quantity", column.quantity, QUANTITIES)
        if column.bounds is not None and (
            len(column.bounds) != 2 or column.bounds[0] > column.bounds[1]
        ):
            raise_error(
                Error.INVALID_VALUE, f"{location}: bounds", column.bounds, "[lowest, highest]"
            )
        schema.columns[header] = column
    for key in schema.constants or ():
        _validate_choice(name, "constants", key, ["age", "shape"])
    if len(schema.age_from or "") not in (0, 2):
        raise_error(Error.INVALID_VALUE, f"{name}: age_from", schema.age_from, "two headers")
    if len(schema.delimiter or ",") != 1:
        raise_error(Error.INVALID_VALUE, f"{name}: delimiter", [schema.delimiter], "one character")
    if schema.header_rows is not None and schema.header_rows < 1:
        raise_error(Error.INVALID_VALUE, f"{name}: header_rows", [schema.header_rows], "1 or more")
    return schema


def convert_to_document(schema: Schema | ColumnSchema) -> dict[str, Any]:
    """Return the stated keys as plain data."""

    def select_stated(items: list[tuple[str, Any]]) -> dict[str, Any]:
        # An empty value of these keys states that there is none.
        clearable = ("exclude_rows", "constants", "age_from")
        return {k: v for k, v in items if v is not None and (v not in ([], {}) or k in clearable)}

    return asdict(schema, dict_factory=select_stated)


def format_schema(schema: Schema) -> str:
    """Return the text of a schema file."""
    return tomli_w.dumps(convert_to_document(schema))


def _validate_table(table: dict[str, Any], cls: type, location: str) -> dict[str, Any]:
    hints = get_type_hints(cls)
    for key, value in table.items():
        _validate_choice(location, "a key", key, hints)
        if not _has_type(value, hints[key]):
            expected = ", ".join(Role) if key == "role" else str(hints[key]).strip("<>")
            expected = expected.replace("typing.Literal", "one of ").removesuffix(" | None")
            raise_error(Error.INVALID_VALUE, f"{location}: {key}", [value], expected)
    return deepcopy(table)


def _validate_choice(location: str, key: str, value: str | None, choices: Any) -> None:
    if value and value not in choices:
        raise_error(
            Error.INVALID_VALUE, f"{location}: {key}", [value], f"one of {', '.join(choices)}"
        )


def _has_type(value: Any, hint: Any) -> bool:
    origin = get_origin(hint)
    arguments = get_args(hint)
    if origin is UnionType:
        return any(_has_type(value, argument) for argument in arguments)
    if origin is Literal or isinstance(hint, EnumType):
        return value in (arguments or list(hint))
    if origin:
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(_has_type(item, arguments[-1]) for item in items)
    return isinstance(value, {float: int | float, ColumnSchema: dict}.get(hint, hint))
