"""An animation of an optimiser on a two-dimensional cost function."""

import io
from base64 import b64encode
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from pavebook.plots.sliders import render_sliders
from pavebook.plots.style import INK, ORANGE, create_panels

CostFunction = Callable[[np.ndarray], np.ndarray]
_MARKER_PATH = "M{:.0f} {:.0f}m-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0"
_SVG_TEMPLATE = """<svg viewBox="0 0 {width} {height}" stroke="{ink}" \
style="display:block;width:100%">\
<image width="{width}" height="{height}" href="data:image/png;base64,{png}"/>\
<path data-slot="d" stroke="{orange}" stroke-width="2"/><path data-slot="d" fill="{orange}"/>\
<path data-slot="transform" fill="white" d="M0-14 3-4H13L5 2 8 12 0 6-8 12-5 2-13-4H-3Z"/></svg>\
<p style="margin:0.4em 0 0">Lowest cost so far: <output data-slot="text"></output></p>"""


def plot_landscape(cost: CostFunction, bounds: ArrayLike, labels: tuple[str, str, str]) -> Figure:
    """Draw a filled contour plot of `cost`. `labels` name the two coordinates and the cost."""
    low, high = np.transpose(bounds)
    x, y = np.meshgrid(*np.linspace(low, high, 80).T)
    costs = cost(np.c_[x.flat, y.flat]).reshape(x.shape)
    # The levels cover only the lowest 70% of costs, where an optimiser spends most iterations.
    levels = MaxNLocator(12).tick_values(costs.min(), np.quantile(costs, 0.7))
    figure, (ax,) = create_panels(height=4)
    contours = ax.contourf(x, y, costs, levels, cmap="Blues_r", extend="max")
    figure.colorbar(contours, label=labels[2])
    ax.set(xlabel=labels[0], ylabel=labels[1])
    return figure


def animate_search(
    cost: CostFunction, bounds: ArrayLike, history: ArrayLike, labels: tuple[str, str, str]
) -> str:
    """Return HTML that plays `history`, of shape (iterations + 1, population, 2), over `cost`.

    A line shows each member's last displacement, and a star marks the best position so far.
    """
    figure = plot_landscape(cost, bounds, labels)
    png = io.BytesIO()
    figure.savefig(png, format="png", metadata={"Software": None})
    width, height = map(round, figure.bbox.size)
    positions = np.reshape(history, (-1, 2))
    costs = cost(positions)
    pixels = figure.axes[0].transData.transform(positions) * [1, -1] + [0, height]
    populations = pixels.reshape(np.shape(history))
    frames = []
    for iteration, population in enumerate(populations):
        best_index = costs[: (iteration + 1) * len(population)].argmin()
        segments = np.hstack([populations[max(iteration - 1, 0)], population])
        lines = "".join("M{:.0f} {:.0f}L{:.0f} {:.0f}".format(*segment) for segment in segments)
        markers = "".join(_MARKER_PATH.format(*pixel) for pixel in population)
        star = "translate({:.0f} {:.0f})".format(*pixels[best_index])
        frames.append([lines, markers, star, f"{costs[best_index]:z.3f}"])
    image = b64encode(png.getvalue()).decode()
    body = _SVG_TEMPLATE.format(width=width, height=height, png=image, ink=INK, orange=ORANGE)
    return render_sliders({"Iteration": list(range(len(frames)))}, frames, body, playable=True)
