"""A known table, with unknown headers and stray text, gives that table or a review."""

import csv
import random

import numpy as np
import pandas as pd
import pytest

from pavebook import UserError, read_dataset
from pavebook.schema.diagnostics import Review

KNOWN_HEADERS = ["Cement (kg/m3)", "Water (kg/m3)", "Age (days)", "Fibre type", "Strength (MPa)"]


def make_case(rng):
    """Return a sheet's rows, the table that it holds, and the schema that states that."""
    records = [
        [rng.randrange(280, 480), rng.randrange(150, 210), age, fibre, round(rng.uniform(9, 70), 1)]
        for _ in range(rng.randint(3, 6))
        for age, fibre in ((7, "steel"), (28, "glass"), (28, "steel"))
    ]
    headers = [
        "Q" + "".join(rng.choices("jkqvxz", k=5)) if rng.random() < 0.15 else header
        for header in KNOWN_HEADERS
    ]
    expected = pd.DataFrame(records, columns=headers)
    schema = {"columns": {header: {"role": "input"} for header in headers}}
    schema["columns"][headers[4]]["role"] = "target"
    rows = [list(record) for record in records]
    if rng.random() < 0.3:
        row_index = rng.randrange(len(rows))
        placeholder = rng.choice(["NS", "tbc", "12-", "<5", "40.2*"])
        rows[row_index][rng.choice([0, 1, 2, 4])] = placeholder
        schema["missing_values"] = [placeholder]
        expected = expected.drop(index=row_index)
    titles = rng.choice([[], [["Trial mixes"], []], [["Job", 1204], ["Plant", "North"], []]])
    order = rng.sample(range(5), 5)
    rows = [[row[index] for index in order] for row in [headers, *rows]]
    is_transposed = rng.random() < 0.2
    if is_transposed:
        rows = list(map(list, zip(*rows, strict=True)))
    elif rng.random() < 0.3:
        row_index = rng.randrange(2, len(rows))
        rows.insert(row_index, [rng.choice(["Series B", "New mixer", "Note: rain"])])
        schema["exclude_lines"] = [len(titles) + row_index + 1]
    margin = rng.choice([0, 0, 2])
    rows = titles + [[""] * margin + row for row in rows]
    schema |= {"range": f"A{len(titles) + 1}:", "header_rows": 1, "transpose": is_transposed}
    return rows, expected.reset_index(drop=True), schema


def assert_same_table(data, expected):
    assert (data.target, set(data.inputs)) == (expected.columns[4], set(expected.columns[:4]))
    np.testing.assert_array_equal(data.frame[expected.columns], expected)


@pytest.mark.parametrize("first_seed", [0, 60])
def test_read_dataset_gives_the_table_or_a_review(tmp_path, first_seed):
    review_count = 0
    for seed in range(first_seed, first_seed + 60):
        rng = random.Random(seed)
        rows, expected, schema = make_case(rng)
        with (path := tmp_path / "sheet.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=rng.choice(",;\t")).writerows(rows)
        try:
            assert_same_table(read_dataset(path), expected)
        except UserError as error:
            assert any(isinstance(each.code, Review) for each in error.diagnostics), (seed, error)
            review_count += 1
        assert_same_table(read_dataset(path, schema=schema), expected)
    assert 10 < review_count < 55
