"""The figure digest sees a change in the plotted data, and tolerates rounding errors."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from pavebook.plots.digest import compute_figure_digest
from tests.output_comparison import compare_text

PLOTTERS = {
    "line": lambda axes, x, y: axes.plot(x, y),
    "scatter": lambda axes, x, y: axes.scatter(x, y),
    "bar": lambda axes, x, y: axes.bar(x, y),
    "band": lambda axes, x, y: axes.fill_between(x, y, y + 1),
    "segments": lambda axes, x, y: axes.vlines(x, 0, y),
    "mesh": lambda axes, x, y: axes.pcolormesh(y.reshape(5, -1)),
    "image": lambda axes, x, y: axes.imshow(y.reshape(5, -1)),
}
X, Y = np.random.default_rng(0).normal(100, 10, (2, 30))


def compute_digest(kind, x, y):
    figure = Figure()
    PLOTTERS[kind](figure.add_subplot(), x, y)
    return compute_figure_digest(figure)


def test_compute_figure_digest_matches_hand_calculation():
    # The standardized x are -1 and 1, so the checksum is (sin 4 - sin 1) / sqrt(2) = -1.130.
    digest = compute_digest("line", [1, 3, np.nan], [50, -20, 7])
    assert digest == "2 points, x 1.00e+00 to 3.00e+00 (-1.130), y -2.00e+01 to 5.00e+01 (1.130)"


@pytest.mark.parametrize("kind", PLOTTERS)
def test_compute_figure_digest_changes_with_pairing_sign_scale_and_offset(kind):
    expected = compute_digest(kind, X, Y)
    for y in (np.random.default_rng(1).permutation(Y), -Y, 1.05 * Y, Y + 5):
        assert not compare_text(expected, compute_digest(kind, X, y))


def test_compute_figure_digest_changes_with_order_of_line():
    order = np.argsort(X)
    sorted_digest = compute_digest("line", X[order], Y[order])
    assert not compare_text(compute_digest("line", X, Y), sorted_digest)


@pytest.mark.parametrize("kind", PLOTTERS)
@pytest.mark.parametrize("y", [Y, np.full(30, 0.3), np.zeros(30)], ids=["varied", "flat", "zero"])
def test_compute_figure_digest_tolerates_rounding_errors(kind, y):
    noise = np.random.default_rng(1).normal(0, 1e-12, len(y))
    assert compare_text(compute_digest(kind, X, y), compute_digest(kind, X, y + noise))
