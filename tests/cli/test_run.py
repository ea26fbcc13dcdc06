"""`pavebook run` from end to end, once, on a small table with a known generating function."""

import io
import re
import shutil
import subprocess
import sys
import unicodedata
from html import escape, unescape

import docx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline

TARGET = '<i>$a$ {{b}} *c* `d` "e\\f & 5%_# g'
INPUTS = ["lime [σ]", "water", "noise «ę ή»"]
MODELS_CODE = """
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression

class Broken(BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("no <b>licence</b>")

models = {"Linear": LinearRegression(), "Broken": Broken()}
"""


def make_table(row_count, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(1, 9, (row_count, 3)).round(2), columns=INPUTS)
    noise = random.normal(size=row_count)
    table[TARGET] = (20 + 5 * table[INPUTS[0]] - table["water"] + noise).round(2)
    return table


@pytest.fixture(scope="module")
def table():
    table = make_table(60, seed=0)
    table.loc[4, TARGET] = np.nan
    table.loc[[7, 8], INPUTS[2]] = np.nan
    return table.assign(batch=[f"b{i % 12}" for i in range(60)], side=["train", "Test"] * 30)


@pytest.fixture(scope="module")
def report(table, tmp_path_factory):
    """The output directory."""
    directory = tmp_path_factory.mktemp("run")
    table.to_excel(directory / "a.xlsx", index=False)
    (directory / "a.xlsx").rename(directory / "paper")  # This is also a built-in table's name.
    (directory / "mine.py").write_text(MODELS_CODE)
    make_table(12, seed=1).to_csv(directory / "external.csv", index=False)
    options = ["--target", TARGET, "--group", "batch", "--split", "side", "--impute", "--quick"]
    options += ["--models", "mine.py", "--test", "external.csv"]
    options += [f"--input={name}" for name in INPUTS]
    command = [sys.executable, "-m", "pavebook", "run", "paper", *options]
    result = subprocess.run(command, cwd=directory, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return directory / "paper-report"


def read_page(report, name):
    return (report / f"html/{name}.html").read_text(encoding="utf-8")


def read_table(report, name):
    return pd.read_csv(report / f"tables/study-{name}.csv", index_col=0)


def test_first_page_has_findings_before_columns_and_escapes_headers(report):
    page = read_page(report, "index")
    title = unescape(re.search("<h1>Report.*?</h1>", page)[0])
    assert f"Report on {TARGET}" in unicodedata.normalize("NFKC", title)
    assert "59 rows used, 1 left out.<" in page
    assert "Quick build" in page
    assert page.index("RMSE") < page.index("<td>water</td> <td>input</td>")
    assert re.search("<td>6</td> <td[^<]+</td>", page)
    for file in (report / "html").rglob("*.html"):
        assert "<i>$a$" not in file.read_text("utf-8"), file
    assert report.parent.name not in read_page(report, "record")


def test_split_and_external_scores_match_scikit_learn(report, table):
    rows = table.dropna(subset=TARGET)
    is_test = rows["side"] == "Test"
    splits = {"split": (rows[~is_test], rows[is_test]), "external": (rows, make_table(12, seed=1))}
    model = make_pipeline(SimpleImputer(strategy="median"), LinearRegression())
    for name, (training, test) in splits.items():
        expected = model.fit(training[INPUTS], training[TARGET]).score(test[INPUTS], test[TARGET])
        actual = read_table(report, f"leaderboard-{name}").loc[["Linear", "Linear (yours)"], "R²"]
        assert actual.tolist() == pytest.approx([expected, expected])


@pytest.mark.parametrize("name", ["random", "groups", "split", "external"])
def test_each_leaderboard_has_every_model_and_one_best(report, name):
    leaderboard = read_table(report, f"leaderboard-{name}")
    assert len(leaderboard) == 12
    best_models = leaderboard.index[leaderboard["Verdict"] == "best"].tolist()
    assert best_models == [leaderboard.iloc[:, 0].idxmin()]


def test_predictions_csv_has_every_row_that_leaderboard_scores(report):
    rows = read_table(report, "predictions").query("cv == 'grouped'").loc["Ensemble"]
    assert sorted(rows["row_index"]) == list(range(59))
    expected = read_table(report, "leaderboard-groups").loc["Ensemble", "R²"]
    assert r2_score(rows["measured"], rows["predicted"]) == pytest.approx(expected, abs=1e-5)


def test_failing_model_is_named_with_its_error(report):
    message = escape("Broken failed and is left out. RuntimeError: no <b>")
    assert message in read_page(report, "study/models")


def test_explanation_recovers_generating_function(report, table):
    assert list(read_table(report, "importance").index) == INPUTS
    assert list(read_table(report, "shap").index) == INPUTS
    coefficients = read_table(report, "equation")["Coefficient"]
    rows = table.dropna()
    predicted = np.exp(coefficients["(Intercept)"] + rows[INPUTS] @ coefficients[INPUTS])
    assert r2_score(rows[TARGET], predicted) > 0.95


def test_every_figure_is_vector_pdf_of_column_width(report):
    figures = list((report / "figures").glob("*.png"))
    assert len(figures) >= 14
    for figure in figures:
        pdf = figure.with_suffix(".pdf").read_bytes()
        points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1])
        assert round(points / 72 * 25.4) in (90, 180)
        assert b"/Subtype /Image" not in pdf
        assert b"/Type3" not in pdf


@pytest.mark.third_party
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_table_compiles_and_fits_two_column_page(report, tmp_path):
    tables = "".join(
        file.with_suffix(".tex").read_text("utf-8") + "\\clearpage"
        for file in (report / "tables").glob("*.csv")
    )
    preamble = "\\documentclass[twocolumn]{article}\\usepackage{booktabs}\\begin{document}\n"
    (tmp_path / "a.tex").write_text(f"{preamble}{tables}\\end{{document}}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stdout[-500:]
    assert not re.findall(rb"Overfull \\hbox \(\d\d.*", result.stdout)  # By 10 pt or more.


def test_word_file_has_every_output_and_methods(report):
    document = docx.Document(report / "report.docx")
    text = "\n".join(paragraph.text for paragraph in document.paragraphs)
    assert text.startswith(f"Report on {TARGET}")
    assert "Quick build" in text
    captions = document.element.xpath("//w:fldSimple/@w:instr")
    for label, pattern in {"Figure": "figures/*.pdf", "Table": "tables/*.csv"}.items():
        assert captions.count(rf"SEQ {label} \* ARABIC") == len(list(report.glob(pattern)))
    assert len(document.element.xpath("//m:oMath")) == 1
    methods = text.partition("\nMethods\n")[2]
    for fact in ("59 results", "left out: 1", "seed was 0", "scikit-learn 1."):
        assert fact in methods


def test_word_figures_have_at_least_300_dpi(report):
    document = docx.Document(report / "report.docx")
    assert len(document.inline_shapes) >= 14
    for shape in document.inline_shapes:
        (image_id,) = shape._inline.xpath(".//a:blip/@r:embed")
        image = Image.open(io.BytesIO(document.part.related_parts[image_id].blob))
        assert image.width / shape.width.inches >= 299.9
