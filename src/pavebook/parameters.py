"""Parse and validate notebook parameters, from `-p`, `papermill -p` or a `parameters` cell."""

import json
import math
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
import yaml

from pavebook.errors import UserError
from pavebook.wording import join_quoted

_COUNT_NAMES = """draws firefly_rows forest_draws max_trees n_evaluations n_fireflies n_generations
    n_hidden n_iterations n_particles n_seeds n_splits population_size
    reduced_repeats repeats resamples runs sizes swarm_rows time_limit""".split()  # noqa: SIM905
_AMOUNT_NAMES = ("age", "cycles", "design_confining", "design_deviator", "required")
# The minimum, the maximum and the type of each numeric parameter, or of each of its items.
_CONSTRAINTS: dict[str, tuple[float, float, type]] = {
    "seed": (0, 2**31 - 1, Integral),
    "folds": (2, math.inf, Integral),
    "air": (0, 100, Real),
    **dict.fromkeys(_COUNT_NAMES, (1, math.inf, Integral)),
    **dict.fromkeys(_AMOUNT_NAMES, (0, math.inf, Real)),
}
# The parameters that hold several values, each with an example of its type.
_COLLECTIONS = {"sizes": [1], "runs": {"": 1}, "tables": [""], "studies": [""]}


def validate_parameters(namespace: dict[str, Any]) -> None:
    """Validate the parameters in a notebook's `globals()`, which are defined before its `data`.

    A list or a dict that `papermill -p` passed as text is parsed in place.

    >>> validate_parameters({"seed": 0, "repeats": 0})
    Traceback (most recent call last):
    pavebook.errors.UserError: repeats must be an integer of at least 1; got 0.
    """
    for name, value in list(namespace.items()):
        if name == "data":  # When a cell is run again, later variables may reuse these names.
            break
        if name in _COLLECTIONS:
            namespace[name] = parse_parameter(name, format_parameter(value), _COLLECTIONS[name])
        elif name in _CONSTRAINTS:
            validate_number(name, value, *_CONSTRAINTS[name])


def validate_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, number_type: type = Real
) -> float:
    """Return `value` as a float, if it is a finite `number_type` from `low` to `high`."""
    is_number = isinstance(value, number_type) and not isinstance(value, bool)
    if is_number and low <= value <= high and abs(value) != math.inf:
        return float(value)
    expected = "an integer" if number_type is Integral else "a number"
    if high < math.inf:
        expected += f" from {low:.10g} to {high:.10g}"
    elif low > -math.inf:
        expected += f" of at least {low:.10g}"
    raise UserError(f"{name} must be {expected}; got {value!r}.")


def validate_number_mapping(
    name: str, value: Any, valid_keys: Collection[str], low: float = 0, high: float = math.inf
) -> dict[str, float]:
    """Return a parameter that maps some of `valid_keys`, in any case, to numbers.

    >>> validate_number_mapping("most", "{fly ash: 20}", ["Fly ash", "Slag"], 0, 100)
    {'Fly ash': 20.0}
    """
    keys = {key.casefold(): key for key in valid_keys}
    numbers = {}
    for key, number in parse_parameter(name, format_parameter(value), {"": -1.0}).items():
        if key.casefold() not in keys:
            raise UserError(f"{name} takes any of {join_quoted(valid_keys)}; got {key!r}.")
        numbers[keys[key.casefold()]] = validate_number(f"{key} in {name}", number, low, high)
    return numbers


def parse_list(value: Any) -> list[str]:
    """Return None, a scalar, a list or a list's text as a list of strings, without empty ones.

    >>> parse_list('["w/c", 28]'), parse_list("[a, b]"), parse_list(28.0), parse_list(None)
    (['w/c', '28'], ['a', 'b'], ['28'], [])
    """
    if isinstance(value, str) and (match := re.fullmatch(r"(?s)\s*\[(.*)\]\s*", value)):
        items = _load_yaml(value)
        is_flat = isinstance(items, list) and all(isinstance(item, str) for item in items)
        value = items if is_flat else match[1].split(",")
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = [] if value is None else [value]
    texts = [f"{item:.15g}" if isinstance(item, float) else str(item).strip() for item in value]
    return list(filter(None, texts))


def format_parameter(value: Any) -> str:
    """Return `value` as `-p` takes it. NumPy's numbers and arrays, and ranges, are accepted."""
    if isinstance(value, str):
        return value
    return json.dumps(np.asarray(value).tolist(), ensure_ascii=False, default=str)


def parse_parameter(name: str, text: str, default: Any) -> Any:
    """Convert `text` to the type of `default`, and validate it.

    >>> parse_parameter("sizes", "[1, 2]", [10]), parse_parameter("tune", "false", True)
    ([1, 2], False)
    """
    if isinstance(default, dict):
        if not isinstance(pairs := _load_yaml(text), dict):
            raise UserError(f"{name} must be {{name: value}} pairs; got {text!r}.")
        example = max(default.values(), default=0.0)
        return {key: parse_parameter(name, str(item), example) for key, item in pairs.items()}
    if isinstance(default, list | tuple):
        if not text.lstrip().startswith("[") or (default and not parse_list(text)):
            raise UserError(f"{name} must be a list of values in square brackets; got {text!r}.")
        example = max(default, default="")
        return [parse_parameter(name, item, example) for item in parse_list(text)]
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise UserError(f"{name} must be true or false; got {text!r}.")
        return text.lower() == "true"
    if not isinstance(default, int | float):
        return text
    # Without a constraint, an integer is a count and a float has the sign of its default.
    constraint: tuple[float, float, type] = (min(default, 1), math.inf, Integral)
    if isinstance(default, float):
        constraint = (-math.inf if default < 0 else 0, math.inf, Real)
    number: Any = text
    with suppress(ValueError):
        number = float(text)
        number = int(text)
    validate_number(name, number, *_CONSTRAINTS.get(name, constraint))
    return float(number) if isinstance(default, float) else number


def _load_yaml(text: str) -> Any:
    """Parse YAML with every scalar left as a string, so that "no" survives. None if invalid."""
    with suppress(yaml.YAMLError):
        return yaml.load(text, yaml.BaseLoader)
    return None
