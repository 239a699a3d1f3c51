"""The same work through Python, the CLI and Dagster, small and large."""

import subprocess
import time

import dagster as dg
import yaml

import pipeline
from benchmarks import corpora
from benchmarks.harness import CATALOG, heading, median_seconds, show
from benchmarks.ingest import seconds_to_ingest
from pipeline.orchestration.location import build_definitions
from pipeline.support.settings import Settings


def _command(*arguments, before=lambda: None, repeats=5):
    command = [*CATALOG, *arguments]
    return median_seconds(lambda: subprocess.run(command, check=True, capture_output=True), before, repeats)


def project(bench, name, corpus_of):
    """A schemas and a data folder, with a dataset for each id in `corpus_of`."""
    settings = Settings(*(bench.fresh(f"{name}-{part}") for part in ("schemas", "data", "out")))
    settings.schemas.mkdir()
    settings.data.mkdir()
    for dataset_id, (schema, root) in corpus_of.items():
        keys = yaml.safe_load(schema.read_text()) | {"dataset_id": dataset_id}
        (settings.schemas / f"{dataset_id}.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
        (settings.data / dataset_id).symlink_to(root)
    return settings, ["--schemas", settings.schemas, "--data", settings.data, "--out", settings.out]


def interfaces(bench):
    heading("Work", "Seconds")

    def row(work, seconds):
        show(work, f"{seconds:.3f}")

    schema, root = bench.corpus("common-voice", 300_000)
    out = bench.work / "out"
    row("`pipeline.ingest`, 300,000 rows", seconds_to_ingest(bench, schema, root))
    row("The same, unchanged", median_seconds(lambda: pipeline.ingest(schema, root, out)))
    row("`pipeline.load`", median_seconds(lambda: pipeline.load(schema, root)))
    row("`pipeline.read`", median_seconds(lambda: pipeline.read("common-voice", out)))
    settings, flags = project(bench, "large", {"large": (schema, root)})
    row("`catalog ingest`", _command("ingest", *flags, before=lambda: bench.fresh("large-out")))
    asset = build_definitions(settings).resolve_assets_def(dg.AssetKey(["datasets", "large"]))
    quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
    row(
        "A Dagster run of it, in process",
        median_seconds(lambda: dg.materialize([asset], quiet), lambda: bench.fresh("large-out")),
    )

    small = [corpora.make(layout, 100, bench.work / f"small-{layout}") for layout in corpora.LAYOUTS]
    row("`catalog --help`", _command("--help"))
    row(
        "`catalog ingest`, 100 rows",
        _command("ingest", "--schema", small[0][0], "--root", small[0][1], "--out", out, before=bench.fresh),
    )
    settings, flags = project(bench, "many", {f"set{n}": small[n % len(small)] for n in range(400)})
    row(
        "`catalog ingest`, 400 datasets of 100 rows",
        _command("ingest", *flags, before=lambda: bench.fresh("many-out"), repeats=3),
    )
    row("The same, unchanged", _command("ingest", *flags, repeats=3))
    row("`catalog status`, 400 datasets", _command("status", *flags, repeats=3))
    _sensors(settings, row)
    large = bench.corpus("index", 1_000_000)[1]
    row("`catalog init`, 1,000,000 rows", _command("init", large, repeats=3))


def _sensors(settings, row):
    git = ["git", "-C", settings.schemas, "-c", "user.name=bench", "-c", "user.email=bench@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add schemas"]):
        subprocess.run([*git, *arguments], check=True)
    start = time.perf_counter()
    repository = build_definitions(settings).get_repository_def()
    repository.load_all_definitions()
    row("Loading the definitions, 400 schemas", time.perf_counter() - start)
    with dg.instance_for_test() as instance:
        ticks = []
        for sensor in repository.sensor_defs:
            start = time.perf_counter()
            sensor.evaluate_tick(dg.build_sensor_context(instance=instance, repository_def=repository))
            ticks.append(time.perf_counter() - start)
    row("The slowest sensor's first tick, 400 schemas with data", max(ticks))
