"""NeMo's and Lhotse's manifests: JSON Lines that point at the audio, where it is or where it was converted to."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from isal import igzip

from pipeline.export.plan import Plan, Utterance
from pipeline.support.places import BucketPath, Place

_encode = json.JSONEncoder(ensure_ascii=False).encode
# Some readers split lines at these too.
_LINE_BREAKS = {ord(mark): json.dumps(mark)[1:-1] for mark in "\x85\u2028\u2029"}


def write_nemo(plan: Plan, folder: Path, split: str, audio: Place, speakers: Mapping[str, int] | None) -> list[str]:
    name = f"{split}.jsonl"
    with open(folder / name, "w", encoding="utf-8") as manifest:
        for row in plan.utterances():
            fields = {
                "audio_filepath": row.path_in(audio),
                "duration": round(row.duration, 6),
                "offset": row.offset,
                "text": row.text,
                "speaker": row.speaker if speakers is None else speakers.get(row.speaker or ""),
            }
            manifest.write(_line(fields))
    return [name]


def write_lhotse(plan: Plan, folder: Path, split: str, audio: Place) -> list[str]:
    names = [f"recordings_{split}.jsonl.gz", f"supervisions_{split}.jsonl.gz"]
    with (
        igzip.open(folder / names[0], "wt", encoding="utf-8") as recordings,
        igzip.open(folder / names[1], "wt", encoding="utf-8") as supervisions,
        closing(sqlite3.connect("")) as seen,  # A set on disk, so that memory does not grow with the corpus.
    ):
        seen.execute("create table recordings (id text primary key) without rowid")
        for number, row in enumerate(plan.utterances()):
            recording_id = row.recording_id
            if seen.execute("insert or ignore into recordings values (?)", (recording_id,)).rowcount:
                recordings.write(_line(_recording(recording_id, row, audio)))
            supervisions.write(_line(_supervision(f"{recording_id}-{split}-{number}", recording_id, row)))
    return names


def _recording(recording_id: str, row: Utterance, audio: Place) -> dict[str, Any]:
    channels = list(range(row.channels))
    kind = "url" if isinstance(audio, BucketPath) else "file"
    return {
        "id": recording_id,
        "sources": [{"type": kind, "channels": channels, "source": row.path_in(audio)}],
        "duration": row.samples / row.sample_rate,
        "sampling_rate": row.sample_rate,
        "num_samples": row.samples,
        "channel_ids": channels,
    }


def _supervision(supervision_id: str, recording_id: str, row: Utterance) -> dict[str, Any]:
    return {
        "id": supervision_id,
        "recording_id": recording_id,
        "start": row.offset or 0.0,
        "duration": round(row.duration, 8),
        "channel": list(range(row.channels)) if row.channels > 1 else 0,
        "text": row.text,
        "speaker": row.speaker,
    }


def _line(fields: dict[str, Any]) -> str:
    line = _encode({name: value for name, value in fields.items() if value is not None})
    if not line.isascii() and len(line.splitlines()) > 1:
        line = line.translate(_LINE_BREAKS)
    return line + "\n"
