"""Predictions against measurements. The tables come from `analysis.validation`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pavebook.datasets.dataset import Dataset
from pavebook.plots.style import (
    GREY,
    INK,
    RED,
    add_unit,
    create_panels,
    get_model_color,
    set_shared_ylabel,
    wrap_label,
)

_PART_NAMES = {"train": "training", "test": "test"}


def plot_predicted_vs_measured(predictions: Mapping[str, pd.DataFrame], label: str) -> Figure:
    """Draw predicted against measured in a panel for each title, counting any points off scale."""
    count = len(predictions)
    size = 5 if max(map(len, predictions.values())) > 300 else 8
    columns = 2 if count == 4 else 3
    height = {1: 4.6, 2: 3.7, 3: 2.9, 4: 2.9}.get(count, 2.2)
    figure, axes = create_panels(count, columns, height, sharex=True, sharey=True)
    measured = pd.concat(predictions.values())["measured"]
    ends = np.array([measured.min(), measured.max()]) + np.ptp(measured) * np.array([-0.1, 0.1])
    for ax, (title, rows) in zip(axes, predictions.items(), strict=True):
        shown = rows[rows["predicted"].between(*ends)]
        color = get_model_color(rows["model"].iloc[0])
        ax.plot(shown["measured"], shown["predicted"], ".", color=color, ms=size, alpha=0.6, mew=0)
        ax.plot(ends, ends, "--", color=INK, linewidth=1)
        ax.set(title=wrap_label(title, 54 // min(count, columns)), xlim=ends, ylim=ends)
        if hidden_count := len(rows) - len(shown):
            ax.text(0.04, 0.92, f"{hidden_count} off scale", size="small", transform=ax.transAxes)
    figure.supxlabel(wrap_label(f"Measured {label}", 56))
    set_shared_ylabel(figure, f"Predicted {label}")
    return figure


def plot_parity(
    predictions: Mapping[str, pd.DataFrame], data: Dataset, metrics: pd.DataFrame
) -> Figure:
    """Draw `plot_predicted_vs_measured` with ±20% lines, and a row of `metrics` in each panel."""
    figure = plot_predicted_vs_measured(predictions, data.label(data.target))
    for ax, rmse, r2 in zip(figure.axes, metrics["RMSE"], metrics["R²"], strict=True):
        note = f"RMSE {data.amount(rmse)}\nR² {r2:z.2f}" if r2 > -100 else "R² below −100"
        ends = np.array(ax.get_xlim())
        ax.plot(ends, np.outer(ends, [0.8, 1.2]), ":", color=INK, linewidth=0.8)
        ax.text(0.98, 0.03, note, size=8, ha="right", transform=ax.transAxes)
        ax.locator_params(nbins=4)
    return figure


def plot_residuals(predictions: pd.DataFrame, data: Dataset) -> Figure:
    """Draw measured minus predicted against the prediction and any date, and as a histogram."""
    residuals = predictions["measured"] - predictions["predicted"]
    color = get_model_color(predictions["model"].iloc[0])
    columns = {f"Predicted {data.label(data.target)}": predictions["predicted"]}
    if data.dates is not None and predictions["row"].max() < len(data.y):  # Not external rows.
        columns["Date"] = data.dates[predictions["row"]]
    figure, axes = create_panels(len(columns) + 1, height=3, sharey=True)
    for ax, name in zip(axes, columns, strict=False):
        ax.plot(columns[name], residuals, ".", color=color, alpha=0.6, mew=0)
        ax.axhline(0, color=INK, linestyle="--", linewidth=1)
        ax.set_xlabel(wrap_label(name))
        ax.tick_params(axis="x", rotation=90 if name == "Date" else 0)
    axes[0].locator_params(axis="x", nbins=3)
    axes[-1].hist(residuals, bins=25, orientation="horizontal", color=color)
    axes[-1].set_xlabel("Predictions")
    set_shared_ylabel(figure, add_unit("Residual", data))
    return figure


def plot_scatter(predictions: pd.DataFrame, label: str) -> Figure:
    """Draw predicted against measured for each model and part, with a least-squares line."""
    cases = {
        f"{model}, {part_name}": rows
        for part, part_name in _PART_NAMES.items()
        for model, rows in predictions[predictions["part"] == part].groupby("model", sort=False)
    }
    figure = plot_predicted_vs_measured(cases, label)
    for ax, rows in zip(figure.axes, cases.values(), strict=True):
        slope, intercept = np.polyfit(rows["measured"], rows["predicted"], 1)
        ax.axline((0, intercept), slope=slope, color=INK, linewidth=1)
        ax.text(0.96, 0.05, f"slope {slope:.2f}", ha="right", transform=ax.transAxes)
    return figure


def plot_interval_bands(predictions: pd.DataFrame, label: str, max_rows: int = 150) -> Figure:
    """Draw evenly spaced rows in order of prediction, each with its interval and measurement."""
    rows = predictions.sort_values("predicted", kind="stable").iloc[
        :: math.ceil(len(predictions) / max_rows)
    ]
    figure, (ax,) = create_panels()
    x = np.arange(len(rows))
    inside = rows["measured"].between(rows["lower"], rows["upper"])
    ax.vlines(x, rows["lower"], rows["upper"], color="lightgrey", label="90% interval")
    ax.plot(x[inside], rows["measured"][inside], ".", color=INK, ms=4, label="Inside")
    ax.plot(x[~inside], rows["measured"][~inside], "x", color=RED, ms=5, label="Outside")
    ax.set(xlabel="Held-out rows, in order of prediction", ylabel=wrap_label(label, 30), xticks=[])
    limits = np.r_[0, 2 * rows["measured"]]
    ax.set_ylim(np.clip(ax.get_ylim(), limits.min(), limits.max()))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def plot_by_sample(predictions: pd.DataFrame, label: str, max_rows: int = 200) -> Figure:
    """Draw one model's prediction beside each of the first measurements, with the error below."""
    figure, axes = create_panels(2, columns=1, height=2.6, sharey=True)
    for ax, (part, rows) in zip(axes, predictions.groupby("part", sort=False), strict=True):
        shown = rows.head(max_rows)
        number = np.arange(1, len(shown) + 1)
        color = get_model_color(rows["model"].iloc[0])
        ax.plot(number, shown["measured"], "o", color=INK, ms=3.5, mfc="none", label="Measured")
        ax.plot(number, shown["predicted"], ".", color=color, ms=6, label="Predicted")
        ax.bar(number, shown["predicted"] - shown["measured"], color=RED, label="Error")
        first = f": the first {max_rows} of {len(rows)}" if len(rows) > max_rows else ""
        ax.set_xlabel(f"{_PART_NAMES[part].capitalize()} sample{first}")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    set_shared_ylabel(figure, label)
    return figure


