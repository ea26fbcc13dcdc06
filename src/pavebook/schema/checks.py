"""Check the values in use. Each doubt proposes the schema key that would settle it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from pavebook.io.sheet import UNCALCULATED
from pavebook.schema.cells import format_cell, is_excluded
from pavebook.schema.diagnostics import Diagnostic, Review
from pavebook.schema.fields import Field
from pavebook.schema.model import ColumnSchema, Role
from pavebook.schema.studies import Variable
from pavebook.schema.table import Column
from pavebook.schema.units import get_conversion_factor
from pavebook.schema.vocabulary import Kind, get_quantity

MAX_LOST_SHARE = 0.1
MAX_CLASS_COUNT = 12
RARE_SHARE = 0.02  # Fewer zeros than this are more likely missing than measured.


@dataclass
class ColumnCheck:
    """The checks of one parsed column. `variable` is the one that it is converted to, if any."""

    field: Field
    column: Column
    entry: ColumnSchema
    variable: Variable
    lines: np.ndarray

    def __post_init__(self) -> None:
        self.quantity = get_quantity(self.entry.quantity)
        self.is_input = self.entry.role is Role.INPUT

    def find_doubts(self) -> Iterator[Diagnostic]:
        """Yield the doubts about a numeric column's text and, without `bounds`, its numbers."""
        if self.entry.type != "categorical":
            yield from self._check_text()
            if not self.entry.bounds and (doubt := self._check_numbers()):
                yield doubt

    def find_gaps(self) -> np.ndarray:
        """Mark the missing cells that the schema does not account for."""
        return self.field.is_blank & ~self._match_cells(is_excluded)

    def doubt_gaps(self, is_gap: np.ndarray, result_count: int) -> Diagnostic:
        """Propose the likeliest meaning of the gaps."""
        fix: dict[str, Any] = {"missing_values": [""]}
        if self.quantity.is_amount:
            fix = {"fill": "zero"}
        elif self.quantity.role is Kind.CONDITION and is_gap.sum() >= result_count / 2:
            fix = {"fill": "down"}
        elif self.quantity.role is not Kind.CONDITION and is_gap.sum() > result_count / 4:
            fix = {"role": Role.IGNORE}
        return self._make_doubt(Review.COSTLY_GAPS, is_gap, **fix)

    def _check_text(self) -> Iterator[Diagnostic]:
        """Doubt an uncalculated formula, text among numbers, and a dash in an amount."""
        is_formula = self._match_cells(UNCALCULATED.__eq__)
        is_unparsed = np.isnan(self.field.values) & ~self.field.is_blank & ~is_formula
        if is_formula.any():
            yield self._make_doubt(
                Review.UNCALCULATED_FORMULA, is_formula, missing_values=[UNCALCULATED]
            )
        if texts := self._get_texts(is_unparsed):
            fix: dict[str, Any] = {"missing_values": texts}
            is_class = len(self.column.levels) <= MAX_CLASS_COUNT and re.search(r"\d", texts[0])
            if self.is_input and is_class and not self.quantity.ranges:  # 32.5, 42.5 and 42.5R
                fix = {"type": "categorical"}
            yield self._make_doubt(Review.TEXT_AMONG_NUMBERS, is_unparsed, **fix)
        if self.is_input and (self.quantity.is_amount or not self.quantity.name):
            is_dash = self._match_cells(re.compile(r"(?i)\s*([-–—−_]+|nil|none)\s*").fullmatch)
            if texts := self._get_texts(is_dash):
                yield self._make_doubt(
                    Review.DASH_IN_AMOUNT, is_dash, replace=dict.fromkeys(texts, 0)
                )

    def _check_numbers(self) -> Diagnostic | None:
        """Doubt a zero strength, an impossible value, a lone negative or a stray fraction."""
        values = self.field.values
        variable = self.variable
        is_zero = values == 0
        # Zero stands for "none" in any input but a study's, whose range says whether it can.
        is_checked = ~is_zero | bool(
            self.is_input and variable.possible and self.entry.fill != "zero"
        )
        ranges = self._get_ranges()
        low, high = min(
            ranges or [[-np.inf, np.inf]],
            key=lambda limits: np.sum(is_checked & ((values < limits[0]) | (values > limits[1]))),
        )
        bounds = [min(low, 0) if (is_zero & ~is_checked).any() else low, high]
        if not self.is_input and self.quantity.role is Kind.RESULT and is_zero.any():
            fix: dict[str, Any] = (
                {"missing_values": [0]} if is_zero.mean() < RARE_SHARE else {"bounds": bounds}
            )
            return self._make_doubt(Review.ZERO_RESULT, is_zero, **fix)
        is_outside = is_checked & ((values < low) | (values > high))
        detail = f"from {low:g} to {high:g} {self.field.unit or variable.unit}".strip()
        largest = np.nanmax(values, initial=0)
        if (
            variable.largest
            and not self.field.unit
            and largest
            and not variable.largest[0] <= largest <= variable.largest[1]
        ):
            is_outside |= values == largest
            detail = f"in {variable.unit}"
        if is_outside.any():
            return self._make_doubt(Review.OUT_OF_RANGE, is_outside, detail, bounds=bounds)
        negatives = np.unique(values[values < 0]).tolist()
        if not ranges and len(negatives) == 1 and len(np.unique(values[values > 0])) > 1:
            return self._make_doubt(Review.LONE_NEGATIVE, values < 0, missing_values=negatives)
        if (is_fraction := self._find_fractions()).any():
            return self._make_doubt(Review.FRACTIONS_AMONG_PERCENTAGES, is_fraction, bounds=bounds)
        return None

    def _get_ranges(self) -> list[list[float]]:
        unit = self.field.unit
        variable = self.variable
        if variable.possible and (unit or self.is_input):
            unit = "" if unit in variable.printed_units else unit
            return get_possible_ranges({variable.unit: list(variable.possible)}, unit)
        return get_possible_ranges(self.quantity.ranges, unit)

    def _find_fractions(self) -> np.ndarray:
        """Mark bare values below 1 among percentages, if a wide gap sets them apart."""
        values = self.field.values
        has_sign = self._match_cells(lambda text: "%" in text)
        is_small = (values > 0) & (values < (self.variable.fractions or 1)) & ~has_sign
        if self.variable.fractions:
            return is_small
        small = values[is_small]
        large = values[values >= 1]
        is_percentage = "%" in ([self.field.unit] if self.field.unit else self.quantity.ranges)
        if not is_percentage or len(large) < 2 or len(small) < (1 if has_sign.any() else 2):
            return np.zeros(len(values), bool)
        return (
            is_small
            & (large.min() > 15 * small.max())
            & (np.median(large) >= 50 * np.median(small))
        )

    def _match_cells(self, predicate: Callable[[str], object]) -> np.ndarray:
        return np.array(
            [isinstance(cell, str) and bool(predicate(cell)) for cell in self.column.cells]
        )

    def _get_texts(self, mask: np.ndarray) -> list[str]:
        return list(dict.fromkeys(map(format_cell, compress(self.column.cells, mask))))

    def _make_doubt(
        self, code: Review, mask: np.ndarray, detail: str = "", **fix: Any
    ) -> Diagnostic:
        lines = self.lines[mask].tolist()
        return Diagnostic(code, self.field.header, self._get_texts(mask), lines, detail, fix)


