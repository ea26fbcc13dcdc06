"""Find a unit in a header, and convert between units."""

import re
import tomllib
from functools import cache
from typing import NamedTuple

from pavebook.resources import get_project_root


class Unit(NamedTuple):
    """A dimension, the unit's size within it, and a regular expression for its spellings."""

    dimension: str
    size: float
    pattern: str


_ENTRIES = tomllib.loads((get_project_root() / "data/units.toml").read_text("utf-8"))
UNITS = {name: Unit(*entry) for name, entry in _ENTRIES.items()}
_ATTACHED = (
    r"(?:^|(?<=[(\[])|(?<=age[ _,/])|(?<=age, )|(?<=time[ _,/])|(?<=period[ _,/])"
    r"|(?<=duration[ _,/])|(?<=curing[ _,/])|(?<=[ _(][ie]n[ _]))"
)
_ANY_UNIT = "|".join(f"({unit.pattern})" for unit in UNITS.values()).replace(
    "{attached}", _ATTACHED
)
_UNIT = re.compile(rf"(?:(?<![^\W\d_])|(?=%))(?:{_ANY_UNIT})(?:(?![^\W_])|(?<=%))", re.IGNORECASE)
# The unit in "Mr at 41 kPa" or "CBR 2.5 mm" belongs to a test setting, not to the column.
_SETTING_PREFIX = re.compile(r"(?:=|@|\bat) ?[\d.,]+ ?$|(?:^|[^\d_] \(?)\d+[.,]\d+ ?$")
# A scale factor or an operator beside a known unit makes it part of an unknown one.
_COMPOUND = re.compile(
    r"(?:10\^? ?[-−⁻]?[\d²³⁴⁶⁹]|\b1?000|[×*] ?[\d,.]+|\de\d|\([^/)]*[\w²³]/) ?\0"
    r"|\0 ?(?:[/^×*·√]|x ?\d)"
)


@cache
def split_unit(header: str) -> tuple[str, str]:
    """Return a header without its unit, and the unit's name in `UNITS`.

    The unit is "" if there is none, and "?" if it is only partly understood.

    >>> split_unit("Density (g/cc)"), split_unit("Age in hours"), split_unit("Mr (×10³ MPa)")[1]
    (('Density', 'g/cm³'), ('Age in', 'hours'), '?')
    """
    matches = [m for m in _UNIT.finditer(header) if not _SETTING_PREFIX.search(header[: m.start()])]
    if not matches:
        return header, ""
    match = matches[-1]
    remainder = header[: match.start()] + "\0" + header[match.end() :]
    stem = re.sub(r"\(\s*\)|\[\s*\]", "", remainder.replace("\0", "")).strip(" _,/")
    if _COMPOUND.search(remainder):
        return re.sub(r"[(\[].*", "", stem).strip() or stem, "?"
    return stem, list(UNITS)[(match.lastindex or 1) - 1]


def parse_unit(text: str) -> str:
    """Return the unit's name if `text` is a unit and nothing else, or else ""."""
    stem, unit = split_unit(text)
    return "" if stem else unit


def get_dimension(unit: str | None) -> str:
    """Return what a unit measures, or "" if it is not known."""
    return UNITS[unit].dimension if unit in UNITS else ""


def get_conversion_factor(unit: str | None, target_unit: str | None) -> float | None:
    """Return the factor from `unit` to `target_unit`, or None. A ratio's unit is "".

    >>> get_conversion_factor("MPa", "kPa"), get_conversion_factor("%", "")
    (1000.0, 0.01)
    """
    source = UNITS.get(unit or "")
    target = UNITS.get(target_unit or "kg/kg")
    if source and target and source.dimension == target.dimension:
        return source.size / target.size
    return 1.0 if unit == target_unit else None
