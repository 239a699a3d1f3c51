"""The utterances behind the rows of a set that is itself an input.

That set's query may have left out or rewritten a speaker or a text, which the datasets behind it still have.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from pipeline.catalog.dataset import Dataset
from pipeline.derive.likeness import at_time, floats
from pipeline.sql.members import UTTERANCE, Member
from pipeline.support.hashes import Hashes, column_hashes

COMPARED = pa.schema([UTTERANCE.field(name) for name in ("audio_path", "start_time", "speaker_id", "transcription")])


def earlier_utterances(members: Sequence[Member]) -> Iterator[pa.RecordBatch]:
    """Of every version that gave rows to one of the members, directly or through other sets."""
    pending, visited = list(members), set()
    while pending:
        member = pending.pop()
        for source in member.version.made_from:
            if source.gives_rows and (source.dataset_id, source.version) not in visited:
                visited.add((source.dataset_id, source.version))
                dataset = Dataset(member.dataset.out, source.dataset_id)
                earlier = Member(dataset, dataset.version(source.version), source.description, lambda: None)
                pending.append(earlier)
                if earlier.version.roles.audio:
                    yield from earlier.utterances(COMPARED)


def places_of(rows: pa.RecordBatch) -> Hashes:
    """A segment is known by its clip and start, and a whole clip by its path alone."""
    paths, starts = column_hashes(rows["audio_path"]), floats(rows["start_time"])
    return np.where(np.isnan(starts), paths, at_time(paths, starts))
