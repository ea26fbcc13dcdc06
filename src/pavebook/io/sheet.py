"""The cells of one sheet, their coordinates and the size limits."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import tee
from typing import Any, NamedTuple, Self

from pavebook.errors import UserError

MAX_BYTES = 20 * 2**20
MAX_ROWS = 10_000
MAX_COLUMNS = 200
MAX_SHEET_ROWS = MAX_ROWS + 500  # A sheet also holds titles, notes and statistics.
LIMITS = f"The limits are {MAX_BYTES // 2**20} MB, {MAX_ROWS:,} rows and {MAX_COLUMNS} columns."
STRUCK_SUFFIX = "(struck out)"
UNCALCULATED = "(formula not calculated)"
UNBOUNDED = 10**8


class FormattedNumber(str):
    """A number followed by the suffix that its number format displays: "20 %" or "24 h"."""


class StruckCell(str):
    """The text of a struck-out number, ending in `STRUCK_SUFFIX`. `value` is the original cell."""

    value: Any


class Row(NamedTuple):
    """A 1-based line number and the non-empty cells by 0-based column index."""

    line: int
    cells: dict[int, Any]
    field_count: int = 0  # of a text file's line, including empty fields


@dataclass(eq=False)
class Sheet:
    """Rows are parsed lazily, so an unused sheet costs nothing.

    `merged_ranges` holds (first line, last line, column index). It and `hidden_lines` are complete
    once the rows are exhausted. A text file has a `delimiter` and an `encoding`, and no `name`.
    """

    source: str
    name: str = ""
    rows: Iterator[Row] = iter(())
    is_hidden: bool = False
    merged_ranges: list[tuple[int, int, int]] = field(default_factory=list)
    hidden_lines: set[int] = field(default_factory=set)
    delimiter: str | None = None
    encoding: str | None = None

    def iterate_rows(self) -> Iterator[Row]:
        """Yield the non-empty rows from the top. No row is parsed twice."""
        self.rows, rows = tee(self.rows)
        with translate_parser_errors(self.source):
            yield from (row for row in rows if row.cells)


class CellRange(NamedTuple):
    """Inclusive bounds: 0-based column indices and 1-based lines."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse A1 notation, in which the last column, the last line or both may be omitted.

        >>> CellRange.parse("B3:M120")
        CellRange(left=1, top=3, right=12, bottom=120)
        """
        match = re.fullmatch(r"([A-Z]{1,3})(\d+):([A-Z]{0,3})(\d*)", text.upper().replace("$", ""))
        if not match:
            raise UserError(f'range must be like "A5:M120", "A5:M" or "A5:"; got "{text}".')
        last_index = parse_column_letters(match[3]) if match[3] else UNBOUNDED
        left, right = sorted([parse_column_letters(match[1]), last_index])
        top, bottom = sorted([int(match[2]), int(match[4] or UNBOUNDED)])
        return cls(left, top, right, bottom)

    def __str__(self) -> str:
        right = format_column_letters(self.right) if self.right < UNBOUNDED else ""
        bottom = self.bottom if self.bottom < UNBOUNDED else ""
        return f"{format_column_letters(self.left)}{self.top}:{right}{bottom}"


def format_column_letters(index: int) -> str:
    """Return a 0-based column index in spreadsheet notation.

    >>> format_column_letters(27), parse_column_letters("AB")
    ('AB', 27)
    """
    prefix = format_column_letters(index // 26 - 1) if index >= 26 else ""
    return prefix + chr(ord("A") + index % 26)


def parse_column_letters(letters: str) -> int:
    """Return the 0-based index of a column in upper-case spreadsheet notation."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1


@contextmanager
def translate_parser_errors(source: str) -> Iterator[None]:
    """Turn any error of the zip, XML and workbook parsers into one `UserError`."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"{source} cannot be opened: it is truncated, damaged, protected by a password or "
            "another kind of file. Save it again as xlsx or CSV."
        ) from error
