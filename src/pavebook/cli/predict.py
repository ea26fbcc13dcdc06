"""`pavebook predict`: fill in the rows of a file whose result is blank."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from pavebook.cli.check import print_dataset
from pavebook.cli.predict_report import print_prediction_report
from pavebook.datasets.dataset import Dataset
from pavebook.errors import UserError
from pavebook.files import write_atomically
from pavebook.io.files import expand_path
from pavebook.prediction.answers import predict_batches
from pavebook.prediction.inputs import read_batches
from pavebook.prediction.output import build_output_rows, check_replaceable, encode_rows
from pavebook.schema.answers import AGE_HEADER, ANSWER_HEADERS
from pavebook.schema.file import format_schema, get_schema_path
from pavebook.schema.units import get_conversion_factor


def predict(
    study: str,
    file: Path,
    data: Path | None,
    out: Path | None,
    model_name: str = "",
    models_file: Path | None = None,
    **options: Any,
) -> None:
    """Write `file` with predictions to `out`. `options` are the keywords of `read_dataset`."""
    inputs = [expand_path(path) for path in (file, data) if path]
    batches = read_batches(file, data, study, **options)
    rows = batches.rows
    table = batches.reading.parsed.table
    if not batches.blank.any():
        raise UserError(
            f'Every row of {rows.source} has a result under "{rows.headers[rows.target]}", so '
            "there is nothing to predict. Add rows that leave it blank."
        )
    out = _choose_output_path(out, inputs, ".csv" if table.sheet.delimiter else ".xlsx")
    result = predict_batches(batches, model_name, models_file)
    unit = rows.stated[rows.target] or rows.unit
    factor = get_conversion_factor(rows.unit, unit) or 1
    numbers = (result.answers[ANSWER_HEADERS[:3]] * factor).map(lambda value: float(f"{value:.4g}"))
    answers = _index_by_line(numbers.assign(warning=result.answers["warning"]), rows)
    output_rows, schema = build_output_rows(table, rows.schema, answers)
    if out.exists():
        check_replaceable(out, output_rows)
    files = {out: encode_rows(output_rows, table, rows.schema, out.suffix)}
    if options.get("schema") or any(get_schema_path(path).exists() for path in inputs):
        schema_path = get_schema_path(out)
        files[schema_path] = format_schema(replace(schema, decimal=None)).encode()
        if schema_path.exists() and schema_path.read_bytes() != files[schema_path]:
            raise UserError(
                f"{schema_path} exists and would change. Delete it, or choose another --out."
            )
    for path, content in files.items():
        try:
            write_atomically(path, content)
        except OSError as error:
            raise UserError(
                f"{path} cannot be written: {error.strerror}. Choose another --out."
            ) from error

    if data:
        # In a file that is its own training data, a row to predict has not been dropped.
        predicted_lines = set(rows.lines[batches.blank]) if batches.is_training else set()
        dropped = tuple(row for row in batches.training.dropped if row.line not in predicted_lines)
        print_dataset(replace(batches.training, dropped=dropped))
        print()
    print_prediction_report(result, batches, answers, unit, factor)
    print("\nWrote", " and ".join(map(str, files)))


def _index_by_line(answers: pd.DataFrame, rows: Dataset) -> pd.DataFrame:
    """Give each line of the file one answer for each age that its headers name."""
    keys = {"line": rows.lines}
    if len({entry.age for entry in rows.schema.columns.values()} - {None}) > 1:
        keys[AGE_HEADER] = rows.days.to_numpy()  # type: ignore[union-attr]
    aggregations: dict[str, Any] = dict.fromkeys(ANSWER_HEADERS, "first")
    aggregations["warning"] = lambda texts: "; ".join(dict.fromkeys(filter(None, texts)))
    return (
        answers.assign(**keys).groupby(list(keys)).agg(aggregations).reset_index().set_index("line")
    )


def _choose_output_path(out: Path | None, inputs: list[Path], suffix: str) -> Path:
    """Return a free name, or `out` if it is not an input."""
    if out is None:
        stem = f"{inputs[0].stem}-predicted"
        paths = (Path(f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in count(1))
        return next(
            path for path in paths if not path.exists() and not get_schema_path(path).exists()
        )
    out = expand_path(out)
    if out.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError(f"--out must name a .csv or .xlsx file; got {out}.")
    if out.exists() and any(map(out.samefile, inputs)):
        raise UserError(f"{out} is an input, and is never changed. Choose another --out.")
    return out
