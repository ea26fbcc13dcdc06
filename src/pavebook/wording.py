"""Format lists and commands for messages."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

_OPTION_NAMES = {"inputs": "input", "cell_range": "range"}  # where a keyword's option differs


def join_quoted(names: Iterable[str], limit: int = 30) -> str:
    """Quote names and join them.

    >>> join_quoted(["w/c", "Age", "Slump"], 2)
    '"w/c", "Age" and 1 more'
    """
    return join_items([f'"{name}"' for name in names], limit)


def join_items(items: Iterable[object], limit: int = 30) -> str:
    """Join up to `limit` items with commas and a final "and"."""
    texts = [str(item) for item in items]
    if len(texts) > limit:
        texts = [*texts[:limit], f"{len(texts) - limit} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def format_lines(lines: Sequence[int], limit: int = 6) -> str:
    """Name a few lines of a file.

    >>> format_lines([4]), format_lines([4, 9]), format_lines([1, 2, 3])
    ('line 4', 'lines 4 and 9', 'lines 1 to 3')
    """
    lines = list(dict.fromkeys(lines))  # A stacked line has several results.
    if len(lines) > 2 and lines == list(range(lines[0], lines[-1] + 1)):
        return f"lines {lines[0]} to {lines[-1]}"
    return f"{'line' if len(lines) == 1 else 'lines'} {join_items(lines, limit)}"


def format_option(name: str, value: object) -> str:
    """Write an option so that a shell passes its value on unchanged."""
    flag = "--" + _OPTION_NAMES.get(name, name).replace("_", "-")
    return flag if value is True else f"{flag} {_quote_argument(str(value))}"


def format_command(verb: str, study: str, path: Path, **options: Any) -> str:
    """Write a pavebook command. Each option is a flag, one value or a list of values."""
    file = os.curdir + os.sep + str(path) if str(path).startswith("-") else str(path)
    words = ["pavebook", verb, study, _quote_argument(file)]
    for name, values in options.items():
        values = values if isinstance(values, list | tuple) else [values]
        words += [format_option(name, value) for value in values if value]
    return " ".join(filter(None, words))


def _quote_argument(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.search('[$`"“”„]', word):  # PowerShell acts on these even between double quotes.
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"'
