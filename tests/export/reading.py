"""Reads an export as its trainer does."""

import gzip
import io
import json

import av
import numpy as np
import pyarrow.parquet as pq
import soundfile


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def heard(folder, form, split="unsplit"):
    """For each row's text, its samples and their rate."""
    if form == "hf":
        rows = [row for path in sorted(folder.glob(f"data/{split}-*")) for row in pq.read_table(path).to_pylist()]
        return {row["transcription"]: _decoded(row["audio"]["bytes"]) for row in rows}
    if form == "nemo":
        rows = lines(folder / f"{split}.jsonl")
        return {row["text"]: _stretch(row["audio_filepath"], row.get("offset", 0), row["duration"]) for row in rows}
    paths = {row["id"]: row["sources"][0]["source"] for row in lines(folder / f"recordings_{split}.jsonl.gz")}
    rows = lines(folder / f"supervisions_{split}.jsonl.gz")
    return {row["text"]: _stretch(paths[row["recording_id"]], row["start"], row["duration"]) for row in rows}


def contents(folder):
    """The files that a trainer sees."""
    files = [path for path in folder.rglob("*") if path.is_file() and ".catalog-export" not in path.parts]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def _decoded(content):
    with av.open(io.BytesIO(content)) as container:
        to_mono = av.AudioResampler("fltp", "mono")
        frames = [part for frame in container.decode(audio=0) for part in to_mono.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames]), frames[0].sample_rate


def _stretch(path, start, seconds):
    with soundfile.SoundFile(path) as file:
        file.seek(round(start * file.samplerate))
        return file.read(round(seconds * file.samplerate)), file.samplerate
