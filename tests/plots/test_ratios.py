import pandas as pd
import pytest

from pavebook.plots.ratios import plot_rmse_ratios


def make_ratios():
    levels = [["B / C", "A / C"], ["random", "grouped"], ["Soils", "Cubes", "Pooled"]]
    ratio = pd.Series(range(1, 13), pd.MultiIndex.from_product(levels), float)
    return pd.DataFrame({"ratio": ratio, "lower": ratio / 2, "upper": ratio * 3})


def test_plot_rmse_ratios_keeps_the_order_of_comparisons_schemes_and_datasets():
    axes = plot_rmse_ratios(make_ratios()).axes
    assert [ax.get_title("left") for ax in axes] == ["B / C", "", "A / C", ""]
    assert [ax.get_xlabel() for ax in axes] == ["RMSE ratio, random", "RMSE ratio, grouped"] * 2
    assert [label.get_text() for label in axes[0].get_yticklabels()] == ["Soils", "Cubes", "Pooled"]
    assert axes[0].yaxis_inverted()


def test_plot_rmse_ratios_draws_each_estimate_on_its_interval():
    ax = plot_rmse_ratios(make_ratios()).axes[1]
    reference, datasets, pooled = ax.lines
    assert list(reference.get_xdata()) == [1, 1]
    assert datasets.get_xydata().tolist() == [[4, 0], [5, 1]]
    assert pooled.get_xydata().tolist() == [[6, 2]]
    intervals = [segment.tolist() for segment in ax.collections[0].get_segments()]
    assert intervals == [[[2, 0], [12, 0]], [[2.5, 1], [15, 1]], [[3, 2], [18, 2]]]
    assert ax.get_xscale() == "log"


def test_plot_rmse_ratios_centres_each_panel_on_one_and_clips_no_interval():
    ax = plot_rmse_ratios(make_ratios()).axes[1]
    left, right = ax.get_xlim()
    assert left * right == pytest.approx(1)
    assert right > 18
