"""Replace a build in its output directory without losing the previous one, or a user's file."""

import hashlib
import json
import shutil
import signal
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from pavebook.errors import UserError
from pavebook.publishing import BuildError

STATE_DIRECTORY = ".pavebook"  # Holds the lock, the cache, the manifest and temporary files.
_MANIFEST = ".pavebook/manifest.json"


@contextmanager
def lock_output_directory(directory: Path, expected_names: Iterable[str]) -> Iterator[Path]:
    """Lock `directory` against other builds, having checked that `expected_names` are writable.

    Yields a new, private directory in which this build's kernels can share fits. Those are
    pickles, which run code when loaded, so no existing one is read and none is left behind.
    """
    _list_replaceable_files(directory, expected_names)
    state_directory = directory / STATE_DIRECTORY
    try:
        state_directory.mkdir(parents=True, exist_ok=True)
        lock = FileLock(state_directory / "lock").acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another build is writing to {directory}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise UserError(f"Cannot write to {directory}: {error.strerror}.") from error
    with lock:
        for stale_directory in state_directory.glob("tmp*"):
            shutil.rmtree(stale_directory, ignore_errors=True)
        with TemporaryDirectory(dir=state_directory, ignore_cleanup_errors=True) as work_directory:
            yield Path(work_directory).resolve()


def publish_files(directory: Path, files: dict[str, bytes], inputs: Container[Path] = ()) -> None:
    """Replace the previous build in a locked `directory`, once every new file is on disk.

    The previous build's other files are deleted, unless their resolved paths are in `inputs`.
    """
    old = _list_replaceable_files(directory, files)
    new = {name: old[name] for name in old if (directory / name).resolve() in inputs}
    new |= {name: compute_checksum(content) for name, content in files.items()}
    # The manifest is replaced first and lists both checksums, so a crash leaves every file known.
    manifest = {name: [old.get(name), new.get(name)] for name in old | new}
    changed_files = {_MANIFEST: json.dumps(manifest).encode()}
    changed_files |= {name: files[name] for name in files if new[name] != old.get(name)}
    with TemporaryDirectory(dir=directory / STATE_DIRECTORY) as staging, ExitStack() as stack:
        try:
            write_files(Path(staging), changed_files)
            for name in changed_files:
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                if name in old:  # Windows cannot replace a table that is open in Excel.
                    (directory / name).open("r+b").close()
        except OSError as error:
            raise BuildError(
                f"Cannot write to {error.filename or directory}: {error.strerror}. "
                "Any earlier output is unchanged."
            ) from error
        with suppress(ValueError):  # Only the main thread receives signals.
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))
        for name in changed_files:
            Path(staging, name).replace(directory / name)
        for name in old.keys() - new:
            (directory / name).unlink()
            with suppress(OSError):
                (directory / name).parent.rmdir()


def compute_checksum(content: bytes) -> str:
    """Return the SHA-256 digest of `content`, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def read_files(directory: Path) -> dict[str, bytes]:
    """Return every file under `directory` but compiled Python, by its relative path."""
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in sorted(directory.rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__"
    }


def write_files(directory: Path, files: dict[str, bytes]) -> None:
    """Write `files`, by their paths relative to `directory`."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def _list_replaceable_files(directory: Path, expected_names: Iterable[str]) -> dict[str, str]:
    """Return the checksums of the manifest's unedited files. Raise if another would be replaced."""
    manifest = {}
    with suppress(OSError, ValueError, TypeError):
        manifest = dict(json.loads((directory / _MANIFEST).read_bytes()))
    checksums = {
        name: checksum
        for name in manifest
        if not Path(name).anchor and ".." not in Path(name).parts and (directory / name).is_file()
        if (checksum := compute_checksum((directory / name).read_bytes())) in manifest[name]
    }
    for name in expected_names:
        if name not in checksums and (directory / name).exists():
            cause = (
                "was edited after pavebook wrote it" if name in manifest else "is not pavebook's"
            )
            raise UserError(
                f"{directory / name} {cause}, and would be overwritten. "
                "Move it, or choose another --out."
            )
    return checksums
