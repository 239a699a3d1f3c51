"""The layouts that keep something for each file, at half a million and five million clips with a text file each."""

import json
import os
import random
import statistics

import yaml

from benchmarks.corpora import speech
from benchmarks.harness import heading, show
from benchmarks.ingest import peak_of_ingest

_CLIPS_A_FOLDER = 5_000
_TEXT = "a small boat left harbour before dawn and nobody saw"
_SIDECARS = {"root_strategy": "paired_glob", "file_pattern": "**/*.txt", "audio_extension": ".mp3"}


def _indexed(source_column, strategy, text_in_files=False):
    path_keys = {"path_match_strategy": strategy}
    schema = speech(source_column, "text", file_extension=".mp3", **path_keys)
    if text_in_files:
        text = {"source_column": source_column, "dtype": "file_content", "file_extension": ".txt"}
        schema["columns"]["transcription"] = text | path_keys
    return {"index_file": "list.tsv", "base_audio_path": "sound"} | schema


SCHEMAS = {
    "glob": {"root_strategy": "glob", "file_pattern": "**/*.mp3"},
    "text-sidecars": _SIDECARS,
    "json-sidecars": _SIDECARS | {"format": "json"} | speech("audio_path", "text"),
    "file-content": _indexed("path", "direct", text_in_files=True),
    "exact": _indexed("key", "exact"),
    "contains": _indexed("key", "contains"),
    "file-content, with `exact` for clip and text": _indexed("key", "exact", text_in_files=True),
}


def per_file_layouts(bench):
    sizes = [round(rows * bench.scale) for rows in (500_000, 5_000_000)]
    roots = [_corpus(bench, rows) for rows in sizes]
    heading("`catalog ingest`", *(f"{rows:,} rows (s)" for rows in sizes), "Times as long", "Peak (MB)")
    schema = bench.work / "per-file.yaml"
    for layout, keys in SCHEMAS.items():
        schema.write_text(yaml.safe_dump({"dataset_id": "per-file"} | keys))
        small = statistics.median(peak_of_ingest(bench, schema, roots[0])[0] for _ in range(3))
        large, peak = peak_of_ingest(bench, schema, roots[1])
        show(layout, f"{small:.1f}", f"{large:.1f}", f"{large / small:.1f}", round(peak))


def _corpus(bench, rows):
    """A folder's files are hard links to one clip and one text, as few disks have ten million inodes to spare."""
    root, names = bench.work / f"linked-{rows}-{bench.seed}", random.Random(bench.seed)
    if (root / "list.tsv").exists():
        return root
    root = bench.fresh(root.name)
    root.mkdir()
    with open(root / "draft", "w") as index:
        index.write("key\tpath\ttext\n")
        for start in range(0, rows, _CLIPS_A_FOLDER):
            folder = f"day{start // _CLIPS_A_FOLDER}/{names.choice(['train', 'dev', 'test'])}"
            keys = [f"x{names.randbytes(6).hex()}" for _ in range(min(_CLIPS_A_FOLDER, rows - start))]
            _link(root / "sound" / folder, keys)
            index.writelines(f"{key}\t{folder}/{key}\t{_TEXT} {start + at}\n" for at, key in enumerate(keys))
    (root / "draft").rename(root / "list.tsv")
    os.sync()
    return root


def _link(folder, keys):
    folder.mkdir(parents=True)
    for suffix, content in ((".mp3", ""), (".txt", json.dumps({"text": _TEXT}))):
        first = folder / f"{keys[0]}{suffix}"
        first.write_text(content)
        for key in keys[1:]:
            os.link(first, f"{folder}/{key}{suffix}")
