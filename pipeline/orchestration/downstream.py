"""The assets that follow an ingest, `audits/<id>` and `catalog`, and the sensor that keeps them current."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

import dagster as dg

from pipeline.audit import run
from pipeline.audit.checks import CHECKS
from pipeline.audit.summary import clips_path
from pipeline.catalog.dataset import Dataset, published_ids
from pipeline.orchestration import keys
from pipeline.orchestration.launching import BACKGROUND_TAG, Loaded, sensor
from pipeline.orchestration.metadata import table
from pipeline.orchestration.runs import plain_failures
from pipeline.schema.registry import Entry
from pipeline.status.overview import overview, table_path, write_overview
from pipeline.storage.archives.roots import find_data
from pipeline.support.settings import Settings
from pipeline.support.stamps import digest, stamp

_PREVIEW_LINES = 100
_UNFINISHED = [getattr(dg.DagsterRunStatus, name) for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]


def audit_asset(entry: Entry, settings: Settings) -> dg.AssetsDefinition:
    key = keys.audit_key(entry.id)
    about = "One row is a distinct clip, with its duration, sample rate, channels and size."

    @dg.multi_asset(
        name=f"audits__{keys.identifier(entry.id)}",
        specs=[dg.AssetSpec(key, deps=[keys.dataset_key(entry.id)], group_name="audits", description=about)],
        check_specs=[keys.CheckSpec(name, asset=key, description=f"Finds: {it.finds}.") for name, it in CHECKS.items()],
        config_schema={"decode": dg.Field(bool, False, description="Also decode each clip, to find truncated files.")},
    )
    def audit(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        dataset = Dataset(settings.out, entry.id)
        with plain_failures(settings):
            result = run.audit(dataset, context.op_execution_context.op_config["decode"], context.log.info)
        partitions = [
            {
                "partition": name,
                "clips": it.clips,
                "hours": f"{it.seconds / 3600:.3f}",
                "superset of": ", ".join(it.contains),
            }
            for name, it in result.partitions.items()
        ]
        yield dg.MaterializeResult(
            asset_key=key,
            metadata={
                "clips": result.clips,
                "hours": round(result.seconds / 3600, 4),
                "bad_audio": result.bad_audio,
                "partitions": table(partitions),
                "durations": dg.MetadataValue.md("\n".join(["```", *result.histogram_lines(), "```"])),
                "path": dg.MetadataValue.path(clips_path(dataset)),
            },
            check_results=[
                dg.AssetCheckResult(
                    check_name=name,
                    passed=not found.count,
                    description=f"Not checked: {result.not_checked[name]}." if name in result.not_checked else None,
                    severity=dg.AssetCheckSeverity.WARN,
                    metadata={"count": found.count, "examples": table([{"example": text} for text in found.examples])},
                )
                for name, found in result.findings.items()
            ],
        )

    return audit


def catalog_asset(settings: Settings) -> dg.AssetsDefinition:
    @dg.asset(key=keys.CATALOG_KEY, group_name="overview")
    def catalog() -> dg.MaterializeResult[None]:
        """One row is a partition of a dataset, or a dataset that has none published."""
        with plain_failures(settings):
            write_overview(settings.out, lines := overview(settings))
        published = [asdict(line) for line in lines if line.rows is not None]
        statuses = Counter(status for _, status in {(line.dataset_id, line.status) for line in lines})
        return dg.MaterializeResult(
            metadata={
                "dagster/row_count": len(lines),
                "datasets": table([{"status": status, "datasets": count} for status, count in statuses.items()]),
                "preview": table(published[:_PREVIEW_LINES]),
                "path": dg.MetadataValue.path(table_path(settings.out)),
            }
        )

    return catalog


def downstream_sensor(loaded: Loaded) -> dg.SensorDefinition:
    settings = loaded.settings

    def request(key: dg.AssetKey) -> dg.RunRequest:
        return dg.RunRequest(asset_selection=[key], tags={BACKGROUND_TAG: key.path[0], "dagster/priority": "-1"})

    @sensor()
    def after_ingest(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Audits each dataset after its ingest, and rewrites the `catalog` table when anything in it has changed."""
        state = json.loads(context.cursor or "{}")
        datasets = {dataset_id: Dataset(settings.out, dataset_id) for dataset_id in published_ids(settings.out)}
        entries = loaded.entries()
        audible = [it.id for it in entries if it.id in datasets and not it.error and it.schema.audio_column]
        events = context.instance.get_latest_materialization_events([keys.dataset_key(name) for name in audible])
        ingests = {key.path[-1]: event.run_id[:8] for key, event in events.items() if event}
        requests = [
            request(keys.audit_key(name)) for name in ingests if ingests[name] != state.get("audited", {}).get(name)
        ]

        contents = digest(
            [(name, stamp(dataset.folder), stamp(clips_path(dataset))) for name, dataset in datasets.items()],
            [(it.id, it.version, find_data(settings.data, it.id)) for it in entries],
        )
        filters = dg.RunsFilter(tags={BACKGROUND_TAG: "catalog"}, statuses=_UNFINISHED)
        if datasets and contents != state.get("listed") and not context.instance.get_runs(filters, limit=1):
            requests.append(request(keys.CATALOG_KEY))
            state["listed"] = contents
        cursor = json.dumps(state | {"audited": state.get("audited", {}) | ingests})
        return dg.SensorResult(requests, None if requests else "Nothing was ingested.", cursor)

    return after_ingest
