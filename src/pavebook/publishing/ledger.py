"""Collect the notebooks' verdicts into `ledger.csv`, the ledger page and each paper's index."""

from collections import Counter
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from pavebook.publishing.chapters import Chapter, get_output_metadata
from pavebook.publishing.markup import load_macros, render_box, wrap_raw_html

Entry = dict[str, Any]
COLUMNS = ["paper", "item", "quantity", "printed", "reproduced", "low", "high", "verdict", "note"]
RECOVERED = "exact, used for recovery"


def count_verdicts(entries: list[Entry]) -> Counter[str]:
    """Count each verdict. Agreement that recovery guarantees is counted separately."""
    counts = Counter(dict.fromkeys(["exact", "consistent", "differs", "untestable", RECOVERED], 0))
    for entry in entries:
        is_recovered = entry["recovered"] and entry["verdict"] == "exact"
        counts[RECOVERED if is_recovered else entry["verdict"]] += 1
    return counts


def format_tally(entries: list[Entry]) -> str:
    """Return the non-zero counts in words."""
    return "; ".join(f"{count} {verdict}" for verdict, count in (+count_verdicts(entries)).items())


def render_verdicts(entries: list[Entry], ledger: list[Entry]) -> str:
    """Return a chapter's `entries` as HTML, under their items' tallies over all of `ledger`."""
    return str(load_macros("ledger.html").block(entries, ledger, format_tally))


def collect_entries(chapters: list[Chapter]) -> list[Entry]:
    """Return every entry with its page, sorted by paper and item."""
    entries = [
        entry | {"page": chapter.name, "chapter": chapter.title}
        for chapter in chapters
        for output in chapter.iter_outputs("ledger")
        for entry in get_output_metadata(output)["entries"]
    ]
    return sorted(entries, key=lambda entry: (entry["paper"], _get_sort_key(entry["item"])))


def make_ledger_files(chapters: list[Chapter]) -> dict[str, bytes]:
    """Return `ledger.csv` and the fragments that the prose pages include."""
    macros = load_macros("ledger.html")
    entries = collect_entries(chapters)
    papers = _group_entries(entries, "paper")
    fragments = {
        "headline": macros.headline(chapters),
        "ledger-summary": macros.summary(papers, count_verdicts),
        "ledger-differs": macros.differences(entries),
    }
    for paper in papers:
        items = _group_entries(papers[paper], "item")
        cards = {
            item: macros.card(chapter, output, count_verdicts(items.get(item, [])))
            for chapter in chapters
            for output in chapter.iter_outputs("table", "figure")
            if chapter.directory == paper and (item := get_output_metadata(output).get("paper"))
        }
        index = " ".join(cards[item] for item in sorted(cards, key=_get_sort_key))
        fragments[f"index-{paper}"] = render_box("index", index)
        fragments[f"ledger-{paper}"] = macros.details(items, format_tally)
    files = {f"_generated/{name}.md": wrap_raw_html(fragments[name]).encode() for name in fragments}
    csv = pd.DataFrame(entries, columns=COLUMNS).to_csv(index=False, lineterminator="\n")
    return files | {"ledger.csv": csv.encode("utf-8-sig")}  # Excel needs the BOM.


def _group_entries(sorted_entries: list[Entry], column: str) -> dict[str, list[Entry]]:
    return {value: list(group) for value, group in groupby(sorted_entries, itemgetter(column))}


def _get_sort_key(item: str) -> list[str]:
    """Sort the tables first, then the figures, with Figure 10 after Figure 9."""
    kind, _, number = item.partition(" ")
    return [{"Table": "0", "Figure": "1"}.get(kind, kind), number.zfill(3)]
