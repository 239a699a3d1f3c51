"""Streams a partition's usable rows, with what is known of their audio, and counts the others."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audit.clips import known_clips, measure
from pipeline.audit.summary import clips_path
from pipeline.audit.utterances import Roles, with_clips
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.reading import Partition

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
    dataset: Dataset
    partition: Partition
    progress: Callable[[str], None]
    kept: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def slices(self) -> Iterator[tuple[pa.Table, list[Utterance]]]:
        """A few rows of the table at a time, and the same rows as utterances."""
        footer = self.partition.footer
        roles = Roles.of(footer)
        for batch in self.partition.file.iter_batches(_BATCH_ROWS, use_threads=False):
            table = pa.Table.from_batches([batch])
            rows = roles.select(table)
            known = known_clips(clips_path(self.dataset), pc.unique(rows["path"]).drop_null())
            rows = with_clips(rows, measure(known, footer.readable, False, lambda message: None))
            faults: dict[str, Any] = {"bad_audio": rows["seconds"].is_null(), "bad_segment": rows["bad_segment"]}
            if "text" in roles.columns:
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
                self.progress(f"{footer.partition}: {self.kept:,} rows")

    def __iter__(self) -> Iterator[Utterance]:
        return (utterance for _, utterances in self.slices() for utterance in utterances)
