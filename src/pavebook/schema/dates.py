"""Parse a column of dates."""

import re

import pandas as pd

from pavebook.schema.table import Column

DATE_FORMATS = "%Y/%m/%d %d/%m/%Y %m/%d/%Y %d/%m/%y %m/%d/%y %d-%b-%Y %d-%b-%y %b-%d-%Y".split()  # noqa: SIM905
DATE_QUANTITIES = ("cast_date", "date", "test_date")
SPREADSHEET_EPOCH = "1899-12-30"


def parse_dates(column: Column, date_format: str | None) -> pd.Series:
    """Return each cell's date, or NaT.

    A spreadsheet's dates, its serial numbers and ISO 8601 need no `date_format`. In other text,
    any separator matches any other, and a time of day is ignored.
    """
    labels = pd.Series(column.labels, dtype=str)
    serials = pd.Series(column.numbers).where(lambda numbers: numbers.between(10_000, 100_000))
    dates = pd.to_datetime(serials, unit="D", origin=SPREADSHEET_EPOCH).astype("datetime64[s]")
    iso_text = labels.str.extract(r"^(\d{4}-\d\d-\d\d|(?:19|20)\d{6}$)", expand=False)
    dates = dates.fillna(pd.to_datetime(iso_text, format="ISO8601", errors="coerce"))
    if date_format:
        text = labels.str.replace(r"[ T]\d+:.*|(?<=[A-Za-z]{3})[a-z]+", "", regex=True)
        date_format = re.sub(r"[^\w%]+", " ", date_format.partition(" %H")[0]).replace("B", "b")
        text = text.str.replace(r"\W+", " ", regex=True)
        dates = dates.fillna(pd.to_datetime(text, format=date_format, errors="coerce"))
    return dates
