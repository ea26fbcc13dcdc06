"""Share fits between the notebooks of one build, through the directory in PAVEBOOK_CACHE.

A build creates that directory, private and empty, and deletes it at the end. So no entry outlives
the code, the libraries or the files that made it, and no foreign pickle is loaded. Without the
variable, nothing is cached.
"""

import gzip
import os
import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from filelock import FileLock, Timeout

_CACHE_VARIABLE = "PAVEBOOK_CACHE"


def call_cached(function: Callable, *job: Any, timeout: int = -1, **options: Any) -> Any:
    """Return `function(model, *arguments)`, computing it only once. `options` must not affect it.

    `timeout` is the number of seconds to wait for another process that is computing it.
    """
    if not (directory := os.environ.get(_CACHE_VARIABLE)):
        return function(*job, **options)
    # A closure, or a class from a notebook or a user's file, is identified by code, not by name.
    code = cloudpickle.dumps((function, job[0]))
    key = (code, job[1:]) if b"cloudpickle" in code else (function, job)
    path = Path(directory, joblib.hash(key, hash_name="sha1"))
    with FileLock(f"{path}.lock", timeout):
        with suppress(Exception):  # The entry is missing or, as gzip's checksum shows, corrupt.
            return pickle.loads(gzip.decompress(path.read_bytes()))
        result = function(*job, **options)
        path.write_bytes(gzip.compress(cloudpickle.dumps(result), compresslevel=1))
        return result


def map_cached(function: Callable, jobs: Iterable[tuple], **options: Any) -> list[Any]:
    """Return the result of `call_cached` for each job, computed in parallel.

    Notebooks that request the same jobs concurrently divide them: each first computes those that
    are not locked, and then waits for the rest.
    """
    jobs = list(jobs)
    # After some quick fits, joblib would send all the slow ones to one worker as a batch.
    parallel = joblib.Parallel(n_jobs=-1, batch_size=1)
    if not os.environ.get(_CACHE_VARIABLE):
        return parallel(joblib.delayed(function)(*job, **options) for job in jobs)
    parallel(joblib.delayed(_call_unless_locked)(function, *job, **options) for job in jobs)
    return [call_cached(function, *job, **options) for job in jobs]


def _call_unless_locked(*arguments: Any, **options: Any) -> None:
    with suppress(Timeout):
        call_cached(*arguments, timeout=0, **options)
