"""The ledger and the papers' indexes, as the committed notebooks give them."""

import csv
import io
import re

import pytest

from pavebook.datasets.papers import load_printed_values
from pavebook.publishing.chapters import get_output_metadata, read_chapters
from pavebook.publishing.ledger import RECOVERED, count_verdicts, make_ledger_files, render_verdicts
from pavebook.publishing.markup import make_anchor
from pavebook.resources import get_project_root

CHAPTERS = read_chapters(get_project_root())
FILES = make_ledger_files(CHAPTERS)
ENTRIES = [
    e
    for c in CHAPTERS
    for out in c.iter_outputs("ledger")
    for e in get_output_metadata(out)["entries"]
]


def test_ledger_csv_has_bom_and_row_per_entry():
    assert FILES["ledger.csv"].startswith(b"\xef\xbb\xbf")
    header, *rows = csv.reader(io.StringIO(FILES["ledger.csv"].decode("utf-8-sig")))
    assert ",".join(header) == "paper,item,quantity,printed,reproduced,low,high,verdict,note"
    anchors = {make_anchor(entry["paper"], entry["item"], entry["quantity"]) for entry in ENTRIES}
    assert len(rows) == len(anchors) == len(ENTRIES)


@pytest.mark.parametrize("paper", ["modulus", "strength"])
def test_ledger_judges_every_printed_number(paper):
    numbers = set(re.findall(r"'(-?[\d.]+)'(?!:)", str(load_printed_values(paper))))
    assert len(numbers) > 50
    assert numbers <= {entry["printed"] for entry in ENTRIES if entry["paper"] == paper}


def test_count_verdicts_separates_recovered_agreement():
    """Both Table 1s but for the ten strength medians, KELM's six errors and the training share."""
    assert count_verdicts(ENTRIES)[RECOVERED] == 84 + 50 + 6 + 1


@pytest.mark.parametrize(("paper", "tables", "figures"), [("modulus", 3, 5), ("strength", 1, 10)])
def test_index_lists_tables_and_figures_in_order(paper, tables, figures):
    items = re.findall(r"<strong>(.+?)\.</strong>", FILES[f"_generated/index-{paper}.md"].decode())
    counts = {"Table": tables, "Figure": figures}
    assert items == [f"{kind} {n}" for kind, count in counts.items() for n in range(1, count + 1)]


@pytest.mark.parametrize("paper", ["modulus", "strength"])
def test_index_cards_and_chapters_give_same_tallies(paper):
    index = FILES[f"_generated/index-{paper}.md"].decode()
    card_tallies = {
        item: "; ".join(re.findall(r'pavebook-verdict \w+">(\d[^<]+)', card))
        for item, card in re.findall(r"<strong>(.+?)\.</strong>(.*?)</a>", index)
    }
    blocks = [
        render_verdicts(entries, ENTRIES)
        for chapter in CHAPTERS
        for output in chapter.iter_outputs("ledger")
        if (entries := get_output_metadata(output)["entries"])[0]["paper"] == paper
    ]
    pattern = r"Against the paper, ((?:Table|Figure) \d+):</strong> (.+?)\."
    chapter_tallies = set(re.findall(pattern, "".join(blocks)))
    assert len(chapter_tallies) >= 6
    assert chapter_tallies == {(item, tally) for item, tally in card_tallies.items() if tally}
