"""What an animation's frames hold. tests/browser/test_sliders.py plays them."""

import base64
import io
import json
import re

import numpy as np
from matplotlib.image import imread

from pavebook.plots.animation import animate_search, plot_landscape

BOUNDS = [(0, 10), (100, 200)]
LABELS = ("x", "y", "Cost")


def compute_distance(positions):
    return np.hypot(positions[:, 0] - 2, (positions[:, 1] - 170) / 10)


def render_frames(history):
    """Return the background image, and each frame's lines, markers, star and cost as numbers."""
    html = animate_search(compute_distance, BOUNDS, history, LABELS)
    image = imread(io.BytesIO(base64.b64decode(re.search(r'base64,(.*?)"', html)[1])))
    assert f'viewBox="0 0 {image.shape[1]} {image.shape[0]}"' in html
    frames = json.loads(re.search(r'json">(.*)</script>', html)[1])["frames"]
    return image, [[*map(parse_svg_points, frame[:3]), float(frame[3])] for frame in frames]


def parse_svg_points(path):
    return [(int(x), int(y)) for x, y in re.findall(r"[ML(](\d+) (\d+)", path)]


def test_plot_landscape_lowest_contour_contains_the_minimum():
    ax, colorbar = plot_landscape(compute_distance, BOUNDS, LABELS).axes
    lowest_contour = ax.collections[0].get_paths()[0]
    assert lowest_contour.contains_point((2, 170))
    assert not lowest_contour.contains_point((7, 120))
    assert (ax.get_xlabel(), ax.get_ylabel(), colorbar.get_ylabel()) == LABELS


def test_animate_search_aligns_markers_with_the_contour_plot():
    image, [(_, [(x, y)], _, _)] = render_frames([[(2, 170)]])
    rows, columns = np.nonzero((image[:, : 3 * x] == image[y, x]).all(axis=2))
    assert image[y, x, :3].sum() < 1
    assert np.hypot(np.median(columns) - x, np.median(rows) - y) < 3


def test_animate_search_joins_iterations_and_tracks_the_best_position():
    _, frames = render_frames([[(5, 170)], [(3, 170)], [(8, 170)]])
    lines, markers, stars, costs = zip(*frames, strict=True)
    assert lines == (markers[0] * 2, markers[0] + markers[1], markers[1] + markers[2])
    assert stars == (markers[0], markers[1], markers[1])
    assert costs == (3, 1, 1)
