"""Names a file's format by its first bytes. This serves messages and `init`: a reader is never chosen by it."""

import codecs
import re

from pipeline.schema.formats import FORMATS
from pipeline.support.filenames import suffix_of

HEAD_BYTES = 8 << 10
"""As much of a file as `recognise` needs."""
UNMISTAKABLE = frozenset({"xlsx", "parquet", "docx", "pdf", "textgrid", "eaf", "tmx", "vtt", "srt"})
"""The formats that announce themselves. The others are known only by the look of their lines."""

_SPREADSHEET_SUFFIXES = FORMATS["xlsx"].suffixes
_XML_PROLOGUE = r"(<[?!][^>]*>\s*)*"
_OPENINGS = {
    "textgrid": r'File type = "ooTextFile[^\n]*\s+(Object class = )?"TextGrid"',
    "eaf": _XML_PROLOGUE + r"<ANNOTATION_DOCUMENT\b",
    "tmx": _XML_PROLOGUE + r"<tmx\b",
    "vtt": r"WEBVTT(\s|$)",
    "srt": r"(\d+ *\n)?\d+:\d\d:\d\d[,.]\d+ *--> *\d+:\d\d",
    "jsonl": r'\{ *"[^\n]*\}\s*\n\s*\{',
    "json": r'(\[\s*)?\{\s*"',
}
_LINES = {
    "festival": r'\(\s*\S+\s+".*"\s*\)',
    "stm": r"\S+\s+\S+\s+\S+\s+\d+\.\d*\s+\d+\.\d*(\s.*)?",
}
_SEPARATORS = {"tsv": "\t", "pipe": "|"}
_KALDI_LINE = r"[^\s,;]*[\d_][^\s,;]*( .*)?"


def recognise(head: bytes, path: str) -> str | None:
    """The `format` that would read a file that starts with `head`, or None if it looks like none of them."""
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    if head.startswith(b"%PDF-"):
        return "pdf"
    if head.startswith(b"PK\x03\x04"):
        return _package_format(head, suffix_of(path))
    if head.startswith(b"\xd0\xcf\x11\xe0"):  # The container of all the old Office formats.
        is_workbook = "Workbook".encode("utf-16-le") in head or b"\x09\x08\x10\x00\x00\x06\x05\x00" in head
        return "xlsx" if is_workbook or suffix_of(path) in _SPREADSHEET_SUFFIXES else None
    if head.startswith(b"ooBinaryFile\x08TextGrid"):
        return "textgrid"
    encoding = "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    text = head.decode(encoding, errors="replace")
    if "\0" in text:
        return None
    return _text_format(re.sub(r"\r\n?", "\n", text).lstrip(), is_whole=len(head) < HEAD_BYTES)


def _package_format(head: bytes, suffix: str) -> str | None:
    """A zip has each member's name before its content."""
    if b"opendocument.spreadsheet" in head or re.search(rb"xl/(workbook|worksheets|_rels|theme|styles)", head):
        return "xlsx"
    if re.search(rb"word/(document|_rels|theme|styles|numbering)", head) or suffix == ".docx":
        return "docx"
    return "xlsx" if suffix in _SPREADSHEET_SUFFIXES else None


def _text_format(text: str, is_whole: bool) -> str | None:
    for name, opening in _OPENINGS.items():
        if re.match(opening, text):
            return name
    lines = [line.strip(" ") for line in text.split("\n") if line.strip() and not line.startswith(";;")]
    if not is_whole and len(lines) > 1:
        lines.pop()
    if not lines or text.startswith("<"):
        return None
    for name, pattern in _LINES.items():
        if "\t" not in lines[0] and _is_usual([bool(re.fullmatch(pattern, line)) for line in lines]):
            return name
    for name, separator in _SEPARATORS.items():
        # A line of Kaldi's that ends in a pipe is a command.
        if _is_usual([separator in line and not line.endswith(" |") for line in lines]):
            return name
    if " " in text and _is_usual([bool(re.fullmatch(_KALDI_LINE, line)) for line in lines]):
        return "kaldi"
    # In prose a space follows each comma.
    if _is_usual([bool(re.search(r"[,;](\S|$)", line)) for line in lines]):
        return "csv"
    return "lines"


def _is_usual(matches: list[bool]) -> bool:
    return sum(matches) >= 0.8 * len(matches)
