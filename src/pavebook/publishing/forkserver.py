"""Import the scientific libraries once, and fork a kernel for each line of standard input.

The imports take longer than most lessons. No notebook runs in this process, so every kernel starts
from the same state. Each response is the new kernel's process id.
"""

import gc
import json
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

LIBRARIES = (
    "ipykernel.kernelapp",
    "seaborn",
    "matplotlib.backends.backend_pdf",
    "pavebook.analysis.comparison",
    "pavebook.datasets.load",
    "pavebook.publishing.page",
)


def serve_requests() -> None:
    """Fork until the build closes standard input."""
    for name in LIBRARIES:
        with suppress(Exception):  # The notebook that imports it reports the error.
            import_module(name)
    # pandas chooses this when imported, by whether it is in a kernel.
    import_module("pandas").set_option("display.max_columns", 20)
    gc.freeze()  # Otherwise each kernel's garbage collector copies these memory pages.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # A terminated kernel leaves no zombie.
    for line in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
        else:
            _run_kernel(*json.loads(line))
            return


def _run_kernel(arguments: list[str], cwd: str, env: dict[str, str]) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    os.chdir(cwd)
    os.environ.update(env)
    # With a parent to watch, the kernel ends even if the build is killed outright.
    application = import_module("ipykernel.kernelapp").IPKernelApp
    application.launch_instance(arguments, parent_handle=os.getppid())


if __name__ == "__main__":
    serve_requests()
