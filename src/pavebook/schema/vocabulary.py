"""What a header means, according to data/vocabulary.toml and the studies' additions."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cache
from typing import NamedTuple

from pavebook.resources import get_project_root
from pavebook.schema.units import get_dimension, split_unit

_DATA = get_project_root() / "data"
_FILES = [*sorted(_DATA.glob("studies/*.toml")), _DATA / "vocabulary.toml"]
_DOCUMENTS = [tomllib.loads(file.read_text("utf-8")) for file in _FILES]
_DAYS_PER_UNIT = {
    "h|hrs?|hours?": 1 / 24,
    "w|wks?|weeks?": 7,
    "mos?|mths?|months?": 30,
    "yrs?|years?": 365,
    "{days}": 1,
}
_SUGGESTED_BY_DIMENSION = {
    "time": "age",
    "force": "test_reading",
    "density": "ingredient",
    "temperature": "temperature",
}


class Kind(StrEnum):
    """What a quantity is to a model. The vocabulary's header explains each."""

    UNKNOWN = ""
    RESULT = auto()
    OUTCOME = auto()
    INPUT = auto()
    CONDITION = auto()
    LABEL = auto()
    UNUSED = auto()


@dataclass(frozen=True, eq=False)
class Quantity:
    """An entry of the vocabulary, which explains these fields."""

    name: str = ""
    meaning: str = ""
    role: Kind = Kind.UNKNOWN
    names: Sequence[str] = ()
    mentions: Sequence[str] = ()
    qualifiers: str = ""
    labels: str = ""
    units: Sequence[str] = ()
    ranges: dict[str, list[float]] = field(default_factory=dict)
    median: Sequence[float] = ()
    beside: Sequence[str] = ()
    unless: Sequence[str] = ()
    joins: str = ""
    is_categorical: bool = False
    is_amount: bool = False
    is_testable: bool = False
    needs_review: bool = False


QUANTITIES = {
    name: Quantity(name, **entry | {"role": Kind(entry["role"])})
    for document in _DOCUMENTS
    for name, entry in document.get("quantities", {}).items()
}
UNKNOWN = Quantity()
UNNAMED_RESULT = QUANTITIES["result"]  # for a header such as "28D"


class ParsedHeader(NamedTuple):
    """What distinguishes one column of results from another, and the remaining words."""

    age: float | None  # in days
    number: str  # of a replicate, or an age with no unit
    is_mean: bool
    shape: str
    stem: str


def get_quantity(name: str | None) -> Quantity:
    """Return the vocabulary's entry, or `UNKNOWN`."""
    return QUANTITIES.get(name or "", UNKNOWN)


def _strip_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).replace("ı", "i")


