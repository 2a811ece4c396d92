"""Tables as one Word document."""

import io
import re
from collections.abc import Mapping
from datetime import datetime
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt, RGBColor

from rra_ray.reporting.blocks import Table
from rra_ray.reporting.formats import one_line
from rra_ray.reporting.typesetting import Column, typeset

# The earliest that a zip file can hold. Undated, the same tables give the same file.
_NO_DATE = datetime(1980, 1, 1)
_TWIPS_A_CHARACTER, _PAGE_TWIPS = 96, 9600
_RULE = 'w:val="single" w:sz="6" w:color="000000"'


def as_word(tables: Mapping[str, Table], outcome: str) -> bytes:
    """`tables` are by their numbers, such as "Table 1"."""
    document = docx.Document()
    about = document.core_properties
    about.author = about.comments = ""
    about.created = about.modified = _NO_DATE
    page = document.sections[0]
    page.left_margin = page.right_margin = Inches(0.8)
    caption = document.styles["Caption"]
    caption.font.color.rgb, caption.font.size = RGBColor(0, 0, 0), Pt(10)
    caption.paragraph_format.keep_with_next = True
    caption.paragraph_format.space_before, caption.paragraph_format.space_after = Pt(14), Pt(4)
    small = document.styles["No Spacing"]
    small.font.size = Pt(8.5)
    small.paragraph_format.space_before = small.paragraph_format.space_after = Pt(1.5)
    # As XML, since python-docx takes about a millisecond for each cell and each paragraph.
    parts = []
    for number, table in tables.items():
        parts.append(_paragraph([f"{number}. {table.title}. Outcome: {outcome}."], "Caption"))
        parts += [_table(typeset(table)), _paragraph([table.note])]
    body = document.element.body
    body[:0] = parse_xml(f"<w:body {nsdecls('w')}>{''.join(parts)}</w:body>")
    document.save(saved := io.BytesIO())
    with ZipFile(saved) as dated, ZipFile(file := io.BytesIO(), "w") as undated:
        for name in dated.namelist():
            undated.writestr(ZipInfo(name), dated.read(name), ZIP_DEFLATED, 1)
    return file.getvalue()


def _table(columns: list[Column]) -> str:
    natural = [(column.characters + 2) * _TWIPS_A_CHARACTER for column in columns]
    widths = [round(width * min(1, _PAGE_TWIPS / sum(natural))) for width in natural]

    def row(cells: tuple[list[str], ...], heading: bool = False) -> str:
        look = f'<w:tcBorders><w:bottom {_RULE}/></w:tcBorders><w:vAlign w:val="bottom"/>' * heading
        boxes = (
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{look}</w:tcPr>'
            f"{_paragraph(lines, right=column.numeric, bold=heading)}</w:tc>"
            for lines, column, width in zip(cells, columns, widths, strict=True)
        )
        flow = "<w:cantSplit/>" + "<w:tblHeader/>" * heading
        return f"<w:tr><w:trPr>{flow}</w:trPr>{''.join(boxes)}</w:tr>"

    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    rows = map(row, zip(*(column.cells for column in columns), strict=True))
    return (
        '<w:tbl><w:tblPr><w:tblW w:w="0" w:type="auto"/>'
        f"<w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tblBorders>"
        '<w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/>'
        f"</w:tblCellMar></w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
        f"{row(tuple([' '.join(column.heading)] for column in columns), heading=True)}"
        f"{''.join(rows)}</w:tbl>"
    )


def _paragraph(
    lines: list[str], style: str = "NoSpacing", *, right: bool = False, bold: bool = False
) -> str:
    # XML cannot hold these characters.
    texts = (escape(re.sub("[\ud800-\udfff\ufffe\uffff]", "", one_line(line))) for line in lines)
    text = "<w:br/>".join(f"<w:t>{text}</w:t>" for text in texts)
    look = f'<w:pStyle w:val="{style}"/>' + '<w:jc w:val="right"/>' * right
    return f"<w:p><w:pPr>{look}</w:pPr><w:r>{'<w:rPr><w:b/></w:rPr>' * bold}{text}</w:r></w:p>"
