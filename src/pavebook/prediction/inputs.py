"""Read a file of trial batches and rows to predict, in the terms of the training data."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.groups import combine_labels
from pavebook.datasets.joining import make_context
from pavebook.datasets.public import (
    ADDITIVES,
    CUBE,
    label_aggregate_sources,
    load_public,
    load_recipes,
    mask_absent_aggregates,
)
from pavebook.datasets.reading import Reading, drop_invalid_rows, join_problems, read_rows
from pavebook.datasets.studies import STUDIES
from pavebook.errors import DataUnavailable, UserError
from pavebook.io.files import expand_path, open_sheets
from pavebook.parameters import parse_list
from pavebook.prediction.assumptions import RECIPE, Assumptions, find_material_types
from pavebook.schema.diagnostics import Diagnostic, Error, Note, raise_error
from pavebook.schema.file import load_schema
from pavebook.schema.infer import resolve_schema
from pavebook.schema.model import Context, Role, Schema
from pavebook.schema.options import ReadOptions, find_columns
from pavebook.schema.vocabulary import contains_phrase, get_quantity
from pavebook.wording import format_lines, format_option, join_quoted

MIN_TRAINING_ROW_COUNT = 5


@dataclass(frozen=True, eq=False)
class Batches:
    """Every row of a file, whether or not it can be used.

    Attributes
    ----------
    training : Dataset
        What the model learns from.
    reading : Reading
        The file, in the training data's names and units.
    X : DataFrame
        The training data's inputs and, against public concrete, whether each row is a cube.
    materials : Series
        Each row's group: one of the training data's, or else a new one.
    casts : Series
        Each row's batch, or "". It tells apart rows that have the same mix proportions.
    blank : Series
        Which rows have no result, and so are to be predicted.
    problems, remarks : Series
        Why a row can be neither predicted nor used as a trial, and what was assumed about it.
    grouping : str
        How the rows were divided into materials.
    is_training : bool
        Whether the file is its own training data, so that no row is a trial.
    """

    training: Dataset
    reading: Reading
    X: pd.DataFrame
    materials: pd.Series
    casts: pd.Series
    blank: pd.Series
    problems: pd.Series
    remarks: pd.Series
    notes: list[str]
    grouping: str
    is_training: bool

    @property
    def rows(self) -> Dataset:
        """Every row of the file."""
        return self.reading.data


def read_batches(file: Path, data: Path | None = None, study: str = "", **keywords: Any) -> Batches:
    """Read `file` for a model of `data`, or of the public data. `keywords` are the reader's."""
    options = ReadOptions(**keywords)
    training_reading = None
    optional_names: list[str] = []
    if data:
        training_reading = _read_training_rows(file, data, study, options)
        training = drop_invalid_rows(training_reading, keep_constants=True)
        # An option that names a column of the training data need not name one of this file.
        names = [
            name
            for option in (options.target, options.ignore, options.group, options.blank_is_zero)
            for name in parse_list(option)
        ]
        optional_names = [
            name for name in names if find_columns(training_reading.parsed.table, [name], [name])
        ]
    else:
        training = _load_public_data(file, study, options)
    if len(training.y) < MIN_TRAINING_ROW_COUNT:
        raise UserError(
            f"A prediction needs {MIN_TRAINING_ROW_COUNT} results to learn from, and "
            f"{training.source} has {len(training.y)} usable."
        )
    sheet = options.sheet if not data or _has_sheet(file, options) else ""
    context = replace(make_context(training), optional_names=optional_names, keeps_gaps=True)
    reading = read_rows(file, "", replace(options, inputs=(), sheet=sheet), context, training)
    rows = reading.data
    blank = pd.Series(reading.parsed.target.is_blank)
    group_headers = find_columns(reading.parsed.table, options.group, optional_names)
    if len(group_headers) < len(parse_list(options.group)) and not blank.all():
        raise UserError(
            f"{rows.source} has trials but lacks the group "
            f"{join_quoted(parse_list(options.group))}, so its materials cannot be told apart."
        )
    training = _select_shared_inputs(training, rows)
    assumptions = Assumptions(
        training, rows, rows.X.reindex(columns=training.X.columns), reading.problems.copy()
    )
    assumptions.problems.loc[blank, rows.headers[rows.target]] = ""
    assumptions.apply()
    # These notes are about validation groups, and `grouping` explains the materials instead.
    irrelevant = (Note.NO_GROUPS, Note.UNLABELLED_ROWS, Note.UNUSED_COLUMNS)
    notes = assumptions.notes + [
        str(each) for each in rows.diagnostics if each.code not in irrelevant
    ]
    if unused := [h for h in rows.unused if h not in rows.schema.get_headers(Role.METADATA)]:
        notes.append(str(Diagnostic(Note.UNUSED_COLUMNS, values=unused)))
    if not rows.headers[rows.target]:
        notes.append(
            "No column of results was found, so no row is a trial. Set target to name one."
        )
    is_training = bool(
        training_reading and training_reading.parsed.table.body == reading.parsed.table.body
    )
    if training_reading and is_training:
        materials = (
            pd.Series("", blank.index)
            if training_reading.data.groups is None
            else training_reading.data.groups
        )
        grouping = "The file is its own training data, so its measured rows are counted once."
    else:
        stated = _get_stated_groups(
            rows, [load_schema(options.schema, file), load_schema(None, data or file)]
        )
        materials, grouping = _assign_materials(reading, training, blank, group_headers or stated)
    return Batches(
        training,
        reading,
        assumptions.X,
        materials,
        rows.casts if is_training else _label_casts(reading),
        blank,
        join_problems(assumptions.problems, len(blank)),
        join_problems(assumptions.remarks, len(blank)),
        notes,
        grouping,
        is_training,
    )


