"""Read a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Iterator

import chardet

from pavebook.errors import UserError
from pavebook.io.sheet import MAX_COLUMNS, Row, Sheet

# A table has few letters to go by. Offered more encodings, chardet takes "kg/m³" for Thai.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
DELIMITERS = [",", ";", "\t", "|"]
SAMPLE_LENGTH = 8000  # characters, from which the delimiter is detected


def read_delimited(
    content: bytes, source: str, encoding: str | None, delimiter: str | None
) -> Sheet:
    """Decode a text file. An `encoding` or `delimiter` that is not given is detected."""
    # Lines of plain ASCII are no evidence, and would dilute that of the header.
    sample = re.sub(rb"(?m)^[\t\r -~]+\n", b"", content) or b"ascii"
    encoding = (
        encoding
        or chardet.detect(sample, max_bytes=len(sample), include_encodings=ENCODINGS)["encoding"]
    )
    try:
        text = content.decode(encoding or "ascii").removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise UserError(
            f"{source} is not a table in the encoding {encoding or 'UTF-8'}. Save it as xlsx or as "
            '"CSV UTF-8", or set encoding.'
        ) from error
    if "\0" in text or text.lstrip().startswith(("%PDF", "<?xml", "<!", "<html", "{")):
        raise UserError(f"{source} is not a table. Save it as CSV, TSV, xlsx, xls or ods.")
    delimiter = delimiter or _detect_delimiter(text[:SAMPLE_LENGTH], source)
    rows = _parse_rows(text, delimiter, source)
    return Sheet(source, rows=rows, delimiter=delimiter, encoding=encoding)


def _detect_delimiter(sample: str, source: str) -> str:
    from clevercsv.consistency import ConsistencyDetector  # A workbook need not import these.
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(each, '"', "") for each in DELIMITERS if each in sample]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    if not scores:
        raise UserError(
            f"No columns were found in {source}. "
            "Separate them with commas, semicolons or tabs, the same on every line."
        )
    return str(max(scores, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _parse_rows(text: str, delimiter: str, source: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    field_count = MAX_COLUMNS
    try:
        for fields in reader:
            # A quoted field may span lines, but not a line that is itself a whole record.
            if reader.line_num > line and any(
                part.count(delimiter) >= max(field_count - 1, 2)
                for field in fields
                for part in field.split("\n")[1:]
            ):
                raise csv.Error
            cells = {index: field for index, field in enumerate(fields) if field.strip()}
            yield Row(line, cells, len(fields))
            line = reader.line_num + 1
            field_count = len(fields) or field_count
    except csv.Error as error:
        raise UserError(
            f"Line {line} of {source} has a quotation mark that is not closed, or a very long cell."
        ) from error
