"""Schematic diagrams of the two papers' methods, on axes that run from 0 to 10."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from pavebook.plots.style import BLUE, GREEN, GREY, INK, ORANGE, create_panels, get_model_color


def draw_network(model: str, input_labels: Sequence[str], output_label: str) -> Figure:
    """Draw the network of `model`, which is "PSO-ANN" or "PSO-ELM"."""
    figure, ax = _create_canvas(3.7)
    inputs = [(1.2, y) for y in np.linspace(8.2, 3, len(input_labels))]
    neurons = [(5, y) for y in (8.6, 7.4, 6.2, 5, 2.6)]
    output = (8.8, 5.6)
    for edge in product([*inputs, output], neurons):
        ax.plot(*np.transpose(edge), color=GREY, linewidth=0.6, zorder=0)
    for position, label in zip([*inputs, output], [*input_labels, output_label], strict=True):
        _draw_box(ax, position, label)
    ax.plot(*np.transpose(neurons), "o", markersize=21, color=get_model_color(model))
    ax.text(5, 3.5, "⋮", ha="center", size=16)
    for x, title in ((1.2, "Inputs"), (5, "Sigmoid neurons"), (8.8, "Output")):
        ax.text(x, 9.6, title, ha="center", weight="bold")
    output_source = "least squares, in one step" if model == "PSO-ELM" else "optimised by PSO"
    ax.text(2.8, 0.5, "Hidden weights and biases:\noptimised by PSO", ha="center")
    ax.text(7.2, 0.5, f"Output weights:\n{output_source}", ha="center")
    return figure


def draw_recycling() -> Figure:
    """Draw how an old pavement becomes the aggregate of a new one."""
    figure, ax = _create_canvas(3.4)
    steps = {
        "Old concrete\npavement": (1.4, 8.6),
        "Break up and\nremove steel": (5, 8.6),
        "Crush, wash\nand grade": (8.6, 8.6),
        "Recycled\naggregate": (8.6, 5),
        "Mix": (5, 5),
        "New base\nor surface": (1.4, 5),
    }
    boxes = [_draw_box(ax, position, text, GREEN) for text, position in steps.items()]
    _draw_arrows(ax, *boxes)
    _draw_arrows(ax, boxes[-1], boxes[0], label="end of life")
    _draw_arrows(
        ax, _draw_box(ax, (5, 1.3), "Cement, water, sand\nand natural aggregate"), boxes[4]
    )
    return figure


def draw_firefly_flowchart() -> Figure:
    """Draw the loop of the firefly algorithm."""
    figure, ax = _create_canvas(3.8)
    initialize = _draw_box(ax, (2.7, 9.2), "Give each firefly random\nhyperparameters")
    evaluate = _draw_box(ax, (2.7, 6.5), "Evaluate each one:\nlower error is brighter", ORANGE)
    condition = _draw_box(ax, (2.7, 3.8), "Last generation?", BLUE)
    result = _draw_box(ax, (2.7, 0.9), "Return the best\nhyperparameters found")
    attract = _draw_box(ax, (7.8, 3.8), "Move each towards\nevery brighter one", ORANGE)
    perturb = _draw_box(ax, (7.8, 6.5), "Add a small\nrandom step", ORANGE)
    _draw_arrows(ax, initialize, evaluate, condition)
    _draw_arrows(ax, attract, perturb, evaluate)
    _draw_arrows(ax, condition, result, label="yes")
    _draw_arrows(ax, condition, attract, label="no")
    return figure


def draw_forest() -> Figure:
    """Draw how a random forest is trained and how it predicts."""
    figure, ax = _create_canvas(4)
    training_set = _draw_box(ax, (5, 9.4), "Training set")
    mean = _draw_box(ax, (5, 0.6), "Mean of the trees' predictions")
    for x, tree in ((1.6, "1"), (4.6, "2"), (8.4, "T")):
        _draw_arrows(ax, training_set, _draw_box(ax, (x, 7.4), f"Bootstrap\nsample {tree}", BLUE))
        _draw_arrows(ax, _draw_box(ax, (x, 2.4), f"Prediction {tree}", GREEN), mean)
        # One line that visits the root, both internal nodes and all four leaves.
        offsets = [-0.9, -0.6, -0.3, -0.6, 0, 0.6, 0.3, 0.6, 0.9]
        heights = [3.7, 4.8, 3.7, 4.8, 5.9, 4.8, 3.7, 4.8, 3.7]
        ax.plot(np.add(x, offsets), heights, "o-", color=GREEN)
    ax.text(6.3, 4.7, "…", size=18)
    return figure


def _create_canvas(height: float) -> tuple[Figure, Axes]:
    figure, (ax,) = create_panels(height=height)
    ax.axis((0, 10, 0, 10))
    ax.axis("off")
    return figure, ax


def _draw_box(ax: Axes, position: tuple[float, float], text: str, color: str = GREY) -> Text:
    style = {"boxstyle": "round,pad=0.45", "facecolor": "white", "edgecolor": color, "lw": 1.6}
    return ax.text(*position, text, ha="center", va="center", bbox=style)


def _draw_arrows(ax: Axes, *boxes: Text, label: str = "") -> None:
    """Draw an arrow from each of `boxes` to the next."""
    for start, end in pairwise(boxes):
        style = {
            "arrowstyle": "-|>",
            "color": INK,
            "patchA": start.get_bbox_patch(),
            "patchB": end.get_bbox_patch(),
        }
        endpoints = (end.get_position(), start.get_position())
        ax.annotate("", *endpoints, arrowprops=style, zorder=5)
        x, y = np.mean(endpoints, axis=0) + 0.1
        ax.text(x, y, label)
