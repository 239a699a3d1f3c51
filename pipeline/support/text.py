"""Puts users' text into messages so that it stays text."""

import difflib
import re
from collections.abc import Iterable

# Control characters, direction overrides and undecodable bytes. Joiners stay: many scripts need them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(value: object, limit: int | None = None) -> str:
    """One line, with anything that a terminal would obey spelled as an escape."""
    text = str(value)
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quoted(value: object) -> str:
    return f"'{visible(value, 200)}'"


def listed(values: Iterable[object], limit: int = 30) -> str:
    items = list(values)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quoted, items[:limit])) + more or "none"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sized(byte_count: int) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if byte_count >= size:
            return f"{byte_count / size:,.1f} {unit}"
    return counted(byte_count, "byte")


def short_time(iso_time: str | None) -> str:
    """To the minute."""
    return (iso_time or "")[:16].replace("T", " ")


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(str(word)[:200], list(choices), n=1)
    return f"Did you mean {quoted(close[0])}?" if close else ""
