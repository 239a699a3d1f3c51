"""Timed annotation and documents, with all checks and to Parquet, beside a bare loop over the usual library."""

import random
import sys
import time
from pathlib import Path

import yaml

import pipeline
from benchmarks import annotated
from benchmarks.harness import CATALOG, heading, median_seconds, process, show

_INTERVALS = 200


def _praatio(path):
    from praatio import textgrid

    return [entry for tier in textgrid.openTextgrid(path, False).tiers for entry in tier.entries]


def _pympi(path):
    from pympi import Eaf

    document = Eaf(path)
    return [row for tier in document.get_tier_names() for row in document.get_annotation_data_for_tier(tier)]


def _srt(path):
    import srt

    return list(srt.parse(Path(path).read_text()))


def _webvtt(path):
    import webvtt

    return [(cue.start_in_seconds, cue.end_in_seconds, cue.text) for cue in webvtt.read(path)]


def _python_docx(path):
    import docx

    return ["\n".join(paragraph.text for paragraph in docx.Document(path).paragraphs)]


def _pypdfium2(path):
    import pypdfium2

    return ["\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path))]


PEERS = {
    "textgrid": ("praatio", _praatio),
    "eaf": ("pympi-ling", _pympi),
    "srt": ("srt", _srt),
    "vtt": ("webvtt-py", _webvtt),
    "docx": ("python-docx", _python_docx),
    "pdf": ("pypdfium2", _pypdfium2),
}


def _content(name, chance):
    words = [
        "the",
        "a",
        "river",
        "market",
        "child",
        "morning",
        "spoke",
        "carried",
        "slowly",
        "under",
        "bright",
        "yesterday",
    ]
    texts = [" ".join(chance.choices(words, k=9)) for _ in range(_INTERVALS)]
    cues = [(2.5 * at, 2.5 * (at + 1), text) for at, text in enumerate(texts)]
    if name == "textgrid":
        return annotated.textgrid({"speech": cues}).encode()
    if name == "eaf":
        timed = [(round(start * 1000), round(end * 1000), text) for start, end, text in cues]
        return annotated.eaf({'TIER_ID="speech"': timed}).encode()
    if name == "docx":
        return annotated.docx("".join(map(annotated.paragraph, texts)))
    if name == "pdf":
        return annotated.pdf([texts[at : at + 50] for at in range(0, len(texts), 50)])
    return annotated.subtitles(cues, name).encode()


def _corpus(bench, name, files):
    root = bench.work / f"{name}-{files}-{bench.seed}"
    schema = root.with_suffix(".yaml")
    if not schema.exists():
        root.mkdir(exist_ok=True)
        chance = random.Random(bench.seed)
        contents = [_content(name, chance) for _ in range(50)]
        for number in range(files):
            (root / f"{number}.{name}").write_bytes(contents[number % len(contents)])
            if name not in ("docx", "pdf"):
                (root / f"{number}.wav").touch()
        schema.write_text(yaml.safe_dump({"dataset_id": name, "index_files": f"*.{name}"}))
    return schema, root


def _compare(bench, name, files):
    schema, root = _corpus(bench, name, files)
    peer, read = PEERS[name]
    paths = [str(path) for path in root.glob(f"*.{name}")]
    read(paths[0])
    start = time.perf_counter()
    rows = sum(len(read(path)) for path in paths)
    theirs = time.perf_counter() - start
    out = bench.work / "out"
    ours = median_seconds(lambda: pipeline.ingest(schema, root, out), bench.fresh, repeats=1)
    if (published := len(pipeline.read(name, out))) != rows:
        sys.exit(f"{name}: {published} rows were published, and {peer} reads {rows}")
    _, peak = process(*CATALOG, "ingest", "--schema", schema, "--root", root, "--out", bench.fresh())
    show(name, files, rows, f"{ours:.2f}", peer, f"{theirs:.2f}", f"{theirs / ours:.1f}", round(peak))


def documents(bench):
    heading("Format", "Files", "Rows", "Seconds", "Bare loop", "Its seconds", "Times as fast", "Peak MB")
    for name in PEERS:
        for files in (500, 5_000):
            _compare(bench, name, round(files * bench.scale))
