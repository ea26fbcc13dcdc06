"""Summarize the numbers in a figure as text, which the notebook tests can compare."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike


def compute_figure_digest(figure: Figure) -> str:
    """Return each panel's point count, and the range and checksum of its x and of its y."""
    panels = [_collect_points(axes) for axes in figure.axes]
    return "; ".join(
        f"{len(points)} points, x {_summarize_values(points[:, 0])}, "
        f"y {_summarize_values(points[:, 1])}"
        for points in panels
        if len(points)
    )


def _collect_points(axes: Axes) -> np.ndarray:
    """Return the finite points of `axes` in drawing order, with shape (point_count, 2)."""
    parts = [line.get_xydata() for line in axes.lines]
    parts += [bar.get_bbox().get_points() for bar in axes.patches if isinstance(bar, Rectangle)]
    parts += [_enumerate_cells(image.get_array()) for image in axes.images]
    for artist in axes.collections:
        if isinstance(artist, PathCollection):
            parts.append(artist.get_offsets())
        elif isinstance(artist, QuadMesh):
            parts.append(_enumerate_cells(artist.get_array()))
        else:
            parts += [path.vertices for path in artist.get_paths()]
    points = np.vstack([np.empty((0, 2)), *parts], dtype=float, casting="unsafe")
    return points[np.isfinite(points).all(axis=1)]


def _enumerate_cells(cells: ArrayLike | None) -> np.ndarray:
    """Return an (index, value) point for each cell of a heat map. Masked cells become NaN."""
    values = np.ma.asarray(cells, float).filled(np.nan).ravel()
    return np.column_stack([np.arange(len(values)), values])


def _summarize_values(values: np.ndarray) -> str:
    """Return the range of `values`, and a checksum that depends on their order.

    The checksum is a pseudo-random projection of the standardized values. Unlike a hash it is
    continuous, so a rounding error moves at most its last digit.
    """
    weights = np.sin(np.arange(1.0, len(values) + 1) ** 2) / np.sqrt(len(values))
    scale = values.std() + 1e-6 * (1 + abs(values.mean()))  # Constant values have a std near 0.
    checksum = weights @ (values - values.mean()) / scale
    return f"{values.min():z.2e} to {values.max():z.2e} ({checksum:z.3f})"
