"""Complete a schema: the options override the stated keys, and inference fills in the rest."""

from dataclasses import replace

from pavebook.errors import UserError
from pavebook.io.files import Source, open_sheets
from pavebook.parameters import parse_list
from pavebook.schema import formats, grouping, layout, roles, rows, targets
from pavebook.schema.answers import merge_answer_rows
from pavebook.schema.diagnostics import Caution, Diagnostic, Note, Review
from pavebook.schema.file import load_schema
from pavebook.schema.model import ColumnSchema, Context, Role
from pavebook.schema.options import ReadOptions, apply_column_options, get_stem
from pavebook.schema.recognition import recognize_columns
from pavebook.schema.state import Guess, Inference
from pavebook.schema.studies import STUDY_SCHEMAS, get_study_schema
from pavebook.schema.table import exclude_rows, extract_table, match_cells
from pavebook.schema.vocabulary import UNKNOWN


def resolve_schema(source: Source, study: str, options: ReadOptions, context: Context) -> Inference:
    """Open `source`, and infer every key that neither `options` nor its schema states."""
    schema = load_schema(options.schema, source)
    schema.study = get_study_schema(study).name if study else schema.study
    schema.sheet = options.sheet or schema.sheet
    schema.range = options.cell_range or schema.range
    schema.encoding = options.encoding or schema.encoding
    schema.impute = options.impute or schema.impute
    expected_headers = {
        *parse_list(options.target),
        *parse_list(options.inputs),
        *schema.columns,
        *context.columns,
    }
    sheets = open_sheets(source, schema.encoding, schema.delimiter)
    sheet, diagnostics = layout.select_sheet(sheets, schema, expected_headers)
    try:
        diagnostics += layout.infer_header(sheet, schema, expected_headers)
        state = Inference(extract_table(sheet, schema), schema, context, diagnostics)
        layout.find_interrupting_title(state)
        layout.find_shifted_rows(state)
        _infer_columns(state, options)
    except UserError as error:
        notes = [str(each) for each in diagnostics if isinstance(each.code, Note)]
        message = "\n".join([f"{sheet.source}: {error}", *notes])
        raise UserError(message, error.diagnostics) from None
    return state


def _infer_columns(state: Inference, options: ReadOptions) -> None:
    schema = state.schema
    is_decimal_stated = bool(schema.decimal)
    formats.infer_decimal(state)
    whole_table = merge_answer_rows(state.table, schema)
    state.table = exclude_rows(whole_table, schema)
    for header, labels in (schema.exclude_rows or {}).items():
        column = whole_table.get_column(header)
        if unmatched := [label for label in labels if not match_cells(column, [label]).any()]:
            state.diagnostics.append(Diagnostic(Caution.UNMATCHED_LABELS, header, unmatched))
    if not schema.columns:
        _inherit_entries(state)
    headers = apply_column_options(state.table, schema, options, state.context.optional_names)
    for header in dict.fromkeys(
        [*headers["target"], *headers["inputs"], *headers["group"], *_list_headers(state)]
    ):
        is_named = header in schema.columns
        entry = schema.columns.get(header, ColumnSchema())
        if header in (schema.age_from or ()):
            entry.role = entry.role or Role.METADATA
        column = state.table.get_column(header)
        state.guesses.append(Guess(header, column, entry, is_named, entry.role is not None))
    recognize_columns(state)
    targets.infer_targets(state)
    rows.infer_excluded_rows(state)
    roles.infer_roles(state, headers)
    grouping.infer_fill_down(state)
    grouping.infer_group(state)
    formats.infer_types_and_units(state)
    formats.infer_date_formats(state)
    formats.find_implied_age(state)
    rows.find_suppressed_cells(state)
    if not is_decimal_stated:
        formats.find_ambiguous_decimal(state)
    _record_columns(state)
    state.table = whole_table


def _list_headers(state: Inference) -> list[str]:
    """Return the schema's and the table's headers, in the schema's order if it is complete."""
    stated = list(state.schema.columns)
    present = list(state.table.columns)
    return stated if set(stated) >= set(present) else present + stated


def _inherit_entries(state: Inference) -> None:
    """Copy the other file's entries to the columns with the same header, or the same stem."""
    entries = state.context.columns
    by_stem = {get_stem(header): entry for header, entry in entries.items()}
    for header, column in state.table.columns.items():
        heading = column.heading
        entry = entries.get(header) or (heading.unit != "?" and by_stem.get(get_stem(header)))
        if entry:
            has_same_unit = header in entries and not (
                heading.unit or heading.band or entry.unit_column
            )
            state.schema.columns[header] = replace(
                entry,
                unit=entry.unit if has_same_unit else None,
                fill=entry.fill if entry.fill == "zero" else None,
                unit_column=None,
                date_format=None,
                review=None,
            )


def _record_columns(state: Inference) -> None:
    """Write the entries and the study into the schema, and report its open `review` lines."""
    schema = state.schema
    schema.columns = {}
    for guess in state.guesses:
        entry = guess.entry
        if entry.quantity is None:
            entry.quantity = guess.quantity.name or None
        # An empty or constant column stays undecided, so it is reviewed once its values vary.
        is_idle = guess.column.is_empty or (guess.quantity is UNKNOWN and not guess.column.varies)
        if guess.is_named or entry.role is not Role.IGNORE or not is_idle:
            schema.columns[guess.header] = entry
        if entry.review:
            state.add_doubt(Review.OPEN_ENTRY, guess.header, (), (), entry.review)
    for text in schema.review:
        state.add_doubt(Review.OPEN_ENTRY, "", (), (), text)
    quantities = {guess.quantity.name for guess in state.guesses}
    for study in STUDY_SCHEMAS.values():
        if schema.study is None and quantities >= study.quantities:
            schema.study = study.name