def plot_taylor_diagram(predictions: pd.DataFrame, unit: str = "") -> Figure:
    """Draw a Taylor diagram: radius is standard deviation and angle is correlation.

    The distance to the measured point is then the RMSE left after removing any bias.
    """
    by_model = predictions.groupby("model", sort=False)
    points = {
        model: (np.arccos(rows["measured"].corr(rows["predicted"])), rows["predicted"].std(ddof=0))
        for model, rows in by_model
    }
    measured = next(iter(by_model))[1]["measured"].std(ddof=0)
    max_radius = 1.2 * max(measured, *(radius for _, radius in points.values()))
    ticks = np.array([0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99])
    if is_half := any(angle > np.pi / 2 for angle, _ in points.values()):
        ticks = np.array([-1, -0.8, -0.4, 0, 0.4, 0.8, 0.95])

    figure, (ax,) = create_panels(height=4.8, subplot_kw={"projection": "polar"})
    ax.set_xticks(np.arccos(ticks), [f"{tick:g}" for tick in ticks])
    ax.set(xlim=(0, np.arccos(ticks[0])), ylim=(0, max_radius))
    ax.set_yticks(
        [tick for tick in MaxNLocator(5).tick_values(0, max_radius) if tick <= max_radius]
    )
    angle, radius = np.meshgrid(
        np.linspace(0, np.arccos(ticks[0]), 80), np.linspace(0, max_radius, 80)
    )
    distance = np.abs(radius * np.exp(1j * angle) - measured)
    ax.clabel(ax.contour(angle, radius, distance, 5, colors=GREY, linestyles=":"), fontsize=8)
    ax.plot(0, measured, "*", color=INK, ms=14, label="Measured", clip_on=False)
    for number, (model, point) in enumerate(points.items()):
        ax.plot(
            *point,
            "os^Dv"[number % 5],
            color=get_model_color(model),
            ms=8,
            label=wrap_label(model, 18),
        )
    ax.grid(alpha=0.4)
    tilt, offset, middle = (0, 1.25, 0) if is_half else (-45, 1.15, 0.5)
    centered: dict[str, Any] = {"ha": "center", "va": "center"}
    ax.text(np.radians(90 + tilt), offset * max_radius, "Correlation", rotation=tilt, **centered)
    radius_label = f"Standard deviation ({unit})" if unit else "Standard deviation"
    ax.annotate(
        radius_label, (0, middle * max_radius), (0, -28), textcoords="offset points", **centered
    )
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def plot_violins(predictions: pd.DataFrame, label: str) -> Figure:
    """Draw the distribution of the measurements and of each model's predictions."""
    by_model = dict(list(predictions.groupby("model", sort=False)))
    values = {"Measured": next(iter(by_model.values()))["measured"].to_numpy()}
    values |= {model: rows["predicted"].to_numpy() for model, rows in by_model.items()}
    figure, (ax,) = create_panels()
    palette = {name: get_model_color(name) for name in values} | {"Measured": "lightgrey"}
    sns.violinplot(values, palette=palette, cut=0, linewidth=0.8, saturation=1, ax=ax)
    ax.set_xticks(range(len(values)), [wrap_label(name, 72 // len(values)) for name in values])
    ax.set_ylabel(wrap_label(label, 36))
    return figure
