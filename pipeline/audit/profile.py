"""What a version is made of: its rows by duration, its hours by partition and speaker, and its characters."""

import sys
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audit.row_facts import stored_row_facts
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenVersion, open_known
from pipeline.catalog.scanning import RowGroup, scan, spans_of, text_columns
from pipeline.support.arrays import Flags, Floats, Ints
from pipeline.support.hashes import mixed

_EDGES_SECONDS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 30, 60, 300, np.inf)
_TOP_SPEAKERS = 15
# A character is rare if it occurs this seldom, or makes up less than this share of the text.
_RARE_COUNT, _RARE_SHARE = 2, 1e-4


class Span(NamedTuple):
    shortest: float
    longest: float | None
    rows: int


class Share(NamedTuple):
    name: str
    rows: int
    seconds: float | None


class Character(NamedTuple):
    character: str
    occurrences: int
    is_rare: bool


@dataclass(frozen=True)
class Profile:
    speakers: list[Share]
    """Those with the most audio or, before an audit, with the most rows."""
    speaker_count: int
    characters: list[Character]
    """The commonest first."""


def duration_spans(seconds: Floats) -> list[Span]:
    counts, _ = np.histogram(seconds, _EDGES_SECONDS)
    spans = [
        Span(low, None if high == np.inf else high, int(count))
        for (low, high), count in zip(pairwise(_EDGES_SECONDS), counts, strict=True)
    ]
    used = np.flatnonzero(counts)
    return spans[used[0] : used[-1] + 1] if len(used) else []


def partition_shares(version: Version, seconds: Floats | None) -> list[Share]:
    shares = []
    for name, span in spans_of(version).items():
        shares.append(Share(name, span.stop - span.start, None if seconds is None else float(np.nansum(seconds[span]))))
    return shares


def profile(dataset: Dataset, version: Version) -> Profile:
    """Reads every row's text and speaker."""
    with open_known(dataset, version) as opened:
        speakers, speaker_count = _speakers(dataset, opened)
        return Profile(speakers, speaker_count, _characters(dataset, opened))


def _speakers(dataset: Dataset, opened: OpenVersion) -> tuple[list[Share], int]:
    version = opened.version
    if not (version.roles.speaker and version.counts.rows):
        return [], 0
    facts = stored_row_facts(dataset, version, ["seconds", "audio"])
    if facts is None:
        seconds, is_counted = np.zeros(version.counts.rows), np.ones(version.counts.rows, bool)
    else:
        seconds = facts["seconds"].fill_null(0).to_numpy()
        is_counted = _is_first_of_its_audio(dataset, opened, facts["audio"], seconds)

    def sums(group: RowGroup, table: pa.Table) -> pa.Table:
        speakers, counted = table.column(0).cast(pa.string()), is_counted[group.span]
        rows = pa.table({"name": speakers, "rows": np.ones(len(table), int), "seconds": seconds[group.span] * counted})
        return _by_name(rows.filter(pc.field("name") != ""))

    everything = np.ones(version.counts.rows, bool)
    totals = _by_name(pa.concat_tables(scan(dataset, opened, [version.roles.speaker], everything, sums)))
    top = totals.sort_by([("seconds", "descending"), ("rows", "descending"), ("name", "ascending")])[:_TOP_SPEAKERS]
    shares = [Share(it["name"], it["rows"], None if facts is None else it["seconds"]) for it in top.to_pylist()]
    return shares, len(totals)


def _by_name(rows: pa.Table) -> pa.Table:
    sums = rows.group_by("name", use_threads=False).aggregate([("rows", "sum"), ("seconds", "sum")])
    return sums.rename_columns({"rows_sum": "rows", "seconds_sum": "seconds"})


def _is_first_of_its_audio(dataset: Dataset, opened: OpenVersion, audio: pa.ChunkedArray, seconds: Floats) -> Flags:
    """Partitions may repeat each other's rows, as Common Voice's `validated` does, and that adds no speech."""
    starts, is_first = np.zeros(len(seconds)), np.zeros(len(seconds), bool)
    if time_columns := list(opened.version.roles.units_per_second):
        for group, table in scan(dataset, opened, time_columns, ~is_first, lambda group, table: (group, table)):
            segments = group.partition.segments(table, np.arange(len(table)) + group.first_row)
            starts[group.span] = segments.start.fill_null(0).to_numpy()
    keys = mixed(audio.fill_null(0).to_numpy(), starts.view(np.uint64), seconds.view(np.uint64))
    is_first[np.unique(keys, return_index=True)[1]] = True
    return is_first


def _characters(dataset: Dataset, opened: OpenVersion) -> list[Character]:
    counts, everything = np.zeros(sys.maxunicode + 1, np.int64), np.ones(opened.version.counts.rows, bool)
    for own in scan(dataset, opened, text_columns(opened.version), everything, _code_point_counts):
        counts[: len(own)] += own
    rare_up_to = max(_RARE_COUNT, int(counts.sum() * _RARE_SHARE))
    used = np.flatnonzero(counts)
    commonest_first = used[np.argsort(-counts[used], kind="stable")]
    return [Character(chr(it), int(counts[it]), bool(counts[it] <= rare_up_to)) for it in commonest_first]


def _code_point_counts(_: RowGroup, table: pa.Table) -> Ints:
    text = "".join("".join(column.cast(pa.string()).drop_null().to_pylist()) for column in table.columns)
    return np.bincount(np.frombuffer(text.encode("utf-32-le"), "<u4"))
