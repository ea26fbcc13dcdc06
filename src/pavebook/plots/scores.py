"""Errors by model, by fold and by optimiser step."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from pavebook.plots.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    create_panels,
    get_model_color,
    wrap_label,
)


def plot_repeats(
    values: pd.Series, label: str, mark: tuple[str, float] | None = None, log: bool = False
) -> Figure:
    """Draw a dot for each repeat and a bar at the median, for each name in the first index level.

    `mark` adds a named reference line.
    """
    names = values.index.unique(0)
    figure, (ax,) = create_panels(height=1.1 + 0.36 * len(names))
    for row, name in enumerate(names):
        repeats = values.loc[[name]]
        ax.barh(row, repeats.median(), height=0.6, color=get_model_color(name), alpha=0.4)
        ax.plot(
            repeats,
            [row] * len(repeats),
            "o",
            color=get_model_color(name),
            ms=4.5,
            mec=INK,
            mew=0.4,
        )
    if mark:
        ax.axvline(mark[1], color=INK, linestyle="--", linewidth=1, label=mark[0])
        figure.legend(loc="outside upper center")
    ax.set_yticks(range(len(names)), [wrap_label(name, 32) for name in names])
    ax.set(xlabel=wrap_label(label, 50), ylim=(len(names) - 0.4, -0.6))
    if log:
        _use_log_scale(ax)
    return figure


def plot_cv_errors(errors: pd.DataFrame, label: str) -> Figure:
    """Draw each model's error (a row) under each validation scheme (a column), on a log scale."""
    figure, (ax,) = create_panels(height=1.4 + 0.36 * len(errors))
    rows = np.arange(len(errors))
    ax.hlines(rows, errors.min(axis=1), errors.max(axis=1), color="lightgrey", linewidth=3)
    for name, marker, color in zip(errors, cycle("oD^s"), cycle((BLUE, RED, ORANGE, GREEN))):
        ax.plot(errors[name], rows, marker, color=color, ms=7, label=wrap_label(name, 18))
    ax.set_yticks(rows, [wrap_label(name) for name in errors.index])
    ax.set(xlabel=label, ylim=(len(errors) - 0.4, -0.6))
    _use_log_scale(ax)
    ax.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def plot_convergence(histories: Mapping[str, ArrayLike], step: str, label: str) -> Figure:
    """Draw the best error so far. Where a name has several runs, draw their median and range."""
    figure, (ax,) = create_panels(height=3.2)
    for (name, history), line_style in zip(histories.items(), cycle(("-", "--", ":", "-."))):
        runs = np.atleast_2d(history)
        steps = np.arange(runs.shape[1])
        (line,) = ax.plot(steps, np.median(runs, axis=0), line_style, label=name)
        if get_model_color(name) != GREY:
            line.set_color(get_model_color(name))
        ax.fill_between(steps, runs.min(0), runs.max(0), color=line.get_color(), alpha=0.15, lw=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlabel=step, ylabel=label)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def plot_curves(table: pd.DataFrame, label: str) -> Figure:
    """Draw each column against the index."""
    figure, (ax,) = create_panels(height=3.2)
    for name, marker in zip(table, cycle("os^D")):
        ax.plot(table[name], marker=marker, label=name)
    ax.set(xlabel=table.index.name, ylabel=label, ylim=(0, None))
    ax.legend()
    return figure


def plot_fold_errors(errors: np.ndarray, label: str) -> Figure:
    """Draw the error in each fold, and their mean."""
    figure, (ax,) = create_panels(height=3)
    numbers = np.arange(1, len(errors) + 1)
    ax.bar_label(
        ax.bar(numbers, errors, color=GREEN), fmt="%.1f", label_type="center", color="white"
    )
    ax.axhline(errors.mean(), color=INK, linestyle="--", linewidth=1, label="Mean", zorder=0)
    ax.set(xlabel="Fold", ylabel=label, xticks=numbers)
    figure.legend(loc="outside upper center")
    return figure


def _use_log_scale(ax: Axes) -> None:
    """Make the x axis logarithmic, with few enough ticks that six-digit labels do not overlap."""
    ax.set(xscale="log", xlabel=f"{ax.get_xlabel()}, log scale")
    decades = np.ptp(np.log10(ax.get_xlim()))
    ticks = LogLocator(subs=(1,) if decades > 2.5 else (1, 3), numticks=6)
    ax.xaxis.set_major_locator(ticks if decades > 1 else MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
