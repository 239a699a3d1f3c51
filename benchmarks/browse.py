"""How long the browser's pages take, for one large dataset and for many small ones."""

import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import soundfile
import yaml

from benchmarks.corpora import WORDS
from benchmarks.harness import CATALOG, heading, show

_BLOCK_ROWS, _RECORDINGS, _ROWS_A_SPEAKER = 100_000, 200, 50
_COLUMNS = {
    "audio_path": {"source_column": "file", "dtype": "file_path"},
    "transcription": {"source_column": "text"},
    "speaker_id": {"source_column": "speaker", "dtype": "category"},
    "start_time": {"source_column": "start", "dtype": "float"},
    "end_time": {"source_column": "end", "dtype": "float"},
    "split": {"source_column": "split"},
}


def browse(bench):
    rows = round(5_000_000 * bench.scale)
    views = {
        "The first page": "",
        "The last page": f"?page={max(rows // 50, 1)}",
        "A partition": "?partition=test",
        "A speaker": f"?speaker={rows // _ROWS_A_SPEAKER // 2:064}",
        "A common word": "?text=harbour",
        "A text that no row has": "?text=lighthouse",
        "A character": "?character=U%2B025B",
        "A span of durations": "?shortest=2&longest=3",
        "A finding": "?finding=speech_rate",
        "The longest first": "?order=longest",
        "In the order of the text": "?order=text",
        "Problems and findings": "/problems",
        "Charts, which go on being counted": "/charts",
    }
    heading(f"{rows:,} rows", "Seconds", "Server's CPU seconds", "Server's MB")
    with _serving(_project(bench, f"browse-{rows}", 1, rows)) as (address, server):
        for name, view in views.items():
            _time(name, f"{address}/datasets/set0{view}", server)
    datasets = max(round(400 * bench.scale), 1)
    heading(f"{datasets} datasets", "Seconds", "Server's CPU seconds", "Server's MB")
    with _serving(_project(bench, f"browse-many-{datasets}", datasets, 100)) as (address, server):
        _time("The front page", address, server)
        _time("A search", f"{address}/?search=set1", server)


def _time(name, address, server):
    """One request, since the first is the one that a person waits for."""
    start, cpu_before = time.perf_counter(), sum(server.cpu_times()[:2])
    urllib.request.urlopen(address).read()
    seconds, cpu = time.perf_counter() - start, sum(server.cpu_times()[:2]) - cpu_before
    show(name, f"{seconds:.2f}", f"{cpu:.2f}", round(server.memory_info().rss / 1e6))


@contextmanager
def _serving(flags):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*CATALOG, "browse", "--port", str(port), *flags], stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not _has_checked_health(address):
                time.sleep(0.5)
            yield address, psutil.Process(server.pid)
        finally:
            server.terminate()


def _has_checked_health(address):
    with suppress(OSError):
        return b"Health as of" in urllib.request.urlopen(address).read()
    return False


def _project(bench, name, datasets, rows):
    """Ingested and audited. Returns the options that name its folders."""
    home = bench.work / name
    flags = ["--schemas", home / "schemas", "--data", home / "data", "--out", home / "out"]
    if not (home / "schemas").exists():
        _write_corpus(home / "corpus", rows, np.random.default_rng(bench.seed))
        (home / "schemas").mkdir()
        (home / "data").mkdir()
        for number in range(datasets):
            keys = {"dataset_id": f"set{number}", "index_file": "index.csv", "columns": _COLUMNS}
            (home / f"schemas/set{number}.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
            (home / f"data/set{number}").symlink_to(home / "corpus")
        for command in ("ingest", "audit"):
            subprocess.run([*CATALOG, command, *flags], capture_output=True)
    return flags


def _write_corpus(root, rows, random):
    """Segments of a few recordings, each with a sentence of ten words."""
    root.mkdir(parents=True)
    names = [f"{number}.wav" for number in range(min(_RECORDINGS, rows // 50 + 1))]
    for name in names:
        soundfile.write(root / name, random.uniform(-0.1, 0.1, 8000 * 20), 8000)
    with open(root / "index.csv", "wb") as index:
        for first in range(0, rows, _BLOCK_ROWS):
            numbers = np.arange(first, min(first + _BLOCK_ROWS, rows))
            count = len(numbers)
            words = [pa.array(WORDS).take(random.integers(len(WORDS), size=count)) for _ in range(10)]
            start = random.uniform(0, 10, count).round(3)
            block = {
                "file": pa.array(names).take(random.integers(len(names), size=count)),
                "text": pc.binary_join_element_wise(*words, " "),
                "speaker": pc.utf8_lpad(pa.array(numbers // _ROWS_A_SPEAKER).cast(pa.string()), 64, "0"),
                "start": start,
                "end": (start + random.uniform(1.5, 10, count)).round(3),
                "split": np.where(numbers < rows * 0.95, "train", "test"),
            }
            csv.write_csv(pa.table(block), index, csv.WriteOptions(include_header=first == 0))
