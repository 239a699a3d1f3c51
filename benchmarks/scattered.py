"""A shuffled index of clips that lie in a folder for each speaker, so that neighbouring rows share no folder."""

import os
import random

from benchmarks.corpora import speech
from benchmarks.harness import heading, show
from benchmarks.ingest import seconds_to_ingest

_CLIPS_A_SPEAKER = 100


def _schema(source_column, base, **path_keys):
    keys = {"dataset_id": "scattered", "index_file": "list.tsv", "base_audio_path": base}
    return keys | speech(source_column, "text", file_extension=".mp3", **path_keys)


SCHEMAS = {
    "A path with its folders": _schema("path", "sound"),
    "The same, in another case": _schema("shouted", "sound"),
    "Another machine's absolute path": _schema("foreign", "sound"),
    "A name, under a base for each row": _schema("key", "sound/${speaker}/clips"),
    "`exact`, under a base for each row": _schema("key", "sound/${speaker}", path_match_strategy="exact"),
    "`contains`, under a base for each row": _schema("key", "sound/${speaker}", path_match_strategy="contains"),
}


def scattered(bench):
    sizes = [round(rows * bench.scale) for rows in (100_000, 1_000_000)]
    roots = [_corpus(bench, rows) for rows in sizes]
    heading("A shuffled index gives", *(f"{rows:,} rows (s)" for rows in sizes), "Times as long")
    for name, schema in SCHEMAS.items():
        small, large = (seconds_to_ingest(bench, schema, root, repeats=3) for root in roots)
        show(name, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}")


def _corpus(bench, rows):
    root, chance = bench.work / f"scattered-{rows}-{bench.seed}", random.Random(bench.seed)
    if (root / "list.tsv").exists():
        return root
    root = bench.fresh(root.name)
    lines = []
    for number in range(rows // _CLIPS_A_SPEAKER):
        speaker = f"s{number}"
        folder = root / "sound" / speaker / "clips"
        folder.mkdir(parents=True)
        keys = [f"x{chance.randbytes(6).hex()}" for _ in range(_CLIPS_A_SPEAKER)]
        (folder / f"{keys[0]}.mp3").touch()
        for key in keys[1:]:
            os.link(f"{folder}/{keys[0]}.mp3", f"{folder}/{key}.mp3")
        for key in keys:
            path = f"{speaker}/clips/{key}.mp3"
            lines.append(f"{key}\t{speaker}\t{path}\t{path.upper()}\t/home/kim/sound/{path}\tclip {len(lines)}\n")
    chance.shuffle(lines)
    (root / "list.tsv").write_text("".join(["key\tspeaker\tpath\tshouted\tforeign\ttext\n", *lines]))
    os.sync()
    return root
