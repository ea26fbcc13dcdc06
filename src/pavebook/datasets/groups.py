"""Label each row's group, from the schema's group columns or else from its mix."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.schema.apply import ParsedTable
from pavebook.schema.diagnostics import Diagnostic, Note
from pavebook.schema.model import Schema
from pavebook.schema.studies import STUDY_SCHEMAS
from pavebook.schema.vocabulary import Kind, get_quantity, parse_shape
from pavebook.wording import join_items


def combine_labels(parsed: ParsedTable, schema: Schema, headers: list[str]) -> pd.Series:
    """Join these columns' labels for each result. It is "" where the first column is blank."""
    parts = []
    for header in headers:
        column = parsed.columns[header]
        # As a measurement, 2650 and 2650.0 are one value. As names, 1.1 and 1.10 are two.
        is_measured = get_quantity(schema.columns[header].quantity).ranges and not column.is_text
        texts = (
            [f"{n:.10g}" if np.isfinite(n) else "" for n in column.numbers]
            if is_measured
            else column.labels
        )
        parts.append(texts)
    labels = [" / ".join(row) if row[0] else "" for row in zip(*parts, strict=True)]
    return pd.Series(
        np.array(labels, object)[parsed.rows] if headers else "", range(len(parsed.rows)), str
    )


def extract_labels(parsed: ParsedTable, schema: Schema) -> dict[str, pd.Series]:
    """Return each result's source, material, mix and specimen where given, and its shape."""
    labels: dict[str, pd.Series] = {}
    shapes = [
        parsed.table.columns[h].parsed_header.shape if h else "" for h in parsed.result_headers[:1]
    ]
    default_shape = parse_shape(str((schema.constants or {}).get("shape", ""))) or shapes[0]
    for header, column in parsed.columns.items():
        quantity = get_quantity(schema.columns[header].quantity)
        if quantity.role is Kind.LABEL and not column.is_empty:
            labels.setdefault(quantity.name, combine_labels(parsed, schema, [header]))
        if quantity.name in ("shape", "specimen", "classification") and column.is_text:
            by_label = {
                label: parse_shape(label) or label or default_shape for label in set(column.labels)
            }
            if quantity.name == "shape" or set(by_label.values()) <= {"cube", "cylinder"}:
                labels.setdefault("shape", combine_labels(parsed, schema, [header]).map(by_label))
    return {"shape": pd.Series(default_shape, range(len(parsed.rows)))} | labels


def assign_groups(data: Dataset, parsed: ParsedTable, is_usable: np.ndarray) -> Dataset:
    """Set the groups, if the usable rows fall into more than one and some share one."""
    headers = data.schema.get_group_headers()
    labels = combine_labels(parsed, data.schema, headers)
    mixes = data.mixes
    is_blank = labels == ""
    diagnostics = data.diagnostics
    if headers:
        name = rule = " and ".join(headers)
        quantities = {data.schema.columns[header].quantity for header in headers}
        is_material = quantities == {"material"}
        for study in STUDY_SCHEMAS.values():
            if quantities == {study.variables[each].quantity for each in study.material}:
                name, rule, is_material = "material", " and ".join(study.material), True
        if lines := data.lines[is_blank & is_usable].tolist():
            diagnostics += (Diagnostic(Note.UNLABELLED_ROWS, headers[0], lines=lines),)
        by_mix = labels.mask(is_blank).groupby(mixes)
        labels = labels.mask(
            is_blank & (by_mix.transform("nunique") == 1), by_mix.transform("first")
        )
        labels = labels.mask(labels == "", "(unlabelled mix " + (mixes + 1).astype(str) + ")")
    else:
        conditions = [
            data.headers.get(n, n)
            for n, columns in data.inputs.items()
            if columns[0] in data.conditions
        ]
        name = "mix" if data.mixes_are_known else "combination of inputs"
        rule = f"inputs apart from {join_items(conditions)}" if conditions else "inputs"
        is_material = False
        labels = "mix " + (mixes + 1).astype(str)
    if not 1 < labels[is_usable].nunique() < is_usable.sum():
        return replace(data, diagnostics=(*data.diagnostics, Diagnostic(Note.NO_GROUPS)))
    return replace(
        data,
        groups=labels.rename("group"),
        group_name=name,
        group_rule=f"the same {rule}",
        groups_are_materials=is_material,
        diagnostics=diagnostics,
    )
