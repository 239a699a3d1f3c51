"""Times the product beside the reference loader and other tools, and prints Markdown tables."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    archives,
    audio,
    browse,
    buckets,
    catalog,
    cold,
    documents,
    exports,
    ingest,
    interfaces,
    per_file,
    scattered,
    speech_lists,
    tables,
)
from benchmarks.harness import Bench

_FUNCTIONS = [
    *(ingest.layouts, ingest.polars, ingest.dirty, ingest.growth, cold.cold, interfaces.interfaces),
    *(speech_lists.kaldi, speech_lists.librispeech, documents.documents, tables.tables, audio.audit, audio.archive),
    *(archives.gzip_in_place, archives.archives_beside_reference, archives.many_members, buckets.bucket),
    *(catalog.queries, catalog.commands, per_file.per_file_layouts, scattered.scattered, browse.browse),
    *(exports.export_hf, exports.export_shards, exports.export_growth, exports.export_memory),
]
PARTS = {part.__name__: part for part in _FUNCTIONS}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", default="layouts", choices=[*PARTS, "all"], help="default: layouts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--work", type=Path, help="keep the corpora here, for the next run")
    parser.add_argument(
        "--corpus", type=Path, nargs="+", default=[], help="folders with schema.yaml and data/, for layouts"
    )
    parser.add_argument("--clips", type=Path, help="a folder of MP3s to audit, export and pack; default: the examples")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            (options.work or Path(scratch)).resolve(), options.seed, options.scale, options.corpus, options.clips
        )
        bench.work.mkdir(parents=True, exist_ok=True)
        for name, part in PARTS.items():
            if name in options.parts or "all" in options.parts:
                part(bench)
