"""The numbers behind the figures."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pavebook import Dataset, load_dataset
from pavebook.plots import effects, fit, overview, scores
from pavebook.plots.digest import compute_figure_digest

data = load_dataset("strength", "example")
measured = np.array([10.0, 20, 30, 60])
one_part = {"model": "KELM", "measured": measured, "predicted": [12.0, 25, 28, 45]}
tested = pd.DataFrame({**one_part, "part": "test"})
predictions = pd.concat([tested.assign(part="train", predicted=2 * measured), tested])


def test_plot_scatter_fits_predicted_on_measured():
    train, test = fit.plot_scatter(predictions, "Mr").axes
    assert train.texts[-1].get_text() == "slope 2.00"
    assert (*train.lines[2].get_xy1(), train.lines[2].get_slope()) == pytest.approx((0, 0, 2))
    assert test.lines[0].get_xydata()[-1].tolist() == [60, 45]
    assert train.texts[0].get_text() == "1 off scale"


def test_plot_interval_bands_marks_results_outside_their_interval():
    (ax,) = fit.plot_interval_bands(tested.assign(lower=5, upper=50), "Mr").axes
    assert len(ax.collections[0].get_segments()) == 4
    assert ax.lines[-1].get_ydata().tolist() == [60]


def test_plot_by_sample_draws_errors_as_bars():
    bars = fit.plot_by_sample(predictions, "CS").axes[1].patches
    assert [bar.get_height() for bar in bars] == [2, 5, -2, -15]


@pytest.mark.parametrize("sign", [1, -1])
def test_plot_taylor_diagram_distance_is_the_centered_rmse(sign):
    rows = tested.assign(predicted=sign * tested["predicted"])
    (ax,) = fit.plot_taylor_diagram(rows).axes
    (_, reference), (angle, radius) = (line.get_xydata()[0] for line in ax.lines)
    distance = abs(radius * np.exp(1j * angle) - reference)
    assert distance == pytest.approx(np.std(rows["predicted"] - measured))
    assert angle <= ax.get_xlim()[1]


def test_plot_violins_span_their_values():
    bodies = fit.plot_violins(tested, "Mr").axes[0].collections
    heights = [body.get_paths()[0].vertices[:, 1] for body in bodies[:2]]
    assert [(h.min(), h.max()) for h in heights] == [(10, 60), (12, 45)]


def test_overview_plots_hold_the_counts_and_correlations():
    counts = [
        sum(bar.get_height() for bar in ax.patches) for ax in overview.plot_histograms(data).axes
    ]
    assert counts == [len(data.y)] * 10
    cells = overview.plot_correlations(data).axes[0].collections[0].get_array()
    assert cells[-1, 0] == pytest.approx(np.corrcoef(data.y, data.X["WC"])[0, 1])


def test_bar_and_curve_plots_show_medians():
    runs = np.array([[9.0, 1], [8, 2], [1, 6]])
    (ax,) = effects.plot_importance({"m": pd.DataFrame(runs, columns=["a", "b"])}, "").axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a"]
    assert [bar.get_width() for bar in ax.patches] == [2, 8]
    assert scores.plot_convergence({"m": runs}, "", "").axes[0].lines[0].get_ydata().tolist() == [
        8,
        2,
    ]
    by_model = pd.DataFrame(runs, columns=["a", "b"]).unstack()
    assert [bar.get_width() for bar in scores.plot_repeats(by_model, "").axes[0].patches] == [8, 2]
    (ax,) = effects.plot_sensitivity({"WC": pd.DataFrame(runs.T, [0.3, 0.6])}, data, "m").axes
    assert ax.lines[0].get_xydata().tolist() == [[0.3, 8], [0.6, 2]]


def test_figure_digest_changes_with_the_data():
    errors = np.array([3.0, 4.0])
    assert compute_figure_digest(scores.plot_fold_errors(errors, "")) != compute_figure_digest(
        scores.plot_fold_errors(errors * 1.2, "")
    )
    inverse = Dataset(data.X[["WC"]], 1 / data.y, None, "", "user", "")
    direct = Dataset(data.X[["WC"]], data.y, None, "", "user", "")
    assert compute_figure_digest(overview.plot_correlations(direct)) != compute_figure_digest(
        overview.plot_correlations(inverse)
    )


def test_plot_histograms_draws_a_header_with_dollar_signs_as_text():
    X = data.X[["WC", "AC"]].set_axis([r"$\frac{$ cost", "x" * 300], axis=1)
    figure = overview.plot_histograms(Dataset(X, data.y, None, "strength", "user", ""))
    figure.savefig(io.BytesIO())
    assert figure.axes[0].get_xlabel() == r"$\frac{$ cost"
    assert len(figure.axes[1].get_xlabel()) < 80


def test_score_plots_draw_more_series_than_markers():
    table = pd.DataFrame(np.arange(1.0, 19).reshape(3, 6), columns=list("abcdef"))
    figures = [scores.plot_curves(table, ""), scores.plot_cv_errors(table, "")]
    figures.append(scores.plot_convergence(table.to_dict("list"), "", ""))
    assert [len(figure.axes[0].lines) for figure in figures] == [6, 6, 6]


def test_set_shared_ylabel_fits_one_row_of_panels():
    X = pd.DataFrame({"a": [1.0, 2], "b": [2.0, 1], "c": [3.0, 5]})
    y = pd.Series([100.0, 200], name="Unconfined compressive strength (kPa)")
    figure = overview.plot_target_vs_inputs(Dataset(X, y, None, "", "user", "a.csv"))
    figure.savefig(io.BytesIO())
    (label,) = figure.texts
    assert label.get_text().split() == y.name.split()
    assert label.get_window_extent().height < figure.bbox.height


def test_plot_parity_draws_lines_at_20_percent():
    (ax,) = fit.plot_parity({"KELM": tested}, data, pd.DataFrame({"RMSE": [8], "R²": 0.5})).axes
    slopes = [line.get_ydata()[-1] / line.get_xdata()[-1] for line in ax.lines[1:]]
    assert slopes == pytest.approx([1, 0.8, 1.2])
    assert ax.texts[0].get_text() == "RMSE 8.00 MPa\nR² 0.50"


def test_plot_residuals_adds_a_panel_for_dates():
    rows = tested.assign(row=range(4))
    dated = replace(data, dates=pd.Series(pd.date_range("2025-01-01", periods=len(data.y))))
    assert len(fit.plot_residuals(rows, data).axes) == 2
    ax = fit.plot_residuals(rows, dated).axes[1]
    assert ax.get_xlabel() == "Date"
    assert ax.lines[0].get_ydata().tolist() == [-2, -5, 2, 15]
