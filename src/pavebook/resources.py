"""Locate `book/`, `notebooks/` and `data/`."""

from pathlib import Path


def get_project_root() -> Path:
    """Return the package directory in a wheel, or else the checkout's root."""
    package = Path(__file__).resolve().parent
    return package if (package / "notebooks").is_dir() else package.parents[1]
