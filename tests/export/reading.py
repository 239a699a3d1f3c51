"""Reads an export as its trainer does."""

import gzip
import io
import json
import tarfile

import av
import numpy as np
import pyarrow.parquet as pq
import soundfile


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def kaldi_table(path):
    return dict(line.partition(" ")[::2] for line in path.read_bytes().decode().split("\n")[:-1])


def samples_in(folder, split):
    """Of a WebDataset: each row's columns and its audio."""
    for path in sorted(folder.glob(f"{split}-*.tar")):
        with tarfile.open(path) as shard:
            files = [shard.extractfile(member).read() for member in shard]
        yield from zip(map(json.loads, files[1::2]), files[::2], strict=True)


def heard(folder, form, split="unsplit"):
    """For each row's text, its samples and their rate. A relative path starts at the folder."""
    if form == "hf":
        rows = [row for path in sorted(folder.glob(f"data/{split}-*")) for row in pq.read_table(path).to_pylist()]
        return {row["transcription"]: _decoded(row["audio"]["bytes"]) for row in rows}
    if form == "webdataset":
        return {row["transcription"]: soundfile.read(io.BytesIO(audio)) for row, audio in samples_in(folder, split)}
    if form == "kaldi":
        paths, texts, segments = (kaldi_table(folder / split / name) for name in ("wav.scp", "text", "segments"))
        found = {}
        for utterance, text in texts.items():
            recording, start, end = segments[utterance].split()
            found[text] = _stretch(folder / paths[recording], float(start), float(end) - float(start))
        return found
    if form == "nemo":
        rows = lines(folder / f"{split}.jsonl")
        return {it["text"]: _stretch(folder / it["audio_filepath"], it.get("offset", 0), it["duration"]) for it in rows}
    paths = {row["id"]: row["sources"][0]["source"] for row in lines(folder / f"recordings_{split}.jsonl.gz")}
    rows = lines(folder / f"supervisions_{split}.jsonl.gz")
    return {row["text"]: _stretch(folder / paths[row["recording_id"]], row["start"], row["duration"]) for row in rows}


def speakers(folder, form, split="unsplit"):
    """For each row's text, its speaker."""
    if form == "hf":
        rows = pq.read_table(next(folder.glob(f"data/{split}-*"))).to_pylist()
        return {row["transcription"]: row["speaker_id"] for row in rows}
    if form == "webdataset":
        return {row["transcription"]: row["speaker_id"] for row, _ in samples_in(folder, split)}
    if form == "kaldi":
        texts, of_utterance = (kaldi_table(folder / split / name) for name in ("text", "utt2spk"))
        return {text: of_utterance[utterance] for utterance, text in texts.items()}
    name = f"{split}.jsonl" if form == "nemo" else f"supervisions_{split}.jsonl.gz"
    return {row["text"]: row.get("speaker") for row in lines(folder / name)}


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
