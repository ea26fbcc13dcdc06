"""Every page as a reader sees it, and the controls that the pages share.

`visit` fails a test whose page logs an error to the console.
"""

import csv
import re
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
import yaml
from playwright.sync_api import expect

import pavebook
from pavebook.resources import get_project_root

TOC = yaml.safe_load((get_project_root() / "book" / "_toc.yml").read_text(encoding="utf-8"))
PAGES = [TOC["root"], *(page["file"] for part in TOC["parts"] for page in part["chapters"])]
LESSON = "methods/2-elm"
GET_OVERFLOW_WIDTH = "box => box.scrollWidth - box.clientWidth"
GET_PROSE = """() => {
    const article = document.querySelector("article").cloneNode(true);
    const code = "pre, code, script, style, mjx-container, .mathjax_ignore:not(section)";
    article.querySelectorAll(code).forEach(element => element.remove());
    return article.textContent;
}"""


def typeset_and_expand(page):
    page.evaluate("window.MathJax?.startup?.promise")
    page.evaluate("document.querySelectorAll('article details').forEach(fold => fold.open = true)")


@pytest.mark.parametrize("name", PAGES)
def test_page_renders_completely_and_fits_phone_and_desktop(visit, name):
    page = visit(name, "phone")
    typeset_and_expand(page)
    expect(page.locator("article h1")).to_have_count(1)
    expect(page.locator("article .math:not(:has(mjx-container)), mjx-merror")).to_have_count(0)
    assert not re.findall(r"\$\S[^$\n]*\$|\\[a-z]{3,}|```|\{\w+\}`", page.evaluate(GET_PROSE))
    for image in page.locator("article img").all():
        assert image.evaluate("image => image.naturalWidth") > 0
        assert " " in (image.get_attribute("alt") or ""), image.get_attribute("src")
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth - window.innerWidth") <= 0
        assert page.locator("article").evaluate(GET_OVERFLOW_WIDTH) <= 1
    if name.startswith(("ledger", "modulus/", "strength/")):
        for table in page.locator(".pavebook-table, .pavebook-ledger").all():
            assert table.evaluate(GET_OVERFLOW_WIDTH) <= 1, table.inner_text()[:80]


@pytest.mark.parametrize("name", PAGES)
def test_page_works_from_disk_and_links_resolve(visit, site, name):
    page = visit(name, from_disk=True)
    typeset_and_expand(page)
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    links = page.evaluate("[...document.querySelectorAll('a[href]')].map(link => link.href)")
    for link in {link for link in links if link.startswith("file:")}:
        assert link.startswith(site.as_uri())
        path, anchor = urlsplit(link.removeprefix(f"{site.as_uri()}/"))[2::2]
        target = site / unquote(path)
        assert target.is_file(), link
        if anchor:
            assert f'id="{unquote(anchor)}"' in target.read_text(encoding="utf-8"), link


def test_math_is_typeset(visit):
    expect(visit(LESSON).locator("article mjx-container").first).to_be_visible()


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_menu_navigates_to_chapter(visit, screen):
    page = visit("index", screen)
    if screen == "phone":
        page.locator("button.primary-toggle:visible").click()
    page.locator(".bd-docs-nav a[href='modulus/data.html']").click()
    expect(page).to_have_url(re.compile("modulus/data.html$"))


def test_phone_contents_close_after_tap(visit):
    page = visit("modulus/comparison", "phone")
    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open] a[href='#errors-on-the-random-split']").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#errors-on-the-random-split h2")).to_be_in_viewport()


def test_front_page_answers_in_first_screen(visit):
    page = visit("index")
    expect(page.locator("article .pavebook-table")).to_contain_text("Printed")
    expect(page.locator("article .pavebook-answer").first).to_be_in_viewport(ratio=1)


def test_front_page_lists_differences_beside_printed_values(visit):
    page = visit("index")
    page.get_by_text("Printed beside ours").click()
    row = page.locator(".pavebook-ledger tr", has_text="Correlation of BDN and RCA")
    expect(row).to_contain_text(re.compile(r"differs.*-0\.744\s+0\.139"))
    row.locator("a").click()
    expect(page.locator("tr:target")).to_contain_text("-0.744")


