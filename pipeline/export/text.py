"""The steps for a dataset with no audio, of which every row is exported."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from pipeline.catalog.reading import OpenPartition
from pipeline.export.huggingface import write_text
from pipeline.export.job import Job, Staged
from pipeline.export.namesakes import count_prefixed
from pipeline.support.errors import CatalogError

_BATCH_ROWS = 2048  # A row may be a whole document.


def stage_text(job: Job) -> Staged:
    splits = []
    for partition in job.opened.partitions:
        split = job.split_of(partition, Counter())
        if split.rows:
            files = write_text(_tables(job, partition), job.destination, split.name)
            splits.append(replace(split, files=tuple(files)))
    if not splits:
        raise CatalogError(job.dataset.id, "there are no rows to export")
    return Staged(splits, Counter(), [])


def _tables(job: Job, partition: OpenPartition) -> Iterator[pa.Table]:
    count = 0
    for rows in partition.rows(_BATCH_ROWS):
        table, utterances = job.namesakes.kept_apart(rows)
        count_prefixed(utterances, job.alterations)
        yield table
        count += len(table)
        job.progress(f"{partition.name}: {count:,} rows written")
