"""The format `docx`: a Word document as one row, as it reads with its tracked changes accepted.

It is not read with python-docx, whose paragraphs leave out tracked insertions, content controls, text boxes and notes.
"""

import posixpath
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO

from lxml import etree
from lxml.etree import _Element as Element

from pipeline.readers.packages import check_package
from pipeline.readers.record_source import Flaw, Item, Record, RecordSource, UnreadableFileError
from pipeline.readers.whole_files import parse_xml, read_bytes

# Formatting; deleted and moved-away text; the second copy of a text box, for old programs; reading aids above a word.
_NOT_TEXT = ("{*}pPr", "{*}rPr", "{*}del", "{*}moveFrom", "{*}Fallback", "{*}rt")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "\u2011", "softHyphen": "\u00ad"}


class Docx(RecordSource):
    names = ("text", "headers", "comments")
    is_all_text = True

    def records(self, file: BinaryIO) -> Iterator[Item]:
        try:
            check_package(file)
            with zipfile.ZipFile(file) as package:
                main = next(iter(_related(package, "")["officeDocument"]), "word/document.xml")
                body = _part(package, main)
                related = _related(package, main)
                notes = _text_of_parts(package, related["footnotes"] + related["endnotes"])
                headers = _text_of_parts(package, related["header"] + related["footer"])
                comments = _text_of_parts(package, related["comments"])
        except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, ValueError, RuntimeError) as error:
            raise UnreadableFileError(f"expected a Word document without a password: {error}") from error
        if etree.QName(body).localname != "document":
            raise UnreadableFileError("expected a Word document, found another kind of Office file")
        text = "\n".join(filter(None, [_text(body), notes]))
        if not text.strip():
            raise UnreadableFileError("the document has no text")
        yield Record([text, headers or None, comments or None])
        if related["aFChunk"] or related["diagramData"]:
            yield Flaw("the text of an embedded document or diagram is left out")


def _part(package: zipfile.ZipFile, name: str) -> Element:
    with package.open(name) as part:
        return parse_xml(read_bytes(part))  # type: ignore[arg-type]


def _related(package: zipfile.ZipFile, part: str) -> dict[str, list[str]]:
    """The parts that this one refers to, by their kind. The package itself is the part with no name."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    related = defaultdict(list)
    if listing in package.namelist():
        for link in _part(package, listing):
            target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            related[link.get("Type", "").rpartition("/")[2]].append(target)
    return related


def _text_of_parts(package: zipfile.ZipFile, names: list[str]) -> str:
    return "\n".join(filter(None, (_text(_part(package, name)) for name in dict.fromkeys(names))))


def _text(part: Element) -> str:
    etree.strip_elements(part, *_NOT_TEXT)
    return "\n".join(_lines(part)).strip("\n")


def _lines(container: Element) -> Iterator[str]:
    """A line for each paragraph, and for each row of a table, with tabs between its cells."""
    for child in container:
        name = _name(child)
        if name == "p":
            boxes: list[Element] = []
            yield "".join(_pieces(child, boxes))
            for box in boxes:
                yield from _lines(box)
        elif name == "tr":
            yield "\t".join(_cells(child))
        else:
            yield from _lines(child)


def _cells(row: Element) -> Iterator[str]:
    for child in row:
        if _name(child) == "tc":
            yield "\n".join(_lines(child))
        else:
            yield from _cells(child)


def _pieces(element: Element, boxes: list[Element]) -> Iterator[str]:
    """A paragraph's text. Its text boxes are put aside, so that they do not split its sentence."""
    for child in element:
        name = _name(child)
        if name == "t":
            yield child.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "sym":
            yield _symbol(child)
        elif name == "txbxContent":
            boxes.append(child)
        else:
            yield from _pieces(child, boxes)


def _symbol(element: Element) -> str:
    try:
        code = int(element.get(str(element.tag).removesuffix("sym") + "char", ""), 16)
        return chr(code).encode().decode()  # Refuses half of a surrogate pair.
    except (ValueError, OverflowError):
        raise UnreadableFileError("a symbol in the document is no character") from None


def _name(element: Element) -> str:
    """Without its namespace, which differs between Word's transitional and strict files."""
    return str(element.tag).rpartition("}")[2]
