"""Infer which rows are not tests: statistics, rejected tests, and hidden or struck-out ones."""

import re

import numpy as np

from pavebook.io.sheet import StruckCell
from pavebook.schema.cells import format_cell, is_text
from pavebook.schema.diagnostics import Review
from pavebook.schema.model import Role
from pavebook.schema.state import Guess, Inference
from pavebook.schema.table import Column, exclude_rows, match_cells
from pavebook.schema.vocabulary import Kind, contains_phrase, matches_phrase, normalize_words

FOOTER_ROW_COUNT = 8  # More results than this below a statistic are another block of data.


def infer_excluded_rows(state: Inference) -> None:
    """Exclude the rows that are plainly statistics, and doubt the other suspects.

    An empty list in `exclude_rows` states that a column excludes no row.
    """
    schema = state.schema
    stated = schema.exclude_rows or {}
    targets = [guess.column for guess in state.select(Role.TARGET)]
    results = np.fmax.reduce(
        [np.full(len(state.table.lines), np.nan), *(c.numbers for c in targets)]
    )
    is_undecided = np.ones(len(results), bool)
    for header, values in schema.keep_rows.items():
        is_undecided &= ~match_cells(state.table.get_column(header), values)
    suspects = [
        g
        for g in state.guesses
        if g.column.number_count < len(results) and stated.get(g.header) != []
    ]
    statistics = _exclude_labelled_rows(state, suspects, results, is_undecided)
    is_undecided &= np.isfinite(results)
    for guess in suspects:
        rejections = [
            text
            for text in guess.column.levels
            if guess.column.is_text and contains_phrase(text, "{rejected}")
        ]
        if rows := np.flatnonzero(is_undecided & match_cells(guess.column, rejections)).tolist():
            _doubt_labels(state, Review.REJECTED_ROWS, guess.column, rows)
    if all(stated.get(column.header) != [] for column in targets):
        for row in _find_unlabelled_statistics(
            state, np.flatnonzero(is_undecided).tolist(), statistics
        ):
            target = next(column for column in targets if np.isfinite(column.numbers[row]))
            lines = state.table.lines[[row]].tolist()
            state.add_doubt(
                Review.UNLABELLED_STATISTIC,
                target.header,
                [target.cells[row]],
                lines,
                exclude_lines=lines,
            )
    state.table = exclude_rows(state.table, schema)
    for guess in state.guesses:
        guess.column = state.table.columns[guess.header]


def find_suppressed_cells(state: Inference) -> None:
    """Doubt hidden rows and struck-out numbers, unless the schema says what they mean."""
    schema = state.schema
    lines = state.table.lines.tolist()
    hidden = sorted(state.table.sheet.hidden_lines.intersection(lines))
    if hidden and not schema.hidden_rows and not schema.transpose:
        state.add_doubt(Review.HIDDEN_ROWS, "", (), hidden, hidden_rows="drop")
    struck = {
        line
        for guess in state.select(Role.TARGET, Role.INPUT)
        for line, cell in zip(lines, guess.column.cells, strict=True)
        if isinstance(cell, StruckCell)
    }
    if struck and not schema.struck_cells:
        state.add_doubt(Review.STRUCK_CELLS, "", (), sorted(struck), struck_cells="drop")


def _doubt_labels(state: Inference, code: Review, column: Column, rows: list[int]) -> None:
    labels = list(dict.fromkeys(format_cell(column.cells[row]) for row in rows))
    lines = state.table.lines[rows].tolist()
    state.add_doubt(code, column.header, labels, lines, exclude_rows={column.header: labels})


