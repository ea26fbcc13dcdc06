"""Add a paper as the contributors' page says, from that page's own listings."""

import csv
import hashlib
import re
import shutil

import pytest

from pavebook.resources import get_project_root

PAGE = (get_project_root() / "book/manual/contributing.md").read_text(encoding="utf-8")
ROWS = "PI,L,UCS\n12,2,400\n12,4,700\n25,2,300\n25,4,800\n"


@pytest.fixture(scope="module")
def run(new_project):
    project = new_project()
    description, loader, chapter = re.findall(r"^```(?:toml|python)\n(.*?)^```", PAGE, re.M | re.S)
    shutil.copytree(get_project_root() / "src", project.root / "src")
    project.write("data/studies/lime.toml", description)
    project.write("src/pavebook/datasets/lime.py", loader)
    project.notebook("lime/data", ('data_file = "paper"', "parameters"), chapter)
    project.write("book/index.md", "# Front\n\n```{include} _generated/ledger-lime.md\n```\n")
    checksum = hashlib.sha256(project.write("lime.csv", ROWS).read_bytes()).hexdigest()
    project.write("data/sources.toml", f'["lime.csv"]\nurl = ""\nsha256 = "{checksum}"\n')
    project.write("mine.csv", "Plasticity index,Lime (%),qu (MPa)\n12,2,0.4\n12,4,0.6\n25,4,0.8\n")

    def run(*words):
        places = {"PYTHONPATH": str(project.root / "src"), "PAVEBOOK_DATA_DIR": str(project.root)}
        result = project.run(*words, **places)
        assert result.returncode == 0, result.stderr
        return result.stdout, project.root / "_build"

    return run


def test_its_chapter_is_built_and_judged(run):
    _, out = run("build", "--strict")
    (entry,) = csv.DictReader((out / "ledger.csv").read_text("utf-8-sig").splitlines())
    assert (entry["paper"], entry["reproduced"], entry["verdict"]) == ("lime", "550", "exact")
    assert "The mean strength is 550 kPa." in (out / "html/lime/data.html").read_text("utf-8")
    assert "Mean UCS" in (out / "html/index.html").read_text("utf-8")


def test_a_users_file_is_read_in_its_names_and_units(run):
    stdout, _ = run("check", "lime", "mine.csv")
    assert "qu (MPa) -> UCS: 400 to 800 kPa" in stdout and "Lime (%) -> L" in stdout
    assert "Rows with the same PI form a group, and there are 2" in stdout
