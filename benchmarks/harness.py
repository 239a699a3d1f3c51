"""Timing, peak memory, and the reference loader."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import pipeline
from benchmarks import corpora

EXAMPLES = Path(__file__).parents[1] / "data"
CLIPS_SCHEMA = {"dataset_id": "clips", "index_file": "list.csv", "base_audio_path": "clips"}
CLIPS_SCHEMA |= corpora.speech("file", "text")
CATALOG = [sys.executable, "-m", "pipeline"]
# Started by a small process, because Linux counts a parent's memory into its child's peak.
# The system's own peak is that of one process, so the sum with its workers is sampled too.
_MEASURE = """
import contextlib, psutil, resource, subprocess, sys, threading, time
sums = [0]
def is_own(it):  # Until a worker has started, it has its parent's command line and shows its parent's memory.
    return it.cmdline() != psutil.Process(it.ppid()).cmdline()
def watch():
    while True:
        time.sleep(0.2)
        with contextlib.suppress(psutil.Error):
            sums.append(sum(it.memory_info().rss for it in psutil.Process().children(recursive=True) if is_own(it)))
threading.Thread(target=watch, daemon=True).start()
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - start
largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print([seconds, max(largest, *sums)])
"""


@dataclass
class Bench:
    work: Path
    seed: int
    scale: float
    given: list[Path]
    clips: Path | None = None

    def corpus(self, layout, rows, with_sound=False):
        rows = round(rows * self.scale)
        name = f"{layout}-{rows}-{self.seed}{'-sound' if with_sound else ''}"
        made = corpora.make(layout, rows, self.work / name, self.seed, with_sound)
        os.sync()  # Or writing it back would be timed too.
        return made

    def sounds(self):
        return [path.read_bytes() for path in sorted((self.clips or EXAMPLES).rglob("*.mp3"))[:2_000]]

    def publish_clips(self, count):
        """Distinct copies of the MP3s, as the dataset `clips`. Returns their root."""
        count, sounds = round(count * self.scale), self.sounds()
        root = self.work / f"clips-{count}-{sum(map(len, sounds))}"
        if not (root / "list.csv").exists():
            (root / "clips").mkdir(parents=True, exist_ok=True)
            for number, sound in zip(range(count), itertools.cycle(sounds)):
                (root / f"clips/{number}.mp3").write_bytes(corpora.distinct_copy(sound, number))
            (root / "list.csv").write_text("file,text\n" + "".join(f"{n}.mp3,Clip {n}.\n" for n in range(count)))
            os.sync()
        pipeline.ingest(CLIPS_SCHEMA, root, self.fresh())
        return root

    def fresh(self, name="out"):
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name


def median_seconds(work, before=lambda: None, repeats=5, warm_up=True):
    times = []
    for _ in range(repeats + warm_up):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_up:])


def process(*command):
    """The seconds and the peak megabytes of a whole process, with its workers."""
    done = subprocess.run([sys.executable, "-c", _MEASURE, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = json.loads(done.stdout)
    return seconds, peak / 1e6


def reference_load(schema, root):
    from datacollective.schema import _parse_schema
    from datacollective.schema_loaders.registry import _load_dataset_from_schema

    parsed = _parse_schema(schema)
    parsed.root_strategy = parsed.root_strategy or "index"
    with warnings.catch_warnings(action="ignore"):
        return _load_dataset_from_schema(parsed, Path(root))


def cells(frame):
    """A table's header and values, whatever their dtypes."""
    return [list(frame.columns), *frame.astype(object).where(pd.notna(frame), None).values.tolist()]


def show(*values):
    print(
        "| " + " | ".join(f"{value:,}" if isinstance(value, int) else str(value) for value in values) + " |", flush=True
    )


def heading(*names):
    print()
    show(*names)
    show(*["---"] * len(names))
