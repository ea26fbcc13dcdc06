"""Save a `Dataset` as a CSV file and the schema that reads it back."""

import math
from pathlib import Path

from pavebook.datasets.dataset import Dataset
from pavebook.files import write_atomically
from pavebook.io.writers import escape_formula
from pavebook.schema.file import format_schema, get_schema_path
from pavebook.schema.model import ColumnSchema, Role, Schema


def write_dataset(data: Dataset, csv_path: Path) -> None:
    """Write the rows to `csv_path`, and beside it a schema in which nothing is left to infer."""
    frame = data.frame
    entries = {}
    for name in frame:
        entries[name] = ColumnSchema(
            role=Role.TARGET if name == data.target else Role.INPUT,
            quantity=data.quantities.get(name, ""),
            type="categorical" if name in data.categories else "numeric",
            unit=data.units.get(name, ""),
            label=data.get_name(name),
            condition=data.inputs.get(name, [""])[0] in data.conditions
            if data.mixes_are_known
            else None,
            rename=False,
            group=False,
            bounds=[-math.inf, math.inf],
        )
    extras = [(kind, labels, Role.METADATA, kind) for kind, labels in data.labels.items()]
    extras.append(("Date cast", data.dates, Role.METADATA, "cast_date"))
    if data.is_test is not None:
        extras.append(
            ("Split", data.is_test.map({True: "test", False: "train"}), Role.SPLIT, "split")
        )
    if not data.group_rule.startswith("the same inputs"):
        extras.insert(
            0,
            (
                data.group_name,
                data.groups,
                Role.GROUP,
                "material" if data.groups_are_materials else "",
            ),
        )
    for header, values, role, quantity in extras:
        if values is not None and (values != "").any():
            while header in frame:
                header += " (label)"
            frame[header] = values
            identity: dict[str, str | float] = (
                {str(value): str(value) for value in set(values)} if role is Role.GROUP else {}
            )
            entries[header] = ColumnSchema(role, quantity, fill="none", replace=identity)
    frame = frame.map(escape_formula).rename(columns=escape_formula)
    schema = Schema(
        study=data.study,
        encoding="utf-8",
        delimiter=",",
        decimal=".",
        range="A1:",
        header_rows=1,
        impute=bool(data.X.isna().any(axis=None)),
        age_from=[],
        constants={},
        exclude_rows={header: [] for header in frame},
        columns={escape_formula(header): entry for header, entry in entries.items()},
    )
    write_atomically(csv_path, frame.to_csv(index=False).encode("utf-8-sig"))
    write_atomically(get_schema_path(csv_path), format_schema(schema).encode())
