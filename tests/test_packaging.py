"""The files that describe the project agree with each other."""

import re
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import parse_wheel_filename

ROOT = Path(__file__).parents[1]


def read_text(name):
    return (ROOT / name).read_text(encoding="utf-8")


PYPROJECT = tomllib.loads(read_text("pyproject.toml"))
PROJECT = PYPROJECT["project"]
LOCKED_PACKAGES = tomllib.loads(read_text("uv.lock"))["package"]
WORKFLOW = yaml.safe_load(read_text(".github/workflows/book.yml"))
PYTHON_VERSION = read_text(".python-version").strip()
NOT_FOR_CONDA = {"mypy", "playwright", "ruff", "uv", "pavebook"}
MARKER_NAMES = ("sys_platform", "platform_system", "os_name", "platform_machine")
PLATFORM_MARKERS = {
    r"manylinux.*x86_64": ("linux", "Linux", "posix", "x86_64"),
    r"manylinux.*aarch64": ("linux", "Linux", "posix", "aarch64"),
    r"macosx.*(arm64|universal2)": ("darwin", "Darwin", "posix", "arm64"),
    r"win_amd64": ("win32", "Windows", "nt", "AMD64"),
}
PURE_PYTHON_SOURCES = {"pavebook", "odfpy"}  # They have no wheel, and need no compiler.


def test_conda_environment_has_same_requirements():
    *conda_requirements, pip = yaml.safe_load(read_text("environment.yml"))["dependencies"]
    declared = [
        *PROJECT["dependencies"],
        *PROJECT["optional-dependencies"]["shap"],
        *PYPROJECT["dependency-groups"]["dev"],
    ]
    expected = {
        re.sub(r"\[.*\]", "", requirement)
        for requirement in declared
        if Requirement(requirement).name not in NOT_FOR_CONDA
    }
    expected |= {f"python{PROJECT['requires-python']}", "pip", "--editable ."}
    actual = {
        requirement.replace("_", "-").replace("-base", "")
        for requirement in conda_requirements + pip["pip"]
    }
    assert actual == expected


def test_citation_and_manual_have_project_version():
    assert yaml.safe_load(read_text("CITATION.cff"))["version"] == PROJECT["version"]
    wheel_versions = re.findall(r"pavebook-([\d.]+)-py3", read_text("book/manual/commands.md"))
    assert set(wheel_versions) == {PROJECT["version"]}


def test_python_version_file_is_lowest_required_version():
    assert re.fullmatch(r"3\.\d+", PYTHON_VERSION)
    assert PROJECT["requires-python"] == f">={PYTHON_VERSION}"


@pytest.mark.parametrize("name", ["scikit-learn", "openpyxl"])
def test_library_is_capped_only_while_its_private_modules_are_imported(name):
    module = name.replace("scikit-learn", "sklearn")
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/**/*.py"))
    uses_private_module = bool(re.search(rf"(from|import) {module}[\w.]*\._", source))
    (requirement,) = [text for text in PROJECT["dependencies"] if text.startswith(name)]
    assert ("<" in requirement) == uses_private_module


def test_lock_names_only_public_index():
    hosts = re.findall(r'(?:url|registry) = "(\w+://[^/"]*)?', read_text("uv.lock"))
    assert set(hosts) == {"https://pypi.org", "https://files.pythonhosted.org"}


def list_installed_packages(marker_values):
    """Return the locked packages that `make test` installs where `marker_values` hold."""
    packages = {}
    queue = [{"name": "pavebook", "extra": ["shap", "dev"]}]
    for dependency in queue:
        extras = dependency.get("extra", [])
        key = (dependency["name"], *extras)
        marker = dependency.get("marker")
        if key in packages or (marker and not Marker(marker).evaluate(marker_values)):
            continue
        (package,) = [
            candidate
            for candidate in LOCKED_PACKAGES
            if candidate["name"] == dependency["name"]
            and dependency.get("version") in (None, candidate["version"])
        ]
        packages[key] = package
        optional = package.get("optional-dependencies", {}) | package.get("dev-dependencies", {})
        queue += package.get("dependencies", [])
        for extra in extras:
            queue += optional.get(extra, [])
    return list(packages.values())


def has_wheel(package, platform_pattern):
    version = tuple(map(int, PYTHON_VERSION.split(".")))
    interpreter = f"cp{version[0]}{version[1]}"
    supported_tags = [
        *cpython_tags(version, [interpreter], ["any"]),
        *compatible_tags(version, interpreter, ["any"]),
    ]
    supported_abis = {(tag.interpreter, tag.abi) for tag in supported_tags}
    filenames = [wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", [])]
    return any(
        (tag.interpreter, tag.abi) in supported_abis
        and re.fullmatch(f"any|{platform_pattern}", tag.platform)
        for filename in filenames
        for tag in parse_wheel_filename(filename)[3]
    )


@pytest.mark.parametrize("platform_pattern", PLATFORM_MARKERS)
def test_lock_needs_no_compiler(platform_pattern):
    marker_values = dict(zip(MARKER_NAMES, PLATFORM_MARKERS[platform_pattern], strict=True))
    marker_values["python_version"] = PYTHON_VERSION
    marker_values["python_full_version"] = f"{PYTHON_VERSION}.9"
    packages = list_installed_packages(marker_values)
    assert "numpy" in {package["name"] for package in packages}
    sources = {package["name"] for package in packages if not has_wheel(package, platform_pattern)}
    assert sources <= PURE_PYTHON_SOURCES


def test_workflow_runs_every_documented_windows_command():
    pages = [ROOT / "README.md", *(ROOT / "book").rglob("*.md")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    commands = "".join(re.findall(r"^```powershell\n(.*?)^```", text, re.M | re.S)).splitlines()
    steps = WORKFLOW["jobs"]["windows"]["steps"]
    assert set(commands) == {step["run"] for step in steps if "run" in step}
