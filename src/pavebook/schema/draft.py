"""Write the doubts into a schema as `review` lines, or report them."""

import json
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from pavebook.errors import UserError
from pavebook.io.files import Source
from pavebook.schema.apply import apply_schema
from pavebook.schema.diagnostics import Diagnostic, Review
from pavebook.schema.infer import resolve_schema
from pavebook.schema.model import ColumnSchema, Context, Role, Schema
from pavebook.schema.options import ReadOptions
from pavebook.schema.studies import map_study_variables

MAX_ROUNDS = 4  # One proposal can raise another doubt, as missing_values can open gaps.
MAX_LISTED = 15
_COLUMN_KEYS = {field.name for field in fields(ColumnSchema)}


def infer_schema(source: Source, study: str = "", **options: Any) -> Schema:
    """Draft the whole schema of a file or a DataFrame, as `pavebook init` does.

    Each doubtful entry gets a best guess and a `review` line, and reading stops while one is left.
    `study` and `options` are those of `read_dataset`.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"Cement": [300, 350], "T": [7, 28], "UCS (MPa)": [2.1, 3.4]})
    >>> entry = infer_schema(frame).columns["T"]
    >>> entry.quantity, entry.review
    ('age', '"T" could be age or temperature of curing or exposure.')
    """
    inference = resolve_schema(source, study, ReadOptions(**options), Context())
    schema = inference.schema
    for header, column in inference.table.columns.items():
        # An unknown constant plays no part now, and must not be pooled once it varies.
        if header not in schema.columns and "" not in column.labels:
            schema.columns[header] = ColumnSchema(
                Role.INPUT, type="categorical" if column.is_text else None
            )
    doubts = [d for d in select_doubts(inference.diagnostics) if d.code is not Review.OPEN_ENTRY]
    for _ in range(MAX_ROUNDS):
        for doubt in doubts:
            _record_doubt(schema, doubt)
        parsed = apply_schema(inference.table, schema, map_study_variables(schema))
        if not (doubts := parsed.doubts):
            break
    return schema


def select_doubts(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return the diagnostics that stop a run."""
    return [each for each in diagnostics if isinstance(each.code, Review)]


def raise_for_review(source: str, diagnostics: list[Diagnostic], remedy: str) -> None:
    """Raise a `UserError` that lists any open doubts, each with its proposed keys."""
    if not (doubts := select_doubts(diagnostics)):
        return
    lines = [f"{source} needs review:"]
    for doubt in doubts[:MAX_LISTED]:
        # With these separators, JSON is TOML's inline syntax, which tomli-w does not write.
        proposal = "; ".join(
            f"{key} = {json.dumps(value, ensure_ascii=False, separators=(', ', ' = '))}"
            for key, value in doubt.fix.items()
        ).replace("Infinity", "inf")
        lines.append(f"  - {doubt}" + (f" Proposed: {proposal[:120]}" if proposal else ""))
    if len(doubts) > MAX_LISTED:
        lines.append(f"  and {len(doubts) - MAX_LISTED} more.")
    notes = [str(each) for each in diagnostics if each not in doubts]
    raise UserError("\n".join([*lines, *notes, "", remedy]), doubts)


def _record_doubt(schema: Schema, doubt: Diagnostic) -> None:
    owner: Any = schema
    if doubt.column and doubt.fix.keys() <= _COLUMN_KEYS:
        owner = schema.columns[doubt.column]
        owner.review = f"{owner.review or ''} {doubt}".strip()
    else:
        schema.review.append(str(doubt))
    for key, value in doubt.fix.items():
        setattr(owner, key, _merge(getattr(owner, key), value))


def _merge(old: Any, new: Any) -> Any:
    if isinstance(old, dict):
        return old | {key: _merge(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) else new
