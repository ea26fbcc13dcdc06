"""Errors that the user can correct."""

from collections.abc import Sequence
from typing import Any


class UserError(ValueError):
    """A mistake in a file, option or parameter. The message names the cause and the remedy.

    `diagnostics` holds the reader's findings, each with a `code`, if a table is at fault.
    """

    def __init__(self, message: str, diagnostics: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.diagnostics = diagnostics


class DataUnavailable(UserError):
    """The papers' data is neither on this machine nor downloadable."""
