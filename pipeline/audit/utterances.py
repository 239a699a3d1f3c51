"""A table's rows as speech: which columns hold the audio, the text, the speaker and the segment."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.catalog.footer import Footer
from pipeline.mapping.numbers import parse_numbers
from pipeline.support.errors import CatalogError

SEGMENT_SLACK_SECONDS = 0.05
_NAMES = {
    "text": ("transcription", "text", "sentence"),
    "speaker": ("speaker_id", "speaker", "client_id"),
    "start": ("start_time", "start"),
    "end": ("end_time", "end"),
}


@dataclass(frozen=True)
class Roles:
    columns: dict[str, str]
    """The table's column for each of path, text, speaker, start and end that it has."""

    @classmethod
    def of(cls, footer: Footer) -> "Roles":
        if footer.audio_column not in footer.dtypes:
            fault = "the dataset has no column of audio files"
            raise CatalogError(footer.dataset_id, fault, "Give that column `dtype: file_path` in the schema.")
        found = {role: name for role, names in _NAMES.items() for name in reversed(names) if name in footer.dtypes}
        return cls({"path": footer.audio_column or "", **found})

    def select(self, table: pa.Table) -> pa.Table:
        """The five roles under their own names; null where the table has no such column."""
        columns = {}
        for role in ("path", *_NAMES):
            values = table[self.columns[role]] if role in self.columns else pa.chunked_array([pa.nulls(len(table))])
            if role in ("start", "end") and pa.types.is_string(values.type):
                values = parse_numbers(values.combine_chunks(), "float", "machine")[0]
            columns[role] = values.cast(pa.float64() if role in ("start", "end") else pa.string(), safe=False)
        return pa.table(columns)


def with_clips(rows: pa.Table, clips: pa.Table) -> pa.Table:
    """Adds to `Roles.select`'s rows their clips' measures, their own length, and what makes them unusable."""
    index = pc.index_in(rows["path"], clips["path"])
    seconds = clips["seconds"].take(index)
    start, end = rows["start"].fill_null(0.0), pc.coalesce(rows["end"], seconds)
    fits = pc.and_(
        pc.and_(pc.greater_equal(start, 0), pc.less(start, pc.min_element_wise(end, seconds, skip_nulls=False))),
        pc.less_equal(end, pc.add(seconds, SEGMENT_SLACK_SECONDS)),
    )
    added = {
        "clip": index,
        "seconds": seconds,
        "sample_rate": clips["sample_rate"].take(index),
        "channels": clips["channels"].take(index),
        "duration": pc.subtract(pc.min_element_wise(end, seconds, skip_nulls=False), start),
        "no_text": pc.equal(pc.utf8_trim_whitespace(rows["text"]), "").fill_null(True),
        "bad_segment": pc.invert(fits).fill_null(False),
    }
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | added)
