"""Exports beside `datasets` and Lhotse, and their growth. Every run is a whole process, on a dataset with no audit."""

import importlib.util
import resource
import statistics
import sys

import numpy as np
import soundfile

import pipeline
from benchmarks.harness import CATALOG, CLIPS_SCHEMA, heading, process, show
from pipeline.export.request import FORMATS
from pipeline.support.settings import cores

TIMES = {name: {"source_column": name, "dtype": "float"} for name in ("start", "end")}
TO_FLAC = ["--audio", "flac", "--sample-rate", 16000, "--mono"]

# Both peers start from the published table, as we do.
_DATASETS = """
import sys, datasets
table, to = sys.argv[1:]
rows = datasets.Dataset.from_parquet(table, cache_dir=f"{to}/cache")
rows = rows.cast_column("audio_path", datasets.Audio(decode=False))
rows = rows.with_format("arrow").map(datasets.table.embed_table_storage, batched=True, keep_in_memory=True)
rows.to_parquet(f"{to}/train.parquet")
"""
_SHAR = """
import os, sys, lhotse, pyarrow.parquet
table, to, jobs = sys.argv[1:]
cuts = []
for row in pyarrow.parquet.read_table(table).to_pylist():
    cut = lhotse.Recording.from_file(row["audio_path"]).to_cut()
    cut.supervisions = [lhotse.SupervisionSegment(cut.id, cut.recording_id, 0, cut.duration, text=row["transcription"])]
    cuts.append(cut.resample(16000))
os.makedirs(to)
shard_size = -(-len(cuts) // int(jobs))
lhotse.CutSet.from_cuts(cuts).to_shar(to, {"recording": "flac"}, shard_size=shard_size, num_jobs=int(jobs))
"""


def _segments(bench, rows, rows_a_recording, suffix):
    """Segments of 10 ms, so that there can be millions. The recordings are all alike."""
    root = bench.fresh("segments")
    (root / "clips").mkdir(parents=True)
    noise = np.random.default_rng(bench.seed).uniform(-0.1, 0.1, rows_a_recording * 441)
    soundfile.write(first := root / f"clips/0.{suffix}", noise, 44100)
    for number in range(1, -(-rows // rows_a_recording)):
        (root / f"clips/{number}.{suffix}").hardlink_to(first)
    with open(root / "list.csv", "w") as index:
        index.write("file,text,start,end\n")
        for row in range(rows):
            recording, at = divmod(row, rows_a_recording)
            index.write(f"{recording}.{suffix},This is what is said in row {row}.,{at / 100},{(at + 1) / 100}\n")
    pipeline.ingest(CLIPS_SCHEMA | {"columns": CLIPS_SCHEMA["columns"] | TIMES}, root, bench.fresh())


def _timed(*command):
    """Seconds, seconds of CPU with the workers', and the peak megabytes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, peak = process(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak


def _ours(bench, form, *options):
    to, out = bench.fresh("export"), bench.work / "out"
    return _timed(*CATALOG, "export", "clips", "--format", form, "--to", to, "--out", out, *options)


def _theirs(bench, program, *arguments):
    return _timed(
        sys.executable, "-c", program, bench.work / "out/clips/unsplit.parquet", bench.fresh("export"), *arguments
    )


def _compare(title, peer, theirs, ours):
    heading(title, "Seconds", "CPU seconds", "Peak (MB)", "Times as fast", "By CPU")
    for name, (seconds, cpu, peak) in {peer: theirs, "`catalog export`": ours}.items():
        show(name, f"{seconds:.1f}", f"{cpu:.1f}", round(peak), f"{theirs[0] / seconds:.1f}", f"{theirs[1] / cpu:.1f}")


def export_hf(bench):
    theirs, ours = [], []
    for _ in range(5):
        bench.publish_clips(20_000)
        theirs.append(_theirs(bench, _DATASETS))
        ours.append(_ours(bench, "hf"))
    _compare("MP3s into Parquet", "`datasets`", statistics.median_low(theirs), statistics.median_low(ours))


def export_shards(bench):
    bench.publish_clips(4_000)
    if importlib.util.find_spec("lhotse"):
        theirs, ours = _theirs(bench, _SHAR, cores()), _ours(bench, "webdataset", *TO_FLAC)
        _compare("MP3s into 16 kHz FLAC shards", "Lhotse's Shar", theirs, ours)


def export_growth(bench):
    heading("Ten times the input", "CPU seconds", "Then", "Times")

    def compare(title, small, large):
        show(title, f"{small[1]:.1f}", f"{large[1]:.1f}", f"{large[1] / small[1]:.1f}")

    runs = []
    for count in (5_000, 50_000):
        bench.publish_clips(count)
        runs.append({form: _ours(bench, form) for form in ("hf", "webdataset", "nemo", "lhotse")})
    for form in runs[0]:
        compare(f"Clips, {form}", runs[0][form], runs[1][form])
    runs = []
    for rows in (round(3_000 * bench.scale), round(30_000 * bench.scale)):
        _segments(bench, rows, rows, "mp3")
        runs.append({form: _ours(bench, form) for form in ("hf", "nemo")} | {"kaldi": _ours(bench, "kaldi", *TO_FLAC)})
    for form in runs[0]:
        compare(f"Segments of one MP3, {form}", runs[0][form], runs[1][form])


def export_memory(bench):
    rows = round(5_000_000 * bench.scale)
    _segments(bench, rows, 5_000, "wav")
    heading(f"{rows:,} segments", "Seconds", "Peak (MB)")
    for form in FORMATS:
        seconds, _, peak = _ours(bench, form)
        show(form, f"{seconds:.0f}", round(peak))
