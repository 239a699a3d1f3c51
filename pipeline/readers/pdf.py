"""The format `pdf`: a document's text layer as one row, with a blank line between pages."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import BinaryIO

import pypdfium2 as pdfium

from pipeline.readers.record_source import Flaw, Item, Record, RecordSource, UnreadableFileError

# PDFium is not safe for threads, even on different documents.
_PDFIUM = threading.Lock()
# PDFium puts this in place of a hyphen and the line end after it.
_BROKEN_WORD = "\ufffe"
# What a font gives when it does not say which characters its shapes stand for.
_NO_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")


class Pdf(RecordSource):
    names = ("text",)
    is_all_text = True

    def records(self, file: BinaryIO) -> Iterator[Item]:
        try:
            with _PDFIUM, closing(pdfium.PdfDocument(file)) as document:
                pages = [_read_page(document, number) for number in range(1, len(document) + 1)]
        except pdfium.PdfiumError as error:
            raise UnreadableFileError(f"expected a PDF without a password: {error}") from error
        texts = [text for text, _ in pages if text]
        if not texts:
            raise UnreadableFileError("the PDF has no text layer; run OCR on it first")
        yield Record(["\n\n".join(texts)])
        yield from (flaw for _, flaw in pages if flaw)


def _read_page(document: pdfium.PdfDocument, number: int) -> tuple[str, Flaw | None]:
    try:
        with closing(document[number - 1]) as page, closing(page.get_textpage()) as layer:
            text = layer.get_text_range(errors="replace")
            if not text.strip():
                is_blank = next(page.get_objects(), None) is None
                return "", None if is_blank else Flaw(f"page {number} has no text layer", number)
    except pdfium.PdfiumError:
        return "", Flaw(f"page {number} is damaged", number)
    text = text.replace("\r\n", "\n").replace(_BROKEN_WORD, "-\n")
    if _NO_CHARACTER.search(text):
        return text, Flaw(f"page {number} has signs whose font does not say what they are", number)
    return text, None
