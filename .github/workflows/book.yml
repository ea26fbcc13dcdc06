name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Build the book from the papers' data
        run: make book ARGS=--strict
      - name: Test
        run: make test
      - name: Lint
        run: .venv/bin/ruff check && .venv/bin/ruff format --check && .venv/bin/mypy
      - name: Open every page in a browser
        run: .venv/bin/pytest tests/browser
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  wheel:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - run: make install
      - name: Test the wheel on the latest Python
        run: .ci/test-wheel 3.15

  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - run: py -m pip install uv
      - run: py -m uv sync --frozen
      - run: .venv\Scripts\pavebook build --open
      - run: .venv\Scripts\pytest -n auto

  publish:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
