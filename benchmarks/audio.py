"""Auditing and unpacking, on copies of real clips."""

import importlib.util
import itertools
import shutil
import tarfile

import soundfile

from benchmarks.harness import CATALOG, heading, median_seconds, process, show
from pipeline.audit import run
from pipeline.catalog.dataset import Dataset
from pipeline.storage.archives.unpack import unpack
from pipeline.support.settings import cores


def audit(bench):
    root, dataset = bench.publish_clips(100_000), Dataset(bench.work / "out", "clips")
    paths = sorted(map(str, root.glob("clips/*")))

    def forget():
        shutil.rmtree(dataset.folder / "_audit", ignore_errors=True)

    def ours():
        run.audit(dataset, False, lambda message: None)

    times = {"A `soundfile.info` loop": median_seconds(lambda: [soundfile.info(path) for path in paths], repeats=3)}
    times["The audit, with all its findings"] = median_seconds(ours, forget)
    times["The audit again, unchanged"] = median_seconds(ours)
    times["`catalog audit`, a whole process"] = median_seconds(
        lambda: process(*CATALOG, "audit", "--out", dataset.out), forget
    )
    if importlib.util.find_spec("lhotse"):
        from lhotse import RecordingSet

        times["Lhotse's `RecordingSet.from_dir`, all cores"] = median_seconds(
            lambda: RecordingSet.from_dir(root, "*.mp3", num_jobs=cores()), repeats=1, warm_up=False
        )
    heading(f"{len(paths):,} MP3 clips", "Seconds", "Times as fast as the loop")
    for work, seconds in times.items():
        show(work, f"{seconds:.2f}", f"{next(iter(times.values())) / seconds:.1f}")


def archive(bench):
    root = bench.publish_clips(50_000)
    packed = root.with_suffix(".tar.gz")
    if not packed.exists():
        with tarfile.open(packed, "w:gz", compresslevel=6) as tar:
            tar.add(root, ".")
    home, numbers = (
        bench.fresh("unpacked"),
        itertools.count(),
    )  # A new folder each time: ext4 is slow just after a deletion.

    def extract_all():
        with tarfile.open(packed) as tar:
            tar.extractall(home / str(next(numbers)), filter="data")

    theirs = median_seconds(extract_all, repeats=3, warm_up=False)
    ours = median_seconds(
        lambda: unpack(packed, home / str(next(numbers)), lambda message: None), repeats=3, warm_up=False
    )
    heading(f"A {packed.stat().st_size / 1e6:.0f} MB .tar.gz of MP3s", "Seconds", "Times as fast")
    show("`tarfile.extractall`", f"{theirs:.2f}", "1.0")
    show("Ours, with its SHA-256", f"{ours:.2f}", f"{theirs / ours:.1f}")
    shutil.rmtree(home)
