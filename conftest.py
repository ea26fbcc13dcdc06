"""Rules for notebooks, tests and doctests alike.

None downloads, and those that need the papers' data are skipped without it.
"""

import os
from functools import cache, partial
from pathlib import Path

import pooch
import pytest
from nbval.plugin import IPyNbCell

from pavebook.datasets.sources import fetch_all
from pavebook.errors import DataUnavailable
from pavebook.publishing.chapters import read_chapter
from pavebook.publishing.kernels import get_avx2_environment, get_thread_limits
from tests.output_comparison import list_differences

# With PAVEBOOK_DATA_DIR set, nothing is downloaded. A build leaves the data in the user's cache.
_data_directory = os.environ.get("PAVEBOOK_DATA_DIR") or pooch.os_cache("pavebook")
os.environ["PAVEBOOK_DATA_DIR"] = str(Path(_data_directory).expanduser().resolve())
os.environ["PAVEBOOK_PROGRESS"] = "0"  # Stored outputs have no progress bars.
os.environ.update(get_avx2_environment())
os.environ.pop("PAVEBOOK_CACHE", None)
NO_DATA_REASON = "needs the papers' data: run `make book` once, or set PAVEBOOK_DATA_DIR"
SLOWEST_MODULES = ("test_manual.py", "test_notebooks.py")

read_cached_chapter = cache(read_chapter)


@cache
def has_papers_data():
    try:
        fetch_all()
    except DataUnavailable:
        return False
    return True


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail any test that is skipped.")
    parser.addoption(
        "--built",
        type=Path,
        metavar="DIR",
        help="Compare the notebooks that a build wrote in DIR, without executing them again.",
    )


def pytest_configure(config):
    if config.getoption("numprocesses", None):  # Each worker and its kernels use one core.
        os.environ.update(get_thread_limits(cores=1))


def pytest_ignore_collect(collection_path, config):
    """Leave built and stored notebooks to test_notebooks.py, unless they are named."""
    if collection_path.suffix != ".ipynb":
        return None
    if config.getoption("built") or read_cached_chapter(collection_path).options.get("stored"):
        return True
    return None


def compare_cell_outputs(cell, actual, expected):
    """Replace nbval's exact `IPyNbCell.compare_outputs` with the tolerant comparison."""
    cell.comparison_traceback = list_differences(expected, actual)
    return not cell.comparison_traceback


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items, config):
    if not config.getoption("built"):
        deselected = [item for item in items if item.get_closest_marker("built")]
        items[:] = [item for item in items if item not in deselected]
        config.hook.pytest_deselected(items=deselected)
    for item in items:
        if item.path.parent.name == "browser":
            item.add_marker(pytest.mark.browser)
        if isinstance(item, IPyNbCell):
            item.compare_outputs = partial(compare_cell_outputs, item)
            item.options.update(check=True, skip=False)  # No tag or option exempts a cell.
            if read_cached_chapter(item.path).needs_data and not has_papers_data():
                item.add_marker(pytest.mark.skip(NO_DATA_REASON))
        # With the data, these notebooks are executed on it.
        if item.get_closest_marker("stands_in_for_data") and has_papers_data():
            item.add_marker(pytest.mark.slow)
    # The slowest start first, so that the workers finish together.
    items.sort(key=lambda item: item.path.name not in SLOWEST_MODULES)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    may_skip = hasattr(report, "wasxfail") or item.get_closest_marker("third_party")
    if report.skipped and not may_skip and item.config.getoption("no_skips"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]} (--no-skips)"
    return report


@pytest.fixture(scope="session")
def papers_data():
    if not has_papers_data():
        pytest.skip(NO_DATA_REASON)
