"""The first read of a corpus, when its files are not in the page cache. Their names and inodes may still be cached."""

import os
import shutil

import pipeline
from benchmarks.harness import CATALOG, heading, median_seconds, process, show
from benchmarks.ingest import ROWS


def _evict(root):
    for folder, _, names in os.walk(root):
        for name in names:
            with open(os.path.join(folder, name), "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _warm_and_cold(name, work, reset, root):
    def reset_and_evict():
        reset()
        _evict(root)

    warm = median_seconds(work, reset, repeats=3)
    cold = median_seconds(work, reset_and_evict, repeats=3, warm_up=False)
    show(name, f"{warm:.2f}", f"{cold:.2f}", f"{cold / warm:.1f}")


def cold(bench):
    heading("Work", "Warm (s)", "Cold (s)", "Times as long")
    out = bench.work / "out"
    for layout in ("common-voice", "file-content", "text-sidecars", "json-sidecars"):
        schema, root = bench.corpus(layout, ROWS[layout])
        _warm_and_cold(layout, lambda corpus=(schema, root): pipeline.ingest(*corpus, out), bench.fresh, root)
    root = bench.publish_clips(20_000)
    export = [*CATALOG, "export", "clips", "--format", "hf", "--to", bench.work / "export", "--out", out]
    _warm_and_cold("`catalog export`, hf", lambda: process(*export), lambda: bench.fresh("export"), root)
    _warm_and_cold(
        "`catalog audit`",
        lambda: process(*CATALOG, "audit", "--out", out),
        lambda: shutil.rmtree(out / "clips/_audit", ignore_errors=True),
        root,
    )
