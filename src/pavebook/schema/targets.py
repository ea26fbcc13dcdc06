"""Choose the target columns, and tell their ages from their replicates."""

from collections.abc import Sequence

import numpy as np

from pavebook.io.sheet import StruckCell
from pavebook.schema.diagnostics import Error, Review, raise_error
from pavebook.schema.model import Role
from pavebook.schema.state import Guess, Inference
from pavebook.schema.studies import get_study_schema
from pavebook.schema.units import get_dimension
from pavebook.schema.vocabulary import QUANTITIES, UNKNOWN, UNNAMED_RESULT, Kind, parse_test_setting
from pavebook.wording import join_quoted

USUAL_AGES = set("1 2 3 5 7 14 21 28 42 56 60 84 90 91 120 180 270 360 365".split())  # noqa: SIM905
VAGUE_RESULTS = {UNKNOWN, UNNAMED_RESULT, QUANTITIES["other_strength"]}


def infer_targets(state: Inference) -> None:
    """Set the role and the age of the target columns."""
    targets = state.select(Role.TARGET) or _select_targets(state)
    if not all(target.entry.quantity for target in targets) and _are_unlike(targets):
        state.add_doubt(Review.UNLIKE_TARGETS, "", [target.header for target in targets])
    ages = _infer_ages(targets)
    is_age_redundant = len(set(ages)) == 1 and state.find("age")
    # "Cube 1" and "28 day cylinder" can only be compressive strengths.
    are_specimens = all(
        t.quantity is UNNAMED_RESULT and t.column.parsed_header.shape for t in targets
    )
    for target, age in zip(targets, ages, strict=True):
        entry = target.entry
        entry.role = Role.TARGET
        if are_specimens and not entry.quantity:
            entry.quantity = "compressive_strength"
        if entry.age is None and not is_age_redundant:
            entry.age = age


def _select_targets(state: Inference) -> list[Guess]:
    """Return the likeliest targets, and record any doubt. A second file need not have one."""
    expected = state.context.quantities[:1]
    is_second_file = bool(expected)
    if state.schema.study and not is_second_file:
        study = get_study_schema(state.schema.study)
        expected = study.results or [study.target.quantity]
    targets, reason = _choose_targets(
        [g for g in state.select(None) if not g.entry.group], expected
    )
    if is_second_file and not any(target.quantity.name in expected for target in targets):
        # The result of another test is refused when the two files are joined.
        return [
            target for target in targets if target.quantity.role is Kind.RESULT and not target.doubt
        ]
    if not targets:
        raise_error(Error.NO_TARGET, values=state.table.columns)
    if reason:
        state.add_doubt(Review.UNCERTAIN_TARGET, targets[0].header, (), (), reason)
        return targets
    for target in targets:
        # A blank "fck" holds no design strength, so it can only be the result to predict.
        is_blank_symbol = (
            target.column.is_empty and target.doubt and target.doubt.code is Review.AMBIGUOUS_HEADER
        )
        if target.doubt and not (target.is_named or is_blank_symbol):
            state.diagnostics.append(target.doubt)
    return targets


def _choose_targets(guesses: list[Guess], expected: Sequence[str]) -> tuple[list[Guess], str]:
    """Return the targets and "", or else a guess and why it is only that.

    `expected` are the quantities that the target can be, with the preferred one first.
    """
    results = [
        guess
        for guess in guesses
        if guess.quantity.role is Kind.RESULT or guess.quantity.name in expected[:1]
    ]
    if not results and not any(guess.doubt and guess.column.varies for guess in guesses):
        results = [guess for guess in guesses if guess.quantity.is_testable]
    results = [guess for guess in results if not _is_unreliable_mean(guess, results)]
    # A column of text comes last, so that a message about its cells can name the cause.
    possible = [guess for guess in results if not guess.column.is_text]
    possible = possible or [guess for guess in results if guess.quantity not in VAGUE_RESULTS]
    filled = [guess for guess in possible if not guess.column.is_empty] or possible
    if not filled:
        return _guess_target(guesses), "no column is recognised as a result"
    ranking = [*expected[:1], *QUANTITIES]
    quantity = min((guess.quantity for guess in filled), key=lambda q: ranking.index(q.name))
    is_expected = quantity.name in expected[:1]

    def is_same_test(guess: Guess) -> bool:
        parsed = guess.column.parsed_header
        if guess not in filled and not (parsed.age or parsed.number):
            return False
        if guess.quantity is UNNAMED_RESULT is not quantity:  # "Cube 1" is; "28D" may not be.
            return is_expected or not parsed.age
        return guess.quantity is quantity

    same_test = list(filter(is_same_test, possible))
    targets = _select_stackable(same_test)
    rivals = [guess for guess in filled if guess not in same_test]
    if not targets or (rivals and not is_expected):
        best = max(
            same_test,
            key=lambda g: (not g.doubt, g.column.parsed_header.is_mean, g.column.number_count),
        )
        headers = join_quoted([guess.header for guess in same_test + rivals], 6)
        return targets or [best], f"{headers} could each be the result"
    if expected and quantity.name not in (*expected, UNNAMED_RESULT.name):
        return targets, f"no column is recognised as the {QUANTITIES[expected[0]].meaning}"
    return targets, ""


