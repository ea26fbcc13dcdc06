"""The one path from a file or a DataFrame to a `Dataset`."""

import filecmp
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pavebook.datasets import findings, joining
from pavebook.datasets.dataset import Dataset, Dropped
from pavebook.datasets.groups import assign_groups, extract_labels
from pavebook.datasets.studies import STUDIES
from pavebook.io.files import Source, expand_path
from pavebook.schema.apply import ParsedTable, apply_schema
from pavebook.schema.dates import DATE_QUANTITIES, parse_dates
from pavebook.schema.diagnostics import Diagnostic, Error, Note, Review, raise_error
from pavebook.schema.draft import raise_for_review
from pavebook.schema.fields import Field, convert_field
from pavebook.schema.file import get_schema_path
from pavebook.schema.infer import resolve_schema
from pavebook.schema.model import Context, Role, Schema
from pavebook.schema.options import ReadOptions
from pavebook.schema.studies import Variable, map_study_variables
from pavebook.wording import format_command

MAX_LEVELS = 200  # of a categorical input


@dataclass
class Reading:
    """Every row of a table. A value is NaN in `data` where `problems`, by header, says why."""

    data: Dataset
    problems: pd.DataFrame
    parsed: ParsedTable


def read_dataset(path: Source, study: str = "", **options: Any) -> Dataset:
    """Read the complete rows of a CSV, TSV, xlsx, xls or ods file, or of a DataFrame.

    Parameters
    ----------
    path : path or DataFrame
    study : {"modulus", "strength"}, optional
        With it, that paper's variables take its names and units.
    target, inputs : header, or list of headers
        The result and the inputs. Several results are stacked. "C:J" names columns by letters.
    ignore : list of headers
        Use every other column of numbers as an input.
    group : list of headers
        The columns that name each row's group.
    blank_is_zero : list of headers
        The inputs in which a blank, "-", "x" or "n/a" means zero.
    split : header
        A column that says train or test.
    impute : bool
        Keep rows with missing inputs, as NaN.
    sheet, cell_range, encoding : str
        The workbook's sheet, the table's cells ("A5:M120") and a text file's encoding.
    schema : path, Schema or dict
        What is stated about the table. The default is the file `NAME.pavebook.toml` beside it.

    Raises
    ------
    UserError
        If the table needs review. Its `diagnostics` list the doubts.
    """
    return drop_invalid_rows(read_rows(path, study, ReadOptions(**options)))


def read_external_dataset(path: Source, training: Dataset) -> Dataset:
    """Read a test set in the columns and units of `training`."""
    options = ReadOptions(impute=bool(training.schema.impute))
    reading = read_rows(path, "", options, joining.make_context(training), training)
    rows = reading.data
    if missing := [training.headers.get(n, n) for n in training.inputs if n not in rows.inputs]:
        raise_error(Error.MISSING_INPUTS, training.source, missing, f" Add it to {rows.source}.")
    headers = {rows.headers.get(name, name) for name in (*training.inputs, rows.target)}
    reading.problems = reading.problems.loc[:, reading.problems.columns.isin(headers)]
    data = drop_invalid_rows(reading, keep_constants=True)
    X = data.X.reindex(columns=training.X.columns, fill_value=0.0)
    return replace(data, X=X, categories=training.categories)


