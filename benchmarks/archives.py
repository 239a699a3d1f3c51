"""Archives read in place: beside inflating them and beside the reference, and with a million members."""

import io
import itertools
import random
import shutil
import statistics
import sys
import tarfile
import time
import zipfile

import yaml
from isal import igzip

import pipeline
from benchmarks.corpora import distinct_copy
from benchmarks.harness import CATALOG, CLIPS_SCHEMA, heading, median_seconds, process, reference_load, show
from pipeline.audit import run
from pipeline.catalog.dataset import Dataset

_INFLATE = "import sys; from isal import igzip; f = igzip.open(sys.argv[1])\nwhile f.read(1 << 20): pass"


def _files(count, sounds):
    """The clips are stored in another order than the list names them, as in a real release."""
    yield "list.csv", ("file,text\n" + "".join(f"voice_{n}.mp3,Clip {n}.\n" for n in range(count))).encode()
    for number, sound in zip(random.Random(0).sample(range(count), count), itertools.cycle(sounds)):
        yield f"clips/voice_{number}.mp3", distinct_copy(sound, number)


def _pack(path, files):
    if path.exists():
        return path
    draft = path.with_name("draft")
    if path.suffix == ".zip":
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files:
                archive.writestr(name, content)
    else:
        options = {"mode": "w:gz", "compresslevel": 6} if path.suffix == ".gz" else {"mode": "w"}
        with tarfile.open(draft, format=tarfile.GNU_FORMAT, **options) as archive:
            for name, content in files:
                (info := tarfile.TarInfo(name)).size = len(content)
                archive.addfile(info, io.BytesIO(content))
                archive.members.clear()
    return draft.rename(path)


def _archive(bench, suffix):
    count = round(40_000 * bench.scale)
    sounds = bench.sounds()
    return _pack(bench.work / f"clips-{count}-{sum(map(len, sounds))}{suffix}", _files(count, sounds))


def _ingest_command(bench, archive):
    (schema := bench.work / "clips.yaml").write_text(yaml.safe_dump(CLIPS_SCHEMA))
    return [*CATALOG, "ingest", "--in-place", "--schema", schema, "--root", archive, "--out", bench.work / "out"]


def _open_milliseconds(out):
    times = []
    paths = list(pipeline.read("clips", out)["audio_path"])
    for path in random.Random(0).choices(paths, k=200):
        start = time.perf_counter()
        with pipeline.open(path, out) as file:
            file.read()
        times.append(1000 * (time.perf_counter() - start))
    return f"{statistics.median(times):.2f} ms", f"{max(times):.1f} ms"


def gzip_in_place(bench):
    archive, out = _archive(bench, ".tar.gz"), bench.work / "out"

    def inflate():
        with igzip.open(archive) as file:
            while file.read(1 << 20):
                pass

    def calls():
        pipeline.ingest(CLIPS_SCHEMA, archive, out, in_place=True)
        run.audit(Dataset(out, "clips"), False, lambda message: None)

    def commands():
        process(*_ingest_command(bench, archive))
        process(*CATALOG, "audit", "--out", out)

    heading(f"A .tar.gz of {archive.stat().st_size / 1e6:,.0f} MB", "isal inflates it", "Table and audit", "Ratio")
    for name, theirs, ours in [
        ("In one process", inflate, calls),
        ("As commands", lambda: process(sys.executable, "-c", _INFLATE, archive), commands),
    ]:
        floor, seconds = median_seconds(theirs, repeats=3), median_seconds(ours, bench.fresh, repeats=3)
        show(name, f"{floor:.2f} s", f"{seconds:.2f} s", f"{seconds / floor:.2f}")
    written = sum({(it := path.stat()).st_ino: it.st_size for path in out.rglob("*") if path.is_file()}.values())
    heading("Written", "A random clip, median", "Slowest of 200")
    show(f"{written / archive.stat().st_size:.1%}", *_open_milliseconds(out))


def archives_beside_reference(bench):
    heading("Archive", "The reference unpacks and loads", "Our table", "Ratio", "A random clip, median", "Slowest")
    for suffix in (".zip", ".tar", ".tar.gz"):
        archive, out, folder = _archive(bench, suffix), bench.work / "out", bench.work / "unpacked"

        def theirs(archive=archive, folder=folder):
            # The calls with which the reference unpacks.
            with zipfile.ZipFile(archive) if archive.suffix == ".zip" else tarfile.open(archive) as packed:
                packed.extractall(folder)
            reference_load(CLIPS_SCHEMA, folder)

        def ours(archive=archive, out=out):
            pipeline.ingest(CLIPS_SCHEMA, archive, out, in_place=True)

        reference = median_seconds(theirs, lambda: bench.fresh("unpacked"), repeats=3, warm_up=False)
        shutil.rmtree(folder)
        seconds = median_seconds(ours, bench.fresh, repeats=3)
        show(suffix, f"{reference:.2f} s", f"{seconds:.2f} s", f"{reference / seconds:.1f}", *_open_milliseconds(out))


def many_members(bench):
    count = round(1_000_000 * bench.scale)
    frame = b"\xff\xf3\x14\xc0".ljust(24, b"\0")  # The shortest MP3 frame.
    heading(f"{count:,} members", "Ingest", "Its peak memory", "Audit", "Its peak memory")
    for suffix in (".tar.gz", ".zip"):
        archive = _pack(bench.work / f"members-{count}{suffix}", _files(count, [frame * 4]))
        bench.fresh()
        measured = [process(*_ingest_command(bench, archive)), process(*CATALOG, "audit", "--out", bench.work / "out")]
        show(suffix, *(text for seconds, peak in measured for text in (f"{seconds:.1f} s", f"{peak:,.0f} MB")))
