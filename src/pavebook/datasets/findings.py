"""Warnings and notes on how a table was read."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pavebook.datasets.dataset import Dataset, group_lines_by_reason
from pavebook.schema.diagnostics import Caution, Diagnostic, Note
from pavebook.schema.table import SkipReason
from pavebook.schema.vocabulary import Kind
from pavebook.wording import join_items

LEAK_CORRELATION = 0.98
MIN_ROW_COUNT = 10  # for a correlation or a quantile to mean anything


def describe_reading(data: Dataset) -> Iterator[Diagnostic]:
    """Account for each conversion, assumed unit, filled cell, skipped line and unused column."""
    assumed = []
    for name, stated_unit in data.stated.items():
        unit = data.units.get(name, "")
        if stated_unit and stated_unit != unit:
            detail = f"from {stated_unit} to {unit or 'a ratio'}"
            yield Diagnostic(Note.CONVERTED, data.headers.get(name, name), detail=detail)
        elif unit and not stated_unit:
            assumed.append(f"{name} in {unit}")
    if assumed:
        yield Diagnostic(Note.ASSUMED_UNITS, detail=join_items(assumed))
    for header, entry in data.schema.columns.items():
        if entry.fill == "down":
            yield Diagnostic(Note.FILLED_DOWN, header)
    for reason, lines in group_lines_by_reason(data.skipped).items():
        is_excluded = reason in (
            SkipReason.EXCLUDED_LABEL,
            SkipReason.EXCLUDED_LINE,
            SkipReason.HIDDEN,
        )
        yield Diagnostic(
            Caution.EXCLUDED_LINES if is_excluded else Note.SKIPPED_LINES,
            lines=lines,
            detail=reason,
        )
    if data.unused:
        yield Diagnostic(Note.UNUSED_COLUMNS, values=list(data.unused))
    if data.origin == "example":
        yield Diagnostic(Note.SYNTHETIC)


def describe_losses(rows: Dataset, problems: pd.DataFrame) -> Iterator[Diagnostic]:
    """Name each column that costs a tenth of the rows with a result."""
    is_measured = rows.y.notna()
    for header in problems:
        is_lost = (problems[header] != "") & is_measured
        if is_lost.sum() >= max(3, is_measured.sum() / 10):
            detail = f"{is_lost.sum() / is_measured.sum():.0%}"
            yield Diagnostic(
                Caution.ROWS_LOST, header, lines=rows.lines[is_lost].tolist(), detail=detail
            )


def describe_values(data: Dataset) -> Iterator[Diagnostic]:
    """Point out leaks, imputed gaps, pooled shapes, outliers and duplicates."""
    table = data.X.join(data.y)
    conditions = data.conditions
    for name, values in table.items():
        header = data.headers.get(name, name)
        quantity = data.quantity(name)
        sizes = values[values != 0].dropna().abs()
        if name in conditions:
            continue
        if name != data.target and _is_leak(values, data.y):
            yield Diagnostic(Caution.POSSIBLE_LEAK, header)
        elif name != data.target and quantity.role in (Kind.RESULT, Kind.UNUSED):
            yield Diagnostic(Caution.RESULT_AS_INPUT, header, detail=quantity.meaning)
        is_outlier = values > 5 * sizes.quantile(0.95, "lower")
        if len(sizes) >= MIN_ROW_COUNT and is_outlier.any():
            yield Diagnostic(
                Caution.OUTLIER,
                header,
                values[is_outlier].tolist(),
                data.lines[is_outlier].tolist(),
            )
    if lines := data.lines[data.X.isna().any(axis=1)].tolist():
        yield Diagnostic(Caution.IMPUTED, lines=lines)
    if {"cube", "cylinder"} <= set(data.labels["shape"]) and "shape" not in map(
        data.quantities.get, data.inputs
    ):
        yield Diagnostic(Caution.POOLED_SHAPES)
    is_duplicate = table.duplicated() & ~table.assign(**{"": data.lines}).duplicated()
    if lines := data.lines[is_duplicate].tolist():
        yield Diagnostic(Note.DUPLICATE_ROWS, lines=lines)


def _is_leak(values: pd.Series, y: pd.Series) -> bool:
    if values.count() < MIN_ROW_COUNT or values.nunique() < 2 or y[values.notna()].nunique() < 2:
        return False
    is_close = np.abs(values - y) <= 0.05 * np.abs(y)
    return values.corr(y) > LEAK_CORRELATION or is_close.sum() > 0.9 * values.count()