def _has_sheet(path: Path, options: ReadOptions) -> bool:
    key = options.sheet.strip().casefold()
    return bool(key) and any(
        sheet.name.strip().casefold() == key for sheet in open_sheets(path, options.encoding)
    )


def _read_training_rows(file: Path, data: Path, study: str, options: ReadOptions) -> Reading:
    """Read `data`. `cell_range` and `schema` are the other file's, unless the two are one."""
    if expand_path(data).resolve() == expand_path(file).resolve():
        return read_rows(data, study, options)
    sheet = "" if _has_sheet(file, options) and not _has_sheet(data, options) else options.sheet
    context = Context(
        load_schema(options.schema, file).columns, optional_names=parse_list(options.ignore)
    )
    return read_rows(
        data, study, replace(options, sheet=sheet, cell_range="", schema=None), context
    )


def _load_public_data(file: Path, study: str, options: ReadOptions) -> Dataset:
    """Return the public table whose inputs the file has."""
    if options.inputs:
        raise UserError("--input needs --data: the public data has its own inputs.")
    expected = [STUDIES[study].target.quantity if study in STUDIES else "compressive_strength"]
    schema = resolve_schema(file, "", options, Context(quantities=expected)).schema
    quantities = {entry.quantity for entry in schema.columns.values()}
    shares = {
        name: sum(v.quantity in quantities for v in each.inputs) / len(each.inputs)
        for name, each in STUDIES.items()
    }
    is_recipe = study in ("", "strength") and quantities & {"cement", "water", "blended_cement"}
    # A table with both a recipe and a paper's variables is a recipe only if it needs the ages.
    is_papers = shares["modulus"] == 1 or (
        shares["strength"] == 1 and not {"water", "age"} <= quantities
    )
    try:
        return (
            load_recipes()
            if is_recipe and not is_papers
            else load_public(study or max(shares, key=shares.__getitem__))
        )
    except DataUnavailable as error:
        raise DataUnavailable(f"{error}\nOr learn from your own tests with --data FILE.") from error


def _select_shared_inputs(training: Dataset, rows: Dataset) -> Dataset:
    """Refuse a file that lacks an input, unless that has a default or is constant in training."""
    available = {*rows.inputs, CUBE}
    if training.origin == "public":
        available |= {*ADDITIVES, "Age", "Recycled coarse"}
        available |= {"Natural coarse"} if "Recycled coarse" in rows.X else set()
    absent = {name: columns for name, columns in training.inputs.items() if name not in available}
    if missing := [
        training.headers.get(n, n)
        for n, columns in absent.items()
        if training.X[columns[0]].nunique() > 1
    ]:
        detail = f" {rows.source} has {join_quoted(rows.schema.columns)}."
        if training.origin == "public":
            detail += (
                f" A recipe is {RECIPE}. For other inputs, learn from your own tests with --data."
            )
        raise_error(Error.MISSING_INPUTS, training.source, missing, detail)
    return replace(
        training, X=training.X.drop(columns=[c for columns in absent.values() for c in columns])
    )


