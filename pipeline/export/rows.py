"""Streams a partition's usable rows, with what is known of their audio, and counts the others."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audit.clips import Measurements
from pipeline.audit.utterances import with_clips
from pipeline.catalog.reading import OpenPartition

_BATCH_ROWS = 16_384
_SLICE_ROWS = 1_024


class Utterance(NamedTuple):
    path: str
    text: str | None
    speaker: str | None
    start: float | None
    end: float | None
    duration: float
    seconds: float
    """The length of the whole recording."""
    sample_rate: int
    channels: int

    @property
    def is_segment(self) -> bool:
        return self.start is not None or self.end is not None


@dataclass
class Rows:
    measurements: Measurements
    partition: OpenPartition
    progress: Callable[[str], None]
    kept: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def slices(self) -> Iterator[tuple[pa.Table, list[Utterance]]]:
        """A few rows of the table at a time, and the same rows as utterances."""
        for table, rows in self.partition.rows(_BATCH_ROWS):
            rows = with_clips(rows, self.measurements.of(pc.unique(rows["path"])))
            faults: dict[str, Any] = {"bad_audio": rows["seconds"].is_null(), "bad_segment": rows["bad_segment"]}
            if self.partition.version.roles.text:
                faults["empty_transcript"] = rows["no_text"]
            usable = pa.repeat(True, len(rows))
            for reason, faulty in faults.items():
                self.left_out += Counter({reason: pc.sum(pc.and_(usable, faulty)).as_py() or 0})
                usable = pc.and_not(usable, faulty)
            table, rows = table.filter(usable), rows.filter(usable).select(Utterance._fields)
            for start in range(0, len(rows), _SLICE_ROWS):
                columns = rows.slice(start, _SLICE_ROWS).to_pydict().values()
                utterances = list(map(Utterance._make, zip(*columns, strict=True)))
                yield table.slice(start, _SLICE_ROWS), utterances
                self.kept += len(utterances)
                self.progress(f"{self.partition.name}: {self.kept:,} rows")

    def __iter__(self) -> Iterator[Utterance]:
        return (utterance for _, utterances in self.slices() for utterance in utterances)
