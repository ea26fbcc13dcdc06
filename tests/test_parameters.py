import json
import re

import nbformat
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavebook.errors import UserError
from pavebook.parameters import parse_list, parse_parameter, validate_parameters
from pavebook.publishing.chapters import Chapter
from pavebook.publishing.parameters import set_parameters


def make_chapter(source, **options):
    cell = nbformat.v4.new_code_cell(source, metadata={"tags": ["parameters"]})
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata={"pavebook": options})
    return Chapter("a/b", notebook)


@pytest.mark.parametrize(
    ("text", "default", "value"),
    [
        ("false", True, False),
        ("True", False, True),
        ("12", 3, 12),
        ("010", 3, 10),
        ("-1", -1, -1),
        ("2", 0.5, 2.0),
        ("1e-3", 0.5, 0.001),
        ("[1, 2]", [10], [1, 2]),
        ("[1, 2.5]", (0.5, 1.0), [1.0, 2.5]),
        ("[0.5]", [1, 2.5], [0.5]),
        ("[WC, no, 1.10]", ["AC"], ["WC", "no", "1.10"]),
        ("{WC: 0.5}", {"AC": 1.0}, {"WC": 0.5}),
        ("{Water: 170}", {}, {"Water": 170.0}),
        ("no", "rbf", "no"),
    ],
)
def test_parse_parameter_converts_to_type_of_default(text, default, value):
    assert repr(parse_parameter("x", text, default)) == repr(value)


@pytest.mark.parametrize(
    ("name", "text", "default"),
    [
        *[("repeats", text, 3) for text in ("0", "-2", "2.5", "many", "true", "", "[3]", "{")],
        *[("width", text, 1.5) for text in ("nan", "inf", "-1", "1,5", "true")],
        *[("sizes", text, [10]) for text in ("5", "[]", "[1, x]", "[0]", "[1, 2")],
        ("tune", "maybe", True),
        ("mix", "3", {"WC": 0.5}),
        ("folds", "1", 5),
        ("seed", "-1", 0),
        ("seed", str(2**32), 0),
    ],
)
def test_parse_parameter_names_parameter_and_bad_value(name, text, default):
    with pytest.raises(UserError, match=f"{name} must be .*; got "):
        parse_parameter(name, text, default)


@given(st.lists(st.floats(0, 1e300), min_size=1))
def test_parse_parameter_preserves_floats(values):
    assert parse_parameter("x", json.dumps(values), [1.0]) == values


def test_set_parameters_overrides_quick_values_where_declared():
    first = make_chapter(
        "repeats = 9  # n = 9 hides it from papermill\nfolds = 5", quick={"folds": 2}
    )
    second = make_chapter("folds = 5\nseed = 1", quick={"folds": 3, "seed": 2})
    set_parameters([first, second], {"repeats": "4", "seed": "0"}, quick=True)
    assert first.parameters == {"folds": 2, "repeats": 4}
    assert second.parameters == {"folds": 3, "seed": 0}


def test_set_parameters_lists_valid_names_for_unknown_name():
    with pytest.raises(UserError, match="sead. The parameters are: folds, seed.$"):
        set_parameters(
            [make_chapter('data_file = "paper"\nseed = 0\nfolds = 5')], {"sead": "1"}, False
        )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("repeats", value) for value in (0, -1, 2.5, True, None, [3])],
        *[("folds", value) for value in ("5", 1)],
        *[("cycles", value) for value in (-5, float("nan"), float("inf"), "30")],
        *[("sizes", value) for value in ([], 5)],
        ("seed", 2**31),
        ("n_particles", 0),
        ("design_confining", -35.0),
    ],
)
def test_validate_parameters_names_parameter_and_value(name, value):
    with pytest.raises(UserError, match=rf"^{name} must be .*; got '?{re.escape(str(value))}'?\.$"):
        validate_parameters({name: value})


def test_validate_parameters_ignores_variables_defined_after_data():
    namespace = {"seed": 0, "data": None, "sizes": np.array([0.5]), "folds": []}
    validate_parameters(namespace)
    assert namespace["sizes"].tolist() == [0.5]


@pytest.mark.parametrize("namespace", [{"sizes": [10, 0]}, {"runs": {"modulus": 0}}])
def test_validate_parameters_checks_each_item(namespace):
    with pytest.raises(UserError, match="at least 1; got 0"):
        validate_parameters(namespace)


def test_validate_parameters_parses_papermill_text_and_ignores_other_names():
    namespace = {"sizes": "[10, 20]", "tables": "[yeh]", "seed": np.int64(0), "cycles": 0, "x": -1}
    validate_parameters(namespace)
    assert namespace == {"sizes": [10, 20], "tables": ["yeh"], "seed": 0, "cycles": 0, "x": -1}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, []),
        ("", []),
        ("[]", []),
        (28.0, ["28"]),
        ("a, b", ["a, b"]),
        (("a", 7), ["a", "7"]),
        ('["w/c", 28, "a, b"]', ["w/c", "28", "a, b"]),
        ("[no, 1.10, C:J]", ["no", "1.10", "C:J"]),
        ("[%FA, Age: days]", ["%FA", "Age: days"]),
    ],
)
def test_parse_list_keeps_items_as_text(value, expected):
    assert parse_list(value) == expected
