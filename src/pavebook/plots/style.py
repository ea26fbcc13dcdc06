"""The house style: colours, type and an empty figure."""

import io
import math
import textwrap
import warnings

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from pavebook.datasets.dataset import Dataset

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
SKY = "#56B4E9"
PINK = "#CC79A7"
GREY = "#8A8A8A"
INK = "#222222"
FIGURE_WIDTH_INCHES = 6.6
CHARACTERS_PER_INCH = 11

_MODEL_COLORS = {
    "PSO-ELM": BLUE,
    "ELM": SKY,
    "KELM": ORANGE,
    "Tuned KELM": ORANGE,
    "PSO-ANN": PINK,
    "Firefly forest": GREEN,
    "Untuned random forest": "#7FCEB9",
    "Gradient boosting": "#6A5FA8",
    "Hierarchical GP": RED,
    "Ensemble": "#882255",
    "Measured": INK,
}
# For users' headers in scripts that DejaVu Sans lacks.
_FALLBACK_FONTS = [
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Arial Unicode MS",
]


def get_model_color(model: str) -> str:
    """Return the colour that a model keeps through the book. Baselines are grey."""
    return _MODEL_COLORS.get(model, GREY)


def use_style() -> None:
    """Make the house style Matplotlib's default."""
    warnings.filterwarnings("ignore", "Glyph .* missing from font")  # `Page` reports it.
    installed = set(font_manager.get_font_names())
    mpl.rcParams.update(
        {
            "axes.axisbelow": True,
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PINK, SKY]),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 11,
            "date.converter": "concise",
            "figure.dpi": 120,
            "figure.facecolor": "white",
            "figure.labelsize": "medium",
            "font.family": [
                "DejaVu Sans",
                *(font for font in _FALLBACK_FONTS if font in installed),
            ],
            "font.size": 10.5,
            "legend.frameon": False,
            "text.parse_math": False,  # a header with dollar signs stays text
        }
    )


class _InlineFigure(Figure):
    """A figure that Jupyter displays without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def create_panels(
    count: int = 1, columns: int = 3, height: float = 3.6, **options: object
) -> tuple[Figure, np.ndarray]:
    """Return a page-wide figure and a flat array of `count` axes, each `height` inches tall."""
    use_style()
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = _InlineFigure(figsize=(FIGURE_WIDTH_INCHES, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()  # type: ignore[call-overload]
    for ax in axes[count:]:
        ax.remove()
    return figure, axes[:count]


def set_shared_ylabel(figure: Figure, label: str) -> None:
    """Label the vertical axis of every panel, in lines that fit the figure's height."""
    figure.supylabel(wrap_label(label, int(CHARACTERS_PER_INCH * figure.get_figheight())))


def add_unit(name: str, data: Dataset) -> str:
    """Append the target's unit to the name of a quantity that is measured in it."""
    return f"{name} ({data.unit})" if data.unit else name


def wrap_label(label: object, width: int = 24) -> str:
    """Wrap a label to three lines of `width` characters, so that it cannot collapse the axes."""
    text = str(label)
    if len(text) > width:
        text = text.replace("_", " ")
    return textwrap.fill(text, width, max_lines=3, placeholder="…")
