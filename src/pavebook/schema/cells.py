"""Parse one cell, as text or as a number."""

import re
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple

from pavebook.io.sheet import STRUCK_SUFFIX, FormattedNumber
from pavebook.schema.units import parse_unit

DECLARED_MISSING = "(declared missing)"  # stands for a cell that `missing_values` lists
MAX_MAGNITUDE = 1e15

_MISSING = re.compile(
    r"[-–—−_ ]*(|[x×?.]|//?|#?n[/.]?[ad]\.?|nan|null|none|nil|np|missing|<na>)[-–—−_ ]*"
)
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_CONTROL = re.compile(r"(?:\s*(?:[\x00-\x1f\x7f-\x9f\u2028\u2029]|_x000D_))+\s*")
_SPREAD = re.compile(r" ?\(?(?:±|\+/?-) ?[\d.,]+\)?")
_UNAMBIGUOUS = re.compile(r"-?\d{1,14}(\.(\d\d?|\d{4,}))?")
_NUMBER = re.compile(
    r"([+-]?) ?([\d.,](?:[\d.,]|[ '’](?=\d{3}(?!\d)))*)([eE][+-]?\d+)?(?:[ -]?(.+))?"
)
_GROUPED = r"(?:[1-9]\d{0,2}(?:(?:T\d\d)*(?:T|[ '’])\d{3})+|\d+)(?:D\d*)?|D\d+"
_DIGITS = {
    ".": re.compile(_GROUPED.replace("T", ",").replace("D", r"\.")),
    ",": re.compile(_GROUPED.replace("T", r"\.").replace("D", ",")),
}


class Number(NamedTuple):
    """A cell's value under each decimal mark, or None where that mark is invalid, and its unit."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""

    @property
    def is_ambiguous(self) -> bool:
        """Whether the value depends on the decimal mark, as in 1,250."""
        return None not in self and self.with_point != self.with_comma

    def get_value(self, decimal: str | None) -> float:
        """Return the value, with `decimal` deciding only an ambiguous one."""
        if self.with_point is None or (decimal == "," and self.with_comma is not None):
            return self.with_comma or 0.0
        return self.with_point


def format_cell(cell: Any) -> str:
    """Return a cell as one trimmed line of normalised text."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    text = unicodedata.normalize("NFC", str(cell)).replace("（", "(").replace("）", ")")
    if not text.isprintable():
        text = _CONTROL.sub(" ", _INVISIBLE.sub("", text)).replace("\xa0", " ")
    return text.strip()


def is_excluded(cell: Any) -> bool:
    """Whether the user removed a cell's value, by striking it out or through `missing_values`."""
    return isinstance(cell, str) and cell.endswith((STRUCK_SUFFIX, DECLARED_MISSING))


@lru_cache(maxsize=2**18, typed=True)
def is_missing(cell: Any) -> bool:
    """Whether a cell is blank, excluded or a usual placeholder such as "n/a"."""
    return is_excluded(cell) or bool(_MISSING.fullmatch(format_cell(cell).casefold()))


def is_text(cell: Any) -> bool:
    """Whether a cell holds a value that is not a number."""
    return parse_number(cell) is None and not is_missing(cell)


@lru_cache(maxsize=2**18, typed=True)
def parse_number(cell: Any) -> Number | None:
    """Return a cell's numeric readings, or None if it is not a number.

    >>> parse_number("1,5 %"), parse_number("40.8 ± 1.3").with_point, parse_number("5.5-")
    (Number(with_point=None, with_comma=1.5, unit='%'), 40.8, None)
    """
    if isinstance(cell, FormattedNumber):
        digits, _, suffix = cell.partition(" ")
        return Number(float(digits), float(digits), parse_unit(suffix))
    if not isinstance(cell, str):
        is_number = isinstance(cell, int | float) and not isinstance(cell, bool)
        return Number(cell, cell) if is_number and abs(cell) < MAX_MAGNITUDE else None
    if _UNAMBIGUOUS.fullmatch(cell):  # A shortcut for nearly every cell of a large file.
        return Number(float(cell), None if "." in cell else float(cell))
    text = re.sub(r"\s", " ", format_cell(cell)).lstrip("'=").strip('"')
    text = _SPREAD.sub("", text.translate(str.maketrans("−–．", "--.")))
    match = _NUMBER.fullmatch(text) if len(text) < 60 else None
    if not match:
        return None
    sign, digits, exponent, suffix = match.groups(default="")
    unit = parse_unit(f"({suffix})")
    values = [_parse_digits(sign, digits, exponent, mark) for mark in _DIGITS]
    if (suffix and unit in ("", "?")) or values == [None, None]:
        return None
    return Number(values[0], values[1], unit)


def _parse_digits(sign: str, digits: str, exponent: str, mark: str) -> float | None:
    if not _DIGITS[mark].fullmatch(digits) or (exponent and not digits.replace(mark, "").isdigit()):
        return None
    value = float(sign + re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + exponent)
    return value if abs(value) < MAX_MAGNITUDE else None
