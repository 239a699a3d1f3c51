"""Reads each row's audio, for the formats that hold it inside their own files."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.export.plan import Plan, Utterance, utterances_in
from pipeline.storage.addresses import read_address
from pipeline.storage.archives.spool import read_members
from pipeline.storage.archives.urls import MEMBER_SCHEMES, file_name_of
from pipeline.storage.read_ahead import fetched_ahead
from pipeline.support.filenames import stem_of, suffix_of
from pipeline.support.places import is_in_bucket
from pipeline.support.threads import in_threads

SHARD_BYTES = 500_000_000
_PREFETCHED_SAMPLES = 50_000_000

Clip = tuple[str, bytes]
"""A file's name and its content."""


def with_clips(plan: Plan) -> Iterator[tuple[pa.Table, Iterator[Clip]]]:
    """Batches of the rows to export, each with a clip for every row. Read those before taking the next batch."""
    in_archives = (row.path for batch in plan.batches() for row in utterances_in(batch) if _is_whole_member(row))
    members = read_members(in_archives, plan.cuts.folder.parent)
    for table, planned in plan.tables():
        yield table, _clips(planned, plan.cuts.folder, members)


def _clips(planned: pa.Table, cuts: Path, members: Iterator[bytes]) -> Iterator[Clip]:
    """Clips in a bucket are fetched many at a time, unless they are long enough for that to fill the memory."""

    def clip_of(wanted: tuple[Utterance, str, bytes | None]) -> Clip:
        row, address, member = wanted
        name = file_name_of(row.path)
        if row.made:
            name = f"{stem_of(name)}-{row.start or 0:.3f}{suffix_of(row.made)}"
        return name, read_address(address) if member is None else member

    utterances = list(utterances_in(planned))
    # Going through the addresses beside the rows is what reads a cold disk ahead.
    addresses = fetched_ahead(row.path_in(cuts) for row in utterances)
    rows = (
        (row, address, next(members) if _is_whole_member(row) else None)
        for row, address in zip(utterances, addresses, strict=True)
    )
    if len(planned) and is_in_bucket(planned["path"][0].as_py()):
        longest = pc.max(pc.multiply(planned["samples"], planned["channels"])).as_py()
        return in_threads(clip_of, rows, threads=min(32, _PREFETCHED_SAMPLES // longest + 1))
    return map(clip_of, rows)


def _is_whole_member(row: Utterance) -> bool:
    return not row.made and row.path.startswith(MEMBER_SCHEMES)
