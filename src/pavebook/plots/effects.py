"""Importance, SHAP values and effect curves."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pavebook.datasets.dataset import Dataset
from pavebook.plots.style import (
    BLUE,
    GREY,
    INK,
    add_unit,
    create_panels,
    get_model_color,
    set_shared_ylabel,
    wrap_label,
)


def plot_importance(scores: Mapping[str, pd.DataFrame], label: str) -> Figure:
    """Draw each input's median score and its range, for each model. Rows are repeats."""
    order = next(iter(scores.values())).median().sort_values(kind="stable").index
    figure, axes = create_panels(len(scores), height=1.2 + 0.33 * len(order), sharey=True)
    for ax, (model, table) in zip(axes, scores.items(), strict=True):
        rows = np.arange(len(order))
        ax.barh(rows, table[order].median(), color=get_model_color(model), height=0.7)
        ax.hlines(rows, table[order].min(), table[order].max(), color=INK, linewidth=1.2)
        ax.set_yticks(rows, [wrap_label(name, 32) for name in order])
        ax.set(title=model, ylim=(-0.6, len(order) - 0.4))
    figure.supxlabel(label)
    return figure


def plot_beeswarm(values: pd.DataFrame, data: Dataset) -> Figure:
    """Draw each row's SHAP value for each input, coloured by the input's rank in its column."""
    order = values.abs().mean().sort_values(kind="stable").index
    figure, (ax,) = create_panels(height=1.5 + 0.36 * len(order))
    rng = np.random.default_rng(0)
    colors = ScalarMappable(Normalize(0, 1), "viridis")
    for row, name in enumerate(order):
        ranks = data.X[name].rank(method="dense") - 1 if name in data.X else None
        color = GREY if ranks is None else colors.to_rgba(ranks[values.index] / ranks.max())
        heights = row + rng.uniform(-0.3, 0.3, len(values))
        ax.scatter(values[name], heights, s=9, color=color, linewidths=0)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(order)), [wrap_label(data.get_name(name)) for name in order])
    ax.set_xlabel(add_unit("SHAP value", data))
    bar = figure.colorbar(colors, ax=ax, label="Value of the input", aspect=40)
    bar.set_ticks([0, 1], labels=["Low", "High"])
    return figure


def plot_interactions(values: pd.DataFrame, data: Dataset, pairs: Sequence[tuple]) -> Figure:
    """Draw, for each pair, the first input's SHAP values against it, coloured by the second."""
    figure, axes = create_panels(len(pairs), columns=1, height=2.8)
    X = data.X.loc[values.index]
    for ax, pair in zip(axes, pairs, strict=True):
        x, hue = (
            X[name]
            if name in X
            else X[data.inputs[name]].idxmax(axis=1).str.removeprefix(f"{name} = ")
            for name in pair
        )
        sns.scatterplot(
            x=x, y=values[pair[0]], hue=hue, palette="viridis", s=18, linewidth=0, ax=ax
        )
        ax.legend(
            title=wrap_label(data.label(pair[1]), 18),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize=8,
        )
        ax.set(xlabel=wrap_label(data.label(pair[0]), 44), ylabel=add_unit("SHAP value", data))
    return figure


def plot_sensitivity(
    curves: Mapping[str, pd.DataFrame], data: Dataset, model: str, prefix: str = "Predicted"
) -> Figure:
    """Draw each input's median curve and its range, over a histogram of where the data lies."""
    figure, axes = create_panels(len(curves), height=2.1, sharey=True)
    color = get_model_color(model) if model else BLUE
    for ax, (name, table) in zip(axes, curves.items(), strict=True):
        median = table.median(axis=1)
        bounds = table.min(axis=1), table.max(axis=1)
        if name in data.categories:
            x = np.arange(len(table))
            counts = data.X[table.index].sum()
            width = 0.5
            levels = [
                wrap_label(level.removeprefix(name).strip(" :="), 16) for level in table.index
            ]
            ax.set_xticks(x, levels, rotation=90, size=8)
            ax.vlines(x, *bounds, color=color)
            ax.plot(x, median, "o", color=color)
        else:
            counts, edges = np.histogram(data.X[name].dropna(), bins=20)
            x = (edges[:-1] + edges[1:]) / 2
            width = edges[1] - edges[0]
            ax.fill_between(table.index, *bounds, color=color, alpha=0.25, linewidth=0)
            ax.plot(median, ".-", color=color, markersize=4)
        heights = 0.25 * counts / counts.max()
        ax.bar(x, heights, width, color="lightgrey", transform=ax.get_xaxis_transform(), zorder=0)
        ax.set_xlabel(wrap_label(data.label(name)))
    values = np.concatenate([table.to_numpy().ravel() for table in curves.values()])
    span = np.ptp(values) or 1
    ticks = MaxNLocator(5).tick_values(values.min(), values.min() + span)
    axes[0].set_yticks([tick for tick in ticks if tick >= values.min() - 0.05 * span])
    axes[0].set_ylim(values.min() - 0.35 * span, values.max() + 0.05 * span)
    set_shared_ylabel(figure, f"{prefix} {data.label(data.target)}")
    return figure
