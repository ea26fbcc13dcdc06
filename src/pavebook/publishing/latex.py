"""Format a table as LaTeX that fits a column or a page, in which no text becomes a command."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import batched

import numpy as np

Cells = list[list[str]]  # The header row and then the body rows, each led by its label.
# Widths are in digits of \scriptsize type, for the standard classes' 81 mm and 122 mm of text.
COLUMN_WIDTH = 57
PAGE_WIDTH = 86
_MAX_WORD_WIDTH = 24  # A longer word is hyphenated, or broken after an underscore.
_DIGIT_EMS = 0.5
_PADDING = 1.5
_MAX_LINE_COUNT = 55
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&{}"},
    **{character: f"{{{character}}}" for character in "[]*`'-"},  # No options, and no ligatures.
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r'\texttt{"}'},
    **{"≤": r"$\leq$", "≥": r"$\geq$", "≈": r"$\approx$", "−": "$-$", "′": "$'$"},
    **{"ς": r"$\varsigma$", "∆": r"$\Delta$", "√": r"$\surd$", "_": r"\_\allowbreak{}"},
    **{"∞": r"$\infty$", "≠": r"$\neq$"},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),  # Greek with Latin shapes.
}
# These exist only in the T1 font encoding, which XeTeX and LuaTeX do not need.
_T1_CHARACTERS = "[«»‹›‚„ÐðÞþĐđŊŋĄąĘęĮįŲųǪǫ]"
_SELECT_T1 = r"\ifdefined\Umathcode\else\def\encodingdefault{T1}\normalfont\fi"


def escape_latex(text: str) -> str:
    r"""Return LaTeX that prints `text` literally.

    >>> print(escape_latex("σ3 [kg/m³] & 5%"), escape_latex("-0.5"), escape_latex("ή"))
    $\sigma$3 {[}kg/m$^{3}${]} \& 5\% $-$0.5 $\acute{\mbox{$\eta$}}$
    """
    text = re.sub(r"^-(?=[\d.])", "−", re.sub(r"[\s\0-\x1f\x7f]+", " ", text))
    return "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    name = unicodedata.name(character, "")
    decomposed = unicodedata.normalize("NFKD", character)
    if re.match("SUPERSCRIPT|SUBSCRIPT", name):
        script = "^" if "SUPER" in name else "_"
        return f"${script}{{{decomposed.replace('−', '-')}}}$"
    if name.startswith("GREEK") and len(decomposed) > 1:
        accent = "acute" if "TONOS" in name else "ddot"
        return rf"$\{accent}{{\mbox{{{escape_latex(decomposed[0])}}}}}$"
    if letter := re.fullmatch(r"GREEK \w+ LETTER (\w+)", name):
        command = letter[1].title() if character.isupper() else letter[1].lower()
        return f"$\\{command.replace('amda', 'ambda')}$"
    # Compatibility forms, such as ℃ and full-width signs, become their plain equivalents.
    normalized = unicodedata.normalize("NFKC", character)
    return character if character < "ƀ" or normalized == character else escape_latex(normalized)


def measure_text(text: str) -> float:
    """Estimate the width of `text` in digits. Capitals, signs and other scripts count for more."""
    return len(text) + len(re.findall("[^0-9a-ln-vx-z .,()]", text)) / 2


def measure_columns(cells: Cells, max_width: float = PAGE_WIDTH) -> np.ndarray:
    """Return each column's width with padding. Text wraps as far as needed to fit `max_width`."""
    minimums = []
    slacks = []
    for header, *body in zip(*cells, strict=True):
        words = " ".join([header, *body, "0"]).split()
        minimums.append(min(max(map(measure_text, words)), _MAX_WORD_WIDTH) + _PADDING)
        slacks.append(max(map(measure_text, [*body, *words])) + _PADDING - minimums[-1])
    share = np.clip((max_width - sum(minimums)) / max(sum(slacks), 1), 0, 1)
    return minimums + share * np.array(slacks)


def split_columns(cells: Cells) -> Iterator[Cells]:
    """Split a table into parts that fit a page's width, each with the rows' labels."""
    widths = measure_columns(cells, max_width=0)
    start = 1
    for stop in range(2, len(widths) + 1):
        if stop == len(widths) or widths[0] + sum(widths[start : stop + 1]) > PAGE_WIDTH:
            yield [[row[0], *row[start:stop]] for row in cells]
            start = stop


def format_latex_table(cells: Cells, caption: str, name: str) -> str:
    """Return floats to `\\input`: a `table` if it fits a column, or else a `table*` per page."""
    lines = [r"% Needs \usepackage{booktabs}."]
    title = rf"\caption{{{escape_latex(caption)}}}\label{{tab:{name}}}"
    encoding = _SELECT_T1 if re.search(_T1_CHARACTERS, f"{cells}{caption}") else ""
    for header, *body in split_columns(cells):
        widths = measure_columns([header, *body]) - _PADDING
        environment = "table" if sum(widths + _PADDING) <= COLUMN_WIDTH else "table*"
        columns = "".join(f"p{{{width * _DIGIT_EMS:.1f}em}}" for width in widths)
        row_height = np.ceil(np.vectorize(measure_text)(body or [header]) / widths).max(initial=1)
        for rows in batched(body, int(_MAX_LINE_COUNT // row_height) or 1, strict=False):
            lines += [
                rf"\begin{{{environment}}}[tbp]{encoding}",
                title,
                r"\smallskip\centering\scriptsize\setlength{\tabcolsep}{3pt}",
                rf"\begin{{tabular}}{{{columns}}}\toprule",
                _format_row(header) + r" \midrule",
                *map(_format_row, rows),
                rf"\bottomrule\end{{tabular}}\end{{{environment}}}",
            ]
            title = r"\addtocounter{table}{-1}\caption{Continued.}"
    return "\n".join(lines) + "\n"


def _format_row(row: list[str]) -> str:
    """Align the label to the left and the values to the right. `\\hspace` permits hyphenation."""
    cells = r" & \raggedleft\hspace{0pt}".join(map(escape_latex, row))
    return rf"\raggedright\hspace{{0pt}}{cells}\tabularnewline"
