"""Start kernels of this interpreter, either as new processes or from `forkserver`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock
from typing import Any

import numpy as np
import psutil
from jupyter_client.provisioning import LocalProvisioner


def get_thread_limits(cores: int) -> dict[str, str]:
    """Return the variables for one BLAS thread, and for `n_jobs=-1` to mean `cores` processes."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    return dict.fromkeys(names, "1") | {"LOKY_MAX_CPU_COUNT": str(cores)}


def get_avx2_environment() -> dict[str, str]:
    """Return the variables that restrict NumPy and OpenBLAS to AVX2, or none if it is lacking.

    Wider instructions sum in another order, and an optimiser can amplify the difference.
    """
    if "X86_V3" not in np.show_config("dicts")["SIMD Extensions"].get("found", []):
        return {}
    return {
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    }


class _ForkedProcess(psutil.Process):
    """The part of `Popen` that Jupyter uses, for a process that is not a child of this one."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return None if self.is_running() else 0


@contextmanager
def start_provisioner(
    use_fork: bool, environment: dict[str, str]
) -> Iterator[type[LocalProvisioner]]:
    """Yield the class with which Jupyter is to launch kernels.

    NumPy reads its variables on import, so the fork server needs the kernels' `environment`.
    """
    if not use_fork:
        yield LocalProvisioner
        return
    backend = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}  # As ipykernel sets it.
    server: Any = Popen(
        [sys.executable, "-P", "-m", "pavebook.publishing.forkserver"],
        env=backend | os.environ | get_thread_limits(cores=1) | environment,
        cwd=Path(__file__).parent,  # No matplotlibrc is there.
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        bufsize=0,
        start_new_session=True,
    )
    lock = Lock()

    class ForkingProvisioner(LocalProvisioner):
        async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
            request = [cmd[cmd.index("-f") :], options["cwd"], options["env"]]
            with lock, suppress(OSError, ValueError, psutil.Error):
                server.stdin.write(f"{json.dumps(request)}\n".encode())
                self.pid = self.pgid = int(server.stdout.readline())
                self.process = _ForkedProcess(self.pid)
                return self.connection_info
            raise RuntimeError("it could not be started")

    with server:
        yield ForkingProvisioner
