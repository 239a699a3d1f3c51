"""Puts users' text into the UI's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from pipeline.support.text import visible

_CELL_LENGTH = 1000


def table(rows: Sequence[Mapping[str, Any]]) -> dg.TableMetadataValue:
    records = [dg.TableRecord({visible(name, 80): _cell(value) for name, value in row.items()}) for row in rows]
    columns = [dg.TableColumn(name) for name in records[0].data] if records else []
    return dg.MetadataValue.table(records, dg.TableSchema(columns))


def _cell(value: object) -> int | str:
    if isinstance(value, int):
        return value
    return "" if value is None else visible(value, _CELL_LENGTH)
