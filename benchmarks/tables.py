"""Spreadsheets beside a bare loop over their library, and the memory that Parquet and JSON take."""

import json
import random
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from benchmarks.harness import CATALOG, heading, median_seconds, process, show

NAMES = ["id", "text", "speaker", "seconds", "votes"]
# The least that a converter does: every cell as text, a whole number without its `.0`, and a Parquet file.
BARE_LOOP = """
import sys, pyarrow as pa, pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

def convert(source, target):
    rows = CalamineWorkbook.from_path(source).get_sheet_by_index(0, load_merged_cells=False).iter_rows()
    names = next(rows)
    records = []
    for row in rows:
        texts = [str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell) for cell in row]
        records.append(dict(zip(names, texts)))
    pq.write_table(pa.Table.from_pylist(records), target)

if __name__ == "__main__":
    convert(*sys.argv[1:])
"""


def _rows(count, seed):
    chance = random.Random(seed)
    words = ["".join(chance.choices("abdefghiklmnoprstuwyɛɔ", k=chance.randint(2, 8))) for _ in range(5_000)]
    for at in range(count):
        text = " ".join(chance.choices(words, k=10))
        yield [f"clip_{at}", text, f"speaker_{at % 300}", round(chance.uniform(1, 15), 3), chance.randrange(9)]


def _write_xlsx(path, rows):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(NAMES)
    for row in rows:
        sheet.append(row)
    book.save(path)


def _write_json(path, rows):
    path.write_text(json.dumps({row[0]: dict(zip(NAMES[1:], row[1:], strict=True)) for row in rows}))


def _write_parquet(path, rows):
    records = [dict(zip(NAMES, row, strict=True)) for row in rows]
    for at, record in enumerate(records):
        record["audio"] = {"bytes": b"fLaC" + random.Random(at).randbytes(100_000), "path": f"{at}.flac"}
    pq.write_table(pa.Table.from_pylist(records), path, row_group_size=100)


def _dataset(bench, suffix, count, write, **more_columns):
    """A folder with `schemas/set.yaml` and `data/set/`."""
    home = bench.work / f"{suffix}-{count}-{bench.seed}"
    if not (home / "schemas").exists():
        (home / "data/set").mkdir(parents=True, exist_ok=True)
        write(home / f"data/set/table.{suffix}", _rows(count, bench.seed))
        columns = {name: {"source_column": name} for name in NAMES} | more_columns
        schema = {"dataset_id": "set", "index_file": f"table.{suffix}", "columns": columns}
        (home / "schemas").mkdir()
        (home / "schemas/set.yaml").write_text(yaml.safe_dump(schema))
    return home


def _ingest_process(bench, home):
    return process(*CATALOG, "ingest", "--schemas", home / "schemas", "--data", home / "data", "--out", bench.fresh())


def tables(bench):
    heading("XLSX rows", "Ours, s", "Bare loop, s", "Times as fast", "Ours, MB", "Bare loop, MB")
    for rows in (30_000, 300_000):
        _beside_bare_loop(bench, round(rows * bench.scale))
    heading("Format", "Rows", "Whole process, s", "MB")
    audio = {"audio_path": {"source_column": "audio", "dtype": "file_path"}}
    for suffix, rows, write, more in (("json", 100_000, _write_json, {}), ("parquet", 1_000, _write_parquet, audio)):
        for count in (round(rows * bench.scale), round(10 * rows * bench.scale)):
            seconds, megabytes = _ingest_process(bench, _dataset(bench, suffix, count, write, **more))
            show(suffix, count, f"{seconds:.2f}", round(megabytes))


def _beside_bare_loop(bench, count):
    """The times leave out imports. Our peak is that of the larger of our two processes."""
    import pipeline

    home = _dataset(bench, "xlsx", count, _write_xlsx)
    files = home / "data/set/table.xlsx", bench.work / "bare.parquet"
    exec(BARE_LOOP, script := {"__name__": "bare"})
    theirs = median_seconds(lambda: script["convert"](*files), repeats=3)
    ours = median_seconds(
        lambda: pipeline.ingest(home / "schemas/set.yaml", home / "data/set", bench.work / "out"),
        bench.fresh,
        repeats=3,
    )
    peaks = _ingest_process(bench, home)[1], process(sys.executable, "-c", BARE_LOOP, *files)[1]
    show(count, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}", *map(round, peaks))
