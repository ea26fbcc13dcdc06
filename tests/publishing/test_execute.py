import json
import signal
import sys
import time
from unittest import mock

import psutil
import pytest
from nbclient.exceptions import CellTimeoutError

from pavebook.errors import UserError
from pavebook.publishing import BuildError
from pavebook.publishing.chapters import read_chapter
from pavebook.publishing.execute import execute_chapters

# Starts a worker, and leaves its own and the worker's process ids in a file.
SPAWN_WORKER = """
import os, pathlib, subprocess, sys, time
worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
pathlib.Path({0!r} + "~").write_text(f"{{os.getpid()}} {{worker.pid}}")
os.replace({0!r} + "~", {0!r})
"""
requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def wait_until(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.1)
    return False


def wait_until_exited(path):
    def has_exited(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_until(lambda: all(map(has_exited, path.read_text().split())))


def test_execute_chapters_uses_this_python_and_shares_cores(project, monkeypatch, capsys):
    kernel_spec = {
        "argv": ["another-python", "{connection_file}"],
        "display_name": "",
        "language": "",
    }
    project.write("jupyter/kernels/python3/kernel.json", json.dumps(kernel_spec))
    monkeypatch.setenv("JUPYTER_PATH", str(project.root / "jupyter"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    monkeypatch.setattr("joblib.cpu_count", lambda: 6)
    monkeypatch.setattr("pavebook.publishing.execute.HEARTBEAT_SECONDS", 0.05)
    code = (
        "import os, sys, time; time.sleep(0.5)\n"
        "print(sys.prefix, os.environ['OPENBLAS_NUM_THREADS'], os.environ['LOKY_MAX_CPU_COUNT'])"
    )
    chapters = [read_chapter(project.notebook(f"methods/{n}", code, seconds=n)) for n in (10, 20)]
    execute_chapters(chapters)
    outputs = [chapter.notebook.cells[1].outputs[0].text for chapter in chapters]
    assert outputs == [f"{sys.prefix} 1 2\n", f"{sys.prefix} 1 4\n"]
    assert "methods/10, cell 2 of 2" in capsys.readouterr().out


def test_execute_chapters_starts_slowest_first_and_stops_on_failure(project, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    code = "from pavebook.errors import UserError; raise UserError('Too few rows.')"
    lesson = read_chapter(project.notebook("methods/a", "1"))
    audit = read_chapter(project.notebook("methods/z", code, seconds=60))
    with pytest.raises(UserError, match="^methods/z failed in cell 2 of 2: Too few rows.$"):
        execute_chapters([lesson, audit])
    assert lesson.notebook.cells[1].outputs == []


def test_execute_chapters_waits_for_stalled_kernel_then_reports_timeout(project, monkeypatch):
    stalling_code = (
        "import time; kernel = get_ipython().kernel; publish = kernel._publish_status\n"
        "def publish_late(*args, **kwargs):\n"
        "    kernel._publish_status = publish; time.sleep(4.5); publish(*args, **kwargs)\n"
        "kernel._publish_status = publish_late"
    )
    chapter = read_chapter(project.notebook("methods/a", stalling_code, "print(42)"))
    execute_chapters([chapter])
    assert chapter.notebook.cells[2].outputs[0].text == "42\n"
    monkeypatch.setattr("papermill.execute_notebook", mock.Mock(side_effect=CellTimeoutError))
    with pytest.raises(BuildError, match="methods/a .* timed out"):
        execute_chapters([chapter])


def test_execute_chapters_disables_progress_bars(project):
    code = "import os; print(os.environ['PAVEBOOK_PROGRESS'])"
    chapter = read_chapter(project.notebook("methods/a", code))
    execute_chapters([chapter])
    assert chapter.notebook.cells[1].outputs[0].text == "0\n"


def test_execute_chapters_fails_on_system_exit(project):
    chapter = read_chapter(project.notebook("methods/a", "raise SystemExit", "1"))
    with pytest.raises(BuildError, match="cell 2 of 3"):
        execute_chapters([chapter])


@requires_posix
@pytest.mark.parametrize("kernel_count", [1, 2], ids=["started", "forked"])
def test_execute_chapters_reports_killed_kernel_and_kills_workers(
    project, tmp_path, monkeypatch, kernel_count
):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    pid_file = tmp_path / "pids"
    path = project.notebook(
        "methods/a", SPAWN_WORKER.format(str(pid_file)), "os.kill(os.getpid(), 9)"
    )
    with pytest.raises(BuildError, match="methods/a failed in cell 3 of 3: its kernel died"):
        execute_chapters([read_chapter(path) for _ in range(kernel_count)])
    assert wait_until_exited(pid_file)


@requires_posix
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_build_cleans_up_when_interrupted(project, tmp_path, signal_number):
    pid_file = project.root / "pids"
    project.notebook("methods/a", SPAWN_WORKER.format(str(pid_file)), "time.sleep(100)")
    if (
        signal_number == signal.SIGINT
    ):  # A second notebook for the one core makes the kernels forked.
        project.notebook("methods/b")
    with project.start("build", TMPDIR=str(tmp_path), LOKY_MAX_CPU_COUNT="1") as build:
        assert wait_until(pid_file.exists)
        build.send_signal(signal_number)
        _, stderr = build.communicate(timeout=60)
    assert (build.returncode, stderr.strip()) == (130, "Interrupted.")
    assert wait_until_exited(pid_file)
    assert list(tmp_path.iterdir()) == []
    assert not (project.root / "_build/html").exists()


def test_forked_kernel_matches_new_process(project, monkeypatch, tmp_path):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    monkeypatch.setenv("PAVEBOOK_CACHE", "the caller's")
    cells = [
        "import os, warnings, joblib, matplotlib.pyplot as plt, pandas as pd, threadpoolctl",
        "print(hasattr(pd, 'mark'), os.listdir() == os.listdir(os.environ['IPYTHONDIR']))",
        "print(os.environ['PAVEBOOK_CACHE']); pd.mark = 1",
        "{pool['num_threads'] for pool in threadpoolctl.threadpool_info()}",
        "pd.DataFrame([range(1000, 1030)])",
        "plt.plot([1, 2]); plt.show()",
        "joblib.Parallel(2)(joblib.delayed(abs)(n) for n in (-1, -2))",
    ]
    path = project.notebook("methods/a", *cells)
    spawned, first, second = (read_chapter(path) for _ in range(3))
    execute_chapters([spawned])
    execute_chapters([first, second], PAVEBOOK_CACHE=str(tmp_path))
    cache_directories = [
        chapter.notebook.cells.pop(3).outputs[0].text for chapter in (spawned, first, second)
    ]
    assert cache_directories == ["\n", f"{tmp_path}\n", f"{tmp_path}\n"]
    assert spawned.notebook.cells[2].outputs[0].text == "False True\n"
    assert spawned.notebook == first.notebook == second.notebook
