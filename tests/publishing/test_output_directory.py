import errno
import hashlib
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pavebook.errors import UserError
from pavebook.publishing import BuildError
from pavebook.publishing.output_directory import (
    lock_output_directory,
    publish_files,
    read_files,
    write_files,
)

FIRST_BUILD = {"html/index.html": b"one", "tables/old.csv": b"old"}
SECOND_BUILD = {"html/index.html": b"two", "figures/new.png": b"new"}


def build(directory, files):
    with lock_output_directory(directory, ["html/index.html"]):
        publish_files(directory, files)


def read_published_files(directory):
    return {name: data for name, data in read_files(directory).items() if not name.startswith(".")}


@pytest.fixture
def directory(tmp_path):
    build(tmp_path, FIRST_BUILD)
    return tmp_path


def test_publish_files_deletes_only_its_stale_files(directory):
    (directory / "html/CNAME").write_bytes(b"mine")
    build(directory, SECOND_BUILD)
    assert read_published_files(directory) == SECOND_BUILD | {"html/CNAME": b"mine"}


def test_publish_files_keeps_edited_stale_file(directory):
    (directory / "tables/old.csv").write_bytes(b"edited")
    build(directory, SECOND_BUILD)
    assert read_published_files(directory) == SECOND_BUILD | {"tables/old.csv": b"edited"}


@pytest.mark.parametrize(
    ("name", "message"), [("html/index.html", "was edited"), ("figures/new.png", "not pavebook's")]
)
def test_publish_files_refuses_to_overwrite_user_file(directory, name, message):
    (directory / name).parent.mkdir(exist_ok=True)
    (directory / name).write_bytes(b"mine")
    with pytest.raises(UserError, match=message):
        build(directory, SECOND_BUILD)
    assert read_published_files(directory) == FIRST_BUILD | {name: b"mine"}


def test_lock_output_directory_detects_edited_file_early(directory):
    (directory / "tables/old.csv").write_bytes(b"edited")
    with (
        pytest.raises(UserError, match="was edited"),
        lock_output_directory(directory, ["tables/old.csv"]),
    ):
        pytest.fail("the build started")


def test_lock_output_directory_rejects_regular_file(directory):
    with pytest.raises(UserError, match="Cannot write to"):
        build(directory / "tables/old.csv", SECOND_BUILD)


def test_lock_output_directory_rejects_concurrent_build(directory):
    with lock_output_directory(directory, []), pytest.raises(UserError, match="Another build"):
        build(directory, SECOND_BUILD)
    assert read_published_files(directory) == FIRST_BUILD


def test_publish_files_keeps_previous_build_on_full_disk(directory, monkeypatch):
    write = Path.write_bytes

    def write_until_full(path, data):
        if path.name == "new.png":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    before = read_files(directory)
    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    with pytest.raises(BuildError, match="No space left"):
        build(directory, SECOND_BUILD)
    assert read_files(directory) == before


def test_publish_files_is_not_interrupted_by_sigint(directory, monkeypatch):
    replace = Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda *a: (signal.raise_signal(signal.SIGINT), replace(*a))
    )
    build(directory, SECOND_BUILD)
    assert read_published_files(directory) == SECOND_BUILD


def test_publish_files_recovers_from_crash_between_files(directory, monkeypatch):
    replace = Path.replace

    def replace_or_crash(source, target):
        if target.name == "new.png":
            raise SystemError
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr(Path, "replace", replace_or_crash)
        build(directory, SECOND_BUILD)
    build(directory, FIRST_BUILD)
    assert read_published_files(directory) == FIRST_BUILD


def test_publish_files_works_outside_main_thread(directory):
    with ThreadPoolExecutor() as pool:
        pool.submit(build, directory, SECOND_BUILD).result()
    assert read_published_files(directory) == SECOND_BUILD


def test_publish_files_restores_signal_handlers(directory):
    handler = signal.getsignal(signal.SIGINT)
    build(directory, SECOND_BUILD)
    assert signal.getsignal(signal.SIGINT) is handler


def test_publish_files_keeps_inputs_of_current_build(directory):
    with lock_output_directory(directory, []):
        publish_files(directory, SECOND_BUILD, inputs=[(directory / "tables/old.csv").resolve()])
    assert read_published_files(directory) == FIRST_BUILD | SECOND_BUILD
    build(directory, {"tables/old.csv": b"still replaceable"})
    assert read_published_files(directory) == {"tables/old.csv": b"still replaceable"}


def test_publish_files_replaces_version_0_1_directory(tmp_path):
    manifest = {
        name: [hashlib.sha256(content).hexdigest()] for name, content in FIRST_BUILD.items()
    }
    state_files = {".pavebook/lock": b"", ".pavebook/manifest.json": json.dumps(manifest).encode()}
    write_files(tmp_path, FIRST_BUILD | state_files)
    build(tmp_path, SECOND_BUILD)
    assert read_published_files(tmp_path) == SECOND_BUILD


def test_publish_files_ignores_manifest_paths_outside_directory(tmp_path):
    user_file = tmp_path / "mine"
    user_file.write_bytes(b"")
    manifest = dict.fromkeys(["../mine", str(user_file)], [hashlib.sha256(b"").hexdigest()])
    write_files(tmp_path / "out", {".pavebook/manifest.json": json.dumps(manifest).encode()})
    build(tmp_path / "out", FIRST_BUILD)
    assert user_file.exists()


def test_lock_output_directory_yields_empty_temporary_directory(directory):
    write_files(directory / ".pavebook", {"tmpkilled/fit.pkl": b"from another build"})
    with lock_output_directory(directory, []) as work_directory:
        assert work_directory.parent == directory / ".pavebook"
        assert not list(directory.rglob("*.pkl"))
        (work_directory / "fit.pkl").write_bytes(b"the user's data")
    assert not list(directory.rglob("*.pkl"))
