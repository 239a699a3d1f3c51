"""The engine: against the reference, as it grows, and on dirty data."""

import random
import shutil
import statistics
import sys

import yaml

import pipeline
from benchmarks.harness import CATALOG, cells, heading, median_seconds, process, reference_load, show

ROWS = {"common-voice": 300_000, "index": 100_000, "pipe": 100_000, "template": 100_000, "exact": 2_000}
ROWS |= {"contains": 2_000, "file-content": 30_000, "text-sidecars": 50_000, "json-sidecars": 4_000, "glob": 100_000}
_REFERENCE = """
import pathlib, sys, benchmarks.harness
benchmarks.harness.reference_load(*map(pathlib.Path, sys.argv[1:3])).to_parquet(sys.argv[3])
"""


def seconds_to_ingest(bench, schema, root, repeats=7):
    return median_seconds(lambda: pipeline.ingest(schema, root, bench.work / "out"), bench.fresh, repeats)


def peak_of_ingest(bench, schema, root):
    return process(*CATALOG, "ingest", "--schema", schema, "--root", root, "--out", bench.fresh())


def layouts(bench):
    heading("Layout", "Rows", "Ours (s)", "Reference (s)", "Times as fast", "Our peak (MB)", "Its peak (MB)")
    given = [(folder / "schema.yaml", folder / "data") for folder in bench.given]
    for schema, root in given or (bench.corpus(*size) for size in ROWS.items()):
        _beside_reference(bench, schema, root)


def _beside_reference(bench, schema, root):
    expected, written = reference_load(schema, root), bench.work / "reference.parquet"
    # They take turns, so that a slow minute of the machine's falls on both.
    own_times, their_times = [], []
    for _ in range(3):
        own_times.append(seconds_to_ingest(bench, schema, root))
        their_times.append(
            median_seconds(lambda: reference_load(schema, root).to_parquet(written), repeats=1, warm_up=False)
        )
    ours, theirs = statistics.median(own_times), statistics.median(their_times)
    name = yaml.safe_load(schema.read_text())["dataset_id"]
    published = pipeline.read(name, bench.work / "out")
    if cells(pipeline.load(schema, root)) != cells(expected) or sorted(map(str, cells(published))) != sorted(
        map(str, cells(expected))
    ):
        raise SystemExit(f"{name}: the tables differ")
    peaks = peak_of_ingest(bench, schema, root)[1], process(sys.executable, "-c", _REFERENCE, schema, root, written)[1]
    show(name, len(expected), f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:,.1f}", *map(round, peaks))


def polars(bench):
    import polars as pl

    schema, root = bench.corpus("common-voice", ROWS["common-voice"])
    home = root / "release/zz"

    def unchecked():
        for file in home.glob("*.tsv"):
            pl.scan_csv(file, separator="\t", quote_char=None, infer_schema=False).select(
                f"{home}/clips/" + pl.col("path"),
                pl.col("sentence", "sentence_id"),
                pl.col("up_votes", "down_votes").cast(pl.Int64),
                pl.col("client_id", "sentence_domain", "age", "gender", "accents", "locale").cast(pl.Categorical),
                split=pl.lit(file.stem),
            ).sink_parquet(bench.work / f"polars-{file.stem}.parquet", compression="snappy")

    heading("Common Voice layout", "Seconds")
    show("`pipeline.ingest`", f"{seconds_to_ingest(bench, schema, root):.3f}")
    show("Polars: no look at the clips, no checks, no fsync", f"{median_seconds(unchecked):.3f}")


def growth(bench):
    heading("Layout", "Rows", "Seconds", "Ten times the rows (s)", "Ratio")
    for layout in ROWS:
        rows = 20_000 if layout in ("file-content", "text-sidecars", "json-sidecars") else 50_000
        small, large = (seconds_to_ingest(bench, *bench.corpus(layout, size), 5) for size in (rows, 10 * rows))
        show(layout, round(rows * bench.scale), f"{small:.3f}", f"{large:.3f}", f"{large / small:.1f}")


def dirty(bench):
    faults = {
        "Clean": (0, None),
        "Literal quotes on 10% of lines": (0.1, lambda row: [*row[:3], f'"{row[3]}" she said', *row[4:]]),
        "CSV quotes on 10% of lines": (0.1, lambda row: [*row[:3], f'"""{row[3]}"" she said"', *row[4:]]),
        "1% ragged rows": (0.01, lambda row: random.choice([row[:-2], [*row, "surplus"]])),
        "30% unresolved paths": (0.3, lambda row: [row[0], f"lost_{row[1]}", *row[2:]]),
    }
    heading("Common Voice layout", "Seconds", "Against clean")
    schema, clean = bench.corpus("common-voice", ROWS["common-voice"])
    random.seed(bench.seed)
    times = []
    for name, (share, spoil) in faults.items():
        home = bench.fresh("dirty") / "release/zz"
        home.mkdir(parents=True)
        (home / "clips").symlink_to(clean / "release/zz/clips")
        for file in clean.glob("release/zz/*.tsv"):
            header, *lines = file.read_text().splitlines()
            lines = ["\t".join(spoil(line.split("\t"))) if random.random() < share else line for line in lines]
            (home / file.name).write_text("\n".join([header, *lines, ""]))
        times.append(seconds_to_ingest(bench, schema, bench.work / "dirty"))
        show(name, f"{times[-1]:.3f}", f"{times[-1] / times[0]:.2f}")
    shutil.rmtree(bench.work / "dirty")
