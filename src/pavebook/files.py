"""Write a file whole or not at all."""

import os
import shutil
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Write beside `path` and then rename, so that a full disk leaves an earlier file intact."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".pavebook-{os.getpid()}")
    try:
        if path.exists():
            temporary_path.touch(0o600)
            temporary_path.write_bytes(content)
            shutil.copymode(path, temporary_path)
        else:
            temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
