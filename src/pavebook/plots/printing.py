"""Redraw a figure for a journal."""

import io

import matplotlib as mpl
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

COLUMN_WIDTH_INCHES = 90 / 25.4
FONT_SIZE_POINTS = 7.5


def render_pdf(figure: Figure) -> bytes:
    """Return a vector PDF: one column wide for a single plain panel, and otherwise two.

    The figure is resized in place.
    """
    scale = FONT_SIZE_POINTS / mpl.rcParams["font.size"]
    axes, *other_axes = figure.axes
    has_text_ticks = any(label.get_text()[:1].isalpha() for label in axes.get_xticklabels())
    if other_axes or has_text_ticks or axes.name == "polar":
        figure.set_size_inches(2 * COLUMN_WIDTH_INCHES, figure.get_figheight() * 0.9)
    else:
        figure.set_size_inches(COLUMN_WIDTH_INCHES, figure.get_figheight() * scale)
    for artist in set(figure.findobj()):
        if isinstance(artist, Text):
            artist.set_fontsize(max(6, float(artist.get_fontsize()) * scale))
        elif isinstance(artist, Line2D):
            artist.set(ms=artist.get_markersize() * scale, lw=artist.get_linewidth() * scale)
        elif isinstance(artist, Collection):
            artist.set_rasterized(False)  # A colour bar is rasterised by default.
    file = io.BytesIO()
    with mpl.rc_context({"pdf.fonttype": 42}):  # Publishers reject the default Type 3 fonts.
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()
