"""How values are put on a page. Each function gives plain text, which the templates escape."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from pipeline.audit.search import text_pattern
from pipeline.storage.archives.urls import file_name_of

HEALTH = {
    "published": ("Up to date", "good"),
    "problems": ("Problems", "warn"),
    "stale": ("Stale", "warn"),
    "pending": ("Not published", "info"),
    "failed": ("Failed", "bad"),
    "invalid": ("Invalid", "bad"),
    "orphaned": ("No schema", "info"),
    "no_data": ("No data", "plain"),
    "unchecked": ("Not checked", "plain"),
}
"""The label and the tone of each."""
_CONTEXT_CHARACTERS = 80


def number(value: int) -> str:
    return f"{value:,}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    if seconds < 3600:
        return f"{seconds / 60:.1f} min"
    return f"{seconds / 3600:,.1f} h"


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds), 2), 60)
    sign = "-" if seconds < 0 else ""
    return f"{sign}{minutes:.0f}:{rest:05.2f}"


def label(kind: str) -> str:
    return kind.replace("_", " ").capitalize()


def code_point(character: str) -> str:
    return f"U+{ord(character):04X}"


def character_name(character: str) -> str:
    return unicodedata.name(character, "unnamed").lower()


def glyph(character: str) -> str:
    """A mark is put on a dotted circle, and what does not show becomes a box."""
    category = unicodedata.category(character)
    if category.startswith("M"):
        return f"◌{character}"
    if category.startswith("Z"):
        return "␣"
    return "□" if category.startswith("C") else character


def language_tag(language: str | None) -> str:
    """It chooses among the forms of a script. Empty stands for unknown."""
    is_tag = language and re.fullmatch(r"[a-z]{2,3}([-_][A-Za-z0-9]{2,8})*", language)
    return language.replace("_", "-") if language and is_tag else ""


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("https://", "http://"))


def pieces(value: object, sought: str | None, character: str | None, limit: int | None) -> list[str]:
    """The text, with what was looked for as every second piece. A long one is cut around its first match."""
    text, patterns = str(value), []
    if sought:
        patterns.append(f"(?i:{text_pattern(sought)})")
    if character:
        patterns.append(re.escape(character))
    pattern = re.compile(f"({'|'.join(patterns)})") if patterns else None
    if limit and len(text) > limit:
        match = pattern.search(text) if pattern else None
        start = match.start() - _CONTEXT_CHARACTERS if match and match.end() > limit else 0
        before = "…" if start > 0 else ""
        after = "…" if start + limit < len(text) else ""
        text = before + text[max(start, 0) : start + limit] + after
    return pattern.split(text) if pattern else [text]


FILTERS: dict[str, Callable[..., Any]] = {
    "number": number,
    "duration": duration,
    "clock": clock,
    "label": label,
    "file_name": file_name_of,
    "language_tag": language_tag,
    "is_web_address": is_web_address,
    "code_point": code_point,
    "character_name": character_name,
    "glyph": glyph,
    "pieces": pieces,
}
