"""The download, against a server on this machine."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from pavebook.datasets import sources
from pavebook.errors import DataUnavailable

CONTENT = b"a,b\n1,2\n"


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.faults.pop() if self.server.faults else None
        if fault == "busy":
            self.send_error(503)
        elif fault == "silent":
            self.rfile.read()  # until the client gives up
        elif fault == "cut short":
            self.send_response(200)
            self.send_header("Content-Length", len(CONTENT))
            self.end_headers()
            self.wfile.write(CONTENT[:3])
        else:
            super().do_GET()


@pytest.fixture
def faults():
    """What goes wrong with the next requests."""
    return []


@pytest.fixture
def served(tmp_path, monkeypatch, faults):
    """Serve one registered file, with an empty cache, and return the served copy."""
    file = tmp_path / "table.csv"
    file.write_bytes(CONTENT)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path))
    server.faults = faults
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    source = {
        "url": f"http://127.0.0.1:{server.server_port}/table.csv",
        "sha256": hashlib.sha256(CONTENT).hexdigest(),
    }
    monkeypatch.setattr(sources, "load_source_registry", lambda: {"table.csv": source})
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.delenv("PAVEBOOK_DATA_DIR")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield file
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served):
    sources.fetch("table.csv")
    served.unlink()
    assert sources.fetch("table.csv").read_bytes() == CONTENT


@pytest.mark.parametrize("fault", ["busy", "silent", "cut short"])
def test_a_download_is_tried_three_times(served, faults, fault, monkeypatch):
    monkeypatch.setattr(sources, "TIMEOUT_SECONDS", (10, 0.5))
    faults += [fault] * 5
    with pytest.raises(DataUnavailable, match="could not be downloaded"):
        sources.fetch("table.csv")
    assert len(faults) == 2
    assert sources.fetch("table.csv").read_bytes() == CONTENT


def test_a_damaged_cached_file_is_downloaded_again(served):
    sources.fetch("table.csv").write_bytes(b"damaged")
    assert sources.fetch("table.csv").read_bytes() == CONTENT


def test_a_changed_download_is_refused_and_not_kept(served):
    served.write_bytes(b"changed")
    with pytest.raises(DataUnavailable, match="checksum"):
        sources.fetch("table.csv")
    assert not (served.parent / "cache" / "table.csv").exists()


def test_a_failed_download_gives_the_remedy(served):
    served.unlink()
    with pytest.raises(DataUnavailable, match="could not be downloaded.*PAVEBOOK_DATA_DIR"):
        sources.fetch("table.csv")


def test_fetch_reads_only_the_configured_directory(served, monkeypatch):
    directory = served.parent / "own"
    directory.mkdir()
    monkeypatch.setenv("PAVEBOOK_DATA_DIR", str(directory))
    with pytest.raises(DataUnavailable, match="missing"):
        sources.fetch("table.csv")
    (directory / "table.csv").write_bytes(b"edited")
    with pytest.raises(DataUnavailable, match="checksum"):
        sources.fetch("table.csv")
    (directory / "table.csv").write_bytes(CONTENT)
    assert sources.fetch("table.csv") == directory / "table.csv"
