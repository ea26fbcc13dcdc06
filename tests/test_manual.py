"""Run the README's and the manual's commands and programs, in order, in a copy of the project.

Every `bash` and `python` block runs, unless a `<!-- not run: REASON -->` comment precedes it.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "book").rglob("*.md"))]
CODE_BLOCK = re.compile(
    r"(?P<exemption><!-- not run: [^\n]+ -->\s+)?^```(?P<language>\w+)\n(?P<code>.*?)^```",
    re.MULTILINE | re.DOTALL,
)
QUICK_COMMAND = re.compile(r"^(.venv/bin/)?pavebook (check |init |.*--help|lab .*--no-open)")
SERVER_COMMAND = re.compile(r"(make|pavebook) lab(?!.*--no-open)")
# .ci/run builds and tests the whole project itself. Refreshing and benchmarking it take as long.
WHOLE_PROJECT_COMMAND = re.compile(
    r"make (book( ARGS=--open)?|test|refresh|benchmark)|pavebook (build|refresh)|(bash )?\.ci/run"
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for bash")


def extract_code(page, language):
    """Return the page's runnable blocks in `language`, joined in order."""
    blocks = CODE_BLOCK.finditer(page.read_text(encoding="utf-8"))
    return "\n".join(
        block["code"]
        for block in blocks
        if block["language"] == language and not block["exemption"]
    )


def extract_commands(page):
    lines = extract_code(page, "bash").replace("\\\n", "").splitlines()
    commands = [re.sub(r"(^|\s+)#.*", "", line).strip() for line in lines]
    return [command for command in commands if command]


def extract_quick_commands(page):
    return [command for command in extract_commands(page) if QUICK_COMMAND.search(command)]


def extract_program(page):
    # test_third_paper.py runs this page's listings, as the files of a new paper.
    return "" if page.name == "contributing.md" else extract_code(page, "python")


def parametrize_pages(extract):
    """Parametrize a test by the pages for which `extract` returns something."""
    pages = [page for page in PAGES if extract(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def clone(tmp_path):
    directory = tmp_path / "pavebook"
    for name in ("src", "book", "notebooks", "data", "tests", "benchmarks"):
        shutil.copytree(ROOT / name, directory / name)
    for path in filter(Path.is_file, ROOT.iterdir()):
        if path.name != ".git":
            shutil.copy(path, directory)
    (directory / ".jupyter").mkdir()
    (directory / ".jupyter/jupyter_server_config.py").write_text("c.ServerApp.allow_root = True")
    return directory


def run_command(command, clone):
    """Run `command` with this environment active, but with the clone's package."""
    environment = os.environ | {
        "BROWSER": "true",
        "JUPYTER_CONFIG_DIR": str(clone / ".jupyter"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "MAKEFLAGS": "",  # `make test ARGS=...` would pass its ARGS to `make lab`.
        # Compiling every installed module would take longer than the rest of an install.
        "PIP_COMPILE": "false",
        "UV_COMPILE_BYTECODE": "false",
    }
    for name in ("ARGS", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        environment.pop(name, None)
    command = command.removeprefix(".venv/bin/")
    if re.match(r"(\w+=\S+ )*(pavebook|papermill|pytest|python) ", command):
        environment["PYTHONPATH"] = str(clone / "src")
    with subprocess.Popen(
        ["bash", "-c", command],
        cwd=clone,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        output = ""
        for line in process.stdout:
            output += line
            if SERVER_COMMAND.search(command) and "is running at" in line:
                os.killpg(process.pid, signal.SIGTERM)
                return
    assert process.returncode == 0, f"{command}\n{output}"
    assert not SERVER_COMMAND.search(command), f"JupyterLab did not start\n{output}"


def test_extract_code_joins_runnable_blocks(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```python\na = 1\n```\n\n```bash\nls\n```\n\n"
        "<!-- not run: needs the reader's file -->\n\n```python\nopen('mine.csv')\n```\n\n"
        "```python\nprint(a)\n```\n"
    )
    assert extract_code(page, "python") == "a = 1\n\nprint(a)\n"


@parametrize_pages(extract_quick_commands)
def test_quick_commands_succeed(page, clone):
    for command in extract_quick_commands(page):
        run_command(command, clone)


@pytest.mark.slow
@parametrize_pages(lambda page: extract_commands(page) != extract_quick_commands(page))
def test_all_commands_succeed(page, clone, papers_data):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        subprocess.run(["git", *arguments], cwd=clone, check=True, capture_output=True)
    for command in extract_commands(page):
        if command.startswith("micromamba ") and not shutil.which("micromamba"):
            continue  # Only conda users have it.
        if not WHOLE_PROJECT_COMMAND.fullmatch(command.removeprefix(".venv/bin/")):
            run_command(command, clone)


@pytest.mark.slow
@parametrize_pages(extract_program)
def test_python_examples_succeed(page, clone):
    (clone / "example.py").write_text(extract_program(page), encoding="utf-8")
    run_command("python example.py", clone)
