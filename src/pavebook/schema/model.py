"""The `Schema`: every decision that reading a table takes. `None` means "not stated"."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

from pavebook.schema.vocabulary import get_quantity


class Role(StrEnum):
    """What a column is used for."""

    TARGET = auto()
    INPUT = auto()
    GROUP = auto()
    SPLIT = auto()
    METADATA = auto()
    IGNORE = auto()


@dataclass
class ColumnSchema:
    """How one column is read. The manual's page on your own data explains each field."""

    role: Role | None = None
    quantity: str | None = None
    type: Literal["numeric", "categorical"] | None = None
    unit: str | None = None
    unit_column: str | None = None
    label: str | None = None
    age: float | str | None = None
    condition: bool | None = None
    group: bool | None = None
    rename: bool | None = None
    fill: Literal["down", "zero", "none"] | None = None
    bounds: list[float] | None = None
    date_format: str | None = None
    missing_values: list[str | float] = field(default_factory=list)
    replace: dict[str, str | float] = field(default_factory=dict)
    review: str | None = None


@dataclass
class Schema:
    """How a table is read: its layout, and an entry in `columns` for each header.

    The fields are the keys of a schema file. One that is left as `None` is inferred.

    Examples
    --------
    >>> from pavebook import Schema
    >>> Schema(range="A3:M", missing_values=["NS"]).range
    'A3:M'
    """

    version: Literal[1] = 1
    study: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    range: str | None = None
    transpose: bool | None = None
    header_rows: int | None = None
    hidden_rows: Literal["keep", "drop"] | None = None
    struck_cells: Literal["keep", "drop"] | None = None
    impute: bool | None = None
    age_from: list[str] | None = None
    exclude_lines: list[int] = field(default_factory=list)
    missing_values: list[str | float] = field(default_factory=list)
    review: list[str] = field(default_factory=list)
    exclude_rows: dict[str, list[str | float]] | None = None
    keep_rows: dict[str, list[str | float]] = field(default_factory=dict)
    constants: dict[str, str | float] | None = None
    columns: dict[str, ColumnSchema] = field(default_factory=dict)

    def get_headers(self, *roles: Role) -> list[str]:
        """Return the headers of the columns that have any of these roles."""
        return [header for header, column in self.columns.items() if column.role in roles]

    def get_group_headers(self) -> list[str]:
        """Return the headers of the columns that form the groups."""
        headers = [
            h for h, entry in self.columns.items() if entry.role is Role.GROUP or entry.group
        ]
        return sorted(
            headers, key=lambda header: bool(get_quantity(self.columns[header].quantity).joins)
        )


@dataclass
class Context:
    """What another file, read in the same command, says about this one.

    `columns` are its entries, which apply here under the same header unless this file has a schema
    of its own. `quantities` are its variables' quantities, with the target's first. Columns that an
    option names may be absent here if they are in `optional_names`.
    """

    columns: dict[str, ColumnSchema] = field(default_factory=dict)
    quantities: Sequence[str] = ()
    optional_names: Sequence[str] = ()
    keeps_gaps: bool = False  # A row to predict that has a gap is answered with a reason.
