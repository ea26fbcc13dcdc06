"""A notebook's outputs: sentences, tables, figures and ledger entries.

Each output carries `metadata["pavebook"]`, from which the build exports it. All text is displayed
as plain text, so a user's headers cannot become markup or maths.
"""

import io
import os
import re
import sys
import warnings
from base64 import b64encode
from html import escape
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from pavebook.datasets.dataset import Dataset
from pavebook.io.writers import escape_formula
from pavebook.plots.digest import compute_figure_digest
from pavebook.plots.printing import render_pdf
from pavebook.plots.style import use_style
from pavebook.publishing.ledger import format_tally, render_verdicts
from pavebook.publishing.markup import render_box, render_caption

MAX_ROW_COUNT = 100  # A longer table is displayed as a preview.
PREVIEW_ROW_COUNT = 10
_OPTIONAL_PACKAGES = ("catboost", "lightgbm", "niapy", "shap", "xgboost")


class Page:
    """Displays a notebook's results, marked according to the origin of its data.

    Parameters
    ----------
    data : Dataset, optional
        Outputs made from an example say that they are synthetic, and only outputs made from a
        paper's data carry the paper's table and figure numbers. For a user's file, the page begins
        with the rows that were left out and the warnings.
    printable : bool
        Whether tables and figures also carry what the build needs for LaTeX, PDF and Word. In a
        report they always do, and figures have 300 dpi.
    """

    def __init__(self, data: Dataset | None = None, printable: bool = False) -> None:
        self.origin = data and data.origin
        self._is_report = "PAVEBOOK_REPORT" in os.environ
        self.printable = printable or self._is_report
        use_style()
        if data and data.origin == "user":
            summary = f"These results come from {len(data.y)} rows of {data.source}."
            self._display_text("notice", "\n".join([summary, *data.account]))

    def say(self, text: str) -> None:
        """Display a sentence that states a result."""
        self._display_text("sentence", text)

    def answer(self, text: str) -> None:
        """Display the chapter's conclusion. The book moves it up under the title."""
        self._display_text("answer", text)

    def method(self, text: str) -> None:
        """Display how something was done. A report collects these in its methods section."""
        self._display_text("method", text)

    def equation(self, text: str) -> None:
        """Display a sum of terms, as in "y = 1 + 2 × [x]". Word gets it as an equation object."""
        self._display_text("equation", text)

    def table(
        self, table: pd.DataFrame, name: str, caption: str, paper: str = "", digits: Any = 3
    ) -> None:
        """Display a table. `digits` is a count of significant digits, or a format for each column.

        Of more than 100 rows, the first ten are displayed, and only the CSV file has them all.
        """
        # Otherwise r² is copied as R².
        headers = {"r²": "r² (squared correlation)"}
        csv = _format_csv(table.rename(columns=headers))
        if len(table) > MAX_ROW_COUNT:
            caption += f" The first {PREVIEW_ROW_COUNT} of {len(table)} rows; the CSV file has all."
            table = table.head(PREVIEW_ROW_COUNT)
        metadata = self._make_metadata(name, caption, paper)
        formats = digits if isinstance(digits, dict) else dict.fromkeys(table, digits)
        table = table.apply(
            lambda c: c.map(lambda value: _format_cell(value, formats.get(c.name, 3)))
        )
        table = table.rename(columns=headers).rename_axis(columns=[None] * table.columns.nlevels)
        if self.printable:
            rows = [[table.index.name or "", *table], *table.itertuples(name=None)]
            metadata["cells"] = [list(map(_format_label, row)) for row in rows]
        if table.index.nlevels == table.columns.nlevels == 1:  # The index's name needs no own row.
            table = table.rename_axis(index=None, columns=table.index.name)
        html = render_caption(metadata["caption"]) + table.to_html(border=0)
        text = f"{metadata['caption']}\n{table.to_string()}"
        _display_html("table", html, text, csv=csv, **metadata)

    def figure(
        self, figure: Figure, name: str, caption: str, paper: str = "", alt: str = ""
    ) -> None:
        """Display a figure. `alt` describes it to a reader who cannot see it."""
        if self.origin == "example":
            figure.suptitle("Synthetic data", x=0.99, ha="right", size=8, color="grey")
        image = io.BytesIO()
        with warnings.catch_warnings(record=True, action="always") as caught:
            figure.savefig(image, dpi=300 if self._is_report else None, metadata={"Software": None})
        for warning in caught:
            warnings.warn(warning.message, stacklevel=2)
        has_missing_glyphs = any("missing from font" in str(warning) for warning in caught)
        if has_missing_glyphs:
            caption += " A box stands for a character that no installed font has."
        metadata = self._make_metadata(name, caption, paper)
        caption = metadata["caption"]
        data = {
            "image/png": b64encode(image.getvalue()).decode(),
            "text/plain": f"<{metadata['name']}: {compute_figure_digest(figure)}>",
        }
        if self.printable:
            metadata["pdf"] = b64encode(render_pdf(figure)).decode()
        _display_data(
            "figure", data, alt=alt or caption, has_missing_glyphs=has_missing_glyphs, **metadata
        )
        _display_html("caption", render_caption(caption), caption)

    def animation(self, html: str, name: str, caption: str, alt: str = "") -> None:
        """Display the HTML of an animation from `pavebook.plots.animation`."""
        caption = self._mark_synthetic(caption)
        html = f'<div role="group" aria-label="{escape(alt or caption)}">{html}</div>'
        _display_html("animation", html + render_caption(caption), f"<{name}> {caption}")

    def ledger(self, ledger: Any) -> None:
        """Display a `Ledger`'s verdicts since the last call. Only a paper's own rows have any."""
        if entries := ledger.pop_entries():
            text = f"Against the paper: {format_tally(entries)}"
            _display_html("ledger", render_verdicts(entries, entries), text, entries=entries)

    def _make_metadata(self, name: str, caption: str, paper: str) -> dict[str, Any]:
        """Return an output's name and caption, with the paper's number if the data is its own."""
        if paper and self.origin == "paper":
            name = f"{paper.lower().replace(' ', '-')}-{name}"
            return {"name": name, "caption": f"{paper}. {caption}", "paper": paper}
        return {"name": name, "caption": self._mark_synthetic(caption)}

    def _mark_synthetic(self, text: str) -> str:
        return f"(Synthetic data.) {text}" if self.origin == "example" else text

    def _display_text(self, kind: str, text: str) -> None:
        text = self._mark_synthetic(text)
        _display_html(kind, "".join(f"<p>{escape(line)}</p>" for line in text.splitlines()), text)


