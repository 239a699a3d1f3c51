"""Finds in a sheet's XML what calamine passes over in silence."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import IO
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.packages import PackageError
from pipeline.readers.sheet_worker import Cell

_MAX_REPEATS = 2_000_000
_BLOCK_BYTES = 1 << 20
_MERGE = r"<(\w+:)?mergeCell\s"
_FORMULA = r"(</(\w+:)?f>|<(\w+:)?f(\s[^>]*)?/>)\s*"
_NO_VALUE = _FORMULA + r"(</|<(\w+:)?v\s*(/>|></))"
_ZERO = _FORMULA + r"<v>0<"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass
class Markup:
    merges: list[tuple[Cell, Cell]] = field(default_factory=list)
    uncomputed: set[Cell] = field(default_factory=set)
    """Formulas whose result was not saved."""
    errors: set[Cell] = field(default_factory=set)
    texts: dict[Cell, str] = field(default_factory=dict)
    """What cells show that calamine gives as empty."""


def read_markup(package: zipfile.ZipFile, sheet: str) -> Markup:
    members = {name.lower().replace("\\", "/"): name for name in package.namelist()}
    if "content.xml" in members:
        with package.open(members["content.xml"]) as xml:
            return _ods_markup(xml, sheet)

    def parsed(path: str) -> ElementTree.Element:
        return ElementTree.fromstring(package.read(members[path]))

    book_path = _workbook_path(parsed("_rels/.rels")) if "_rels/.rels" in members else "xl/workbook.xml"
    if book_path.endswith(".bin"):
        raise PackageError("it is saved as XLSB, whose formulas cannot be checked")
    folder, name = posixpath.split(book_path)
    workbook, links = parsed(book_path), parsed(posixpath.join(folder, "_rels", f"{name}.rels"))
    member = members[_member_path(folder, _sheet_target(workbook, links, sheet))]
    # Libraries that cannot compute save a 0 for each formula, and ask the program that opens the file to do it.
    distrusts_zero = any(it.get("fullCalcOnLoad") in ("1", "true") for it in workbook.iterfind("{*}calcPr"))
    signs = [_MERGE, _NO_VALUE, _ZERO] if distrusts_zero else [_MERGE, _NO_VALUE]
    with package.open(member) as xml:
        if not _holds(xml, "|".join(signs)):
            return Markup()
    with package.open(member) as xml:
        return _xlsx_markup(xml, distrusts_zero)


def _workbook_path(links: ElementTree.Element) -> str:
    targets = [link.attrib["Target"] for link in links if link.get("Type", "").endswith("/officeDocument")]
    return _member_path("", targets[0])


def _member_path(folder: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(folder, target)).removeprefix("/").lower()


def _sheet_target(workbook: ElementTree.Element, links: ElementTree.Element, sheet: str) -> str:
    entries = {entry.get("name"): entry for entry in workbook.iterfind("{*}sheets/{*}sheet")}
    attributes = {_local(name): value for name, value in entries[sheet].items()}
    return {link.get("Id"): link.get("Target", "") for link in links}[attributes["id"]]


def _holds(xml: IO[bytes], pattern: str) -> bool:
    """Most sheets have nothing to find, and a search is many times as fast as parsing."""
    overlap = b""
    while block := xml.read(_BLOCK_BYTES):
        if pc.match_substring_regex(pa.scalar(overlap + block), pattern).as_py():
            return True
        overlap = block[-1024:]
    return False


def _xlsx_markup(xml: IO[bytes], distrusts_zero: bool) -> Markup:
    markup, row = Markup(), -1
    for element in _elements(xml, ("row", "mergeCell")):
        if _local(element.tag) == "mergeCell":
            corners = element.attrib["ref"].split(":")
            markup.merges.append((_cell_at(corners[0]), _cell_at(corners[-1])))
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        namespace = element.tag.removesuffix("row")
        for cell in element:
            column = _cell_at(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
            if cell.find(namespace + "f") is None or cell.find(namespace + "is") is not None:
                continue
            value = cell.findtext(namespace + "v")
            is_empty_text = value == "" and cell.get("t") == "str"
            if (not value and not is_empty_text) or (value == "0" and distrusts_zero):
                markup.uncomputed.add((row, column))
    return markup


def _cell_at(reference: str) -> Cell:
    """`B7` is row 6 and column 1."""
    letters, digits, _ = re.split(r"(\d+)", reference.replace("$", "").upper())
    column = 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(digits) - 1, column - 1


def _ods_markup(xml: IO[bytes], sheet: str) -> Markup:
    markup, row = Markup(), 0
    for element in _elements(xml, ("table-row", "table")):
        if element.tag == _TABLE + "table":
            if element.get(_TABLE + "name") == sheet:
                break
            markup, row = Markup(), 0
            continue
        rows = range(row, row + int(element.get(_TABLE + "number-rows-repeated", 1)))
        columns = range(0)
        for cell in element:
            columns = range(columns.stop, columns.stop + int(cell.get(_TABLE + "number-columns-repeated", 1)))
            _note_ods_cell(markup, cell, rows, columns)
        row = rows.stop
    return markup


def _note_ods_cell(markup: Markup, cell: ElementTree.Element, rows: range, columns: range) -> None:
    if (height := int(cell.get(_TABLE + "number-rows-spanned", 1))) > 1:
        markup.merges.append(((rows.start, columns.start), (rows.start + height - 1, columns.start)))
    is_error = cell.get(_CALC_TYPE) == "error"
    if _VALUE + "value-type" in cell.attrib and not is_error:
        return
    text = "\n".join("".join(paragraph.itertext()) for paragraph in cell.iterfind("{*}p"))
    is_uncomputed = _TABLE + "formula" in cell.attrib and cell.find("{*}p") is None
    if not text and not is_uncomputed:
        return
    if len(markup.texts) + len(markup.uncomputed) + len(rows) * len(columns) > _MAX_REPEATS:
        raise PackageError(f"it has over {_MAX_REPEATS:,} cells with no saved value")
    places = list(product(rows, columns))
    if is_uncomputed:
        markup.uncomputed.update(places)
    else:
        markup.texts.update(dict.fromkeys(places, text))
    if is_error:
        markup.errors.update(places)


def _elements(xml: IO[bytes], names: tuple[str, ...]) -> Iterator[ElementTree.Element]:
    """Each is emptied once it has been looked at. ElementTree loads no outside entity."""
    for _, element in ElementTree.iterparse(xml):
        if _local(element.tag) in names:
            yield element
            element.clear()


def _local(name: str) -> str:
    return name.rpartition("}")[2]
