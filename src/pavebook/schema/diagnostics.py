"""Everything that the reader tells the user, worded here alone.

A template may use `{column}`, `{values}`, `{lines}` and `{detail}`. It names schema keys, which
are the same in a terminal and in a notebook.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NoReturn

from pavebook.errors import UserError
from pavebook.wording import format_lines, join_quoted


class Review(Enum):
    """A doubt that stops the run until the schema settles it."""

    OPEN_ENTRY = "{detail}"
    SEVERAL_SHEETS = "The sheets {values} each hold a table. Set sheet to the right one."
    TRANSPOSED = "The table seems to be transposed: names such as {values} run down a column."
    DATA_ABOVE_HEADER = "There seems to be data above the header, on {lines}. Check range."
    SIDE_BY_SIDE = "The headers repeat, as if tables stood side by side. Set range to one table."
    INTERRUPTING_TITLE = (
        "The title or header {values} on {lines} may change what the rows below it mean. End "
        "range above it or, if it changes nothing, add it to exclude_lines."
    )
    SHIFTED_CELLS = (
        "There are more cells than headers on {lines}, so values may be in the wrong columns. Put "
        "quotation marks around any cell that holds the delimiter, or give every column a header."
    )
    AMBIGUOUS_DECIMAL = "In {column}, {values} on {lines} depends on the decimal mark."
    HIDDEN_ROWS = 'The sheet hides {lines}. Set hidden_rows to "keep" or "drop".'
    STRUCK_CELLS = 'Numbers are struck out on {lines}. Set struck_cells to "keep" or "drop".'
    POSSIBLE_STATISTIC = (
        "{column} says {values} on {lines}, which may be a statistic and not a test. List it in "
        "exclude_rows or in keep_rows."
    )
    UNLABELLED_STATISTIC = (
        "The row on {lines} may be a statistic of the rows above it. Add it to exclude_lines or, "
        "if it is a test, list its {column} of {values} in keep_rows."
    )
    REJECTED_ROWS = "{column} says {values} on {lines}. List it in exclude_rows or in keep_rows."
    AGE_IN_TITLE = (
        "No column holds the age, but the text {values} may. Add a column Age, state one age in "
        "constants, or leave constants empty."
    )
    AGE_IN_DATES = (
        "No column holds the age, but the dates in {values} may. Name the dates of casting and "
        "testing in age_from, or leave age_from empty."
    )
    CONDITION_IN_LABELS = (
        "{column} has labels such as {values}, which may be an age or a treatment. If they are, "
        "make it an input or give that a column of its own."
    )
    UNKNOWN_HEADER = "{column} is not recognised."
    PARTIAL_HEADER = "{column} is only partly recognised, perhaps as {detail}."
    AMBIGUOUS_HEADER = "{column} could be {detail}."
    UNKNOWN_UNIT = "The unit of {column} is not understood. Set unit."
    POSSIBLE_INPUT = "{column} holds {detail}, which affects the result. Decide if it is an input."
    DUPLICATE_HEADER = "{column} repeats another header, and may belong to a second table."
    UNCERTAIN_TARGET = "{column} is a guess at the target: {detail}."
    UNLIKE_TARGETS = (
        "The targets {values} seem to differ in more than age or replicate. Keep one test's, or "
        "state one quantity for each."
    )
    PARTLY_STATED_UNIT = "{column} states a unit only in some cells. Set unit for {lines}."
    AMBIGUOUS_DATES = "The dates in {column} can be read in two ways. Set date_format."
    TEXT_AMONG_NUMBERS = (
        "{column} has {values} among its numbers, on {lines}. List it in missing_values or in "
        'replace, or set type to "categorical".'
    )
    UNCALCULATED_FORMULA = (
        "{column} has formulas that were never calculated, on {lines}. Open the file in a "
        "spreadsheet and save it, or list the placeholder in missing_values."
    )
    DASH_IN_AMOUNT = (
        "{column} has {values} on {lines}, which may mean none or not known. List it in replace "
        "or in missing_values."
    )
    COSTLY_GAPS = (
        "{column} is missing on {lines}, and gaps would cost over a tenth of the rows. Set fill "
        'to "zero" or "down", list "" in missing_values to drop those rows, or ignore the column.'
    )
    OUT_OF_RANGE = (
        "{column} has {values} on {lines}, but should be {detail}. Correct the cells or unit, or "
        "set bounds: rows outside them are dropped."
    )
    ZERO_RESULT = "{column} is zero on {lines}. List 0 in missing_values, or set bounds to keep it."
    LONE_NEGATIVE = (
        "{column} has {values} on {lines}, which may be a code. List it in missing_values, or set "
        "bounds to keep it."
    )
    FRACTIONS_AMONG_PERCENTAGES = (
        "{column} has {values} on {lines}, which may be fractions and not percentages. Correct "
        "the cells or unit or, if they are right, set bounds."
    )
    SIMILAR_LABELS = (
        "{column} has the labels {values}, which differ only in punctuation. Map each in replace, "
        "to itself if they are different."
    )


class Error(Enum):
    """A mistake that no review can settle."""

    INVALID_VALUE = "{column} must be {detail}; got {values}."
    NO_SHEET = "There is no sheet {column}. The sheets are {values}."
    NO_TABLE = "No table was found. It needs a row of headers with rows of numbers below."
    TOO_LARGE = "The table is too large. {detail}"
    ANSWER_ROWS_DIFFER = (
        "The rows on {lines} were one before they were predicted, but {column} differs. Make them "
        "agree."
    )
    NO_COLUMN = "There is no column {column}.{detail} The columns are {values}."
    AMBIGUOUS_COLUMN = "{column} could be {values}. Give the whole header."
    CONFLICTING_ROLES = "{column} is the target, so it can have no other role."
    FILL_WITHOUT_INPUT = "blank_is_zero applies only to inputs; got {column}."
    NO_TARGET = "No column is the target. Set target to one of {values}."
    UNCLEAR_AGES = (
        'The ages of {values} are not clear. Give each an age, as in "28 days", or keep the ages '
        "in one column and choose one target."
    )
    INVALID_DATE = "{column} has {values} on {lines}, which is not a date. Set date_format."
    INVALID_SPLIT = "{column} must say train or test in every row, but has {values} on {lines}."
    TOO_MANY_LEVELS = (
        "{column} has too many different labels for an input; the limit is {detail}. Ignore it, "
        "or make it the group."
    )
    INCOMPATIBLE_UNIT = "{column} was taken for {detail}, but it is in {values}. Set its unit."
    OTHER_RESULT = (
        "{column} holds another result than {values}, whose model predicts {detail}. Learn from "
        "data that has it, or ignore the column."
    )
    OTHER_SETTING = "The file asks for another test ({values}) than {column} holds ({detail})."
    UNSTATED_TARGET_UNIT = (
        "The result has no unit in {column}, and its size does not show it to be in {detail}. "
        "State its unit in the header, in brackets."
    )
    MISSING_INPUTS = "There is no column for {values}, which a model of {column} needs.{detail}"
    NAME_COLLISION = "Two of {values} would have one name. Rename one."
    NO_USABLE_ROW = "{column} has no usable row.{detail} `predict` fills in blank results."


class Caution(Enum):
    """A warning that could change a finding."""

    ROWS_LOST = "{column} has no usable value on {lines}: {detail} of the rows with a result."
    EXCLUDED_LINES = "Not read as data: {lines} ({detail})."
    UNMATCHED_LABELS = "exclude_rows lists {values}, but no cell of {column} holds that."
    POSSIBLE_LEAK = (
        "Possible leak: {column} nearly equals the result, or a multiple of it. If it comes from "
        "the same test, leave it out: the scores will be too good."
    )
    RESULT_AS_INPUT = "The input {column} looks like {detail}, and no property of a new mix."
    IMPUTED = "An input is missing on {lines}. Each gap is filled with the training rows' median."
    POOLED_SHAPES = (
        "Cubes and cylinders are pooled, and cubes read higher. Make the shape an input."
    )
    OUTLIER = "{column} is far above its other values on {lines} ({values}). It is used as it is."


class Note(Enum):
    """Something else that the user should know."""

    SHEET = "Sheet {column} was read, and not {values}."
    ENCODING = (
        "The file is not saved as Unicode, and was read as {detail}. If its text looks wrong, set "
        "encoding, such as cp1252, cp1251, gbk or cp932."
    )
    SKIPPED_LINES = "Not read as data: {lines} ({detail})."
    UNUSED_COLUMNS = "Columns not used: {values}."
    CONVERTED = "{column} was converted {detail}."
    ASSUMED_UNITS = "Units that are not stated are taken to be: {detail}."
    FILLED_DOWN = "Each entry in {column} is taken to cover the blank cells below it."
    CONSTANT_INPUTS = "Left out, being constant in the usable rows: {values}."
    DUPLICATE_ROWS = "The rows on {lines} duplicate earlier ones, in every input and the result."
    UNLABELLED_ROWS = (
        "{column} is not given on {lines}. Such a row joins the other rows of its mix, if they "
        "have one label. Otherwise its mix is a group of its own, which can make grouped "
        "cross-validation optimistic."
    )
    NO_GROUPS = (
        "No label or mix divides the rows into groups, so none can be held out whole. If a column "
        "names two or more materials, make it the group."
    )
    PUBLIC_MIXES = (
        "{detail} public mixes are usable. The others omit the specimen shape, the "
        "aggregate-cement ratio or a property of an aggregate that they hold."
    )
    SYNTHETIC = "This is the synthetic example table. None of it was measured."


@dataclass
class Diagnostic:
    """A finding about a table. `fix` holds the schema keys that a draft proposes for it."""

    code: Review | Error | Caution | Note
    column: str = ""
    values: Sequence[Any] = ()
    lines: Sequence[int] = ()
    detail: str = ""
    fix: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        values = [f"{value:g}" if isinstance(value, float) else str(value) for value in self.values]
        return self.code.value.format(
            column=self.column if self.code is Error.INVALID_VALUE else f'"{self.column}"',
            values=join_quoted(dict.fromkeys(values), 4 if self.lines else 40),
            lines=format_lines(self.lines),
            detail=self.detail,
        )


def raise_error(
    code: Error, column: str = "", values: Any = (), detail: str = "", lines: Sequence[int] = ()
) -> NoReturn:
    """Raise a `UserError` that carries its diagnostic."""
    diagnostic = Diagnostic(code, column, list(values), lines, detail)
    raise UserError(str(diagnostic), [diagnostic])
