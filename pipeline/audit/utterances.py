"""A table's rows as speech: how long each is, and what makes it unusable."""

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.catalog.manifest import Version
from pipeline.support.errors import CatalogError

SEGMENT_SLACK_SECONDS = 0.05
_NOTHING_TO_READ = r"^[\p{Z}\p{Cc}\p{Cf}]*$"  # Spaces, and characters that do not show.


def require_audio(version: Version) -> None:
    if not version.roles.audio:
        fault = "the dataset has no column of audio files"
        raise CatalogError(version.dataset_id, fault, "Give that column `dtype: file_path` in the schema.")


def with_clips(utterances: pa.Table, clips: pa.Table) -> pa.Table:
    """Adds to each row the columns of its clip, as `Measurements.of` gives them, and those of `with_verdicts`."""
    own_clips = clips.drop_columns("path").take(pc.index_in(utterances["path"], clips["path"], skip_nulls=True))
    for name in own_clips.column_names:
        utterances = utterances.append_column(name, own_clips[name])
    return with_verdicts(utterances)


def with_verdicts(rows: pa.Table) -> pa.Table:
    """Adds `duration`, `no_text` and `bad_segment` to rows that have their clip's `seconds`."""
    seconds = rows["seconds"]
    start, end = rows["start"].fill_null(0.0), pc.coalesce(rows["end"], seconds)
    duration = pc.subtract(pc.min_element_wise(end, seconds, skip_nulls=False), start)
    is_empty = pc.less_equal(duration, 0)
    is_outside = pc.or_(pc.less(start, 0), pc.greater(end, pc.add(seconds, SEGMENT_SLACK_SECONDS)))
    bad_segment = pc.or_(pc.or_(is_empty, is_outside).fill_null(False), rows["unreadable_time"])
    no_text = pc.match_substring_regex(rows["text"], _NOTHING_TO_READ).fill_null(True)
    rows = rows.append_column("duration", pc.if_else(rows["unreadable_time"], None, duration))
    return rows.append_column("no_text", no_text).append_column("bad_segment", bad_segment)
