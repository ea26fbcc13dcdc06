"""The lessons' answer checks, run as a student copy runs them."""

import re
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest

from pavebook import Page, load_dataset
from pavebook.publishing.chapters import has_tag, read_chapter
from pavebook.resources import get_project_root
from pavebook.teaching.exercises import Checks, get_solution_sources, make_student_cells

LESSONS = {
    path.stem: read_chapter(path)
    for path in sorted((get_project_root() / "notebooks" / "methods").glob("*.ipynb"))
    if path.stem != "assignment"
}
NUMERIC_TYPES = (int, float, list, np.ndarray, pd.Series, pd.DataFrame)
# Right answers that are calculated independently of the solutions, by lesson and exercise.
INDEPENDENT_ANSWERS = {
    "1-materials": {
        1: "3490",
        2: "200 * np.exp(10 * rate)",
        3: "[A / B ** (200 / 350), A / B**0.5]",
    },
    "2-elm": {
        1: "[unscale_target(1 / (1 + np.exp(-1.25 * w - b)) @ np.linalg.lstsq(H, y)[0]),"
        " unscale_target((ridge.fit(u, v).predict([[1.5]]) + 1) / 2)]",
    },
    "3-swarm": {1: "(34, 134)"},
    "4-forests": {1: "[62, 152.5, 224]"},
    # The expected maxima of 5, 50 and 500 standard normal values, from Tippett's table.
    "5-firefly": {1: "[100, 77.9, 0.06]", 3: "6 - 0.3 * np.array([1.163, 2.249, 3.037])"},
    "6-judging": {1: "[1, r2_score(y, 1000 * y)]"},
    "7-interpreting": {2: "100 * np.mean(X['AC'] > 2.4)"},
    "8-uncertainty": {1: "[28.1, 31.9, 32.6, 33.2, 33.7]"},
}


@pytest.fixture(autouse=True)
def mock_page_output():
    """Restore joblib's backend, which a lesson may set, and skip rendering."""
    methods = dict.fromkeys(["say", "table", "figure"], mock.DEFAULT)
    with joblib.parallel_config(backend="sequential"), mock.patch.multiple(Page, **methods):
        yield


@pytest.fixture
def submit_answer(capsys):
    def submit(namespace, number, answer):
        capsys.readouterr()
        namespace[f"answer_{number}"] = answer
        namespace["checks"].check(number)
        return capsys.readouterr().out.strip().removeprefix(f"Exercise {number}: ")

    return submit


def run_student_copy(lesson, seed=0):
    """Execute a student copy, apart from its plotting cells, and return its namespace."""
    namespace = {"__name__": "lesson", "seed": seed}
    for cell in make_student_cells(LESSONS[lesson]):
        is_skipped = has_tag(cell, "hide-input") or has_tag(cell, "parameters")
        if cell.cell_type == "code" and not is_skipped:
            exec(cell.source, namespace)
    return namespace


def run_solutions(lesson, namespace):
    solutions = dict(namespace)
    for source in get_solution_sources(LESSONS[lesson]):
        exec(source, solutions)
    return solutions


@pytest.mark.parametrize("lesson", LESSONS)
def test_make_student_cells_gives_each_exercise_an_empty_cell_and_a_check(lesson):
    sources = [cell.source for cell in make_student_cells(LESSONS[lesson])]
    indices = [index for index, source in enumerate(sources) if source.startswith("### Exercise")]
    assert len(indices) == 3
    for number, index in enumerate(indices, 1):
        assert f"`answer_{number}`" in sources[index]
        assert sources[index + 1 : index + 3] == ["", f"checks.check({number})"]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("lesson", LESSONS)
