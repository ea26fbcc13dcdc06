"""What the steps of inference share."""

from dataclasses import dataclass, field
from typing import Any

from pavebook.schema.diagnostics import Diagnostic, Review
from pavebook.schema.model import ColumnSchema, Context, Role, Schema
from pavebook.schema.table import Column, Table
from pavebook.schema.vocabulary import UNKNOWN, Quantity


@dataclass(eq=False)
class Guess:
    """A column, its schema entry, its likeliest quantity, and any doubt about that quantity."""

    header: str
    column: Column
    entry: ColumnSchema
    is_named: bool  # by the user, which settles a doubt about the header
    has_stated_role: bool
    quantity: Quantity = UNKNOWN
    doubt: Diagnostic | None = None


@dataclass
class Inference:
    """Each step fills in keys of `schema` that are still `None`, and records its doubts."""

    table: Table
    schema: Schema
    context: Context
    diagnostics: list[Diagnostic]
    guesses: list[Guess] = field(default_factory=list)

    def select(self, *roles: Role | None) -> list[Guess]:
        """Return the columns that have any of these roles."""
        return [guess for guess in self.guesses if guess.entry.role in roles]

    def find(self, *quantities: str) -> list[Guess]:
        """Return the non-empty columns of these quantities, in that order."""
        filled = [guess for guess in self.guesses if not guess.column.is_empty]
        return [guess for name in quantities for guess in filled if guess.quantity.name == name]

    def add_doubt(self, code: Review, *details: Any, **fix: Any) -> None:
        """Record a doubt, with its `Diagnostic`'s other fields and the keys that it proposes."""
        self.diagnostics.append(Diagnostic(code, *details, fix=fix))  # type: ignore[misc]
