"""Write a report's findings, methods, tables and figures as one Word file."""

import io
import re
from base64 import b64decode
from html import escape

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt
from docx.text.paragraph import Paragraph
from nbformat import NotebookNode

from pavebook.publishing.chapters import Chapter, get_output_metadata, has_tag
from pavebook.publishing.latex import Cells, measure_columns, split_columns

_NAMESPACES = nsdecls("w", "m")


def make_word_report(front_matter: dict[str, list[str]], chapters: list[Chapter]) -> bytes:
    """Return a docx that opens with the sections of `front_matter`. The first is its title."""
    document = docx.Document()
    section = document.sections[0]
    section.page_width = Mm(210)
    section.page_height = Mm(297)
    section.left_margin = section.right_margin = Mm(20)
    document.core_properties.author = document.core_properties.comments = ""
    for index, (heading, texts) in enumerate(front_matter.items()):
        if texts:
            document.add_heading(_sanitize_text(heading), min(index, 1))
            _add_paragraphs(document, "\n".join(texts))

    sections: dict[Chapter | None, list[NotebookNode]] = {None: []}  # None is the methods section.
    for chapter in chapters:
        for cell in chapter.notebook.cells:
            for output in cell.get("outputs", []):
                is_method = get_output_metadata(output).get("kind") == "method"
                key = None if is_method or has_tag(cell, "methods") else chapter
                sections.setdefault(key, []).append(output)
    for key, outputs in sections.items():
        if outputs:
            document.add_heading(key.title if key else "Methods")
        for output in outputs:
            _add_output(document, output)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _add_output(document: Document, output: NotebookNode) -> None:
    metadata = get_output_metadata(output)
    match metadata.get("kind"):
        case "sentence" | "method":
            _add_paragraphs(document, output.data["text/plain"])
        case "equation":
            _add_equation(document, output.data["text/plain"])
        case "table":
            caption = _add_caption(document, "Table", metadata["caption"])
            caption.paragraph_format.keep_with_next = True
            for cells in split_columns(metadata["cells"]):
                _add_table(document, cells)
        case "figure":
            picture = document.add_picture(io.BytesIO(b64decode(output.data["image/png"])))
            scale = min(1, Mm(170) / picture.width, Mm(220) / picture.height)
            picture.width = int(picture.width * scale)
            picture.height = int(picture.height * scale)
            document.paragraphs[-1].paragraph_format.keep_with_next = True
            _add_caption(document, "Figure", metadata["caption"])


def _add_paragraphs(document: Document, text: str) -> None:
    for line in text.splitlines():
        document.add_paragraph(_sanitize_text(line))


def _add_caption(document: Document, label: str, text: str) -> Paragraph:
    """Add a caption numbered by a SEQ field, which Word renumbers and can cross-reference."""
    number = len(document.element.xpath(f'//w:fldSimple[contains(@w:instr, "{label}")]')) + 1
    paragraph = document.add_paragraph(f"{label} ", "Caption")
    field = (
        rf'<w:fldSimple {_NAMESPACES} w:instr="SEQ {label} \* ARABIC">'
        f"<w:r><w:t>{number}</w:t></w:r></w:fldSimple>"
    )
    paragraph._p.append(parse_xml(field))
    paragraph.add_run(f". {_sanitize_text(text)}")
    return paragraph


def _add_equation(document: Document, text: str) -> None:
    """Add an Office Math equation array with one term to a line, since equations do not wrap."""
    rows = "".join(
        f"<m:e><m:r><m:rPr><m:nor/></m:rPr><m:t>{escape(term)}</m:t></m:r></m:e>"
        for term in re.split(r" (?=[+−] \d)", _sanitize_text(text))
    )
    equation = (
        f"<m:oMathPara {_NAMESPACES}><m:oMath><m:eqArr>{rows}</m:eqArr></m:oMath></m:oMathPara>"
    )
    document.add_paragraph()._p.append(parse_xml(equation))


def _add_table(document: Document, cells: Cells) -> None:
    table = document.add_table(0, 0, "Table Grid")
    widths = measure_columns(cells) + 1.5  # Word pads a cell more than LaTeX does.
    for width in widths:
        table.add_column(Mm(170 * width / sum(widths)))
    for row_index, row in enumerate(cells):
        for column_index, cell in enumerate(table.add_row().cells):
            paragraph = cell.paragraphs[0]
            run = paragraph.add_run(_sanitize_text(row[column_index]))
            run.font.name = "Arial"
            run.font.size = Pt(8)
            run.bold = row_index == 0
            paragraph.paragraph_format.keep_with_next = row is not cells[-1]
            if column_index:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    document.add_paragraph()


def _sanitize_text(text: str) -> str:
    """Replace the control characters that XML forbids."""
    return re.sub("[\0-\x1f\ufffe\uffff]", " ", text)
