"""Each number in the README's findings is a cell of a named table.

To quote a new result, add its phrase and its sources to `CLAIMS`.
"""

import base64
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pavebook.publishing.chapters import get_output_metadata, read_chapter

ROOT = Path(__file__).parents[1]
README = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
ALL = slice(None)
NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


@dataclass
class Source:
    """Where a number comes from, and how the README writes it.

    `page` is a notebook, or "performance" for that page of the manual, whose tables are named by
    their benchmark section. `row` and `column` are labels, or `ALL` with a `reduce` function.
    `format` is a format specification, or a function of the value.
    """

    page: str
    table: str
    row: str | slice
    column: str | slice
    format: str | Callable[[float], str] = ".0f"
    reduce: Callable[[np.ndarray], float] = np.ndarray.item


def format_word(count):
    return NUMBER_WORDS[round(count)]


audit = partial(Source, "beyond/audit")
replication = partial(Source, "beyond/replication")
predictor = partial(Source, "beyond/predictor")
performance = partial(Source, "performance")

POOLED_COLUMNS = ("RMSE ratio", "95% CI from", "to")

CLAIMS = {
    "Test error of {} modulus models": [
        audit("modulus-errors", ALL, "Random split", format_word, len),
    ],
    **{
        f"| {row} | {{}} | {{}} |": [
            audit("headline", row, "PSO-ELM, Mr (MPa)"),
            audit("headline", row, "Firefly forest, CS (MPa)", ".3g"),
        ]
        for row in (
            "Printed in the paper",
            "Reproduced on a random split",
            "On a new material",
            "Mean baseline on a new material",
        )
    },
    "bring PSO-ELM to {} MPa on a new material, where a log-linear fit has {}.": [
        Source("beyond/repair", "repair-errors", row, "New material")
        for row in ("All three", "Log-linear")
    ],
    "On {} other datasets": [replication("tables", ALL, "Rows", reduce=len)],
    **{
        template: [replication("pooled", f"{row}, grouped", name, ".2f") for name in POOLED_COLUMNS]
        for template, row in {
            "{} (95% confidence interval {} to {}) for particle swarm": "PSO-ELM / ELM",
            "{} ({} to {}) for the firefly": "Firefly forest / Untuned random forest",
            "has {} ({} to {}) of an untuned": "Ensemble / Untuned random forest",
        }.items()
    },
    "held-out materials in {} datasets": [predictor("predictor-tables", ALL, "Rows", reduce=len)],
    "averages {} of an untuned random forest's RMSE with no trial and {} with one": [
        predictor("predictor-against-forest", "Geometric mean", "No trial", ".2f"),
        predictor("predictor-against-forest", "Geometric mean", "One trial", ".2f"),
    ],
    "{} with one or two; at worst it has {}.": [
        predictor("predictor-against-forest", "Geometric mean", "Two trials", ".2f"),
        predictor("predictor-against-forest", ALL, ALL, ".2f", np.max),
    ],
    "Its 90% intervals hold {} to {} of the results": [
        predictor("predictor-inside", ALL, ALL, ".0%", np.min),
        predictor("predictor-inside", ALL, ALL, ".0%", np.max),
    ],
    "PSO-ELM is {} times and the firefly forest {} times as fast": [
        performance("pso-elm", "pavebook", "Speed-up"),
        performance("firefly", "pavebook on the peer's candidates", "Speed-up"),
    ],
}


@cache
def read_notebook(name):
    return read_chapter(ROOT / "notebooks" / f"{name}.ipynb")


def find_output(notebook_name, kind, name):
    outputs = read_notebook(notebook_name).iter_outputs(kind)
    outputs_by_name = {get_output_metadata(output)["name"]: output for output in outputs}
    assert name in outputs_by_name, f"{notebook_name} has only {list(outputs_by_name)}"
    return outputs_by_name[name]


def read_benchmark_table(section):
    """Return the first number in each cell of a section's Markdown table."""
    page = (ROOT / "book" / "manual" / "performance.md").read_text(encoding="utf-8")
    text = page.partition(f"<!-- {section} -->")[2].partition("<!-- end")[0]
    lines = re.findall(r"^\| (.*) \|$", text, re.M)
    header, _, *rows = [line.split(" | ") for line in lines]
    table = pd.DataFrame(rows, columns=header).set_index(header[0])
    return table.apply(lambda column: column.str.extract(r"([\d.]+)", expand=False).astype(float))


def read_table(page, name):
    if page == "performance":
        return read_benchmark_table(name)
    csv = get_output_metadata(find_output(page, "table", name))["csv"]
    return pd.read_csv(io.StringIO(csv), index_col=0)


def format_source(source):
    cells = read_table(source.page, source.table).loc[source.row, source.column]
    value = source.reduce(np.asarray(cells, dtype=float))
    return source.format(value) if callable(source.format) else format(value, source.format)


def compile_phrase(phrase):
    """Return a pattern for `phrase` that does not match inside a longer number or word."""
    return re.compile(rf"(?<![\w.]){re.escape(phrase)}(?!\w|\.\d)")


@pytest.mark.parametrize("template", CLAIMS)
def test_readme_quotes_source_value(template):
    phrase = template.format(*map(format_source, CLAIMS[template]))
    assert compile_phrase(phrase).search(README), f"README.md should say: {phrase}"


def test_readme_findings_have_no_number_without_source():
    findings = README.partition("## What it finds")[2].partition(" ## ")[0]
    findings = re.sub(r"et al\. \d{4}|\]\(.*?\)", "", findings)  # Citations and link targets.
    quoted_indices = set()
    for template in CLAIMS:
        pattern = re.escape(template).replace(r"\{\}", r"\S+")
        if match := re.search(pattern, findings):
            quoted_indices.update(range(*match.span()))
    numbers = list(re.finditer(r"\d[\d.,]*", findings))
    assert numbers
    assert [number[0] for number in numbers if number.start() not in quoted_indices] == []


def test_readme_image_is_audit_figure():
    figure = find_output("beyond/audit", "figure", "modulus-errors")
    expected = base64.b64decode(figure.data["image/png"])
    assert (ROOT / "book" / "assets" / "headline.png").read_bytes() == expected


def test_readme_image_description_is_true():
    errors = read_table("beyond/audit", "modulus-errors")
    error_ratios = errors.loc["PSO-ELM"] / errors.loc["Mean baseline"]
    assert error_ratios["Random split"] < 0.25
    assert error_ratios["New material"] > 2


def test_readme_predictor_averages_are_not_significant():
    log_ratios = np.log(read_table("beyond/predictor", "predictor-against-forest").iloc[:-1])
    assert "None of those averages differs significantly" in README
    assert (stats.ttest_1samp(log_ratios, 0).pvalue > 0.05).all()