def _exclude_labelled_rows(
    state: Inference, suspects: list[Guess], results: np.ndarray, is_undecided: np.ndarray
) -> dict[int, Column]:
    """Decide the rows labelled as statistics, and return the excluded ones with that column."""
    labelled: dict[int, tuple[Column, bool]] = {}
    for guess in suspects:
        labelled = _find_statistic_labels(guess) | labelled
    statistics = {}
    excluded: dict[str, list[str | float]] = {}
    for row, (column, is_plain) in labelled.items():
        if not is_undecided[row] or (column.is_text and np.isnan(results[row])):
            continue  # A row with no result is one to predict.
        is_undecided[row] = False
        label = format_cell(column.cells[row])
        neighbours = {labelled[n][0].labels[n] for n in (row - 1, row + 1) if n in labelled}
        is_certain = is_plain or neighbours - {column.labels[row]}
        if is_certain and state.schema.exclude_rows is None:
            excluded[column.header] = list(dict.fromkeys([*excluded.get(column.header, ()), label]))
            statistics[row] = column
        # Anywhere but last, a lone "CV" with a usual result names a mix.
        elif (
            is_certain
            or row == len(results) - 1
            or contains_phrase(label, "min|max|range")
            or results[row] < np.nanmedian(results) / 3
        ):
            _doubt_labels(state, Review.POSSIBLE_STATISTIC, column, [row])
    state.schema.exclude_rows = excluded or state.schema.exclude_rows
    return statistics


def _find_statistic_labels(guess: Guess) -> dict[int, tuple[Column, bool]]:
    """Return the rows that a column labels as statistics, and whether each is beyond doubt."""
    column = guess.column
    texts = set(filter(is_text, map(str, set(column.cells))))
    plain = {text for text in texts if matches_phrase(text, "{statistic}")}
    short = {text for text in texts if matches_phrase(text, "{short_statistic}")}
    if column.is_text and plain | short and any(contains_phrase(text, "{grade}") for text in texts):
        # Beside "Good" or "Mid", "Average" and "Max" are grades too.
        plain = {
            text for text in plain if not contains_phrase(text, "average|media|minimum|maximum")
        }
        short = short if plain else set()
    if guess.quantity.name == "remarks" or (not column.heading.name and column.index):
        short = {text for text in plain | short if " " not in normalize_words(text)}
        plain = set()  # "Mean of three cubes" describes a row of data.
    rows = [row for row, cell in enumerate(column.cells) if cell in plain or cell in short]
    return {row: (column, column.cells[row] in plain or not column.is_text) for row in rows}


def _find_unlabelled_statistics(
    state: Inference, rows: list[int], statistics: dict[int, Column]
) -> list[int]:
    """Return any row such as "Q1" just below the statistics, or a late one that holds the means."""
    labels = {g.column for g in state.guesses if g.quantity.role is Kind.LABEL} | set(
        statistics.values()
    )
    measured = [
        g.column.numbers
        for g in state.guesses
        if g.column.is_numeric and g.quantity.role not in (Kind.UNUSED, Kind.LABEL)
    ]

    def get_label_pattern(row: int) -> list[str]:
        return [re.sub(r"[\d.,]+", "0", column.labels[row]) for column in labels]  # M7 is like M6.

    suspects = []
    first = min(statistics, default=len(state.table.lines))
    footer = [row for row in rows if row > first]
    kinds = {
        contains_phrase(c.labels[row], "{mean}") or c.labels[row] for row, c in statistics.items()
    }
    if len(kinds) == len(statistics) and 0 < len(footer) <= min(FOOTER_ROW_COUNT, first):
        patterns = list(map(get_label_pattern, range(first)))
        suspects += [row for row in footer if get_label_pattern(row) not in patterns]
    for row in rows[3:][-3:]:
        above = rows[: rows.index(row)]
        varying = [n for n in measured if np.isfinite(n[row]) and len(np.unique(n[above])) > 1]
        is_labelled = any(column.is_text and column.labels[row] for column in labels)
        if (
            not is_labelled
            and len(varying) > 1
            and all(_is_mean(n[row], n[above]) for n in varying)
        ):
            suspects.append(row)
    return suspects


def _is_mean(value: float, others: np.ndarray) -> bool:
    """Whether `value` is the mean of `others`, to the digits that it shows."""
    decimal_count = len(f"{value:.10g}".partition(".")[2])
    return abs(value - np.nanmean(others)) <= min(0.51 * 10**-decimal_count, 0.02 * abs(value))
