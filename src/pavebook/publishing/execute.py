"""Execute chapters with papermill, one per core, each in a fresh kernel of this environment."""

import logging
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from textwrap import indent
from typing import Any

import joblib
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode

from pavebook.errors import UserError
from pavebook.publishing import BuildError
from pavebook.publishing.chapters import Chapter, has_tag
from pavebook.publishing.kernels import get_thread_limits, start_provisioner

HEARTBEAT_SECONDS = 15
# For a kernel to start, or a finished cell's outputs to arrive. Papermill allows those only 4 s.
KERNEL_TIMEOUT_SECONDS = 120

# `_Execution` reports each failure, once.
logging.getLogger("papermill").setLevel(logging.CRITICAL)


def execute_chapters(
    chapters: list[Chapter], on_finished: Callable | None = None, **environment: str
) -> None:
    """Replace each chapter's outputs with fresh ones. The first failure stops every kernel.

    `on_finished` is called with each executed chapter. `environment` holds variables for the
    kernels.
    """
    cpu_count = joblib.cpu_count()
    environment = {"PAVEBOOK_CACHE": "", "PAVEBOOK_PROGRESS": "0"} | environment
    # The slowest start first, and one that would outlast the rest gets their cores too.
    durations = {chapter: chapter.options.get("seconds", 5) for chapter in chapters}
    executions = [
        _Execution(chapter, math.ceil(cpu_count * durations[chapter] / sum(durations.values())))
        for chapter in sorted(chapters, key=lambda chapter: -durations[chapter])
    ]
    errors: list[Exception] = []

    def run_unless_failed(execution: _Execution) -> float:
        if not errors:  # A freed worker takes the next notebook before this thread can stop it.
            try:
                return execution.run(provisioner, environment)
            except Exception as error:
                errors.append(error)
        raise errors[0]

    # Forking pays from a core's second kernel on. It is not safe on macOS, and Windows lacks it.
    use_fork = sys.platform == "linux" and len(chapters) > cpu_count
    with (
        start_provisioner(use_fork, environment) as provisioner,
        ThreadPoolExecutor(cpu_count) as pool,
    ):
        try:
            pending = {pool.submit(run_unless_failed, job): job for job in executions}
            while pending:
                done = wait(pending, HEARTBEAT_SECONDS, FIRST_COMPLETED).done
                for future in done:
                    seconds = future.result()
                    chapter = pending.pop(future).chapter
                    if on_finished:
                        on_finished(chapter)
                    progress = f"{len(chapters) - len(pending)}/{len(chapters)}"
                    print(f"[{progress:>5}] {chapter.name} ({seconds:.0f} s)")
                if not done:
                    running = [f"{j.chapter.name}, {j.position}" for j in executions if j.pid]
                    print("        running", "; ".join(running))
        finally:
            for execution in reversed(executions):
                execution.stop()


@dataclass
class _Execution:
    """One chapter's execution, which another thread can monitor and stop."""

    chapter: Chapter
    cpu_count: int
    position: str = "starting"
    is_stopped: bool = False
    pid: int = 0

    def run(self, provisioner: type, environment: dict[str, str]) -> float:
        """Execute the notebook and return the elapsed seconds."""
        start_time = time.monotonic()
        execution = self

        class KernelManager(AsyncKernelManager):
            """Papermill passes no options to a kernel, but accepts the class that starts it."""

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                # With no directories to search, "python3" can only mean this interpreter.
                self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
                self.provisioner = provisioner(kernel_spec=self.kernel_spec, parent=self)
                variables = os.environ | get_thread_limits(execution.cpu_count) | environment
                variables["IPYTHONDIR"] = directory  # Excludes the user's startup files.
                await super().start_kernel(
                    **options, cwd=directory, env=variables, stdout=DEVNULL, stderr=DEVNULL
                )
                execution.pid = self.provisioner.pid
                if execution.is_stopped:
                    execution.stop()

        if not self.is_stopped:
            with TemporaryDirectory(prefix="pavebook-", ignore_cleanup_errors=True) as directory:
                try:
                    self._execute_notebook(KernelManager)
                finally:
                    self.stop()  # A kernel that died leaves its workers behind.
        return time.monotonic() - start_time

    def stop(self) -> None:
        """Kill the kernel and its workers, or prevent it from starting."""
        self.is_stopped = True
        if pid := self.pid:
            self.pid = 0
            with suppress(OSError):
                if sys.platform == "win32":
                    os.kill(pid, signal.SIGTERM)
                else:
                    os.killpg(pid, signal.SIGKILL)

    def _execute_notebook(self, kernel_manager_class: type) -> None:
        try:
            cells = papermill.execute_notebook(
                self.chapter.notebook,
                None,
                self.chapter.parameters,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                kernel_manager_class=kernel_manager_class,
                # Killing saves half a second, and on one core there are no workers to shut down.
                shutdown_kernel="immediate" if self.cpu_count == 1 else "graceful",
                start_timeout=KERNEL_TIMEOUT_SECONDS,
                iopub_timeout=KERNEL_TIMEOUT_SECONDS,
                coalesce_streams=True,
                record_timing=False,
                on_cell_start=self._record_position,
            ).cells
        except (papermill.PapermillExecutionError, TimeoutError, RuntimeError) as error:
            raise self._convert_error(error) from error
        # Without papermill's timings and the Python version, a re-run gives the same bytes.
        for cell in cells:
            if cell.metadata.pop("papermill")["exception"]:
                # Papermill treats SystemExit as success, and skips the remaining cells.
                raise BuildError(f"{self.chapter.name} exited early, in {self.position}.")
            if not cell.metadata["tags"]:
                del cell.metadata["tags"]
            if has_tag(cell, "injected-parameters"):
                cell.id = "injected-parameters"
        self.chapter.notebook.cells = cells

    def _convert_error(self, error: Any) -> Exception:
        prefix = f"{self.chapter.name} failed in {self.position}:"
        if isinstance(error, TimeoutError):
            return BuildError(f"{prefix} its kernel timed out.")
        if isinstance(error, RuntimeError):  # nbclient's DeadKernelError is one.
            return BuildError(
                f"{prefix} its kernel died ({error}). It was killed, or ran out of memory."
            )
        if error.ename in ("UserError", "DataUnavailable"):
            return UserError(f"{prefix} {error.evalue}")
        source = indent(error.source, "    ")
        return BuildError(f"{prefix}\n\n{source}\n\n{error.ename}: {error.evalue}")

    def _record_position(self, cell: NotebookNode, cell_index: int) -> None:
        cell_ids = [original.get("id") for original in self.chapter.notebook.cells]
        if cell.get("id") in cell_ids:  # The injected cell is not counted.
            self.position = f"cell {cell_ids.index(cell.id) + 1} of {len(cell_ids)}"