def test_check_accepts_each_solution_and_explains_each_mistake(lesson, seed, submit_answer, capsys):
    namespace = run_student_copy(lesson, seed)
    assert capsys.readouterr().out.count("not answered yet") == 3
    assert not [name for name in namespace if name.startswith(("answer", "mistakes"))]
    solutions = run_solutions(lesson, namespace)
    lesson_values = [value for value in namespace.values() if isinstance(value, NUMERIC_TYPES)]
    for number in (1, 2, 3):
        assert "right." not in [submit_answer(namespace, number, value) for value in lesson_values]
        answer = solutions[f"answer_{number}"]
        assert submit_answer(namespace, number, answer) == "right."
        expected = np.ravel(answer).astype(float)
        rounded = [float(f"{value:.3g}") for value in expected]
        assert submit_answer(namespace, number, rounded) == "right."
        for error in np.diag(0.015 * np.abs(expected) + 0.006):
            assert submit_answer(namespace, number, expected + error).startswith("not yet")
        for hint, result in solutions[f"mistakes_{number}"].items():
            assert submit_answer(namespace, number, result) == f"not yet. {hint}"
    for number, source in INDEPENDENT_ANSWERS.get(lesson, {}).items():
        assert submit_answer(namespace, number, eval(source, namespace)) == "right."


@pytest.mark.parametrize(
    "answer",
    [
        (34.9, 40.1),
        [np.array([34.9]), 40.1],
        [[34.9], np.float32(40.1)],
        [pd.Series([34.9], index=[7]), np.array(40.1)],
        {"none": np.array([34.9]), "half": 40.1},
        {"none": 34.9, "half": 40.1}.values(),
        pd.Series({"none": 34.9, "half": 40.1}),
        pd.DataFrame({"CS": [34.9, 40.1]}),
        np.array([[34.9, 40.1]]),
        ["34.9", "40.1"],
        map(float, ["34.9", "40.1"]),
    ],
)
def test_check_accepts_any_container_of_the_right_numbers_twice(answer, submit_answer):
    namespace = run_student_copy("1-materials")
    assert submit_answer(namespace, 3, answer) == "right."
    assert submit_answer(namespace, 3, namespace["answer_3"]) == "right."


@pytest.mark.parametrize(
    ("answer", "expected_hint"),
    [
        ([34.9, 50], "number 2 of the 2"),
        ([np.nan, 40.1], "number 1 of the 2"),
        ([40.1, 34.9], "order"),
        ([34900, 40100], "units"),
        ([0.349, 40.1], "per cent"),
        ([-34.9, -40.1], "sign"),
        ([36, 41], "significant digits"),
        ([0, 0], "one step at a time"),
        (34.9, "is 1, not 2"),
        ([], "is 0, not 2"),
        (["35 MPa", "40 MPa"], "no words or units"),
        (print, "only numbers"),
    ],
)
def test_check_hints_without_revealing_the_answer(answer, expected_hint, submit_answer):
    namespace = run_student_copy("1-materials")
    namespace["A"] = "rebound by the student"
    message = submit_answer(namespace, 3, answer)
    assert message.startswith("not yet")
    assert expected_hint in message
    assert not re.search("3[45]|40", message)


def test_check_survives_a_loop_over_seed_and_rejects_another_seeds_answer(submit_answer):
    namespace = run_student_copy("2-elm", seed=1)
    own_answer = run_solutions("2-elm", namespace)["answer_3"]
    other_answer = run_solutions("2-elm", run_student_copy("2-elm", seed=2))["answer_3"]
    assert "seed" not in submit_answer(namespace, 3, other_answer)
    exec("for seed in range(5): pass", namespace)
    assert submit_answer(namespace, 3, own_answer) == "right."
    assert re.match("not yet.* expect seed = 1", submit_answer(namespace, 3, other_answer))


def test_checks_constructor_prints_nothing(capsys):
    namespace = run_student_copy("1-materials") | {"page": mock.Mock(say=print)}
    capsys.readouterr()
    Checks("methods/1-materials", namespace)
    assert capsys.readouterr().out == ""


def test_own_model_does_not_call_a_files_groups_sources_when_it_has_none(tmp_path):
    path = tmp_path / "mixes.csv"
    load_dataset("strength", "example").frame[["WC", "RCA", "CS"]].to_csv(path, index=False)
    namespace = {"__name__": "lesson", "seed": 0}
    for cell in LESSONS["own-model"].notebook.cells:
        if cell.cell_type == "code" and "comparison" not in namespace:
            exec(cell.source.replace('"example"', repr(str(path))), namespace)
    leaderboard, _, caption = Page.table.call_args.args
    assert caption.endswith("A group is one mix.")
    assert (leaderboard.loc["Abrams with RCA", "RMSE"] > 0).all()