def _display_html(kind: str, html: str, text: str, **metadata: Any) -> None:
    _display_data(kind, {"text/html": render_box(kind, html), "text/plain": text}, **metadata)


def _display_data(kind: str, data: dict[str, str], **metadata: Any) -> None:
    """Display a MIME bundle, and record the optional packages in use for the build record."""
    for name in _OPTIONAL_PACKAGES:
        if module := sys.modules.get(name):
            metadata.setdefault("versions", {})[name] = module.__version__
    display(data, raw=True, metadata={"pavebook": {"kind": kind, **metadata}})


def _format_cell(value: Any, digits: int | str) -> str:
    """Round for display, never to tens. Only a number of nine or more digits gets an exponent."""
    if pd.isna(value):
        return "–"
    if not isinstance(value, float):
        return str(value)
    if not isinstance(digits, str):
        exponent = int(f"{value:.{digits - 1}e}".partition("e")[2] or 0)
        digits = f".{min(max(digits - 1 - exponent, 0), 6) if value else 0}f"
    return re.sub(r"(?<![.\d])\d{9}[\d.]*", lambda n: f"{float(n[0]):.2e}", f"{value:z{digits}}")


def _format_label(label: Any) -> str:
    """Join the levels of a MultiIndex label."""
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _format_csv(table: pd.DataFrame) -> str:
    """Return CSV in which no text can start a spreadsheet formula."""
    table = table.map(escape_formula).rename(index=escape_formula, columns=escape_formula)
    table = table.rename_axis(index=escape_formula, columns=escape_formula)
    return table.to_csv(float_format="%.7g", lineterminator="\n")
