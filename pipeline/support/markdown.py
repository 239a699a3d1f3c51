"""Puts users' text into Markdown so that it stays text."""

import re

from pipeline.support.text import visible


def code(value: object, limit: int = 200) -> str:
    """A code span, inside which nothing is markup."""
    text = visible(value, limit)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def prose(value: str, limit: int = 200) -> str:
    """One line of ordinary text. A word that could be markup, or be made a link, becomes a code span."""
    words = visible(" ".join(value.split()), limit).split()
    return " ".join(code(word, limit) if re.search(r"[\\`*_\[\]<>&~|@#$]|://|www\.", word) else word for word in words)
