import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from pavebook.cli.main import app


def pavebook(*arguments, python=(), **environment):
    command = [sys.executable, *python, "-m", "pavebook", *arguments]
    return subprocess.run(command, capture_output=True, env=os.environ | environment)


def test_help_loads_nothing_heavy():
    result = pavebook("--help", python=["-X", "importtime"])
    for command in (b"build", b"check", b"run", b"predict", b"lab", b"refresh"):
        assert command in result.stdout
    assert b"numpy" not in result.stderr
    assert b"nbformat" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bild"], b"bild"),
        (["build", "--quik"], b"--quik"),
        (["build", "-p", "repeats"], b"a name and a value"),
        (["build", "-p", "repeats=3", "--quick"], b"a name and a value"),
        (["check", "asphalt", "a.csv"], b"modulus"),
        (["run", "strength"], b"FILE"),
    ],
)
def test_a_usage_mistake_is_plain_text_and_status_2(arguments, message):
    result = pavebook(*arguments)
    assert (result.returncode, result.stdout) == (2, b"")
    assert message in result.stderr
    assert result.stderr.isascii()
    assert b"Traceback" not in result.stderr


def test_a_windows_code_page_does_not_stop_greek_headers():
    result = pavebook("check", "modulus", "data/modulus-example.csv", PYTHONIOENCODING="cp1252")
    assert (result.returncode, result.stderr) == (0, b"")
    assert b"CSAFR" in result.stdout


@pytest.mark.parametrize("options", [[], ["--open"]])
def test_the_book_is_opened_only_when_asked(options, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr("pavebook.cli.build.build", lambda *_: None)
    monkeypatch.setattr("webbrowser.open", opened.append)
    result = CliRunner().invoke(app, ["build", "--out", str(tmp_path / "a b"), *options])
    assert str(tmp_path / "a b" / "html" / "index.html") in result.stdout
    assert opened == [f"{tmp_path.as_uri()}/a%20b/html/index.html"] * len(options)
    assert ("No browser was found" in result.stderr) == bool(options)
