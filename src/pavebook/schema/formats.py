"""Infer how values are written: their type, unit, decimal mark and date format."""

from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np

from pavebook.schema.cells import format_cell, parse_number
from pavebook.schema.dates import DATE_FORMATS, DATE_QUANTITIES, parse_dates
from pavebook.schema.diagnostics import Review
from pavebook.schema.fields import get_cell_units
from pavebook.schema.model import Role
from pavebook.schema.state import Guess, Inference
from pavebook.schema.units import get_dimension, parse_unit, split_unit
from pavebook.schema.vocabulary import UNNAMED_RESULT, Kind, match_header, parse_header

STANDARD_AGE = 28  # days, which a table with no age is taken to be at


def infer_decimal(state: Inference) -> None:
    """Set `decimal` to the mark that nearly all unambiguous decimals use, if there is one."""
    columns = state.table.columns
    cells = [cell for column in columns.values() for cell in column.cells[:500]]
    numbers = list(filter(None, map(parse_number, cells)))
    point_count = sum(number.with_comma is None for number in numbers)
    comma_count = sum(number.with_point is None for number in numbers)
    if not state.schema.decimal and comma_count > 10 * point_count:
        state.schema.decimal = ","
        columns.update({header: replace(column, decimal=",") for header, column in columns.items()})
    elif point_count > 10 * comma_count or state.table.sheet.delimiter == ",":
        state.schema.decimal = state.schema.decimal or "."


def find_ambiguous_decimal(state: Inference) -> None:
    """Doubt a cell such as 1,250 if nothing shows the mark, or if it would dwarf its column."""
    for guess in state.select(Role.TARGET, Role.INPUT):
        column = guess.column
        is_ambiguous = np.array(
            [bool(n and n.is_ambiguous) for n in map(parse_number, column.cells)]
        )
        if column.is_text or not is_ambiguous.any():
            continue
        sizes = np.abs(column.numbers)
        size = np.median(sizes[is_ambiguous])
        others = sizes[~is_ambiguous & (sizes > 0)]
        is_undecided = not state.schema.decimal and (
            size >= 1000 or state.table.sheet.delimiter == ";"
        )
        if is_undecided or (len(others) and size >= max(1000, 100 * np.median(others))):
            cell = column.cells[is_ambiguous.argmax()]
            lines = state.table.lines[is_ambiguous][:1].tolist()
            state.add_doubt(
                Review.AMBIGUOUS_DECIMAL,
                guess.header,
                [cell],
                lines,
                decimal="," if "," in cell else ".",
            )
            return


def infer_types_and_units(state: Inference) -> None:
    """Set `type`, `unit` and `unit_column` of the targets and inputs."""
    for guess in state.select(Role.INPUT):
        quantity = guess.quantity
        is_measured = quantity.role is Kind.CONDITION and quantity.ranges
        if (
            not guess.entry.type
            and not is_measured
            and (guess.column.is_text or quantity.is_categorical)
        ):
            guess.entry.type = "categorical"
            if quantity.ranges and not guess.entry.quantity:  # "Cement" over CEM I and CEM III
                guess.entry.quantity = "classification"
    for guess in state.select(Role.TARGET, Role.INPUT):
        if guess.entry.type != "categorical" and guess.entry.unit is None:
            _infer_unit_column(state, guess)
            guess.entry.unit = _infer_unit(state, guess) or None


def infer_date_formats(state: Inference) -> None:
    """Set `date_format` where the dates are typed as text."""
    for guess in _find_dates(state):
        if guess.entry.date_format:
            continue
        formats: dict[tuple, str | None] = {}  # for each distinct reading
        first = replace(guess.column, cells=[next(filter(None, guess.column.labels))])
        for date_format in [f for f in (None, *DATE_FORMATS) if parse_dates(first, f).count()]:
            dates = parse_dates(guess.column, date_format).dropna()
            if len(dates) + guess.column.labels.count("") == len(guess.column.labels):
                formats.setdefault(tuple(dates), date_format)
                if not date_format:
                    break
        guess.entry.date_format = next(iter(formats.values()), None)
        if len(formats) > 1 and guess.column.varies:
            state.add_doubt(
                Review.AMBIGUOUS_DATES, guess.header, date_format=guess.entry.date_format
            )


