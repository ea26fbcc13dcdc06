"""A notebook's exercises: the student copy, and the answer checks in that copy.

An exercise ends in a run of cells tagged `solution`. The nth has a check if its solution assigns
to `answer_n`. It may also assign to `mistakes_n` a dict that maps a hint to the result of a common
wrong method. The copy holds no solution: its checks read those of the installed notebook.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from IPython.utils.capture import capture_output
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from pavebook.publishing.chapters import Chapter, has_tag, read_chapter
from pavebook.resources import get_project_root

_is_close = partial(np.isclose, rtol=0.01, atol=0.005)
_SCALE_HINTS: dict[str, list] = {
    "Check the sign: which value is subtracted from which?": [-1],
    "It is out by a factor of 100. Check whether the exercise asks for per cent.": [1e-2, 1e2],
    "It is out by a factor of 1000 or a million. Check the units.": [1e-6, 1e-3, 1e3, 1e6],
}
_SETUP_SOURCE = """# This prepares the checks. Run all the cells above it first.
from pavebook.teaching.exercises import Checks

checks = Checks("{}", globals())"""


def get_solution_sources(chapter: Chapter) -> list[str]:
    """Return the source of each solution cell that assigns to `answer_n` or `mistakes_n`."""
    return [
        cell.source
        for cell in chapter.notebook.cells
        if has_tag(cell, "solution") and re.search(r"(?m)^(answer|mistakes)_\d+ = ", cell.source)
    ]


def make_student_cells(chapter: Chapter) -> list[NotebookNode]:
    """Return the cells with an empty cell and a check in place of each solution."""
    cells: list[NotebookNode] = []
    solution_source = "\n".join(get_solution_sources(chapter))
    number = 0
    for is_solution, run in groupby(chapter.notebook.cells, lambda c: has_tag(c, "solution")):
        if not is_solution:
            cells += run
            continue
        number += 1
        if number == 1 and solution_source:
            cells.insert(-1, new_code_cell(_SETUP_SOURCE.format(chapter.name), id="prepare-checks"))
        cells.append(new_code_cell(id=f"answer-{number}"))
        if f"answer_{number} = " in solution_source:
            cells.append(new_code_cell(f"checks.check({number})", id=f"check-{number}"))
    return cells


class Checks:
    """Tells a student whether an answer is right, without showing the expected value.

    The solutions run immediately, on a shallow copy of `namespace`. They therefore use the
    student's `seed`, define no name in the notebook, and ignore names that are rebound later.
    """

    def __init__(self, chapter_name: str, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._solutions = dict(namespace)
        chapter = read_chapter(get_project_root() / "notebooks" / f"{chapter_name}.ipynb")
        with capture_output():
            for source in get_solution_sources(chapter):
                exec(source, self._solutions)

    def check(self, number: int) -> None:
        """Print whether `answer_<number>` is within tolerance of the solution, or else a hint."""
        print(f"Exercise {number}: {self._grade_answer(number)}")

    def _grade_answer(self, number: int) -> str:
        name = f"answer_{number}"
        answer = self._namespace.get(name)
        if answer is None:
            return f"not answered yet. Put your result in {name}, and run that cell."
        if isinstance(answer, Iterator):  # Or a second check would find it exhausted.
            answer = self._namespace[name] = list(answer)
        expected = _flatten_numbers(self._solutions[name])
        try:
            actual = _flatten_numbers(answer)
        except TypeError, ValueError:
            return f"not yet. {name} should hold only numbers, with no words or units."
        if len(actual) != len(expected):
            return f"not yet. The count of numbers in {name} is {len(actual)}, not {len(expected)}."
        if _is_close(actual, expected).all():
            return "right."
        hint = _choose_hint(actual, expected, self._solutions.get(f"mistakes_{number}", {}))
        seed = self._solutions.get("seed")
        if self._namespace.get("seed") != seed:
            hint += (
                f" The checks expect seed = {seed}, but it has changed since. If a loop changed it,"
                " set it back before your answer. To use a new seed, run all the cells again."
            )
        return f"not yet. {hint}"


def _choose_hint(actual: np.ndarray, expected: np.ndarray, mistakes: Mapping[str, Any]) -> str:
    """Return the hint for the first known mistake that explains the incorrect values."""
    is_correct = _is_close(actual, expected)
    candidates = [(hint, _flatten_numbers(result)) for hint, result in mistakes.items()]
    candidates += [(hint, k * expected) for hint, factors in _SCALE_HINTS.items() for k in factors]
    for hint, result in candidates:
        # No absolute tolerance here, or 0 would match any `expected` scaled by 1e-6.
        if (is_correct | _is_close(actual, result, atol=0)).all():
            return hint
    if _is_close(np.sort(actual), np.sort(expected)).all():
        return "The numbers are right, but not in the order that the exercise gives."
    if np.allclose(actual, expected, rtol=0.05):
        return (
            "It is close. Keep three significant digits, and check each value that you were given."
        )
    if is_correct.any():
        return f"Look again at number {is_correct.argmin() + 1} of the {len(expected)}."
    return "Go through the exercise one step at a time, and print what each step gives."


def _flatten_numbers(value: Any) -> np.ndarray:
    """Return the numbers in any nesting of scalars, iterables, dicts, arrays and pandas objects."""
    if isinstance(value, Mapping):
        value = value.values()
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return np.concatenate([[], *map(_flatten_numbers, value)])
    return np.array([float(value)])
