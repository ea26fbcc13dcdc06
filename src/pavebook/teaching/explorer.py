"""Sliders over a model's inputs. They look up predictions that the notebook has already made."""

from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.ticker import MaxNLocator

from pavebook.datasets.dataset import Dataset
from pavebook.plots.sliders import render_sliders
from pavebook.publishing import markup

MAX_STEP_COUNT = 8  # For each slider.

_READOUT = """<p style="margin:0;min-height:6em">\
{target}: <strong><output name="predicted" data-slot="text">–</output> {unit}</strong><br>
90% interval: <output name="lower" data-slot="text">–</output> to \
<output name="upper" data-slot="text">–</output> {unit}<br>
<output name="warning" data-slot="hidden" hidden>Outside the training data.</output></p>"""


def make_slider_grid(data: Dataset, names: Sequence[str]) -> pd.DataFrame:
    """Return every position of these inputs' sliders, with the other inputs at their medians."""
    index = pd.MultiIndex.from_product([_choose_steps(data.X[name]) for name in names], names=names)
    grid = pd.DataFrame(data.X.median().to_dict(), index=index)
    return grid.assign(**{name: index.get_level_values(name) for name in names})


def render_explorer(data: Dataset, grid: pd.DataFrame, answers: pd.DataFrame) -> str:
    """Return sliders over a `make_slider_grid`, which show the `Predictor`'s answers for it."""
    steps = {data.label(name): grid[name].unique().tolist() for name in grid.index.names}
    numbers = answers[["predicted", "lower", "upper"]].to_numpy()
    frames = [
        [*(float(f"{value:.3g}") for value in row), None if warning else ""]
        for row, warning in zip(numbers, answers["warning"], strict=True)
    ]
    held = [f"{data.label(n)} {grid[n].iloc[0]:.4g}" for n in grid if n not in grid.index.names]
    caption = "A new material, with no trial result."
    caption += f" Held fixed: {', '.join(held)}." if held else ""
    readout = _READOUT.format(target=escape(data.target), unit=escape(data.unit))
    return markup.render_box(
        "explorer", render_sliders(steps, frames, readout) + markup.render_caption(caption)
    )


def show_explorer(data: Dataset, grid: pd.DataFrame, answers: pd.DataFrame) -> None:
    """Show `render_explorer` in a notebook."""
    text = f"<explorer: {len(grid)} predictions over {', '.join(grid.index.names)}>"
    content = {"text/html": render_explorer(data, grid, answers), "text/plain": text}
    display(content, raw=True, metadata={"pavebook": {"kind": "explorer"}})


def _choose_steps(column: pd.Series) -> np.ndarray:
    if column.nunique() <= MAX_STEP_COUNT:
        return np.unique(column)
    ticks = MaxNLocator(MAX_STEP_COUNT - 1, min_n_ticks=3).tick_values(column.min(), column.max())
    values = np.array([float(f"{tick:.10g}") for tick in ticks])
    return values[(values >= column.min()) & (values <= column.max())]
