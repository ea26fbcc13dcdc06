"""The page that records how a build was made."""

import platform
from importlib.metadata import version

from pavebook.publishing.chapters import Chapter, get_output_metadata
from pavebook.publishing.markup import render_template
from pavebook.publishing.parameters import RESERVED_PARAMETERS

_PACKAGES = (
    "pavebook",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "matplotlib",
    "papermill",
    "jupyter-book",
)


def render_record(chapters: list[Chapter], checksums: object, is_report: bool = False) -> bytes:
    """Return a page of versions, seeds and (file name, checksum) pairs. It names no directory."""
    versions = {
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    }
    versions |= {package: version(package) for package in _PACKAGES}
    for chapter in chapters:
        for output in chapter.iter_outputs("answer", "sentence", "table", "figure"):
            versions |= get_output_metadata(output).get("versions", {})
    return render_template(
        "record.md",
        versions=versions,
        chapters=chapters,
        checksums=checksums,
        is_report=is_report,
        hidden_names=RESERVED_PARAMETERS,
    )
