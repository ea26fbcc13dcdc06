"""Sliders and animations by mouse, touch and keyboard, in the book and in JupyterLab."""

import os
import re
import secrets
import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

import nbformat
import pytest
from playwright.sync_api import expect

from pavebook.cli.lab import lab

# Each is shown twice. The cost is the first coordinate, and the prediction spells out its inputs.
WIDGETS = """
from dataclasses import replace
import pandas as pd
from pavebook import Page, load_dataset
from pavebook.teaching.explorer import show_explorer, make_slider_grid
from pavebook.plots.animation import animate_search

X = pd.DataFrame({"tens": [10, 20, 30, 40, 50], "ones": [1, 2, 3, 4, 5]})
data = replace(load_dataset("strength", "example"), X=X)
grid = make_slider_grid(data, list(data.X)[:4])
answers = grid.assign(predicted=grid["tens"] + grid["ones"], lower=0, upper=99, warning="")
answers.loc[answers["tens"] == 50, "warning"] = "outside"
trail = [[(40 - move, 1)] for move in range(41)]
html = animate_search(lambda at: at[:, 0], [(0, 40), (0, 2)], trail, ("x", "y", "Cost"))
for _ in range(2):
    show_explorer(data, grid, answers)
    Page().animation(html, "walk", "A walk downhill.")
"""


@contextmanager
def open_offline_page(chromium, url, base_url):
    """Open a touch-screen page. A script error or a request beyond `base_url` is a failure."""
    problems = []
    with chromium.new_context(viewport={"width": 1100, "height": 900}, has_touch=True) as context:
        context.set_default_timeout(120_000)
        context.route(
            lambda url: not url.startswith(base_url),
            lambda route: (problems.append(route.request.url), route.abort()),
        )
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error.message))
        page.goto(url)
        yield page
    assert not problems


@pytest.fixture(scope="module")
def plain_page(chromium, tmp_path_factory):
    shown = mock.Mock()
    file = tmp_path_factory.mktemp("page") / "widgets.html"
    with (
        mock.patch("pavebook.publishing.page.display", shown),
        mock.patch("pavebook.teaching.explorer.display", shown),
    ):
        exec(WIDGETS, {})
    html = "".join(call.args[0]["text/html"] for call in shown.call_args_list)
    file.write_text(f'<!doctype html><meta charset="utf-8">{html}', encoding="utf-8")
    with open_offline_page(chromium, file.as_uri(), "file:") as page:
        yield page


@pytest.fixture(scope="module")
def jupyterlab(chromium, tmp_path_factory):
    """A real JupyterLab, in which a student's copy of lesson 1 has been run, with WIDGETS below."""
    directory = tmp_path_factory.mktemp("class")
    settings = tmp_path_factory.mktemp("jupyter")
    lab(directory, student=True, launch=False)
    lesson = directory / "methods/1-materials.ipynb"
    notebook = nbformat.read(lesson, as_version=4)
    attempts = {"answer-1": "answer_1 = 3490", "answer-2": "answer_2 = 270"}
    for cell in notebook.cells:
        cell.source = attempts.get(cell.id, cell.source)
    notebook.cells.append(nbformat.v4.new_code_cell(WIDGETS))
    nbformat.write(notebook, lesson)

    token = secrets.token_hex()
    variable_names = [f"JUPYTER_{name}_DIR" for name in ("CONFIG", "DATA", "RUNTIME")] + [
        "IPYTHONDIR"
    ]
    environment = (
        os.environ | dict.fromkeys(variable_names, str(settings)) | {"JUPYTER_TOKEN": token}
    )
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, "-m", "jupyterlab", *options, str(directory)]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            addresses = (re.search(r"(http://127.0.0.1:\d+)/lab", line) for line in server.stderr)
            base_url = next(filter(None, addresses))[1]
            url = f"{base_url}/lab/tree/methods/1-materials.ipynb?token={token}"
            with open_offline_page(chromium, url, base_url) as page:
                page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
                page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
                page.locator(".pavebook-sliders").nth(3).wait_for(state="attached")
                yield page
        finally:
            server.terminate()
            server.communicate()


