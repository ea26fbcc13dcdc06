"""Recognise the quantity that each column holds, from its header, labels and neighbours."""

import numpy as np

from pavebook.schema.cells import parse_number
from pavebook.schema.diagnostics import Diagnostic, Review
from pavebook.schema.model import Role
from pavebook.schema.state import Guess, Inference
from pavebook.schema.studies import get_study_schema
from pavebook.schema.table import Column
from pavebook.schema.vocabulary import (
    QUANTITIES,
    UNKNOWN,
    UNNAMED_RESULT,
    Kind,
    Quantity,
    get_quantity,
    match_header,
    matches_phrase,
)


def recognize_columns(state: Inference) -> None:
    """Set each guess's quantity, and its doubt unless one quantity matches the whole header."""
    matches = {guess: _match_column(guess) for guess in state.guesses}
    certain = {
        matched[0] for matched, is_whole in matches.values() if is_whole and len(matched) == 1
    }
    nearby = {quantity.name for matched, _ in matches.values() for quantity in matched}
    study = state.schema.study
    expected = state.context.quantities or (get_study_schema(study).quantities if study else ())
    has_result = any(quantity.role is Kind.RESULT for quantity in certain - {UNNAMED_RESULT})
    for guess, (candidates, is_whole) in matches.items():
        number = parse_number(guess.column.heading.title)
        if has_result and number and not number.unit and not guess.entry.quantity:
            candidates = []  # Beside a named result, a header such as "4" is a sieve and no age.
        results = [quantity for quantity in candidates if quantity.role is Kind.RESULT]
        # A study does not show that "fck" was measured, and not merely specified.
        may_be_specified = QUANTITIES["design_strength"] in candidates
        for preferred in (
            results if guess.entry.role is Role.TARGET else [],
            [q for q in candidates if q not in certain],
            [q for q in candidates if nearby.intersection(q.beside)],
            [q for q in candidates if q.name in expected and not may_be_specified],
            [q for q in candidates if not q.beside],
        ):
            candidates = [q for q in candidates if q in preferred] or candidates
        if not has_result:
            candidates = sorted(candidates, key=lambda quantity: quantity.role is not Kind.RESULT)
        guess.quantity = next(iter(candidates), UNKNOWN)
        if guess.entry.quantity is None and (code := _get_doubt_code(candidates, is_whole)):
            meanings = " or ".join(quantity.meaning for quantity in candidates)
            guess.doubt = Diagnostic(code, guess.header, detail=meanings)
            if guess.is_named and code is not Review.POSSIBLE_INPUT:
                guess.quantity = UNKNOWN


def _get_doubt_code(candidates: list[Quantity], is_whole: bool) -> Review | None:
    if not candidates:
        return Review.UNKNOWN_HEADER
    if not is_whole:
        return Review.PARTIAL_HEADER
    if len(candidates) > 1:
        return Review.AMBIGUOUS_HEADER
    return Review.POSSIBLE_INPUT if candidates[0].needs_review else None


def _match_column(guess: Guess) -> tuple[list[Quantity], bool]:
    """Return the quantities that a column could hold, and whether its whole header matches."""
    column = guess.column
    if guess.entry.quantity is not None:
        return [get_quantity(guess.entry.quantity)], True
    if column.is_text and (by_labels := _match_labels(column)):
        return by_labels, True
    candidates, is_whole = _match_heading(column, guess.entry.unit)
    nominal = [q for q in candidates if q.role is Kind.LABEL or q.labels]
    if column.is_text:
        return (nominal or candidates)[:1], is_whole
    if not candidates and not column.index and len(guess.header) <= 2 and _counts_rows(column):
        return [QUANTITIES["index"]], True
    measured = [quantity for quantity in candidates if quantity not in nominal]
    fitting = [quantity for quantity in measured if _fits_median(column, quantity)]
    # Numbers too small for a date are something else, but an odd amount is still that amount.
    return fitting or [q for q in measured if q.role is not Kind.UNUSED] or nominal, is_whole


def _match_heading(column: Column, stated_unit: str | None) -> tuple[list[Quantity], bool]:
    """Match a column's own name, unless its whole title or the band above it says otherwise."""
    name, title, unit, _ = column.heading
    suffix = next((number.unit for number in map(parse_number, column.cells[:20]) if number), "")
    unit = stated_unit or unit or suffix
    matched, is_whole = match_header(name, unit)
    titled, is_title_whole = match_header(title or name, unit)
    kinds = [next(iter(each), UNKNOWN).role for each in (matched, titled)]
    if matched == [UNNAMED_RESULT]:  # "Cube 1" means what the band above it says.
        return titled, is_title_whole or kinds[1] is Kind.RESULT
    if (
        is_title_whole or not matched or kinds == [Kind.RESULT, Kind.UNUSED]
    ):  # "Design" over "Strength"
        return titled, is_title_whole
    return matched, is_whole


def _match_labels(column: Column) -> list[Quantity]:
    """Recognise a column such as Soaked and Unsoaked under any header."""
    if not 1 < len(column.levels) <= 4 or column.labels.count("") > len(column.labels) / 4:
        return []
    quantities = QUANTITIES.values()
    return [q for q in quantities if all(matches_phrase(text, q.labels) for text in column.levels)][
        :1
    ]


def _counts_rows(column: Column) -> bool:
    steps = np.diff(column.numbers[np.isfinite(column.numbers)])
    return column.header == "#" or (len(steps) > 4 and bool((steps == 1).all()))


def _fits_median(column: Column, quantity: Quantity) -> bool:
    positive = column.numbers[column.numbers > 0]
    if not quantity.median or not len(positive):
        return True
    return quantity.median[0] <= np.median(positive) <= quantity.median[1]
