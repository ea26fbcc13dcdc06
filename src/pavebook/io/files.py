"""Open a file or a DataFrame as sheets."""

import io
import os
import warnings
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
from pandas.api.types import is_scalar

from pavebook.errors import UserError
from pavebook.io.delimited import read_delimited
from pavebook.io.ods import read_ods
from pavebook.io.sheet import LIMITS, MAX_BYTES, Row, Sheet, translate_parser_errors
from pavebook.io.workbook import read_xls, read_xlsx

type Source = str | os.PathLike[str] | pd.DataFrame

MAX_UNPACKED_BYTES = 300 * 2**20  # the largest table allowed, written as ods
MAX_COMPRESSION_RATIO = 100


def open_sheets(
    source: Source, encoding: str | None = None, delimiter: str | None = None
) -> list[Sheet]:
    """Return the sheets. The content decides the format, since an extension is often wrong."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise UserError(f"source must be a path or a DataFrame; got a {type(source).__name__}.")
    if isinstance(source, pd.DataFrame):
        return [_convert_frame(source)]
    path = expand_path(source)
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        cause = "it is a directory" if path.is_dir() else error.strerror
        raise UserError(f"There is no file {path.absolute()} that can be read: {cause}.") from error
    if len(content) > MAX_BYTES:
        raise UserError(f"{path.name} is too large. {LIMITS}")
    if not content.strip(b" \t\r\n\xef\xbb\xbf"):
        raise UserError(f"{path.name} is empty.")
    # The parsers warn of styles that we do not read.
    with translate_parser_errors(path.name), warnings.catch_warnings(action="ignore"):
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            return read_xls(content, path.name)
        if not content.startswith(b"PK\x03\x04"):
            return [read_delimited(content, path.name, encoding, delimiter)]
        archive = ZipFile(io.BytesIO(content))
        size = sum(member.file_size for member in archive.infolist())
        if size > min(MAX_UNPACKED_BYTES, max(MAX_BYTES, MAX_COMPRESSION_RATIO * len(content))):
            raise UserError(f"{path.name} unpacks to {size / 2**20:,.0f} MB. {LIMITS}")
        read_workbook = read_ods if "content.xml" in archive.namelist() else read_xlsx
        return read_workbook(content, path.name)


def expand_path(path: str | os.PathLike[str]) -> Path:
    """Expand `~`. Unlike `Path.expanduser`, accept a file name that merely starts with it."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _convert_frame(frame: pd.DataFrame) -> Sheet:
    """Number the lines as in a CSV file: the header is line 1. A named index becomes a column."""
    if any(name and name not in frame for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    headers = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame]
    records = [headers, *frame.astype(object).where(frame.notna(), "").to_numpy().tolist()]
    rows = (
        Row(
            line,
            {
                index: cell if is_scalar(cell) else str(cell)
                for index, cell in enumerate(record)
                if str(cell)
            },
        )
        for line, record in enumerate(records, 1)
    )
    return Sheet("the DataFrame", rows=rows)