def _infer_ages(targets: list[Guess]) -> list[float | None]:
    """Return any age in each header. Bare numbers are replicates from 1, or else usual ages."""
    parsed = [target.column.parsed_header for target in targets]
    numbers = {each.number for each in parsed if each.age is None}
    are_ages = numbers <= USUAL_AGES and not _counts_from_one(numbers)
    return [float(each.number) if are_ages and each.age is None else each.age for each in parsed]


def _are_unlike(targets: list[Guess]) -> bool:
    """Whether the headers differ in their test, shape or setting."""
    parsed = [target.column.parsed_header for target in targets]
    numbers = sorted({float(each.number) for each in parsed if each.number[:1].isdigit()})
    differences = (
        len({target.quantity for target in targets} - VAGUE_RESULTS) > 1,
        len({each.shape for each in parsed} - {""}) > 1,
        len({parse_test_setting(target.column.heading.title) for target in targets}) > 1,
        set(_infer_ages(targets)) == {None} and bool((np.diff(numbers) != 1).any()),
    )
    return any(differences)


def _is_unreliable_mean(mean: Guess, results: list[Guess]) -> bool:
    """Whether a mean has gaps, includes a struck-out replicate, or summarises several rows."""
    parsed = mean.column.parsed_header
    for other in results if parsed.is_mean else ():
        single = other.column
        is_same_test = (
            UNNAMED_RESULT in (mean.quantity, other.quantity) or mean.quantity is other.quantity
        )
        if (
            not (is_same_test and other.column.is_numeric)
            or single.parsed_header.is_mean
            or single.parsed_header.age != parsed.age
        ):
            continue
        is_struck = any(isinstance(cell, StruckCell) for cell in single.cells)
        if single.parsed_header.number and (
            is_struck or single.number_count > mean.column.number_count
        ):
            return True
        is_sparse = mean.column.number_count and len(single.levels) >= 2 * len(mean.column.levels)
        if is_sparse and np.isclose(
            np.nanmean(mean.column.numbers), np.nanmean(single.numbers), rtol=0.05
        ):
            return True
    return False


def _counts_from_one(numbers: set[str]) -> bool:
    return numbers in ({str(n + 1) for n in range(len(numbers))}, set("abcdef"[: len(numbers)]))


def _select_stackable(targets: list[Guess]) -> list[Guess]:
    """Return the means, or else the replicates, if the headers differ only by age and replicate."""
    means = [target for target in targets if target.column.parsed_header.is_mean]
    singles = [target for target in targets if target not in means]
    ages = _infer_ages(singles)
    keys = {
        (age, single.column.parsed_header.number) for age, single in zip(ages, singles, strict=True)
    }
    replicates = {number for age, number in keys if age is None}
    differences = (
        len(keys) < len(singles),
        len({target.column.parsed_header.shape for target in targets} - {""}) > 1,
        len({single.column.parsed_header.stem for single in singles} - {""}) > 1,  # "soaked"
        replicates and (len(set(ages)) > 1 or not _counts_from_one(replicates)),
    )
    if len(targets) > 1 and any(differences):
        return []
    mean_ages = set(_infer_ages(means))
    return means if mean_ages >= set(ages) and len(mean_ages) == len(means) else singles


def _guess_target(guesses: list[Guess]) -> list[Guess]:
    """Prefer another test's result, then an unknown stress, an unknown column, and the last."""

    def rank(guess: Guess) -> tuple[bool, ...]:
        is_stress = bool(guess.doubt) and get_dimension(guess.column.heading.unit) == "stress"
        return (
            guess.quantity.is_testable,
            is_stress,
            guess.quantity.role is Kind.OUTCOME,
            bool(guess.doubt),
        )

    numeric = [
        g
        for g in guesses
        if g.column.is_numeric and g.quantity.role not in (Kind.UNUSED, Kind.LABEL)
    ]
    return sorted(numeric, key=rank)[-1:]
