"""A Kaldi data folder and LibriSpeech, beside Lhotse."""

import importlib.util
import io
import os
import random
from contextlib import ExitStack

import numpy as np
import soundfile
import yaml

import pipeline
from benchmarks.harness import CATALOG, heading, median_seconds, process, show
from pipeline.audit import run
from pipeline.catalog.dataset import Dataset
from pipeline.schema.speech_columns import KALDI_FOLDER, LIST
from pipeline.support.settings import cores

_WORDS = ["THE", "TIDE", "IS", "OUT", "AND", "NOBODY", "RANG", "FOR", "TWO", "CHAIRS", "ONCE", "MORE"]
_SEGMENTS_IN_A_RECORDING, _CLIPS_IN_A_CHAPTER = 100, 28
_KALDI = {"dataset_id": "speech", "root_strategy": "kaldi", "columns": KALDI_FOLDER}
_LIBRISPEECH = {"dataset_id": "speech", "format": "kaldi", "index_files": "**/*.trans.txt"}
_LIBRISPEECH["columns"] = LIST | {
    "audio_path": {"source_column": "id", "dtype": "file_path", "file_extension": ".flac"},
    "speaker_id": {"source_column": "id", "extract": r"^(\d+)-", "dtype": "category"},
    "split": {"source_column": "parents[2]"},
}


def _write_sound(path, draw):
    """Each differs, so that the audit does not take the clips for copies."""
    samples = np.frombuffer(draw.randbytes(2 * draw.randrange(800, 1600)), np.int16)
    content = io.BytesIO()  # soundfile syncs each file that it writes itself.
    soundfile.write(content, samples, 16000, format=path.suffix[1:])
    path.write_bytes(content.getvalue())


def _kaldi_folder(root, rows, draw):
    (root / "audio").mkdir(parents=True)
    with ExitStack() as stack:
        names = ("text", "segments", "utt2spk", "wav.scp", "reco2dur")
        files = {name: stack.enter_context(open(root / name, "w")) for name in names}
        for row in range(rows):
            number, at = divmod(row, _SEGMENTS_IN_A_RECORDING)
            recording = f"talk{number:06}"
            if not at:
                _write_sound(root / f"audio/{recording}.wav", draw)
                print(recording, root / f"audio/{recording}.wav", file=files["wav.scp"])
                print(recording, 600, file=files["reco2dur"])
            utterance = f"{recording}-{at:03}"
            print(utterance, *draw.choices(_WORDS, k=12), file=files["text"])
            print(utterance, recording, f"{at * 5:.2f}", f"{at * 5 + 4.2:.2f}", file=files["segments"])
            print(utterance, f"speaker{number:06}", file=files["utt2spk"])


def _librispeech_folder(root, rows, draw):
    for chapter in range(rows // _CLIPS_IN_A_CHAPTER):
        speaker = chapter // 3
        (folder := root / f"train-clean-100/{speaker}/{chapter}").mkdir(parents=True)
        with open(folder / f"{speaker}-{chapter}.trans.txt", "w") as file:
            for at in range(_CLIPS_IN_A_CHAPTER):
                name = f"{speaker}-{chapter}-{at:04}"
                _write_sound(folder / f"{name}.flac", draw)
                print(name, *draw.choices(_WORDS, k=30), file=file)


def _made(bench, make, rows):
    root = bench.work / f"{make.__name__.strip('_')}-{rows}-{bench.seed}"
    if not root.exists():
        make(root, rows, random.Random(bench.seed))
        os.sync()
    return root


def _compare(title, ours, theirs, before):
    seconds = median_seconds(ours, before)
    heading(title, "Seconds", "Times as fast as Lhotse")
    if not importlib.util.find_spec("lhotse"):
        show("Ours", f"{seconds:.2f}", "")
        return
    importlib.import_module("lhotse.recipes")
    lhotse_seconds = median_seconds(theirs, repeats=1, warm_up=False)
    show("Lhotse", f"{lhotse_seconds:.2f}", "1.0")
    show("Ours", f"{seconds:.2f}", f"{lhotse_seconds / seconds:.1f}")


def _growth(bench, make, schema, rows, commands):
    heading("A whole process", "Rows", "Seconds", "Peak (MB)")
    for size in (rows, 10 * rows):
        root, schemas, data = _made(bench, make, size), bench.fresh("schemas"), bench.fresh("data")
        schemas.mkdir()
        data.mkdir()
        (schemas / "speech.yaml").write_text(yaml.safe_dump(schema, sort_keys=False))
        (data / "speech").symlink_to(root)
        out = bench.fresh()
        for command in commands:
            places = ["--schemas", schemas, "--data", data] if command == "ingest" else []
            seconds, peak = process(*CATALOG, command, "speech", *places, "--out", out)
            show(f"`catalog {command}`", size, f"{seconds:.1f}", round(peak))


def kaldi(bench):
    rows = round(300_000 * bench.scale)
    root = _made(bench, _kaldi_folder, rows)

    def theirs():
        from lhotse.kaldi import load_kaldi_data_dir

        load_kaldi_data_dir(root, 16000)

    def ours():
        pipeline.ingest(_KALDI, root, bench.work / "out")

    _compare(f"A Kaldi folder of {rows:,} segments", ours, theirs, bench.fresh)
    _growth(bench, _kaldi_folder, _KALDI, rows, ["ingest"])


def librispeech(bench):
    rows = round(28_000 * bench.scale)
    root = _made(bench, _librispeech_folder, rows)

    def theirs():
        from lhotse.recipes import prepare_librispeech

        prepare_librispeech(root, dataset_parts="train-clean-100", output_dir=bench.fresh("lhotse"), num_jobs=cores())

    def ours():
        pipeline.ingest(_LIBRISPEECH, root, bench.work / "out")
        run.audit(Dataset(bench.work / "out", "speech"), False, lambda message: None)

    _compare(f"LibriSpeech of {rows:,} clips, table and audit", ours, theirs, bench.fresh)
    _growth(bench, _librispeech_folder, _LIBRISPEECH, rows, ["ingest", "audit"])
