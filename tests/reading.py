"""Helpers for the tests of reading."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from pavebook import UserError, infer_schema, read_dataset

CASES = Path(__file__).with_name("cases")


@contextmanager
def raises_codes(*codes):
    """Expect a `UserError` that has these diagnostic codes among its own."""
    with pytest.raises(UserError) as raised:
        yield raised
    assert set(codes) <= get_codes(raised.value), raised.value


def get_codes(result):
    """Return the codes of a Dataset's or an error's diagnostics."""
    return {diagnostic.code.name for diagnostic in result.diagnostics}


def accept_draft(path, study="", **options):
    """Draft a schema and delete its review lines."""
    schema = infer_schema(path, study, **options)
    schema.review.clear()
    for entry in schema.columns.values():
        entry.review = None
    return schema


def read_accepted(path, study="", **options):
    """Read a file by its draft, with every proposal accepted."""
    return read_dataset(path, schema=accept_draft(path, study, **options))


def write_lines(directory, *lines, name="lab's table.csv"):
    (directory / name).write_text("\n".join(lines), encoding="utf-8")
    return directory / name
