import io

import docx
import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from pavebook.publishing.chapters import Chapter
from pavebook.publishing.word import make_word_report


def make_chapter(name, *outputs):
    """Return a chapter whose outputs are given as pairs of text and metadata."""
    outputs = [
        new_output("display_data", {"text/plain": text}, metadata={"pavebook": metadata})
        for text, metadata in outputs
    ]
    cells = [new_markdown_cell("# The data"), new_code_cell(outputs=outputs)]
    return Chapter(name, nbformat.v4.new_notebook(cells=cells))


def make_document(*chapters):
    return docx.Document(io.BytesIO(make_word_report({"Title\0": ["Summary."]}, list(chapters))))


def test_make_word_report_numbers_captions_with_fields():
    table = ("", {"kind": "table", "caption": "A <b>.", "cells": [["", "x"], ["a", "1"]]})
    document = make_document(make_chapter("a/data", table), make_chapter("b/data", table))
    field_path = r'//w:fldSimple[@w:instr="SEQ Table \* ARABIC"]//w:t/text()'
    assert document.element.xpath(field_path) == ["1", "2"]
    headings = [each.text for each in document.paragraphs if each.style.name == "Heading 1"]
    assert headings == ["The data", "The data"]


def test_make_word_report_writes_equation_object_with_term_per_line():
    equation = ("ln [y] = 1.5 + 2 × [a < b] − 0.3 × [c + d]", {"kind": "equation"})
    document = make_document(make_chapter("a/data", equation))
    lines = document.element.xpath("//m:oMath/m:eqArr/m:e//m:t/text()")
    assert lines == ["ln [y] = 1.5", "+ 2 × [a < b]", "− 0.3 × [c + d]"]
