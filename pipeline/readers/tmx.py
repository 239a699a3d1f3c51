"""The format `tmx`: a row for each translation unit, with a column for each language.

    <tu tuid="7">
      <tuv xml:lang="en"><seg>Good morning</seg></tuv>
      <tuv xml:lang="tw"><seg>Maakye</seg></tuv>
    </tu>

Each unit is cut out and parsed alone. A damaged one then costs no other, memory stays bounded, and no entity that the
file declares is ever seen.
"""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO

from lxml import etree
from lxml.etree import _Element as Element

from pipeline.readers.base import MAX_ROW_BYTES
from pipeline.readers.record_source import Item, Record, RecordSource, Unreadable, UnreadableFileError
from pipeline.readers.whole_files import marked_encoding
from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

_CHUNK_LETTERS = 1 << 20
_MAX_TAG_LETTERS = 4_000
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_COMMENT = r"<!--.*?(?:-->|\Z)"
# A unit that was never closed ends where the next one starts.
_UNIT = rf"<tu[\s>](?:[^<]++|<!\[CDATA\[.*?(?:\]\]>|\Z)|{_COMMENT}|<(?!/?tu[\s>]))*+(?:</tu\s*+>?)?"
_HEADLESS_UNIT = r"(?:<tuv[\s>]|</?seg>).*?(?:</tu>|(?=<tu[\s>])|\Z)"
_PIECE = re.compile(rf"{_COMMENT}|({_UNIT}|{_HEADLESS_UNIT})|(</body\s*>|<body\s*/>)", re.DOTALL)
_LANGUAGE = re.compile(r"""<tuv\s[^<>]*?lang\s*=\s*["']([^"'<>]+)["']""")
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_FORMATTING_CODES = frozenset({"bpt", "ept", "it", "ph", "ut"})


class Tmx(RecordSource):
    is_all_text = True

    @cached_property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        """The languages as they are first spelled, after the unit's id."""
        found = {"tuid": "tuid"}
        wanted = {str(name).lower() for name in self.schema.wanted}
        for language in self._languages():
            found.setdefault(language.lower(), language)
            if wanted and wanted <= found.keys():
                break
        return tuple(found.values())

    def _languages(self) -> Iterator[str]:
        for path in self.paths:
            # What is wrong with a file is reported when its rows are read.
            with suppress(CatalogError, UnreadableFileError, UnicodeError), self.tree.open(path) as file:
                text = ""
                for chunk in self._chunks(file):
                    text = text[-_MAX_TAG_LETTERS:] + chunk
                    yield from dict.fromkeys(_LANGUAGE.findall(text))

    def records(self, file: BinaryIO) -> Iterator[Item]:
        languages = [name.lower() for name in self.names[1:]]
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        for line, unit in self._units(file):
            try:
                element = etree.fromstring(unit, parser)
                texts = _texts(element)
            except (etree.XMLSyntaxError, ValueError) as error:
                yield Unreadable(f"the unit is damaged: {error.args[0]}", line, unit)
            else:
                yield Record([element.get("tuid"), *map(texts.get, languages)], line)

    def _chunks(self, file: BinaryIO) -> Iterator[str]:
        head = file.read(200)
        file.seek(0)
        declared = _DECLARED_ENCODING.match(head)
        # A declaration of UTF-16 that reads as ASCII is left over from before the file was converted.
        is_believed = declared and not declared[1].lower().startswith(b"utf-16")
        encoding = marked_encoding(head) or (declared[1].decode() if declared and is_believed else self.schema.encoding)
        try:
            text = io.TextIOWrapper(file, codecs.lookup(encoding).name)
        except LookupError:
            raise UnreadableFileError(f"the file declares the unknown encoding {quoted(encoding)}", 1) from None
        while chunk := text.read(_CHUNK_LETTERS):
            yield chunk

    def _units(self, file: BinaryIO) -> Iterator[tuple[int, str]]:
        """Each unit's first line and its XML. Segments whose unit has lost its start come too, to be reported."""
        chunks = self._chunks(file)
        text, line, is_closed = next(chunks, ""), 1, False
        while text:
            more = next(chunks, "")
            pieces = list(_PIECE.finditer(text))
            # The last piece may go on in the next chunk, so it waits for it.
            kept_from = len(text)
            if more:
                kept_from = pieces.pop().start() if pieces else max(0, len(text) - 16)
            counted_to = 0
            for piece in pieces:
                line += text.count("\n", counted_to, piece.start())
                counted_to = piece.start()
                is_closed = bool(piece[2]) or (is_closed and not piece.lastindex)
                if unit := piece[1]:
                    yield line, unit
            line += text.count("\n", counted_to, kept_from)
            if len(text) - kept_from > MAX_ROW_BYTES:
                raise UnreadableFileError(f"a unit is over the limit of {MAX_ROW_BYTES >> 20} MB", line)
            text = text[kept_from:] + more
        if not is_closed:
            raise UnreadableFileError("expected TMX that ends with </body>; the file may be cut short", line)


def _texts(unit: Element) -> dict[str, str]:
    """By language, in lower case."""
    texts = {}
    for variant in unit.iterchildren("tuv"):
        language = (variant.get(_XML_LANG) or variant.get("lang") or "").lower()
        segments = list(variant.iterchildren("seg"))
        if not language or len(segments) != 1:
            raise ValueError("expected a language and one <seg> in each <tuv>")
        if language in texts:
            raise ValueError(f"it has the language {quoted(language)} twice")
        texts[language] = _text(segments[0])
    if not texts:
        raise ValueError("expected a <tuv> inside a <tu>")
    return texts


def _text(element: Element) -> str:
    """Without the formatting codes of the document that was translated, but with any text that they hold."""
    text = element.text or ""
    for child in element:
        if child.tag in _FORMATTING_CODES:
            text += "".join(map(_text, child))
        else:
            text += _text(child)
        text += child.tail or ""
    return text
