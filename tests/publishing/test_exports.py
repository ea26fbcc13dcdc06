import nbformat
import pytest

from pavebook.publishing import BuildError
from pavebook.publishing.chapters import Chapter
from pavebook.publishing.exports import collect_exports


def make_chapter_with_figure(name, **metadata):
    metadata = {"pavebook": {"kind": "figure", "name": "swarm", **metadata}}
    output = nbformat.v4.new_output("display_data", {"image/png": "UE5H"}, metadata=metadata)
    cell = nbformat.v4.new_code_cell(outputs=[output])
    return Chapter(name, nbformat.v4.new_notebook(cells=[cell]))


def test_collect_exports_saves_each_format_of_figure():
    assert "figures/a-swarm.pdf" not in collect_exports([make_chapter_with_figure("a/b")])
    files = collect_exports([make_chapter_with_figure("a/b", pdf="UERG")])
    assert files["figures/a-swarm.png"] == b"PNG"
    assert files["figures/a-swarm.pdf"] == b"PDF"


def test_collect_exports_rejects_duplicate_name():
    chapters = [make_chapter_with_figure("methods/a"), make_chapter_with_figure("methods/b")]
    with pytest.raises(BuildError, match="methods/b makes a second figures/methods-swarm.png"):
        collect_exports(chapters)
