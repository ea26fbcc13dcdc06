"""HTML for generated pages. Text passed through here cannot become markup or maths."""

import re
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader


def wrap_raw_html(html: str) -> str:
    """Wrap `html` in a directive that the Markdown parser does not interpret."""
    return f"```{{raw}} html\n{' '.join(html.splitlines())}\n```\n"


def render_box(kind: str, html: str) -> str:
    """Wrap `html` in a styled element that MathJax ignores."""
    return f'<div class="pavebook-{kind} tex2jax_ignore mathjax_ignore">{html}</div>'


def render_caption(text: str) -> str:
    """Return the caption of a table or a figure."""
    return f'<p class="pavebook-caption">{escape(text)}</p>'


def make_anchor(*words: str) -> str:
    """Return the element id of a table, figure or ledger row.

    >>> make_anchor("modulus", "Table 2", "KELM, train: r²")
    'modulus-table-2-kelm-train-r²'
    """
    return "-".join(re.findall(r"\w+", " ".join(words).lower()))


def render_template(name: str, /, **variables: Any) -> bytes:
    """Render a file of `templates/` as UTF-8, with every variable escaped."""
    return _ENVIRONMENT.get_template(name).render(variables).encode()


def load_macros(name: str) -> Any:
    """Return a file of `templates/` as a module whose functions are its macros."""
    return _ENVIRONMENT.get_template(name).module


_ENVIRONMENT = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
_ENVIRONMENT.filters["raw_html"] = wrap_raw_html
_ENVIRONMENT.globals |= {"make_anchor": make_anchor, "ord": ord}
