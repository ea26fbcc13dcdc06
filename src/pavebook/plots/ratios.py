"""A forest plot of RMSE ratios."""

import pandas as pd
from matplotlib.figure import Figure

from pavebook.plots.style import BLUE, GREY, INK, create_panels


def plot_rmse_ratios(ratios: pd.DataFrame) -> Figure:
    """Plot each `ratio` with its interval from `lower` to `upper`, on log axes centred on 1.

    The three index levels are the comparison (a row of panels), the validation scheme (a column of
    panels) and the dataset (a line of a panel). Each panel's last line is the pooled estimate.
    """
    panels = ratios.groupby(level=[0, 1], sort=False)
    figure, axes = create_panels(len(panels), ratios.index.levshape[1], height=2.2, sharey=True)
    for ax, ((comparison, scheme), rows) in zip(axes, panels, strict=True):
        names = rows.index.get_level_values(2)
        ax.axvline(1, color=GREY, linewidth=1)
        ax.hlines(names, rows["lower"], rows["upper"], color=BLUE)
        ax.plot(rows["ratio"][:-1], names[:-1], "o", color=BLUE)
        ax.plot(rows["ratio"][-1:], names[-1:], "D", color=INK)
        ax.set(xscale="log", xlabel=f"RMSE ratio, {scheme}", ylim=(len(names) - 0.4, -0.6))
        limit = max(rows["upper"].max(), 1 / rows["lower"].min()) ** 1.1
        ticks = [float(f"{limit**power:.2g}") for power in (-0.7, 0, 0.7)]
        ax.set(xlim=(1 / limit, limit), xticks=ticks)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
        if ax.get_subplotspec().is_first_col():
            ax.set_title(comparison, loc="left", weight="bold")
    return figure