@pytest.fixture(params=["plain_page", "jupyterlab"])
def page(request):
    return request.getfixturevalue(request.param)


def get_right_end_position(slider):
    return {"x": slider.bounding_box()["width"] - 3, "y": 10}


def test_explorer_responds_to_input_independently_of_other_instances(page):
    first, second = page.locator(".pavebook-explorer").all()
    predicted = second.locator("[name=predicted]")
    warning = second.locator("[name=warning]")
    tens, ones = second.get_by_role("slider").all()
    tens.click()
    for key, shown in [("ArrowLeft", "23"), ("ArrowDown", "13"), ("ArrowUp", "23"), ("End", "53")]:
        expect(warning).to_be_hidden()
        page.keyboard.press(key)
        expect(predicted).to_have_text(shown)
    expect(warning).to_be_visible()
    ones.tap(position=get_right_end_position(ones))
    expect(predicted).to_have_text("55")
    tens.click(position={"x": 3, "y": 10})
    expect(predicted).to_have_text("15")
    expect(first.locator("[name=predicted]")).to_have_text("33")
    first.get_by_role("slider").first.press("ArrowRight")
    expect(first.locator("[name=predicted]")).to_have_text("43")


def test_animation_steps_and_plays_independently_of_other_instances(page):
    first, second = page.locator(".pavebook-animation").all()
    cost = second.locator("output[data-slot]")
    dots = second.locator("path").nth(1)
    back, play, on = second.get_by_role("button").all()
    start = dots.get_attribute("d")
    moves = [on.click, on.tap, lambda: on.press("Enter"), lambda: back.press("Space"), back.tap]
    for move, shown in zip(moves, [39, 38, 37, 38, 39], strict=True):
        move()
        expect(cost).to_have_text(f"{shown}.000")
    assert dots.get_attribute("d") != start

    play.tap()
    expect(cost).not_to_have_text("39.000")
    second.get_by_role("button", name="Pause").click()
    paused = cost.inner_text()
    page.wait_for_timeout(1000)
    assert (cost.inner_text(), play.inner_text()) == (paused, "Play")

    for key in ("End", "ArrowLeft"):
        second.get_by_role("slider").press(key)
    expect(cost).to_have_text("1.000")
    play.press("Enter")
    expect(cost).to_have_text("0.000")
    expect(play).to_have_text("Play")
    expect(first.locator("output[data-slot]")).to_have_text("40.000")


def test_jupyterlab_runs_exercise_checks_and_opens_manual_link(jupyterlab):
    cells = jupyterlab.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
    messages = ["".join(c["outputs"][0]["text"]) for c in cells if c["id"].startswith("check-")]
    assert [line.partition(".")[0] for line in messages] == [
        "Exercise 1: right",
        "Exercise 2: not yet",
        "Exercise 3: not answered yet",
    ]
    assert not next(cell for cell in cells if cell["id"] == "prepare-checks")["outputs"]
    jupyterlab.get_by_role("link", name="student copy", include_hidden=True).dispatch_event("click")
    jupyterlab.get_by_role("heading", name="For teachers").wait_for()
    jupyterlab.evaluate("jupyterapp.shell.currentWidget.close()")


@pytest.mark.parametrize("name", ["methods/3-swarm", "methods/5-firefly", "beyond/predictor"])
def test_sliders_match_readout_after_back_navigation(visit, name):
    page = visit(name, "phone", from_disk=True)
    box = page.locator(".pavebook-sliders").first
    slider = box.get_by_role("slider").first
    readouts = {}
    for key in ("Tab", "End"):
        slider.press(key)
        readouts[slider.input_value()] = box.inner_text()
    assert len(set(readouts.values())) == 2
    page.goto(page.url.replace(name, "glossary"))
    page.go_back()
    page.wait_for_timeout(300)  # A browser restores a form after the page has loaded.
    assert box.inner_text() == readouts[slider.input_value()]
