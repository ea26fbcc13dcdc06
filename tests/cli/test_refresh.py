"""`pavebook refresh`, and nbval's check of what it stores."""

import subprocess
import sys

import nbformat
import pytest

from pavebook.cli.refresh import refresh
from pavebook.errors import UserError
from pavebook.publishing.kernels import get_avx2_environment
from pavebook.resources import get_project_root


def test_refresh_is_deterministic_and_nbval_detects_changed_number(project, tmp_path):
    cells = [("n = 2", "parameters"), ("n = 5", "injected-parameters"), "print(1062.782 + n)"]
    path = project.notebook("methods/a", *cells).rename(tmp_path / "a.ipynb")
    refresh([path])
    stored = path.read_bytes()
    refresh([path])
    assert path.read_bytes() == stored
    assert b"papermill" not in stored
    assert nbformat.read(path, 4).cells[2].outputs[0].text == "1064.782\n"

    changed = path.with_name("b.ipynb")
    changed.write_bytes(stored.replace(b"1064.782", b"1064.783"))
    options = ["-c", "pyproject.toml", "--rootdir", path.parent, "-p", "no:cacheprovider"]
    nbval = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--", path.parent],
        cwd=get_project_root(),
        capture_output=True,
        text=True,
    )
    assert "1 failed, 3 passed" in nbval.stdout
    assert "b.ipynb::Cell 1" in nbval.stdout


@pytest.mark.skipif(
    not get_avx2_environment() or sys.platform != "linux", reason="needs AVX2, Linux"
)
@pytest.mark.parametrize("kernel_count", [1, 2], ids=["started", "forked"])
def test_refresh_restricts_kernels_to_avx2(project, kernel_count):
    code = (
        "import numpy, threadpoolctl\n"
        "blas = threadpoolctl.ThreadpoolController().select(user_api='blas')\n"
        "print(*{pool['architecture'] for pool in blas.info()})\n"
        "print(numpy.show_config('dicts')['SIMD Extensions'].get('found'))"
    )
    paths = [project.notebook(f"methods/{index}", code) for index in range(kernel_count)]
    environment = dict.fromkeys(get_avx2_environment(), "") | {"LOKY_MAX_CPU_COUNT": "1"}
    assert project.run("refresh", *paths, **environment).returncode == 0
    assert nbformat.read(paths[0], 4).cells[1].outputs[0].text == "Haswell\n['X86_V3']\n"


def test_refresh_keeps_concurrent_edit(project):
    path = project.root / "notebooks/methods/a.ipynb"
    project.notebook("methods/a", f"import pathlib; pathlib.Path({str(path)!r}).write_text('new')")
    with pytest.raises(UserError, match="was edited while it ran"):
        refresh([path])
    assert path.read_text() == "new"


@pytest.mark.parametrize("content", [None, "", "[1]", "{}", "a,b"])
def test_refresh_rejects_invalid_notebook(tmp_path, content):
    if content is not None:
        (tmp_path / "a.ipynb").write_text(content)
    with pytest.raises(UserError, match="cannot be read as a notebook"):
        refresh([tmp_path / "a.ipynb"])
