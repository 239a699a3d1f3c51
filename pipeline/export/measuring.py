"""Sets beside each row of an export what was measured of its clip."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audit.clips import Measurements
from pipeline.audit.utterances import with_clips
from pipeline.catalog.reading import OpenPartition
from pipeline.export.job import Job

_LONG_SECONDS = 300
_PORTION_BYTES = 8 << 20


class MeasuredRows:
    def __init__(self, job: Job) -> None:
        self._job, self._measurements = job, Measurements(job.dataset, job.version)
        # Their rows span many portions, and measuring one may mean decoding it.
        self._long_clips = self._measurements.of(pa.array([], pa.string()))

    def batches(self, partition: OpenPartition) -> Iterator[pa.Table]:
        """One table for each that `partition.rows()` gives."""
        done = 0

        def report(read: int) -> None:
            self._job.progress(f"{partition.name}: {done + read:,} rows measured")

        batches = (rows.utterances for rows in self._job.namesakes.rows(partition, only_roles=True))
        for portion in _portions(batches):
            paths = pc.unique(pa.concat_tables(portion)["path"]).drop_null()
            new = self._measurements.of(paths.filter(pc.invert(pc.is_in(paths, self._long_clips["path"]))), report)
            clips = pa.concat_tables([self._long_clips, new]).combine_chunks()
            self._long_clips = clips.filter(pc.field("seconds") > _LONG_SECONDS)
            for utterances in portion:
                yield with_clips(utterances, clips)
                done += len(utterances)
            report(0)


def _portions(batches: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
    """Several batches are measured together, since each portion starts the workers anew."""
    portion = []
    for batch in batches:
        portion.append(batch)
        if sum(held.nbytes for held in portion) >= _PORTION_BYTES:
            yield portion
            portion = []
    if portion:
        yield portion