def read_rows(
    source: Source,
    study: str,
    options: ReadOptions,
    context: Context | None = None,
    reference: Dataset | None = None,
) -> Reading:
    """Read every row. With a `reference`, shared columns take its names and units."""
    inference = resolve_schema(source, study, options, context or Context())
    schema = inference.schema
    remedy = _describe_review_step(source, study, options)
    source_name = inference.table.sheet.source
    raise_for_review(source_name, inference.diagnostics, remedy)
    variables = (
        joining.map_reference_variables(schema, reference)
        if reference
        else map_study_variables(schema)
    )
    parsed = apply_schema(inference.table, schema, variables)
    doubts = parsed.doubts
    if context and context.keeps_gaps:
        doubts = [doubt for doubt in doubts if doubt.code is not Review.COSTLY_GAPS]
    raise_for_review(source_name, doubts + inference.diagnostics, remedy)
    if reference:
        parsed.target.name = reference.target
        if age := reference.column("age"):
            variable = Variable(age, "age", reference.units.get(age, "days"))
            parsed.inputs = [
                convert_field(f, variable) if f.quantity == "age" else f for f in parsed.inputs
            ]
    data, problems = _assemble_dataset(parsed, schema, reference)
    data = assign_groups(data, parsed, (problems == "").all(axis=1).to_numpy())
    if reference:
        for header in schema.get_headers(Role.TARGET):
            joining.check_same_test(data, reference, schema.columns[header].quantity or "")
        if unit := joining.resolve_target_unit(data, reference):
            data.units[data.target] = unit
    examples = [each.example for each in STUDIES.values() if each.example.exists()]
    if not isinstance(source, pd.DataFrame) and any(
        filecmp.cmp(e, expand_path(source), False) for e in examples
    ):
        data = replace(data, origin="example")
    diagnostics = (*data.diagnostics, *inference.diagnostics, *findings.describe_reading(data))
    return Reading(replace(data, diagnostics=diagnostics), problems, parsed)


def join_problems(problems: pd.DataFrame, row_count: int) -> pd.Series:
    """Return each row's problems as one text, which is "" for a usable row."""
    texts = ["; ".join(filter(None, row)) for row in problems.to_numpy().tolist()]
    return pd.Series(texts or "", range(row_count), str)


def drop_invalid_rows(reading: Reading, keep_constants: bool = False) -> Dataset:
    """Leave out the rows that have a problem and, unless `keep_constants`, constant inputs."""
    rows = reading.data
    reasons = join_problems(reading.problems, len(rows.y))
    is_usable = (reasons == "").to_numpy()
    # A line that merely lacks one of its ages is in use.
    is_listed = ~is_usable & ~(
        reading.parsed.target.is_blank & np.isin(rows.lines, rows.lines[is_usable])
    )
    dropped = dict(zip(rows.lines[is_listed].tolist()[::-1], reasons[is_listed][::-1], strict=True))
    if not is_usable.any():
        raise_error(
            Error.NO_USABLE_ROW, rows.source, detail=f" On line {rows.lines[0]}, {reasons[0]}."
        )
    data = rows.take(is_usable)
    minimum = 1 if keep_constants or len(data.y) == 1 else 2
    inputs = {}
    for name, columns in rows.inputs.items():
        columns = [column for column in columns if column == name or data.X[column].any()]
        if columns and data.X[columns[0]].nunique() >= minimum:
            inputs[name] = columns
    data = replace(
        data,
        X=data.X[[column for columns in inputs.values() for column in columns]],
        categories={name: columns for name, columns in inputs.items() if name in rows.categories},
        dropped=tuple(Dropped(*item) for item in sorted(dropped.items())),
    )
    diagnostics = [
        *findings.describe_losses(rows, reading.problems),
        *findings.describe_values(data),
    ]
    if constants := [rows.headers[n] for n in rows.inputs if n not in inputs and n in rows.headers]:
        diagnostics.append(Diagnostic(Note.CONSTANT_INPUTS, values=constants))
    return replace(data, diagnostics=(*diagnostics, *data.diagnostics))


def _describe_review_step(source: Source, study: str, options: ReadOptions) -> str:
    if isinstance(source, pd.DataFrame):
        return (
            "Name the columns with target= and inputs=, or state keys with schema=, as in "
            '{"columns": {"Lime": {"fill": "zero"}}}. infer_schema(frame) drafts a whole schema.'
        )
    path = (
        options.schema
        if isinstance(options.schema, str | Path) and options.schema
        else get_schema_path(source)
    )
    editor = f"In a notebook, call pavebook.edit_schema({str(source)!r})."
    if Path(path).exists():
        return (
            f"Correct these entries in {path}, the draft of `pavebook init`, and delete their "
            f"review lines. {editor}"
        )
    command = format_command("init", study, Path(source), **vars(options) | {"schema": None})
    return (
        "Draft a schema, correct each entry that has a review line, and delete that line. "
        f"{editor} In a terminal:\n\n{command}"
    )


