"""Makes spreadsheets."""

import io
import zipfile
from xml.sax.saxutils import escape

import openpyxl

from tests.packing import zipped

_ODS = """<?xml version="1.0"?><office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"><office:body><office:spreadsheet>
<table:table table:name="Sheet">{}</table:table></office:spreadsheet></office:body></office:document-content>"""


def xlsx(rows=None, merged=(), hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, content in (sheets or {"Sheet": rows}).items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
        if name in hidden:
            sheet.sheet_state = "hidden"
    book.save(content := io.BytesIO())
    return content.getvalue()


def edited(package, old, new):
    with zipfile.ZipFile(io.BytesIO(package)) as file:
        members = {name: file.read(name) for name in file.namelist()}
    assert any(old in data for data in members.values())
    return zipped({name: data.replace(old, new) for name, data in members.items()})


def ods_cell(text, attributes='office:value-type="string"'):
    return f"<table:table-cell {attributes}><text:p>{escape(text)}</text:p></table:table-cell>"


def ods(rows):
    """A cell is text, or its XML."""
    rows = ["".join(cell if cell.startswith("<") else ods_cell(cell) for cell in row) for row in rows]
    content = _ODS.format("".join(f"<table:table-row>{row}</table:table-row>" for row in rows))
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})
