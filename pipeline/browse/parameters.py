"""Reads the parameters of an address. An empty one is as good as none, since a form sends those too."""

import re
import sys
from typing import NamedTuple

from starlette.requests import Request

from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

PAGE_ROWS = 50
_MAX_TEXT = 1_000


class Page(NamedTuple):
    number: int

    @property
    def span(self) -> slice:
        return slice((self.number - 1) * PAGE_ROWS, self.number * PAGE_ROWS)


def text(request: Request, name: str) -> str | None:
    value = request.query_params.get(name) or None
    if value and len(value) > _MAX_TEXT:
        raise CatalogError(name, f"expected at most {_MAX_TEXT:,} characters, found {len(value):,}", "Shorten it.")
    return value


def whole_number(request: Request, name: str) -> int | None:
    value = _matching(request, name, r"[0-9]{1,12}", "a whole number")
    return None if value is None else int(value)


def seconds(request: Request, name: str) -> float | None:
    value = _matching(request, name, r"([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,2})?", "a number of seconds")
    return None if value is None else float(value)


def character(request: Request, name: str) -> str | None:
    """It is given as a code point, since a rare character is often one that does not show."""
    if (value := _matching(request, name, r"U\+[0-9A-F]{4,6}", "a code point such as U+025B")) is None:
        return None
    number = int(value.removeprefix("U+"), 16)
    if number > sys.maxunicode or 0xD800 <= number <= 0xDFFF:
        raise CatalogError(name, f"{value} is not a character", "Choose one in the dataset's charts.")
    return chr(number)


def page_of(request: Request) -> Page:
    return Page(whole_number(request, "page") or 1)


def _matching(request: Request, name: str, pattern: str, expected: str) -> str | None:
    value = text(request, name)
    if value is not None and not re.fullmatch(pattern, value):
        raise CatalogError(name, f"expected {expected}, found {quoted(value)}", "Mend the address.")
    return value