def test_ledger_row_fits_phone_and_links_to_chapter(visit):
    page = visit("ledger", "phone")
    typeset_and_expand(page)
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(page.locator(".pavebook-ledger td").evaluate_all(edges)) <= 360
    rows = page.locator(".pavebook-ledger tbody tr")
    assert rows.count() == rows.locator("a[href*='.html#']").count() > 200
    rows.get_by_text("σ3, test: Mean").click()  # Its chapter folds this row.
    expect(page).to_have_url(re.compile("modulus/data.html#"))
    expect(page.locator("tr:target")).to_be_in_viewport()
    expect(page.locator("tr:target")).to_contain_text("71.94")


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_ledger_filter_selects_rows_by_verdict_and_text(visit, site, screen):
    entries = list(csv.DictReader((site.parent / "ledger.csv").read_text("utf-8-sig").splitlines()))
    page = visit("ledger", screen, from_disk=True)
    rows = page.locator(".pavebook-filterable tbody tr:visible")
    query = page.get_by_label("Filter the ledger")
    verdict = page.get_by_label("Verdict", exact=True)

    verdict.select_option("differs")
    differing = [entry for entry in entries if entry["verdict"] == "differs"]
    expect(rows).to_have_count(len(differing))
    status = page.locator(".pavebook-filter output")
    expect(status).to_have_text(f"{len(differing)} of {len(entries)} rows")

    query.fill("table 2")
    expect(rows).to_have_count(sum(entry["item"] == "Table 2" for entry in differing))
    verdict.select_option("")
    query.fill("bdn −0.744")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("Correlation of BDN and RCA")
    query.fill("no such row")
    expect(page.locator(".pavebook-filterable details:visible")).to_have_count(0)
    query.fill("")
    expect(status).to_have_text(f"{len(entries)} of {len(entries)} rows")
    expect(rows).to_have_count(0)  # The sections are closed again.


def test_api_page_has_every_public_name_and_keeps_trailing_underscores(visit):
    article = visit("manual/api").locator("article")
    anchors = article.locator("dt[id]").evaluate_all("terms => terms.map(term => term.id)")
    assert {f"pavebook.{name}" for name in pavebook.__all__} <= set(anchors)
    expect(article).to_contain_text("history_")
    assert not re.search(r"\bhistory \(|\\_", article.inner_text())


@pytest.mark.parametrize(("paper", "item"), [("modulus", "Table 3"), ("strength", "Figure 10")])
def test_index_card_links_to_table_or_figure(visit, paper, item):
    page = visit(f"{paper}/index")
    cards = page.locator(".pavebook-index > a")
    assert cards.count() == cards.locator(".pavebook-thumbnail > *").count()
    assert cards.count() == cards.filter(has=page.locator(".pavebook-verdict")).count()
    cards.filter(has_text=f"{item}.").click()
    cell = page.locator(".cell:target, .cell:has(> :target)")
    expect(cell).to_be_in_viewport()
    expect(cell.locator(".pavebook-caption").first).to_contain_text(f"{item}.")


@pytest.mark.parametrize(
    ("query", "chapter"),
    [
        ("Figure 10", "strength/sensitivity"),
        ("369.592", "modulus/comparison"),
        ("multicollinearity", "strength/data"),
    ],
)
def test_search_ranks_expected_chapter_first_and_quotes_no_code(visit, query, chapter):
    page = visit("index")
    page.goto(page.url.replace("index.html", f"search.html?q={query}"))
    first = page.locator("#search-results li").first
    expect(first.locator("a")).to_have_attribute("href", re.compile(f"^{chapter}.html"))
    expect(first.locator(".context")).to_contain_text(query, ignore_case=True)
    assert not re.search(r"page\.|ledger\.|Show the code", first.inner_text())


@pytest.mark.parametrize("from_disk", [False, True])
def test_search_finds_lesson(visit, from_disk):
    page = visit("index", from_disk=from_disk)
    page.locator("button.search-button__button:visible").first.click()
    box = page.locator("input[type=search]:visible")
    box.fill("firefly")
    box.press("Enter")
    expect(page.locator("#search-results a[href*='methods/5-firefly']").first).to_be_visible()


def test_solution_is_folded_until_clicked(visit):
    solution = visit(LESSON).locator("details.pavebook-solution:has(.cell_input)").first
    expect(solution.locator(".cell_input").first).to_be_hidden()
    solution.locator("summary").first.click()
    expect(solution.locator(".cell_input").first).to_be_visible()


@pytest.mark.parametrize("from_disk", [False, True])
def test_page_downloads_as_notebook(visit, site, from_disk):
    page = visit("modulus/data", from_disk=from_disk)
    with page.expect_download() as download:
        page.get_by_text("Download this page as a notebook").click()
    assert download.value.suggested_filename == "data.ipynb"
    assert download.value.path().read_bytes() == (site / "_sources/modulus/data.ipynb").read_bytes()
    notebook = nbformat.read(download.value.path(), as_version=4)
    assert any("parameters" in cell.metadata.get("tags", []) for cell in notebook.cells)


def test_tables_follow_dark_theme(visit):
    cell = visit("modulus/data", theme="dark").locator(".pavebook-table td").first
    color = cell.evaluate("cell => getComputedStyle(cell).color")
    assert min(map(int, re.findall(r"\d+", color)[:3])) > 180
    background = "cell => getComputedStyle(cell.closest('.output')).backgroundColor"
    assert cell.evaluate(background) == "rgba(0, 0, 0, 0)"
