"""Find or download the files that hold the public measurements."""

import hashlib
import os
import tomllib
import warnings
from pathlib import Path

from pavebook.errors import DataUnavailable
from pavebook.resources import get_project_root

TIMEOUT_SECONDS = (10, 30)  # to connect, and then of silence
RETRY_COUNT = 2


def load_source_registry() -> dict[str, dict[str, str]]:
    """Return each file's `url`, `sha256` and `credit`, by name."""
    return tomllib.loads((get_project_root() / "data" / "sources.toml").read_text(encoding="utf-8"))


def fetch(name: str) -> Path:
    """Return a verified copy of a file: from `PAVEBOOK_DATA_DIR` if set, else from the cache."""
    source = load_source_registry()[name]
    remedy = (
        f"Save the files listed in {get_project_root() / 'data' / 'sources.toml'} "
        "in a directory and set PAVEBOOK_DATA_DIR to it."
    )
    if directory := os.environ.get("PAVEBOOK_DATA_DIR"):
        path = Path(directory).expanduser() / name
        if not path.is_file():
            raise DataUnavailable(f"The public data is missing: there is no {path}. {remedy}")
        if hashlib.sha256(path.read_bytes()).hexdigest() != source["sha256"]:
            raise DataUnavailable(f"{path} is damaged or edited: its checksum is wrong. {remedy}")
        return path
    try:
        return _download(name, source)
    except (OSError, ValueError) as error:  # requests' errors are OSErrors
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise DataUnavailable(
            f"The public data could not be downloaded ({name}: {cause}). {remedy}"
        ) from error


def fetch_all() -> None:
    """Fetch every file, so that missing data is found out before any notebook starts."""
    for name in load_source_registry():
        fetch(name)


def _download(name: str, source: dict[str, str]) -> Path:
    with warnings.catch_warnings(action="ignore"):  # Its progress bar asks a notebook for widgets.
        import pooch  # Only here, as it would slow every command that reads a user's file.

    pooch.get_logger().setLevel("WARNING")  # It would print the cache's path into the notebooks.
    files = pooch.Pooch(
        pooch.os_cache("pavebook"),
        base_url="",
        registry={name: source["sha256"]},
        urls={name: source["url"]},
        retry_if_failed=RETRY_COUNT,
    )
    return Path(files.fetch(name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)))
