"""Chromium, with no network, on a built book: `PAVEBOOK_SITE=_build/html pytest tests/browser`."""

import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 740}}
SUB_PATH = "/courses/pavebook"
TIMEOUT_MILLISECONDS = 30_000

expect.set_options(timeout=TIMEOUT_MILLISECONDS)


@pytest.fixture(scope="session")
def site():
    """The book's html directory."""
    directory = Path(os.environ.get("PAVEBOOK_SITE", "_build/html")).resolve()
    if not (directory / "index.html").is_file():
        pytest.fail(f"There is no book in {directory}. Build one, or set PAVEBOOK_SITE.")
    return directory


@pytest.fixture(scope="session")
def site_url(site):
    """The address of the book, served from a sub-path as GitHub Pages does."""

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            is_inside = path.startswith(f"{SUB_PATH}/")
            return super().translate_path(path.removeprefix(SUB_PATH) if is_inside else "/outside")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), lambda *a: Handler(*a, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        server.shutdown()


@pytest.fixture(scope="session")
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if not executable:
        pytest.fail("These tests need Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])


@pytest.fixture
def visit(chromium, site, site_url):
    """Return a function that opens a page, as in `visit("modulus/data", "phone")`.

    It gives a Playwright page. A remote request, a missing file or a console error fails the test.
    """
    errors = []
    contexts = []

    def block_request(route):
        errors.append(f"remote request: {route.request.url}")
        route.abort()

    def record_console_error(message):
        if message.type == "error":
            errors.append(message.text)

    def record_http_error(response):
        if response.status >= 400:
            errors.append(f"{response.status}: {response.url}")

    def open_page(name, screen="desktop", theme="light", from_disk=False):
        context = chromium.new_context(viewport=SCREENS[screen], color_scheme=theme)
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        context.route(lambda url: not url.startswith((site_url, "file:")), block_request)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(f"script error: {error.message}"))
        page.on("console", record_console_error)
        page.on("response", record_http_error)
        page.goto(f"{site.as_uri() if from_disk else site_url}/{name}.html")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
