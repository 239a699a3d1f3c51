"""Queries over many datasets, and every command at five million rows."""

import yaml

from benchmarks import corpora
from benchmarks.harness import CATALOG, heading, median_seconds, process, show
from benchmarks.interfaces import project

HOURS = {
    "`datasets`": "SELECT language, sum(hours) FROM datasets GROUP BY language",
    "`utterances`": "SELECT language, sum(seconds) / 3600 FROM utterances GROUP BY language",
}
SET = {
    "dataset_id": "safe",
    "task": "ASR",
    "root_strategy": "query",
    "datasets": ["large"],
    "query": "SELECT * FROM utterances",
    "hold_out": ["large/dev"],
}


def queries(bench):
    layouts = ["common-voice", "index", "pipe", "template"]
    small = [corpora.make(it, 500, bench.work / f"heard-{it}", bench.seed, with_sound=True) for it in layouts]
    settings, flags = project(bench, "many", {f"set{n}": small[n % len(small)] for n in range(400)})
    for number, file in enumerate(sorted(settings.schemas.iterdir())):
        file.write_text(f"{file.read_text()}language: l{number % 40}\n")
    process(*CATALOG, "ingest", *flags)
    process(*CATALOG, "audit", *flags)
    heading("Hours by language over 400 datasets, a whole process", "Seconds")
    for view, sql in HOURS.items():
        show(f"From {view}", f"{median_seconds(lambda sql=sql: process(*CATALOG, 'query', sql, *flags)):.2f}")


def commands(bench):
    settings, flags = project(bench, "large", {"large": bench.corpus("common-voice", 5_000_000, with_sound=True)})
    heading(f"{round(5_000_000 * bench.scale):,} rows in the Common Voice layout", "Seconds", "Peak (MB)")

    def row(name, *arguments):
        seconds, peak = process(*CATALOG, *arguments, *flags)
        show(name, f"{seconds:.1f}", round(peak))

    row("`ingest`", "ingest")
    row("`status`", "status")
    row("`problems`", "problems", "large")
    row("`audit`", "audit")
    row("`query`, hours by speaker", "query", "SELECT speaker_id, sum(seconds) FROM utterances GROUP BY ALL")
    (settings.schemas / "safe.yaml").write_text(yaml.safe_dump(SET))
    row("`ingest` of a training set over all of it", "ingest", "safe")
    schema = settings.schemas / "large.yaml"
    schema.write_text(schema.read_text().replace("source_column: up_votes", "source_column: down_votes"))
    row("`ingest` after a schema edit", "ingest", "large")
    row("`diff` of the two versions", "diff", "large")
    for form in ("hf", "webdataset", "lhotse"):
        row(f"`export --format {form}`", "export", "large", "--format", form, "--to", bench.fresh("export"))
    bench.fresh("export")
    row("`init`", "init", settings.data / "large")
    row("`prune`", "prune", "--keep", 1)
