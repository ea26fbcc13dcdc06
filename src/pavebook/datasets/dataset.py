"""A table of test results, ready to model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pavebook.schema.diagnostics import Caution, Diagnostic
from pavebook.schema.model import ColumnSchema, Schema
from pavebook.schema.units import get_conversion_factor, split_unit
from pavebook.schema.vocabulary import Kind, Quantity, get_quantity
from pavebook.wording import format_lines, join_items

MAX_LISTED_REASONS = 8


class Dropped(NamedTuple):
    """A line of a file that was left out."""

    line: int
    reason: str


def group_lines_by_reason(rows: Iterable[Dropped]) -> dict[str, list[int]]:
    """Return the lines for each of the commonest reasons, and the rest under "other reasons"."""
    lines: dict[str, list[int]] = {}
    for line, reason in rows:
        lines.setdefault(reason, []).append(line)
    ordered = sorted(lines.items(), key=lambda item: -len(item[1]))
    others = sorted(
        line for _, reason_lines in ordered[MAX_LISTED_REASONS:] for line in reason_lines
    )
    return dict(ordered[:MAX_LISTED_REASONS]) | ({"other reasons": others} if others else {})


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Inputs, results and groups, with their units and origin.

    Attributes
    ----------
    X : DataFrame
        The inputs, all numeric, indexed from 0.
    y : Series
        The results. Its name is the target's.
    groups : Series or None
        A label for each row. Grouped cross-validation keeps rows that share one together.
    study : str
        The paper whose variables these are, or "".
    origin : {"paper", "public", "example", "user"}
        Only "paper" data is compared with a paper. "example" data is synthetic.
    source : str
        The file's name, or a few words on where the rows come from.
    units : dict
        The unit of each column that has one.
    group_rule : str
        What makes rows a group, worded to follow "rows with", as in "the same BDN and WAN".
    groups_are_materials : bool
        Whether a group is known to be a material, so that holding one out tests a new material.
    headers : dict
        The file's header for each column.
    categories : dict
        For each text input, the 0/1 columns of `X` that encode it.
    dropped : tuple of (line, reason)
        The file's rows that were left out.
    quantities : dict
        What each recognised column holds, by its name in the vocabulary: "cement", "age".
    group_name : str
        What one group is called, worded to follow "an unseen": "material", "Mix Name", "mix".
    is_test : Series or None
        The rows that the file's own split holds out.
    dates : Series or None
        Each row's date of casting, where the file gives it.
    labels : dict
        Each row's "source", "material", "mix", "specimen" and "shape", where the file gives them.
    lines, result_headers : ndarray
        Each row's line in the file, and the column that its result stood in.
    stated : dict
        The unit that the file gives for each column, before any conversion.
    skipped : tuple of (line, reason)
        The file's other lines, which are no rows of data: titles, notes and statistics.
    unused : dict
        The quantity under each header that plays no part, or "" if it is not recognised.
    schema : Schema
        Every decision by which the file was read.
    diagnostics : tuple of Diagnostic
        What the user should know about the file. `notes` and `warnings` are their messages.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    study: str
    origin: Literal["paper", "public", "example", "user"]
    source: str
    units: dict[str, str] = field(default_factory=dict)
    group_rule: str = ""
    groups_are_materials: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    dropped: tuple[Dropped, ...] = ()
    quantities: dict[str, str] = field(default_factory=dict)
    group_name: str = "material"
    is_test: pd.Series | None = None
    dates: pd.Series | None = None
    labels: dict[str, pd.Series] = field(default_factory=dict)
    lines: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    result_headers: np.ndarray = field(default_factory=lambda: np.empty(0, str))
    stated: dict[str, str] = field(default_factory=dict)
    skipped: tuple[Dropped, ...] = ()
    unused: dict[str, str] = field(default_factory=dict)
    schema: Schema = field(default_factory=Schema)
    diagnostics: tuple[Diagnostic, ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, study: str = "", **options: Any) -> Dataset:
        """Read a DataFrame as `read_dataset` reads a file, with the same options.

        Messages number its rows as the lines of a CSV file, so the first row is line 2.

        Examples
        --------
        >>> frame = pd.DataFrame(
        ...     {"Source": list("AABB"), "Cement": [3, 6, 3, 6], "UCS": [410, 900, 380, 860]}
        ... )
        >>> data = Dataset.from_frame(frame, target="UCS", inputs=["Cement"], group="Source")
        >>> data.X.shape, data.groups.nunique()
        ((4, 1), 2)
        """
        from pavebook.datasets.reading import read_dataset

        return read_dataset(frame, study, **options)

    @property
    def frame(self) -> pd.DataFrame:
        """The inputs and the result, with each categorical input as one column of labels."""
        columns = {}
        for name, dummies in self.inputs.items():
            columns[name] = self.X[dummies[0]]
            if name in self.categories:
                labels = self.X[dummies].fillna(0).idxmax(axis=1).str.removeprefix(f"{name} = ")
                columns[name] = labels.where(self.X[dummies].any(axis=1))
        return pd.DataFrame(columns | {self.target: self.y})

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes that could change a finding."""
        return tuple(str(each) for each in self.diagnostics if isinstance(each.code, Caution))

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about the file, with the warnings first."""
        return tuple(dict.fromkeys([*self.warnings, *map(str, self.diagnostics)]))

    @property
    def is_paper(self) -> bool:
        """Whether these are the rows that the paper used."""
        return self.origin == "paper"

    @property
    def target(self) -> str:
        """The name of the result."""
        return str(self.y.name)

    @property
    def unit(self) -> str:
        """The unit of the result, or "" if it is not known."""
        return self.units.get(self.target, "")

    @property
    def inputs(self) -> dict[str, list[str]]:
        """Each input with its columns in `X`, of which a text input has several."""
        owner = {column: name for name, columns in self.categories.items() for column in columns}
        names = dict.fromkeys(owner.get(column, column) for column in self.X)
        return {name: self.categories.get(name, [name]) for name in names}

    @property
    def meaning(self) -> str:
        """The result in words, or its header if it is not recognised."""
        quantity = self.quantity(self.target)
        is_specific = quantity.role is Kind.RESULT or quantity.is_testable
        if (
            self._get_entry(self.target).label
            or not is_specific
            or quantity.name == "other_strength"
        ):
            return self.get_name(self.target)
        return quantity.meaning

    def quantity(self, name: str) -> Quantity:
        """Return the vocabulary's entry for an input or the result, which may be empty."""
        return get_quantity(self.quantities.get(name))

    @property
    def conditions(self) -> tuple[str, ...]:
        """The columns of `X` that describe the test and not the mix: age, cycles and stresses."""
        conditions = []
        for name, columns in self.inputs.items():
            is_stated = self._get_entry(name).condition
            if is_stated or (is_stated is None and self.quantity(name).role is Kind.CONDITION):
                conditions += columns
        return tuple(conditions)

    @property
    def mixes_are_known(self) -> bool:
        """Whether every input is known to describe either the mix or the test."""
        return all(
            name in self.quantities or self._get_entry(name).condition is not None
            for name in self.inputs
        )

    def column(self, quantity: str) -> str:
        """Return the input that holds a quantity of the vocabulary, or "" if none does."""
        return next((name for name in self.X if self.quantities.get(name) == quantity), "")

    @property
    def days(self) -> pd.Series | None:
        """Each row's age in days, if age is an input."""
        if not (age := self.column("age")):
            return None
        return (
            self.X[age] * (get_conversion_factor(self.units.get(age, "days"), "days") or 1)
        ).round(6)

    @property
    def groups_are_mixes(self) -> bool:
        """Whether there are groups, and most of them hold a single mix."""
        return self.groups is not None and self.mixes.nunique() < 1.5 * self.groups.nunique()

    @property
    def mixes(self) -> pd.Series:
        """A number for each row, shared by those of one group that differ only in conditions."""
        return self.alike([name for name in self.X if name not in self.conditions], self.groups)

    @property
    def stresses(self) -> list[str]:
        """The conditions that one specimen is taken through."""
        return [name for name in self.conditions if "stress" in self.quantity(name).units]

    @property
    def casts(self) -> pd.Series:
        """Each row's mix label and, if one specimen gives many rows, its specimen's; or ""."""
        blank = pd.Series("", self.y.index)
        specimens = self.labels.get("specimen", blank) if self.stresses else blank
        return (self.labels.get("mix", blank) + " / " + specimens).str.strip(" /")

    @property
    def specimens(self) -> pd.Series:
        """A number for each row, shared by those of one mix that differ only in stress."""
        stresses = self.stresses
        others = [name for name in self.X if name not in stresses]
        return self.alike(others, self.groups, self.labels.get("specimen") if stresses else None)

    def alike(self, columns: list[str], *labels: pd.Series | None) -> pd.Series:
        """Return a number for each row, shared by those that agree in these columns and labels."""
        given = [each for each in labels if each is not None]
        keys = [self.X[name] for name in columns] + given or [np.zeros(len(self.y))]
        return self.y.groupby(keys, sort=False, dropna=False).ngroup()

    def take(self, row_indices: ArrayLike) -> Self:
        """Return the rows at these positions, or where a mask is true, indexed from 0."""
        indices = np.arange(len(self.y))[np.asarray(row_indices)]

        def select(values: Any) -> Any:
            if isinstance(values, np.ndarray):
                return values[indices] if len(values) else values
            return None if values is None else values.iloc[indices].reset_index(drop=True)

        names = ("X", "y", "groups", "is_test", "dates", "lines", "result_headers")
        labels = {name: select(values) for name, values in self.labels.items()}
        return replace(self, labels=labels, **{name: select(getattr(self, name)) for name in names})

    @property
    def account(self) -> list[str]:
        """The dropped rows and the warnings, as `check` words them."""
        reasons = group_lines_by_reason(self.dropped).items()
        return [
            *self.warnings,
            *(f"Dropped: {format_lines(lines)} ({why})." for why, lines in reasons),
        ]

    @property
    def grouping(self) -> str:
        """A sentence on the groups and on what holding them out can show."""
        if self.groups is None:
            return "The rows fall into no groups, so nothing can be said about new materials."
        rule = f"Rows with {self.group_rule} form a group, and there are {self.groups.nunique()}."
        if self.groups_are_materials:
            return f"{rule} We treat each as one material."
        return f"{rule} An unseen {self.group_name} may share its materials with the others."

    def get_name(self, column: str) -> str:
        """Return a column's `label` in the schema, or else its name."""
        return self._get_entry(column).label or column

    def label(self, column: str) -> str:
        """Return a column's name with its unit, for an axis or a table."""
        name = self.get_name(column)
        unit = self.units.get(column, "")
        is_stated = unit in (split_unit(name)[1], "") or f"({unit})" in name
        return name if is_stated else f"{name} ({unit})"

    def amount(self, value: float) -> str:
        """Write a value of the result to three or more digits, with its unit."""
        number = f"{value:.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
        return f"{number} {self.unit}".strip()

    def summarize_columns(self) -> pd.DataFrame:
        """Return the `role`, `name`, `meaning`, `unit` and `values` of each column, by header."""
        frame = self.frame
        headers = self.result_headers if len(self.result_headers) else [self.target] * len(frame)
        columns = [
            (str(h), self.target, y) for h, y in self.y.groupby(np.array(headers), sort=False)
        ]
        columns += [(self.headers.get(name, name), name, frame[name]) for name in self.inputs]
        rows = {}
        for header, name, values in columns:
            unit = self.units.get(name, "")
            if name in self.categories:
                text = join_items(sorted(values.dropna().unique()))
            else:
                text = f"{values.min():.6g} to {values.max():.6g} {unit}".strip()
                text += f", mean {values.mean():.5g}"
            role = "result" if name == self.target else "input"
            rows[header] = [role, name, self.quantity(name).meaning, unit, text]
        return pd.DataFrame(rows, ["role", "name", "meaning", "unit", "values"]).T

    def _get_entry(self, name: str) -> ColumnSchema:
        return self.schema.columns.get(self.headers.get(name, name)) or ColumnSchema()

    def _repr_html_(self) -> str:
        lines = [f"{len(self.y)} rows of {self.source}. {self.grouping}", *self.account]
        text = "".join(f"<p>{escape(line)}</p>" for line in lines)
        table = self.summarize_columns().to_html(border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore">{text}{table}</div>'

    def __repr__(self) -> str:
        return f"<Dataset: {len(self.y)} rows, {len(self.inputs)} inputs, {self.source}>"
