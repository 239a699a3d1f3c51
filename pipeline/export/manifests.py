"""NeMo's and Lhotse's manifests: JSON Lines that point at the audio where it is."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from isal import igzip

from pipeline.export.rows import Rows
from pipeline.support.filenames import stem_of
from pipeline.support.stamps import digest

_encode = json.JSONEncoder(ensure_ascii=False).encode
# Some readers split lines at these too.
_LINE_BREAKS = {ord(mark): json.dumps(mark)[1:-1] for mark in "\x85\u2028\u2029"}


def write_nemo(rows: Rows, folder: Path, split: str) -> None:
    with open(folder / f"{split}.jsonl", "w", encoding="utf-8") as manifest:
        for row in rows:
            offset = (row.start or 0.0) if row.is_segment else None
            fields = {"audio_filepath": row.path, "duration": round(row.duration, 6), "offset": offset}
            manifest.write(_line(fields | {"text": row.text, "speaker": row.speaker}))


def write_lhotse(rows: Rows, folder: Path, split: str) -> None:
    with (
        igzip.open(folder / f"recordings_{split}.jsonl.gz", "wt", encoding="utf-8") as recordings,
        igzip.open(folder / f"supervisions_{split}.jsonl.gz", "wt", encoding="utf-8") as supervisions,
        closing(sqlite3.connect("")) as seen,  # A set on disk, so that memory does not grow with the corpus.
    ):
        seen.execute("create table recordings (id text primary key) without rowid")
        for number, row in enumerate(rows):
            # File names repeat across folders.
            recording = f"{stem_of(row.path.rpartition('/')[2])}-{digest(row.path)[:10]}"
            channels, samples = list(range(row.channels)), round(row.seconds * row.sample_rate)
            if seen.execute("insert or ignore into recordings values (?)", (recording,)).rowcount:
                source = {"type": "file", "channels": channels, "source": row.path}
                audio = {"sampling_rate": row.sample_rate, "num_samples": samples, "channel_ids": channels}
                recordings.write(
                    _line({"id": recording, "sources": [source], "duration": samples / row.sample_rate} | audio)
                )
            start = row.start or 0.0
            segment = {"start": start, "duration": round(min(row.duration, samples / row.sample_rate - start), 8)}
            said = {"channel": channels if row.channels > 1 else 0, "text": row.text, "speaker": row.speaker}
            supervisions.write(
                _line({"id": f"{recording}-{split}-{number}", "recording_id": recording} | segment | said)
            )


def _line(fields: dict[str, Any]) -> str:
    line = _encode({name: value for name, value in fields.items() if value is not None})
    return (line.translate(_LINE_BREAKS) if len(line.splitlines()) > 1 else line) + "\n"
