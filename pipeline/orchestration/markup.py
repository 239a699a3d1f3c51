"""Puts users' text into the UI so that it is never read as Markdown."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from pipeline.support.text import visible

_CELL_LENGTH = 1000


def code(value: object, limit: int = 200) -> str:
    """A code span, inside which nothing is markup."""
    text = visible(value, limit)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def prose(value: str, limit: int = 200) -> str:
    """One line of ordinary text. A word that could be markup, or be made a link, becomes a code span."""
    words = visible(" ".join(value.split()), limit).split()
    return " ".join(code(word, limit) if re.search(r"[\\`*_\[\]<>&~|@#$]|://|www\.", word) else word for word in words)


def table(rows: Sequence[Mapping[str, Any]]) -> dg.TableMetadataValue:
    records = [dg.TableRecord({visible(name, 80): _cell(value) for name, value in row.items()}) for row in rows]
    columns = [dg.TableColumn(name) for name in records[0].data] if records else []
    return dg.MetadataValue.table(records, dg.TableSchema(columns))


def _cell(value: object) -> int | str:
    if isinstance(value, int):
        return value
    return "" if value is None else visible(value, _CELL_LENGTH)
