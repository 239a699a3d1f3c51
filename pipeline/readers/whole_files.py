"""Reads a file whole, as bytes, text or XML, for the formats that cannot be taken a line at a time."""

import codecs
from typing import TYPE_CHECKING, BinaryIO

from pipeline.readers.record_source import UnreadableFileError
from pipeline.storage.contents import MAX_FILE_BYTES

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


def read_bytes(file: BinaryIO) -> bytes:
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UnreadableFileError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MB")
    return content


def marked_encoding(content: bytes) -> str | None:
    """The encoding that a byte-order mark names."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else None


def read_text(file: BinaryIO, encoding: str) -> str:
    """With plain line ends. A byte-order mark wins, as Praat saves ASCII or UTF-16 by what each file holds."""
    content = read_bytes(file)
    text = content.decode(marked_encoding(content) or encoding)
    if "\0" in text:  # UTF-16 without its mark decodes as UTF-8, with zeros.
        raise UnicodeError
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text


def parse_xml(content: bytes) -> "Element":
    """The root element. Nothing outside the file is read, and no entity is expanded."""
    from lxml import etree

    parser = etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableFileError(f"the XML is damaged: {error.msg}", error.lineno) from error
    doctype = root.getroottree().docinfo.internalDTD
    if doctype is not None and (doctype.entities() or next(root.iter(etree.Entity), None) is not None):
        raise UnreadableFileError("the XML has entities of its own, which are never expanded")
    return root
