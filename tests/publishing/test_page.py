import base64
import io
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pavebook import Page, load_dataset
from pavebook.plots.style import create_panels

EXAMPLE = load_dataset("modulus", "example")


@pytest.fixture
def outputs(monkeypatch):
    """Each displayed output, with its data and its metadata in one dict."""
    outputs = []

    def record_output(data, raw, metadata):
        outputs.append(data | metadata["pavebook"])

    monkeypatch.setattr("pavebook.publishing.page.display", record_output)
    return outputs


def make_figure(label=""):
    figure, (axes,) = create_panels()
    axes.set_xlabel(label)
    return figure


def test_page_escapes_markup_and_formulas(outputs):
    name = '=cmd|<script>"$x$'
    Page().say(name)
    Page().table(pd.DataFrame({name: [name, -1.0]}, pd.Index([name, "b"], name=name)), "t", name)
    assert not any("<script>" in output["text/html"] for output in outputs)
    assert outputs[1]["csv"].count("'=cmd") == outputs[1]["csv"].count("=cmd") == 4
    assert outputs[1]["csv"].endswith("b,-1.0\n")


@pytest.mark.parametrize(
    ("origin", "name", "caption"),
    [
        ("paper", "figure-6-folds", "Figure 6. Errors."),
        ("user", "folds", "Errors."),
        ("example", "folds", "(Synthetic data.) Errors."),
    ],
)
def test_figure_has_paper_number_only_on_paper_data(outputs, origin, name, caption):
    figure = make_figure()
    Page(replace(EXAMPLE, origin=origin)).figure(figure, "folds", "Errors.", paper="Figure 6")
    assert outputs[-2]["name"] == name
    assert outputs[-1]["text/plain"] == caption
    assert ("Synthetic" in figure.get_suptitle()) == (origin == "example")


def test_figure_has_300_dpi_and_pdf_in_report(outputs, monkeypatch):
    monkeypatch.setenv("PAVEBOOK_REPORT", "1")
    Page().figure(make_figure(), "a", "")
    image = Image.open(io.BytesIO(base64.b64decode(outputs[0]["image/png"])))
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert base64.b64decode(outputs[0]["pdf"]).startswith(b"%PDF")


@pytest.mark.parametrize(("label", "expected"), [("σ3", False), ("\U0010ff00", True)])
def test_figure_reports_missing_glyphs(outputs, label, expected):
    Page().figure(make_figure(label), "a", "")
    assert outputs[0]["has_missing_glyphs"] is expected
    assert ("no installed font" in outputs[1]["text/plain"]) is expected


@pytest.mark.parametrize(
    ("value", "digits", "expected"),
    [
        (15468.73, 3, "15469"),
        (9.996, 3, "10.0"),
        (0.00769, 3, "0.00769"),
        (-1e-12, 3, "0.000000"),
        (0.0, 3, "0"),
        (np.nan, 3, "–"),
        (np.inf, 3, "inf"),
        (24058964096.0, 3, "2.41e+10"),
        (-5.8e17, {"x": ".2f"}, "-5.80e+17"),
        (3.2e8, {"x": ".0%"}, "3.20e+10%"),
        (0.1234567891, {"x": ".10f"}, "0.1234567891"),
        ("20240101001", 3, "20240101001"),
    ],
)
def test_table_formats_value(outputs, value, digits, expected):
    Page().table(pd.DataFrame({"x": [value]}), "t", "", digits=digits)
    assert outputs[0]["text/plain"].split()[-1] == expected


def test_table_previews_long_table_and_exports_every_row(outputs):
    Page(printable=True).table(pd.DataFrame({"x": range(1000)}), "t", "Rows.")
    assert "The first 10 of 1000 rows" in outputs[0]["caption"]
    assert len(outputs[0]["cells"]) == 11
    assert outputs[0]["csv"].endswith("999,999\n")


def test_table_joins_multiindex_labels_for_print(outputs):
    index = pd.MultiIndex.from_tuples([("KELM", "test")])
    Page(printable=True).table(pd.DataFrame({"R": [0.9]}, index), "t", "")
    assert outputs[0]["cells"][1] == ["KELM, test", "0.900"]


def test_table_distinguishes_squared_correlation_from_r_squared(outputs):
    Page().table(pd.DataFrame({"r²": [0.794]}), "t", "", digits={"r²": ".1f"})
    assert "squared correlation" in outputs[0]["csv"]
    assert outputs[0]["text/plain"].split() == ["r²", "(squared", "correlation)", "0", "0.8"]


def test_page_opens_with_warnings_only_for_user_data(outputs):
    data = SimpleNamespace(origin="public", y=[1, 2], source="a.csv", account=["<b> is a copy."])
    Page(data)
    assert not outputs
    data.origin = "user"
    Page(data)
    assert "2 rows of a.csv" in outputs[0]["text/plain"]
    assert "&lt;b&gt; is a copy." in outputs[0]["text/html"]


def test_page_records_versions_of_imported_optional_packages(outputs, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", SimpleNamespace(__version__="3.1.4"))
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    Page().say("")
    assert outputs[0]["versions"]["xgboost"] == "3.1.4"
    assert "lightgbm" not in outputs[0]["versions"]
