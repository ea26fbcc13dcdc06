"""Apply the parts of a cell's format that change its meaning."""

import re
from datetime import timedelta
from typing import Any, NamedTuple

from pavebook.io.sheet import STRUCK_SUFFIX, FormattedNumber, StruckCell

SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class CellFormat(NamedTuple):
    """A number is displayed multiplied by `scale` and followed by `suffix`."""

    is_struck: bool = False
    suffix: str = ""
    scale: float = 1

    def apply(self, value: Any) -> Any:
        """Return `value` as the spreadsheet displays it, at full precision."""
        if isinstance(value, timedelta):
            value = FormattedNumber(f"{value / timedelta(hours=1):.14g} h")
        elif type(value) in (int, float):
            text = f"{value * self.scale:.14g} {self.suffix}"
            value = FormattedNumber(text) if self.suffix else float(value)
        if not (self.is_struck and re.match(r"[-+.\s]*\d", str(value))):
            return value
        struck = StruckCell(f"{value} {STRUCK_SUFFIX}")
        struck.value = value
        return struck


def parse_number_format(code: str, is_struck: bool) -> CellFormat:
    """Parse an Excel number format. An unquoted % scales by 100, and a trailing comma by 0.001.

    >>> parse_number_format('0.0," MPa"', False)
    CellFormat(is_struck=False, suffix='MPa', scale=0.001)
    """
    section = code.partition(";")[0]
    unquoted = re.sub(r'"[^"]*"|[\\_*].', "", section)
    if "%" in unquoted:
        return CellFormat(is_struck, "%", 100)
    suffix = re.sub(r'^.*([0#?]|General),*|[_*].|["\\ @]', "", section)
    return CellFormat(is_struck, suffix, 0.001 ** (len(unquoted) - len(unquoted.rstrip(","))))


def format_text_run(text: str, is_superscript: bool) -> str:
    """Return one run of rich text. A raised footnote mark must not turn 21 into 211."""
    return text.translate(SUPERSCRIPTS) if is_superscript else text