def check_gaps(inputs: list[ColumnCheck], is_measured: np.ndarray) -> Iterator[Diagnostic]:
    """Doubt the inputs with most gaps, until the rest cost at most a tenth of the results."""
    gaps = [
        (check.find_gaps() & is_measured, check) for check in inputs if check.field.is_blank.any()
    ]
    gaps.sort(key=lambda gap: gap[0].sum())
    result_count = is_measured.sum()
    while gaps and np.any([mask for mask, _ in gaps], axis=0).sum() > MAX_LOST_SHARE * result_count:
        is_gap, check = gaps.pop()
        yield check.doubt_gaps(is_gap, result_count)


def check_group_labels(columns: list[Column], entry: ColumnSchema) -> Iterator[Diagnostic]:
    """Doubt groups whose labels in the first column differ only in punctuation."""
    column = columns[0]
    spellings = defaultdict(list)
    for label, *others in sorted(set(zip(*(each.labels for each in columns), strict=True))):
        if column.is_text and label:
            spellings[*re.findall(r"[^\W\d_]+|\d+", label.casefold()), *others].append(label)
    similar = [
        labels
        for labels in spellings.values()
        if len(labels) > 1 and not entry.replace.keys() & labels
    ]
    if similar:
        fix = {"replace": {label: labels[0] for labels in similar for label in labels[1:]}}
        yield Diagnostic(Review.SIMILAR_LABELS, column.header, similar[0], fix=fix)


def get_possible_ranges(ranges: dict[str, list[float]], unit: str) -> list[list[float]]:
    """Return a quantity's range in `unit`. With no unit, any one of its ranges may apply."""
    if not unit or not ranges:
        return list(ranges.values())
    for range_unit, limits in ranges.items():
        if factor := get_conversion_factor(unit, range_unit):
            return [[limit / factor for limit in limits]]
    return [[0 if limits[0] >= 0 else -np.inf, np.inf]]  # In another unit, only the sign is known.
