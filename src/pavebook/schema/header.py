"""Find a sheet's header, and combine its rows into one heading for each column."""

from collections import Counter
from typing import Any, NamedTuple

from pavebook.io.sheet import Row
from pavebook.schema.cells import format_cell, is_missing, is_text, parse_number
from pavebook.schema.units import parse_unit, split_unit
from pavebook.schema.vocabulary import contains_phrase, find_named_quantities

SEARCH_ROW_COUNT = 100

type Level = dict[int, str]  # one header row's text, by column index


class Heading(NamedTuple):
    """A column's shortest unique name, all its header text, and its own unit."""

    name: str
    title: str = ""
    unit: str = ""
    band: str = ""  # the text above it that states a unit, and may span other columns


def find_header(rows: list[Row]) -> range:
    """Return the indices of the header's rows: the main one, and any bands or units around it."""
    top = [row.cells for row in rows[:SEARCH_ROW_COUNT]]
    numeric = [_get_numeric_indices(cells) for cells in top]
    scores = []
    for index, cells in enumerate(top):
        if index >= 3 and all(len(each) >= 3 for each in numeric[index - 3 : index]):
            break  # The data has begun, so a later header belongs to another table.
        below = set().union(*numeric[index + 1 :])
        scores.append(_score_names([cell for key, cell in cells.items() if key in below]))
    if not any(scores):
        return range(0)
    main = first = last = scores.index(max(scores))
    while first > max(main - 2, 0) and _is_band(top[first - 1], top[main]):
        first -= 1
    while last < min(main + 2, len(top) - 2):
        if not _is_subheader(top[last + 1], top[last], set().union(*numeric[last + 2 :])):
            break
        last += 1
    return range(first, last + 1)


def build_headings(rows: list[Row]) -> dict[int, Heading]:
    """Return the heading of each column that has one, by column index."""
    levels = [{key: format_cell(cell) for key, cell in row.cells.items()} for row in rows]
    scores = [_score_names(list(level.values())) for level in levels]
    main = scores.index(max(scores))
    indices = sorted(set().union(*levels[max(main - 1, 0) :]))
    parts = {i: [_get_spanning_text(i, levels, n) for n in range(len(levels))] for i in indices}
    # The candidates for a name: the main row alone, with the rows below it, and with every row.
    names = {
        index: [
            _join_parts(column_parts[main : main + 1]),
            _join_parts(column_parts[main:]),
            _join_parts(column_parts),
        ]
        for index, column_parts in parts.items()
    }
    counts = Counter(name for candidates in names.values() for name in set(candidates))
    headings = {}
    for index, candidates in names.items():
        unique = [name for name in candidates if name and counts[name] == 1]
        name = unique[0] if unique else candidates[1] or levels[main].get(index, candidates[2])
        units = [split_unit(part)[1] for part in (name, *parts[index][main:])]
        units += [_parse_unit_cell(level[index]) or "" for level in levels if index in level]
        bands = [part for part in parts[index][:main] if split_unit(part)[1]]
        if name:
            unit = next(filter(None, units), "")
            headings[index] = Heading(name, candidates[2], unit, bands[-1] if bands else "")
    return headings


def _get_numeric_indices(cells: dict[int, Any]) -> set[int]:
    return {index for index, cell in cells.items() if parse_number(cell)}


def _score_names(cells: list[Any]) -> int:
    """Count the distinct names, and the recognised ones twice."""
    texts = {format_cell(cell) for cell in cells if is_text(cell)}
    names = [text for text in texts if not parse_unit(text) and len(text) < 300]
    return len(names) + sum(bool(find_named_quantities(name)) for name in names)


def _parse_unit_cell(text: str) -> str | None:
    """Return a cell's unit, "?" for an unknown one in brackets, "" for none, or None for a name."""
    bare = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
    if is_missing(bare) and bare.casefold() not in ("na", "x"):
        return ""
    return parse_unit(bare) or ("?" if bare != text else None)


def _is_band(cells: dict[int, Any], header: dict[int, Any]) -> bool:
    is_title = len(cells) == 1 and min(cells) <= min(header)
    return not is_title and not _get_numeric_indices(cells)


def _is_subheader(cells: dict[int, Any], above: dict[int, Any], numeric: set[int]) -> bool:
    """Whether a row holds units or names, or the ages or numbers of columns under one title."""
    texts = {i: format_cell(cell) for i, cell in cells.items() if cell != above.get(i)}
    names = [index for index, text in texts.items() if _parse_unit_cell(text) is None]
    if len(names) > 1 and (
        all(i not in above or (i + 1 in names and i + 1 not in above) for i in names)
        or not above.keys() & range(names[0] + 1, names[-1] + 1)
    ):
        return names[0] in above
    if _get_numeric_indices(texts) or contains_phrase(" ".join(texts.values()), "{remark}"):
        return False
    has_units = any(_parse_unit_cell(texts[index]) for index in numeric.intersection(texts))
    return not names or has_units or len(numeric.intersection(names)) > 1


def _join_parts(parts: list[str]) -> str:
    return " ".join(dict.fromkeys(part for part in parts if _parse_unit_cell(part) is None))


def _get_spanning_text(column: int, levels: list[Level], depth: int) -> str:
    """Return a level's text in this column, or the text to its left that spans the column."""
    lower = levels[depth + 1 :]
    is_spanned = any(_parse_unit_cell(level.get(column, "")) != "" for level in lower)
    for index in range(column, -1, -1):
        if index in levels[depth]:
            spans = index == column or (is_spanned and any(index in level for level in lower))
            return levels[depth][index] if spans else ""
        if any(index in level for level in levels[:depth]):
            break
    return ""
