"""Infer the role of each column other than the targets."""

import re
from collections import Counter

import numpy as np

from pavebook.schema.dates import DATE_QUANTITIES
from pavebook.schema.diagnostics import Error, Review, raise_error
from pavebook.schema.model import Role
from pavebook.schema.state import Guess, Inference
from pavebook.schema.studies import get_study_schema, match_quantities
from pavebook.schema.targets import USUAL_AGES
from pavebook.schema.units import get_dimension
from pavebook.schema.vocabulary import (
    UNKNOWN,
    UNNAMED_RESULT,
    Kind,
    contains_phrase,
    normalize_words,
)

_AGE_PATTERNS = (r"(\d+) (?:d|days?)\b", r"\b(?:d|days?) (\d+)")  # as in M1-28d and in M1D28


def infer_roles(state: Inference, option_headers: dict[str, list[str]]) -> None:
    """Give a role to each column that has none, and record the header doubts that matter."""
    is_input = _is_default_input
    if option_headers["ignore"] and not option_headers["inputs"]:
        is_input = _is_remaining_input
    elif option_headers["inputs"] or _select_study_inputs(state):
        is_input = _is_remaining_condition
    headings = [guess.column.heading for guess in state.guesses]
    for index, guess in enumerate(state.guesses):
        entry = guess.entry
        if entry.role:
            continue
        _dismiss_idle_doubt(state, guess)
        if is_input(state, guess) and _adds_information(state, guess):
            entry.role = Role.INPUT
            if not guess.is_named and guess.column.heading in headings[:index]:
                entry.role = Role.IGNORE
                state.add_doubt(Review.DUPLICATE_HEADER, guess.header)
        elif entry.group:
            entry.role = Role.GROUP
        elif guess.quantity.role is Kind.LABEL or guess.quantity.name in DATE_QUANTITIES:
            entry.role = Role.METADATA
        else:
            entry.role = Role.IGNORE
        if is_input is _is_remaining_condition and entry.role is not Role.INPUT:
            entry.review = None
        elif guess.doubt:
            state.diagnostics.append(guess.doubt)
        elif not guess.is_named and (labels := _find_condition_labels(state, guess)):
            state.add_doubt(Review.CONDITION_IN_LABELS, guess.header, labels[:3])
    for header in option_headers["blank_is_zero"]:
        if state.schema.columns[header].role is not Role.INPUT:
            raise_error(Error.FILL_WITHOUT_INPUT, header)


def _dismiss_idle_doubt(state: Inference, guess: Guess) -> None:
    """Drop the doubt, and the guess with it, for a constant column or a note in the margin."""
    column = guess.column
    # Against the public data, even a constant may be something that the model does not know.
    is_public = state.context.quantities and not state.context.columns
    is_margin_note = not column.heading.name and 2 * column.labels.count("") > len(column.cells)
    is_relevant = column.varies or (is_public and np.nansum(column.numbers))
    if guess.doubt and (guess.is_named or is_margin_note or not is_relevant):
        guess.doubt = None
        guess.quantity = guess.quantity if guess.quantity.needs_review else UNKNOWN


def _is_condition(guess: Guess) -> bool:
    is_stated = guess.entry.condition
    return guess.quantity.role is Kind.CONDITION if is_stated is None else is_stated


def _is_default_input(state: Inference, guess: Guess) -> bool:
    """With no option: an ingredient, property or condition, or else a plausible unknown."""
    column = guess.column
    if guess.quantity is not UNKNOWN:
        return guess.quantity.role is Kind.INPUT or _is_condition(guess)
    if not guess.doubt:
        return guess.is_named and not guess.entry.group
    if column.is_text:
        return len(column.levels) <= len(column.cells) / 2  # More levels make an identifier.
    # Propose no replicate of the target, and no stress in its unit or derived from it.
    return not column.parsed_header.age and not any(
        column.parsed_header.stem == target.column.parsed_header.stem
        or get_dimension(column.heading.unit)
        == get_dimension(target.column.heading.unit)
        == "stress"
        for target in state.select(Role.TARGET)
    )


def _is_remaining_input(state: Inference, guess: Guess) -> bool:
    """With `ignore`: also any other column of numbers, apart from bookkeeping and the result."""
    results = {UNNAMED_RESULT, *(target.quantity for target in state.select(Role.TARGET))} - {
        UNKNOWN
    }
    is_measured = (
        guess.quantity.role not in (Kind.UNUSED, Kind.LABEL) and guess.quantity not in results
    )
    if not (
        guess.column.is_numeric and is_measured and (guess.doubt or guess.quantity is not UNKNOWN)
    ):
        return _is_default_input(state, guess)
    if guess.doubt and not _is_condition(guess):
        guess.doubt = None
        guess.quantity = UNKNOWN
    return True


def _is_remaining_condition(state: Inference, guess: Guess) -> bool:
    """With `inputs`: only a condition that they lack. One letter is no evidence of a condition."""
    chosen = [g.quantity for g in state.select(Role.INPUT) if g.is_named and g.column.is_numeric]
    is_letter = guess.doubt and len(guess.header) == 1
    return _is_condition(guess) and guess.quantity not in chosen and not is_letter


def _adds_information(state: Inference, guess: Guess) -> bool:
    """Whether a column is neither redundant nor empty. The other file may need an empty one."""
    is_redundant = any(g.entry.role is not Role.IGNORE for g in state.find(*guess.quantity.unless))
    is_needed = guess.entry.fill == "zero" or guess.quantity.name in state.context.quantities
    return not is_redundant and (is_needed or not guess.column.is_empty)


def _select_study_inputs(state: Inference) -> bool:
    """If the table has all the inputs of a study that the user named, select just those."""
    if not state.schema.study:
        return False
    inputs = get_study_schema(state.schema.study).inputs
    numeric = [g for g in state.select(None) if g.column.is_numeric or g.entry.fill == "zero"]
    variables = match_quantities(
        {g.header: g.quantity.name for g in numeric if not g.doubt}, inputs
    )
    if len(variables) < len(inputs):
        return False
    for guess in state.select(None):
        if guess.header in variables or guess in state.find("shape"):
            guess.entry.role = Role.INPUT
    return True


def _find_condition_labels(state: Inference, guess: Guess) -> list[str]:
    """Return labels that hold an age or a treatment, or remarks that repeat as a factor's do."""
    column = guess.column
    if guess.quantity.name not in ("remarks", "mix", "specimen") or not (
        column.is_text and column.varies
    ):
        return []
    levels = sorted(column.levels)
    if guess.quantity.name == "remarks":
        counts = Counter(column.labels)
        frequent = [level for level in levels if counts[level] >= max(3, len(column.cells) / 5)]
        return [level for level in frequent if not contains_phrase(level, "{verdict}|{remark}")]
    text = "|".join(map(normalize_words, levels))
    for pattern in _AGE_PATTERNS:
        ages = set(re.findall(pattern, text))
        # Labels such as D1 to D3 merely count.
        if len(ages) > 1 and ages <= USUAL_AGES and ages - set("1235") and not state.find("age"):
            return levels
    return (
        levels if re.search("soaked|conditioned|cured", text) and not state.find("exposure") else []
    )