def _label_casts(reading: Reading) -> pd.Series:
    """Label each row's batch. A mix may be cast many times, so its name alone may not do."""
    rows = reading.data
    quantities = ["mix", "cast_date", "specimen"] if rows.stresses else ["mix", "cast_date"]
    headers = [
        h
        for h, entry in rows.schema.columns.items()
        if entry.quantity in quantities and entry.role is not Role.IGNORE
    ]
    lines = pd.Series(rows.lines).astype(str)
    casts = pd.Series("", lines.index)
    for header in headers:
        casts = (casts + " / " + combine_labels(reading.parsed, rows.schema, [header])).str.strip(
            " /"
        )
    if lines.is_unique:
        return casts
    age = rows.column("age")
    has_ages_across = age and age not in rows.headers and lines.groupby(casts).nunique().max() > 1
    is_labelled = "specimen" in rows.labels or any(
        contains_phrase(h, "batch|charge") for h in headers
    )
    return (
        lines if has_ages_across and not is_labelled else casts.where(casts != "", "line " + lines)
    )


def _get_stated_groups(rows: Dataset, schemas: list[Schema]) -> list[str]:
    """Return the file's group columns that either schema file states.

    A draft may group by mix or specimen, which must not cut a row off from the file's trials.
    """
    stated = {header for schema in schemas for header in schema.get_headers(Role.GROUP)}
    headers = [header for header in rows.schema.get_group_headers() if header in stated]
    return [h for h in headers if rows.schema.columns[h].quantity not in ("mix", "specimen")]


def _label_materials(
    reading: Reading, training: Dataset, stated_headers: list[str]
) -> tuple[pd.Series, list[str]]:
    """Return each row's material, or "" if it has no label, and what the labels are made of."""
    rows = reading.data
    entries = {h: e for h, e in rows.schema.columns.items() if e.role is not Role.IGNORE}
    headers = (
        stated_headers
        or [h for name in ("source", "material") for h in entries if entries[h].quantity == name][
            :1
        ]
    )
    if headers and not stated_headers:  # The year beside an author.
        headers += [
            h for h in rows.schema.get_group_headers() if get_quantity(entries[h].quantity).joins
        ]
    labels = combine_labels(reading.parsed, rows.schema, headers)
    study = STUDIES.get(training.study)
    if not headers and {"RCA", "BDN", "WAN", "BDR", "WAR"} <= set(rows.X):
        labels = label_aggregate_sources(rows.X.mask(mask_absent_aggregates(rows.X)))
        headers = ["aggregates"]
    elif not headers and study and set(study.material) <= set(rows.X):
        labels = study.groups(rows.X)
        headers = study.material
    elif headers:
        labels = labels.mask(labels == "", "(no label, mix " + rows.mixes.astype(str) + ")")
    for name in [] if stated_headers else find_material_types(rows, training):
        labels = labels + " / " + rows.frame[name].fillna("")
        headers = [*headers, name]
    return labels, headers


def _assign_materials(
    reading: Reading, training: Dataset, blank: pd.Series, stated_headers: list[str]
) -> tuple[pd.Series, str]:
    """Make each material a new one, unless the user's group column names it in training too."""
    labels, headers = _label_materials(reading, training, stated_headers)
    note = f"Rows with the same {' and '.join(headers)} are taken to be one new material."
    if not headers:
        note = "All rows are taken to be one new material. Tell materials apart with --group."
    known = {}
    if training.groups is not None and training.schema.get_group_headers():
        known = {label.casefold(): label for label in training.groups.unique()}
    shared = labels.str.casefold().map(known).astype(object)
    if shared.notna().any() and stated_headers:
        names = join_quoted(shared.dropna().unique(), 8)
        note += f" {names} joined the rows with that label in {training.source}."
    elif shared.notna().any():
        if headers[0] in reading.data.schema.columns:
            option = " ".join(format_option("group", header) for header in headers)
            note += f" To learn from the rows with that label in {training.source}, add {option}."
        shared[:] = None
    is_untested = blank & shared.isna() & ~labels.isin(labels[~blank])
    if not blank.all() and is_untested.any():
        lines = format_lines(reading.data.lines[is_untested].tolist())
        note += f" No trial shares the material of {lines}."
    if training.groups is None or not training.groups_are_materials:
        note += f" If all of {training.source} shares its ingredients, new ones may fare worse."
    return shared.fillna("(new) " + labels), note
