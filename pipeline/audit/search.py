"""Finds and orders a version's rows by what they hold, and by what the audit knows of them."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audit.remarks import has_remark
from pipeline.audit.row_facts import stored_row_facts
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenVersion
from pipeline.catalog.scanning import RowGroup, first_positions, scan, text_columns
from pipeline.support.arrays import Flags, Floats, Ints
from pipeline.support.errors import CatalogError
from pipeline.support.text import listed, quoted

ORDERS = {
    "source": "Source order",
    "shortest": "Shortest audio",
    "longest": "Longest audio",
    "least_text": "Least text",
    "most_text": "Most text",
    "text": "Text, A to Z",
    "speaker": "Speaker",
}
MAX_ORDERED_ROWS = 10_000
"""An order holds the rows before the wanted ones in memory, so it goes only this far."""


@dataclass(frozen=True)
class Search:
    partition: str | None = None
    speaker: str | None = None
    text: str | None = None
    """A part of the text, in any case, composed or not."""
    character: str | None = None
    """Exactly this one."""
    shortest: float | None = None
    longest: float | None = None
    """In seconds. A row of just this length is left out, so that spans do not overlap."""
    finding: str | None = None
    """A check of the audit, or a kind of problem."""
    order: str = "source"


class Found(NamedTuple):
    total: int
    positions: Ints


def row_seconds(dataset: Dataset, version: Version) -> Floats | None:
    """By position, with NaN for bad audio. None if the version is not audited."""
    facts = stored_row_facts(dataset, version, ["seconds"])
    return None if facts is None else facts["seconds"].to_numpy()


def orders_for(version: Version, is_audited: bool) -> list[str]:
    orders = ["source"]
    if is_audited:
        orders += ["shortest", "longest"]
    if text_columns(version):
        orders += ["least_text", "most_text", "text"]
    if version.roles.speaker:
        orders.append("speaker")
    return orders


def text_pattern(text: str) -> str:
    """A regular expression, for Python and for Arrow, to be matched in any case."""
    spellings = sorted({text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)})
    return "|".join(map(re.escape, spellings))


def find_rows(dataset: Dataset, opened: OpenVersion, search: Search, seconds: Floats | None, wanted: slice) -> Found:
    """`wanted` says which of the rows that are found to give."""
    version = opened.version
    _require_possible(version, search, seconds is not None)
    is_found = _by_facts(dataset, version, search, seconds)
    if search.speaker or search.text or search.character:
        _narrow_by_cells(dataset, opened, search, is_found)
    total, limit = int(is_found.sum()), min(wanted.stop, MAX_ORDERED_ROWS)
    if search.order == "source":
        return Found(total, np.flatnonzero(is_found)[wanted])
    if seconds is not None and search.order in ("shortest", "longest"):
        keys = seconds if search.order == "shortest" else -seconds
        return Found(total, _least(keys, is_found, limit)[wanted])
    return Found(total, _first_by_cells(dataset, opened, search.order, is_found, limit)[wanted])


def _require_possible(version: Version, search: Search, is_audited: bool) -> None:
    name, partitions = version.dataset_id, first_positions(version)
    if search.partition and search.partition not in partitions:
        raise CatalogError(name, f"no partition {quoted(search.partition)}", f"The partitions: {listed(partitions)}.")
    if search.speaker and not version.roles.speaker:
        raise CatalogError(name, "no column names the speaker", "Name one in the schema's `roles`.")
    by_duration = (search.shortest, search.longest) != (None, None) or search.order in ("shortest", "longest")
    if by_duration and not is_audited:
        raise CatalogError(name, "the durations are not measured", f"`catalog audit {name}` measures them.")
    if search.order not in (orders := orders_for(version, is_audited)):
        raise CatalogError(name, f"no order {quoted(search.order)}", f"The orders: {listed(orders)}.")


def _by_facts(dataset: Dataset, version: Version, search: Search, seconds: Floats | None) -> Flags:
    is_chosen = [search.partition in (None, it.name) for it in version.partitions]
    is_found = np.repeat(np.array(is_chosen, bool), [it.counts.rows for it in version.partitions])
    if search.finding:
        is_found &= has_remark(dataset, version, search.finding)
    if seconds is not None and search.shortest is not None:
        is_found &= seconds >= search.shortest
    if seconds is not None and search.longest is not None:
        is_found &= seconds < search.longest
    return is_found


def _narrow_by_cells(dataset: Dataset, opened: OpenVersion, search: Search, is_found: Flags) -> None:
    def narrow(columns: list[str], pattern: str, ignore_case: bool) -> None:
        def matches(group: RowGroup, table: pa.Table) -> tuple[slice, Flags]:
            flags = np.zeros(len(table), bool)
            for column in table.columns:
                flags |= _matches(column.combine_chunks(), pattern, ignore_case)
            return group.span, flags

        for span, flags in scan(dataset, opened, columns, is_found, matches):
            is_found[span] &= flags

    version = opened.version
    if search.speaker and version.roles.speaker:
        narrow([version.roles.speaker], f"^{re.escape(search.speaker)}$", ignore_case=False)
    if search.character:
        narrow(text_columns(version), rf"\x{{{ord(search.character):x}}}", ignore_case=False)
    if search.text:
        narrow(text_columns(version), text_pattern(search.text), ignore_case=True)


def _matches(cells: pa.Array, pattern: str, ignore_case: bool) -> Flags:
    if pa.types.is_dictionary(cells.type):
        matched = pc.match_substring_regex(cells.dictionary, pattern, ignore_case=ignore_case).take(cells.indices)
    else:
        matched = pc.match_substring_regex(cells.cast(pa.string()), pattern, ignore_case=ignore_case)
    flags: Flags = matched.fill_null(False).to_numpy(zero_copy_only=False)
    return flags


def _least(keys: Floats, is_found: Flags, limit: int) -> Ints:
    """The positions of the least keys. Ties keep the source's order, and NaN comes last."""
    positions = np.flatnonzero(is_found)
    keys = keys[positions]
    keys[np.isnan(keys)] = np.inf
    if len(keys) > limit:
        is_near = keys <= np.partition(keys, limit)[limit]
        positions, keys = positions[is_near], keys[is_near]
    return positions[np.argsort(keys, kind="stable")[:limit]]


def _first_by_cells(dataset: Dataset, opened: OpenVersion, order: str, is_found: Flags, limit: int) -> Ints:
    version = opened.version
    column = version.roles.speaker if order == "speaker" else text_columns(version)[0]
    sort_keys = [("key", "descending" if order == "most_text" else "ascending"), ("position", "ascending")]

    def first_of(rows: pa.Table) -> pa.Table:
        return rows.take(pc.select_k_unstable(rows, limit, sort_keys))

    def first_of_group(group: RowGroup, table: pa.Table) -> pa.Table:
        keys = table.column(0).cast(pa.string()).fill_null("")
        if order in ("least_text", "most_text"):
            keys = pc.utf8_length(keys)
        rows = pa.table({"key": keys, "position": np.arange(group.span.start, group.span.stop)})
        return first_of(rows.filter(is_found[group.span]))

    best = None
    for rows in scan(dataset, opened, [column or ""], is_found, first_of_group):
        best = rows if best is None else first_of(pa.concat_tables([best, rows]).combine_chunks())
    return np.empty(0, np.int64) if best is None else best["position"].to_numpy()
