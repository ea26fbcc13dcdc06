"""A known table, written in random layouts, is read as that table or refused: never as another."""

import csv
import random

import numpy as np
import pytest

from pavebook import UserError, read_dataset

PSI = 145.0377  # in one MPa
AGES = (7, 28)


def make_known_table(rng):
    """Return (mix, cement, water, age, strength) for each result. A sweep varies one input."""
    is_sweep, replicates = rng.random() < 0.3, rng.choice([1, 3])
    rows = []
    for mix in range(rng.randint(4, 9)):
        cement = 300 + 10 * mix if is_sweep else rng.randrange(280, 480)
        water = 180 if is_sweep else rng.randrange(150, 210)
        for age in AGES:
            level = 90 * cement / (cement + 3 * water) * (age / 28) ** 0.25
            rows += [
                (f"M{mix}", cement, water, age, round(rng.gauss(level, 1.5), 1))
                for _ in range(replicates)
            ]
    return rows, replicates


def lay_out_table(rng, rows, replicates):
    """Return a sheet's lines, and whether the layout is a plain one."""
    across, units = rng.random() < 0.4, rng.choice(["in", "above", "below"])
    heads = [("Mix", ""), ("Cement", "kg/m3"), ("Water", "kg/m3")]
    if across:
        step = replicates * len(AGES)
        body = [
            [*rows[i][:3], *(row[4] for row in rows[i : i + step])]
            for i in range(0, len(rows), step)
        ]
        cubes = [f" cube {n + 1}" for n in range(replicates)] if replicates > 1 else [""]
        heads += [(f"{age}-day strength{cube}", "MPa") for age in AGES for cube in cubes]
    else:
        body, heads = [list(row) for row in rows], [*heads, ("Age", "days"), ("Strength", "MPa")]
    first = 3 if across else 4  # column of results

    def make_header(stress="MPa"):
        names, under = zip(*((n, u.replace("MPa", stress)) for n, u in heads), strict=True)
        if units == "in":
            return [[f"{n} ({u})" if u else n for n, u in zip(names, under, strict=True)]]
        return [names, under] if units == "below" else [under, names]

    def make_statistics(block):
        labels = rng.choice([["Mean"], ["Average", "SD"], ["Series average", "Std. dev.", "Max"]])
        values = np.array([row[1:] for row in block], dtype=float)
        figures = [values.mean(0), values.std(0), values.max(0)]
        return [[label, *each.round(2)] for label, each in zip(labels, figures, strict=False)]

    cut = len(body) // 2
    blocks, second = (
        [body[:cut], body[cut:]],
        rng.choice(["", "", "gap", "header", "psi", "title", "tensile"]),
    )
    if not across and rng.random() < 0.3:  # Each label is typed once.
        for above, row in reversed(list(zip(body, body[1:], strict=False))):
            row[0] = "" if row[0] == above[0] else row[0]
    between = {
        "": [],
        "gap": [[]],
        "header": [[], *make_header()],
        "psi": make_header("psi"),
        "title": [["Series B"]],
        "tensile": [],
    }[second]
    if second == "psi":
        blocks[1] = [[*row[:first], *(round(v * PSI, 3) for v in row[first:])] for row in blocks[1]]
    summary = rng.choice(["", "", "each", "last", "unlabelled"])
    lines = rng.choice(
        [[], [["Cube results, spring"], []], [["Job", 1204], ["Plant", "North"], []]]
    )
    lines += [
        *make_header(),
        *blocks[0],
        *(make_statistics(blocks[0]) if summary == "each" else []),
    ]
    lines += [
        *between,
        *blocks[1],
        *(make_statistics(blocks[1]) if summary in ("each", "last") else []),
    ]
    if summary == "unlabelled" and second != "psi":
        lines.append(["", *make_statistics(body)[0][1:]])
    if second == "tensile":
        lines += [
            [],
            ["Splitting tensile strength"],
            *make_header(),
            *([*r[:first], 3.1] for r in body),
        ]
    lines += rng.choice([[], [[], ["Note: cured in water"]]])
    return lines, second in ("", "gap", "header") and summary != "unlabelled"


@pytest.mark.parametrize(
    "seeds", [range(start, start + 50) for start in range(0, 200, 50)], ids=str
)
def test_random_layout_gives_the_table_or_a_review(tmp_path, seeds):
    read_count = 0
    for rng in map(random.Random, seeds):
        rows, replicates = make_known_table(rng)
        lines, is_plain = lay_out_table(rng, rows, replicates)
        delimiter, case = rng.choice(",;\t"), rng.choice([str, str.upper, str.lower])
        mark = rng.choice(".,") if delimiter == ";" else "."
        cells = [
            [case(c) if isinstance(c, str) else f"{c:g}".replace(".", mark) for c in line]
            for line in lines
        ]
        with (tmp_path / "sheet.csv").open(
            "w", encoding=rng.choice(["utf-8", "utf-16"]), newline=""
        ) as file:
            csv.writer(file, delimiter=delimiter).writerows(cells)
        try:
            data = read_dataset(tmp_path / "sheet.csv")
        except UserError as error:
            assert error.diagnostics and not is_plain, (error, cells)
            continue
        read_count += 1
        columns = [data.X.get(data.column(name), 180) for name in ("cement", "water", "age")]
        actual = np.column_stack(np.broadcast_arrays(*columns, data.y))
        np.testing.assert_allclose(actual, [row[1:] for row in rows], rtol=1e-4, err_msg=str(cells))
        assert (data.unit, data.groups.nunique()) == ("MPa", len({row[0] for row in rows}))
    assert read_count >= 15
