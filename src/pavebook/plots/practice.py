"""Figures for a modulus test and for planning trial mixes."""

import numpy as np
import pandas as pd
from matplotlib import cm, colormaps, colors
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pavebook.plots.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    create_panels,
    get_model_color,
    wrap_label,
)

MODEL_COLOR = get_model_color("Hierarchical GP")
VERDICT_COLORS = {"passes": "#9CC8E1", "falls short": "white", "outside the data": "#D0D0D0"}


def plot_stress_fits(readings: pd.DataFrame) -> Figure:
    """Plot each `specimen`'s `Mr` and `fitted` against `σd`, with a line for each `σ3`."""
    specimens = readings.groupby("specimen", sort=False)
    figure, axes = create_panels(
        specimens.ngroups, 2, height=3.6 if specimens.ngroups == 1 else 2.7
    )
    colormap = colors.ListedColormap(colormaps["viridis"](np.linspace(0, 0.85, 64)))
    scale = cm.ScalarMappable(
        colors.Normalize(readings["σ3"].min(), readings["σ3"].max()), colormap
    )
    for ax, (name, rows) in zip(axes, specimens, strict=True):
        rows = rows.sort_values("σ3")
        # A measured cell pressure varies slightly about its nominal level.
        for _, level in rows.groupby((rows["σ3"].diff() > 0.03 * rows["σ3"].max()).cumsum()):
            color = scale.to_rgba(level["σ3"].mean())
            level = level.sort_values("σd")
            ax.plot(level["σd"], level["Mr"], "o", level["σd"], level["fitted"], color=color, ms=4)
        ax.set_title(wrap_label(name, 30))
    figure.supxlabel("Deviator stress, σd (kPa)")
    figure.supylabel("Resilient modulus (MPa)")
    figure.colorbar(scale, ax=axes, label="Confining pressure, σ3 (kPa)", aspect=30)
    return figure


def plot_weathering(curve: pd.DataFrame, untested: pd.DataFrame, measured: pd.Series) -> Figure:
    """Plot the band after a 0-cycle test and without one. All three are indexed by cycles."""
    figure, (ax,) = create_panels(height=4)
    band = {"color": MODEL_COLOR, "alpha": 0.18, "lw": 0, "label": "90% interval"}
    ax.fill_between(curve.index, curve["lower"], curve["upper"], **band)
    ax.plot(curve["predicted"], color=MODEL_COLOR, label="Predicted")
    ax.plot(untested[["lower", "upper"]], ":", color=GREY, label=["Interval with no test", None])
    for is_uncycled, face, label in ((True, INK, "0-cycle test"), (False, "white", "Held back")):
        if len(points := measured[(measured.index == 0) == is_uncycled].dropna()):
            ax.plot(points, "o", color=INK, mfc=face, label=label)
    ax.set(xlabel="Wet-dry cycles", ylabel="Resilient modulus (MPa)", ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def plot_design_chart(charts: dict[str, pd.DataFrame], trials: pd.DataFrame) -> Figure:
    """Shade each chart's `verdict` over `Recycled share` and `W/B`. The last shows the trials."""
    figure, axes = create_panels(len(charts), height=4.2, sharey=True)
    for ax, (title, chart) in zip(axes, charts.items(), strict=True):
        coded = chart.assign(code=chart["verdict"].map(list(VERDICT_COLORS).index))
        grid = coded.pivot(index="W/B", columns="Recycled share", values=["code", "lower"])
        x = grid["code"].columns.to_numpy()
        y = grid.index
        fills = colors.ListedColormap(list(VERDICT_COLORS.values()))
        x_edges = np.r_[x[0] - 1, (x[1:] + x[:-1]) / 2, x[-1] + 1]
        ax.pcolormesh(
            x_edges, np.r_[y - 0.005, y[-1] + 0.005], grid["code"], cmap=fills, vmin=0, vmax=2
        )
        if min(len(x), len(y)) > 1 and chart["lower"].nunique() > 1:
            contours = ax.contour(x, y, grid["lower"], 7, colors=GREY, linewidths=0.7)
            ax.clabel(contours, fontsize=9, colors=INK)
        ax.set(title=title, xlabel="Recycled share (%)")
    axes[0].set_ylabel("Water-binder ratio")
    patches = [
        Patch(fc=fill, ec=GREY, label=name.capitalize()) for name, fill in VERDICT_COLORS.items()
    ]
    lines = [Line2D([], [], color=GREY, lw=0.7, label="Lower bound (MPa)")]
    if len(trials):
        style = {"color": INK, "clip_on": False, "label": "Trial"}
        lines += axes[-1].plot("Recycled share", "W/B", "D", data=trials, **style)
    figure.legend(handles=[*patches, *lines], loc="outside lower center", ncols=3)
    return figure


def plot_pareto_front(passing: pd.DataFrame, front: pd.Index) -> Figure:
    """Plot each passing mix's `Carbon` against its `Cost`, and join those on the `front`."""
    figure, (ax,) = create_panels()
    best = passing.loc[front]
    ax.scatter(passing["Cost"], passing["Carbon"], 6, GREY, alpha=0.4, lw=0, label="Passes")
    ax.plot(best["Cost"], best["Carbon"], ".-", color=BLUE, label="Pareto front")
    extremes = ((0, "o", ORANGE, "Cheapest"), (-1, "s", GREEN, "Lowest carbon"))
    for index, marker, color, label in extremes:
        style = {"ms": 11, "mfc": "none", "mew": 2, "color": color, "label": label}
        ax.plot(best["Cost"].iloc[index], best["Carbon"].iloc[index], marker, **style)
    ax.set(xlabel="Cost of materials for 1 m³", ylabel="Carbon (kg CO₂e/m³)")
    figure.legend(loc="outside lower center", ncols=4)
    return figure
