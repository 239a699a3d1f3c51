"""What the audit knows of each row, in the order of the version's rows, so that queries need no look-up by path.

It is stored as `<out>/<id>/_audit/rows.parquet`.
"""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.audit.clips import Measurements
from pipeline.audit.inventory import Inventory, batches_of
from pipeline.audit.summary import FOLDER, rows_digest
from pipeline.audit.utterances import with_clips, with_verdicts
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenVersion
from pipeline.support.hashes import NOWHERE

_NAME = f"{FOLDER}/rows.parquet"
_KEY = b"dataset_catalog_rows"
# `seconds` is the row's own length, and null where its clip or segment is bad. `audio` is equal for equal audio.
FACTS = pa.schema({"seconds": pa.float64(), "audio": pa.uint64()})


def store_row_facts(dataset: Dataset, opened: OpenVersion, inventory: Inventory) -> None:
    digests = inventory.clips["audio_digest"].take(inventory.original_of_clip)
    schema = FACTS.with_metadata({_KEY: rows_digest(opened.version)})
    with dataset.files.replacing(_NAME) as draft, pq.ParquetWriter(draft, schema, use_dictionary=False) as writer:
        for batch in batches_of(opened):
            numbers = inventory.clip_of_row[batch.span]
            clips = pa.array(numbers, mask=numbers == NOWHERE)
            rows = batch.utterances.append_column("seconds", inventory.clips["seconds"].take(clips))
            writer.write_table(_facts(with_verdicts(rows).append_column("audio_digest", digests.take(clips))))


def stored_row_facts(dataset: Dataset, version: Version, columns: list[str]) -> pa.Table | None:
    """None unless the last audit was of this version's rows."""
    try:
        with dataset.files.open(_NAME) as stored, pq.ParquetFile(stored, pre_buffer=False) as file:
            if file.schema_arrow.metadata[_KEY].decode() == rows_digest(version):
                return file.read(columns, use_threads=False)
    except (OSError, pa.ArrowException):
        pass
    return None


def measure_row_facts(dataset: Dataset, opened: OpenVersion, progress: Callable[[str], None]) -> pa.Table:
    """For a version that is not the current one, whose audit must not take the place of the current one's."""
    measurements, tables = Measurements(dataset, opened.version), [FACTS.empty_table()]
    for batch in batches_of(opened):
        progress(f"measuring {dataset.id}, {batch.span.start:,} rows")
        clips = measurements.of(pc.unique(batch.utterances["path"]).drop_null())
        tables.append(_facts(with_clips(batch.utterances, clips)))
    return pa.concat_tables(tables)


def _facts(rows: pa.Table) -> pa.Table:
    return pa.table([pc.if_else(rows["bad_segment"], None, rows["duration"]), rows["audio_digest"]], schema=FACTS)
