"""Plots of a dataset before any model is fitted."""

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pavebook.datasets.dataset import Dataset
from pavebook.plots.style import (
    BLUE,
    ORANGE,
    create_panels,
    set_shared_ylabel,
    wrap_label,
)


def plot_histograms(data: Dataset) -> Figure:
    """Draw the distribution of each input and of the target."""
    table = data.X.join(data.y)
    figure, axes = create_panels(table.shape[1], height=1.75)
    for ax, name in zip(axes, table, strict=True):
        color = ORANGE if name == data.target else BLUE
        ax.hist(table[name].dropna(), bins=15, color=color, edgecolor="white", linewidth=0.5)
        ax.set_xlabel(wrap_label(data.label(name)))
        ax.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    figure.supylabel("Rows")
    return figure


def plot_target_vs_inputs(data: Dataset) -> Figure:
    """Draw the target against each input."""
    figure, axes = create_panels(data.X.shape[1], height=2.1, sharey=True)
    for ax, name in zip(axes, data.X, strict=True):
        ax.scatter(data.X[name], data.y, s=8, alpha=0.35, color=BLUE, linewidths=0)
        ax.set_xlabel(wrap_label(data.label(name)))
    set_shared_ylabel(figure, data.label(data.target))
    return figure


def plot_correlations(data: Dataset) -> Figure:
    """Draw Pearson's correlation for each pair of columns."""
    matrix = data.X.join(data.y).corr().iloc[1:, :-1]
    is_annotated = len(matrix) <= 12
    labels = [
        [wrap_label(data.get_name(name), 22 if is_annotated else 60) for name in names]
        for names in matrix.axes
    ]
    figure, (ax,) = create_panels(height=5.4)
    sns.heatmap(
        matrix,
        mask=np.triu(np.ones(matrix.shape, dtype=bool), k=1),
        vmin=-1,
        vmax=1,
        cmap="RdBu_r",
        annot=is_annotated,
        fmt="z.2f",
        annot_kws={"size": 8},
        yticklabels=labels[0],
        xticklabels=labels[1],
        cbar_kws={"label": "Correlation", "shrink": 0.7},
        ax=ax,
    )
    ax.tick_params(labelsize=9 if is_annotated else 6, length=0)
    ax.tick_params(axis="x", rotation=90)
    ax.tick_params(axis="y", rotation=0)
    return figure
