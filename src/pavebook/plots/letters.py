"""Panel letters, by which a paper refers to the parts of a figure."""

from collections.abc import Iterable
from string import ascii_lowercase

from matplotlib.figure import Figure


def add_panel_letters(figure: Figure, letters: Iterable[str] = ascii_lowercase) -> Figure:
    """Prefix each panel's title with one of `letters`, align it left, and return `figure`."""
    for ax, letter in zip(figure.axes, letters, strict=False):
        ax.set_title(f"({letter}) {ax.get_title()}", loc="left", size="medium")
        ax.set_title("")
    return figure