@cache
def normalize_words(text: str) -> str:
    """Reduce text to lower-case words.

    >>> normalize_words("σ_d"), normalize_words("f’c"), normalize_words("WaterCement")
    ('sigma d', 'fc', 'water cement')
    """
    text = _strip_accents(re.sub("[xX]\u0304", "mean", text))
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text).casefold()
    # A Windows encoding that has no σ saves it as a question mark.
    text = re.sub(r"σ|^\?(?=[3d])", " sigma ", re.sub("['’′`]", "", text))
    return " ".join(re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", re.sub(r"#(?= ?\d)", " no ", text)))


@cache
def compile_phrase(phrase: str) -> re.Pattern[str]:
    """Compile a phrase of the vocabulary, to be matched against normalised words."""
    while match := re.search(r"\{([a-z_]+)\}", phrase):
        phrase = phrase.replace(match[0], f"(?:{_DOCUMENTS[-1]['words'][match[1]]})")
    # A look-behind must keep its width, so its space is not optional.
    phrase = re.sub(r"(\(\?<![^)]*\))| \??", lambda m: m[1] or " ?", _strip_accents(phrase))
    return re.compile(rf"\b(?:{phrase})\b")


def contains_phrase(text: str, phrase: str) -> bool:
    """Whether a phrase such as "{mean}" is among the words of `text`."""
    return bool(compile_phrase(phrase).search(normalize_words(text)))


def matches_phrase(text: str, phrase: str) -> bool:
    """Whether a phrase matches all the words of `text`."""
    return bool(phrase and compile_phrase(phrase).fullmatch(normalize_words(text)))


def _remove_phrase(phrase: str, words: str) -> str:
    return " ".join(compile_phrase(phrase).sub(" ", words).split())


def parse_shape(text: str) -> str:
    """Return "cube" or "cylinder" if `text` names just one of them, or else ""."""
    shapes = [shape for shape in ("cube", "cylinder") if contains_phrase(text, f"{{{shape}}}")]
    return shapes[0] if len(shapes) == 1 else ""


@cache
def parse_header(header: str) -> ParsedHeader:
    """Take a result's header apart.

    >>> parse_header("fc_cube_28d_mpa")
    ParsedHeader(age=28.0, number='', is_mean=False, shape='cube', stem='fc')
    """
    words = normalize_words(split_unit(header)[0])
    age = None
    for unit, days in _DAYS_PER_UNIT.items():
        prefixed = r"|(?:days?|d|age) (?P<after>[\d.]+)" if days == 1 else ""
        if match := compile_phrase(rf"(?P<before>[\d.]+)\s(?:{unit}){prefixed}").search(words):
            age = float(match["before"] or match["after"]) * days
            words = " ".join(words.replace(match[0], " ", 1).split())
            break
    number = re.search(r"\b[\d.]+\b|(?<=\w\w )[a-f]$", words)
    if number:
        words = words[: number.start()] + words[number.end() :]
    stem = words if matches_phrase(words, "f cu") else _remove_phrase("{cube}|{cylinder}", words)
    return ParsedHeader(
        age,
        number[0] if number else "",
        contains_phrase(words, "{mean}"),
        parse_shape(words),
        _remove_phrase("{mean}|{result_filler}", stem),
    )


def parse_test_setting(header: str) -> str:
    """Return the part of a header that sets a condition, such as "3 cycles" or "soaked"."""
    words = normalize_words(re.sub(r"(?<=\d) ?%", " pct", header).replace("°", " deg "))
    matches = compile_phrase("{setting}").finditer(words)
    return " ".join(match[0].replace("un soaked", "unsoaked") for match in matches)


def _find_by_name(words: str) -> list[Quantity]:
    return [
        q
        for q in QUANTITIES.values()
        if q.names and compile_phrase("|".join(q.names)).fullmatch(words)
    ]


def find_partial_matches(header: str) -> list[Quantity]:
    """Return the quantities that a part of a header mentions, in the vocabulary's order."""
    stem = split_unit(header)[0]
    return [
        q for q in QUANTITIES.values() if q.mentions and contains_phrase(stem, "|".join(q.mentions))
    ]


@cache
def find_named_quantities(header: str) -> list[Quantity]:
    """Return the quantities of which a header is a whole name, whatever its unit.

    >>> [quantity.name for quantity in find_named_quantities("FA (kg/m3)")]
    ['fly_ash', 'fine_aggregate']
    """
    words = normalize_words(split_unit(header)[0])
    named = _find_by_name(words) or _find_by_name(_remove_phrase("{filler}", words))
    if named or not words:
        return list(dict.fromkeys(named))
    if not (stem := parse_header(header).stem):
        return [UNNAMED_RESULT]
    return [q for q in _find_by_name(stem) if q.role is Kind.RESULT or q.is_testable]


def match_header(header: str, unit: str = "") -> tuple[list[Quantity], bool]:
    """Return the quantities that a header in `unit` could hold, and whether it matches whole.

    >>> match_header("Crumb rubber")[1], match_header("Age of the moon")[1]
    (True, False)
    """
    dimension = get_dimension(unit)

    def filter_by_unit(quantities: list[Quantity]) -> list[Quantity]:
        return [q for q in quantities if not dimension or not q.units or dimension in q.units]

    if named := filter_by_unit(find_named_quantities(header)):
        return named, True
    words = normalize_words(split_unit(header)[0])
    mentioned = filter_by_unit(find_partial_matches(header))
    if mentioned and mentioned[0].qualifiers:
        phrase = "|".join([*mentioned[0].mentions, mentioned[0].qualifiers])
        return mentioned[:1], not _remove_phrase(phrase, words)
    if not mentioned and dimension in _SUGGESTED_BY_DIMENSION:
        return [QUANTITIES[_SUGGESTED_BY_DIMENSION[dimension]]], not words and len(header) > 1
    return mentioned[:1], False