def find_implied_age(state: Inference) -> None:
    """Where no column gives the age, doubt any dates, title or note that may."""
    schema = state.schema
    table = state.table
    has_ages = state.find("age") or any(g.entry.age is not None for g in state.guesses)
    if has_ages or schema.age_from or "age" in (schema.constants or ()):
        return
    dated = _find_dates(state) if schema.age_from is None else []
    if len(dated) > 1:
        headers = [dated[0].header, dated[-1].header]
        state.add_doubt(Review.AGE_IN_DATES, "", headers, age_from=headers)
    # One column of test dates holds the age only if each of a few dates has many rows.
    elif (
        dated
        and dated[0].quantity.name != "cast_date"
        and 1 < len(dated[0].column.levels) <= min(4, len(table.lines) / 3)
    ):
        state.add_doubt(Review.AGE_IN_DATES, "", [dated[0].header], age_from=[])
    elif schema.constants is None:
        above = takewhile(lambda row: row.line < table.lines[0], table.sheet.iterate_rows())
        titles = [
            " ".join(map(format_cell, row.cells.values()))
            for row in (*above, *table.body)
            if row.line in table.skipped
        ]
        remarks = [text for guess in state.find("remarks") for text in sorted(guess.column.levels)]
        ages = {
            t: parse_header(t).age
            for t in (table.sheet.name, *remarks, *titles[-20:])
            if not t.startswith("#")
        }
        if title := next((t for t in reversed(ages) if ages[t] not in (None, 0, STANDARD_AGE)), ""):
            state.add_doubt(
                Review.AGE_IN_TITLE, "", [title[:60]], constants={"age": f"{ages[title]:g} d"}
            )


def _find_dates(state: Inference) -> list[Guess]:
    return [guess for guess in state.find(*DATE_QUANTITIES) if guess.entry.role is Role.METADATA]


def _infer_unit_column(state: Inference, guess: Guess) -> None:
    """Give a column of stress units to the targets, and any other to its left neighbour."""
    for column in state.table.columns.values():
        if column.is_text and all(map(parse_unit, column.levels)):
            is_stress = get_dimension(parse_unit(max(column.levels))) == "stress"
            is_owner = (
                guess.entry.role is Role.TARGET
                if is_stress
                else column.index == guess.column.index + 1
            )
            if is_owner:
                guess.entry.unit_column = guess.entry.unit_column or column.header
            elif is_stress and "stress" in guess.quantity.units and not guess.column.heading.unit:
                state.add_doubt(Review.UNKNOWN_UNIT, guess.header, unit="")


def _infer_unit(state: Inference, guess: Guess) -> str:
    """Return the unit in the header, in a band above it, in most cells or of the row's mean."""
    unit = guess.column.heading.unit or _get_band_unit(guess)
    if unit == "?":
        if not guess.is_named:
            state.add_doubt(Review.UNKNOWN_UNIT, guess.header, unit="")
        return ""
    units = get_cell_units(state.table, guess.column, guess.entry)
    if not unit and (counts := Counter(filter(None, units))):
        is_age = guess.quantity.name == "age"
        unit = counts.most_common(1)[0][0]
        lines = state.table.lines[(units == "") & (np.abs(guess.column.numbers) > 0)].tolist()
        if is_age and (lines or "days" in counts or get_dimension(unit) != "time"):
            unit = "days"
        if lines and set(counts) not in ({"%"}, {"days"}):
            state.add_doubt(Review.PARTLY_STATED_UNIT, guess.header, (), lines, unit=unit)
    if not unit and guess.quantity is UNNAMED_RESULT:
        means = [
            g.column for g in state.find(UNNAMED_RESULT.name) if g.column.parsed_header.is_mean
        ]
        return means[0].heading.unit if means else ""
    return unit


def _get_band_unit(guess: Guess) -> str:
    """Return the unit of a band above the column, if it plainly covers it."""
    stem, unit = split_unit(guess.column.heading.band)
    names_result = any(quantity.role is Kind.RESULT for quantity in match_header(stem)[0])
    is_covered = get_dimension(unit) in guess.quantity.units
    return unit if is_covered and (guess.quantity.role is not Kind.RESULT or names_result) else ""