def _assemble_dataset(
    parsed: ParsedTable, schema: Schema, reference: Dataset | None
) -> tuple[Dataset, pd.DataFrame]:
    columns: dict[str, np.ndarray] = {}
    categories = {}
    problems = {}
    for field in parsed.inputs:
        if field.values.dtype == object:
            if schema.impute:
                field.values[field.is_blank] = "(blank)"  # Labels have no median.
            dummies = _encode_labels(
                field, reference.categories.get(field.name, ()) if reference else ()
            )
            categories[field.name] = list(dummies)
            columns |= dummies
        else:
            columns[field.name] = field.values
        problems[field.header] = np.where(field.is_blank & bool(schema.impute), "", field.problems)
    fields = [*parsed.inputs, parsed.target]
    names = [field.name for field in fields]
    if len(set(names)) < len(names):
        raise_error(Error.NAME_COLLISION, values=[field.header for field in fields])
    problems[parsed.target.header] = parsed.target.problems
    table = parsed.table
    used = {
        *schema.get_headers(Role.TARGET, Role.INPUT, Role.SPLIT),
        *schema.get_group_headers(),
        *(schema.age_from or ()),
    }
    used.update(entry.unit_column for entry in schema.columns.values() if entry.unit_column)
    data = Dataset(
        X=pd.DataFrame(columns, range(len(parsed.rows))),
        y=pd.Series(parsed.target.values, name=parsed.target.name),
        groups=None,
        study=reference.study if reference else schema.study or "",
        origin="user",
        source=table.sheet.source,
        units={field.name: field.unit for field in fields if field.unit},
        stated={field.name: field.stated_unit for field in fields},
        headers={
            f.name: f.header for f in fields if f.header in table.columns or f is parsed.target
        },
        categories=categories,
        quantities={field.name: field.quantity for field in fields if field.quantity},
        is_test=_parse_split(parsed, schema),
        labels=extract_labels(parsed, schema),
        lines=table.lines[parsed.rows],
        result_headers=parsed.result_headers,
        skipped=tuple(Dropped(line, str(reason)) for line, reason in sorted(table.skipped.items())),
        unused={
            header: (schema.columns[header].quantity or "") if header in schema.columns else ""
            for header, column in table.columns.items()
            if header not in used and not column.is_empty
        },
        schema=schema,
    )
    return replace(data, dates=_parse_casting_dates(parsed, data)), pd.DataFrame(problems)


def _encode_labels(field: Field, known_columns: Sequence[str]) -> dict[str, np.ndarray]:
    """Give each label a 0/1 column, named as in "Fibre = steel"."""
    names = (field.name + " = " + pd.Series(field.values, dtype=str)).fillna("")
    columns = known_columns or sorted(set(names) - {""})
    if len(columns) > MAX_LEVELS:
        raise_error(Error.TOO_MANY_LEVELS, field.header, detail=str(MAX_LEVELS))
    keys = names.str.casefold()
    is_known = keys.isin([column.casefold() for column in columns]).to_numpy()
    for row in np.flatnonzero(~is_known & (keys != "")):
        field.problems[row] = (
            f'{field.header} is "{field.values[row]}", which the training data lacks'
        )
    return {column: np.where(is_known, keys == column.casefold(), np.nan) for column in columns}


def _parse_split(parsed: ParsedTable, schema: Schema) -> pd.Series | None:
    if not (headers := schema.get_headers(Role.SPLIT)):
        return None
    labels = (
        pd.Series(parsed.columns[headers[0]].labels)
        .str.casefold()[parsed.rows]
        .reset_index(drop=True)
    )
    if (is_invalid := np.isfinite(parsed.target.values) & ~labels.isin(["train", "test"])).any():
        lines = parsed.table.lines[parsed.rows][is_invalid].tolist()
        raise_error(Error.INVALID_SPLIT, headers[0], labels[is_invalid], lines=lines)
    return labels == "test"


def _parse_casting_dates(parsed: ParsedTable, data: Dataset) -> pd.Series | None:
    """Return the dates of casting, which a test's date gives less its age."""
    for quantity in DATE_QUANTITIES:
        for header, column in parsed.columns.items():
            entry = data.schema.columns[header]
            if (
                entry.quantity == quantity
                and (dates := parse_dates(column, entry.date_format)).count()
            ):
                dates = dates[parsed.rows].reset_index(drop=True)
                if quantity == "test_date" and data.days is not None:
                    dates -= pd.to_timedelta(data.days.round(), "D")
                return dates
    return None
