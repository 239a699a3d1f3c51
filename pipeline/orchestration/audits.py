"""The asset `audits/<id>`, with a check for each finding."""

from collections.abc import Iterator

import dagster as dg

from pipeline.audit import run
from pipeline.audit.checks import CHECKS
from pipeline.audit.summary import CLIPS, Audit
from pipeline.browse.paths import dataset_path
from pipeline.catalog.dataset import Dataset
from pipeline.orchestration import keys
from pipeline.orchestration.assets import after
from pipeline.orchestration.failures import plain_failures
from pipeline.orchestration.links import link_to
from pipeline.orchestration.listing import Labels
from pipeline.orchestration.markup import table
from pipeline.orchestration.metadata import Metadata
from pipeline.orchestration.progress import now_and_then
from pipeline.support.markdown import prose
from pipeline.support.settings import Settings

_CONFIG = {"decode": dg.Field(bool, False, description="Also decode each clip, to find silence and damage.")}
_NEED_DECODING = ("silent_audio", "non_finite_audio")


def audit_asset(dataset_id: str, labels: Labels, settings: Settings) -> dg.AssetsDefinition:
    key = keys.audit_key(dataset_id)
    description = "One row is a distinct clip, with its duration, sample rate, channels and size."
    if labels.name:
        description = f"The audit of {prose(labels.name)}. {description}"

    @dg.multi_asset(
        name=f"audits__{keys.identifier(dataset_id)}",
        outs={
            "result": dg.AssetOut(
                key=key,
                dagster_type=dg.Nothing,
                is_required=False,
                description=description,
                group_name="audits",
                tags=labels.tags,
                metadata=link_to(dataset_path(dataset_id, "problems"), settings),
                kinds={"parquet"},
            )
        },
        ins=after([dataset_id]),
        check_specs=[keys.CheckSpec(name, asset=key, description=f"Finds: {it.finds}.") for name, it in CHECKS.items()],
        can_subset=True,
        config_schema=_CONFIG,
    )
    def audit(context: dg.AssetExecutionContext) -> Iterator[dg.Output[None] | dg.AssetCheckResult]:
        dataset = Dataset(settings.out, dataset_id)
        with plain_failures(settings.out):
            decode = context.op_execution_context.op_config["decode"]
            result = run.audit(dataset, decode, now_and_then(context.log.info))
            audited = dg.DataVersion(keys.data_version(dataset.version(result.version)))
        if key in context.selected_asset_keys:
            yield dg.Output(None, "result", _metadata(dataset, result), audited)
        for name in result.findings:
            if dg.AssetCheckKey(key, name) in context.selected_asset_check_keys:
                yield _verdict(key, name, result)

    return audit


def _metadata(dataset: Dataset, result: Audit) -> Metadata:
    partitions = [
        {
            "partition": name,
            "clips": it.clips,
            "hours": f"{it.seconds / 3600:.3f}",
            "superset of": ", ".join(it.contains),
        }
        for name, it in result.partitions.items()
    ]
    return {
        "version": result.version,
        "clips": result.clips,
        "hours": round(result.seconds / 3600, 4),
        "bad_audio": result.bad_audio,
        "partitions": table(partitions),
        "durations": dg.MetadataValue.md("\n".join(["```", *result.histogram_lines(), "```"])),
        "path": dg.MetadataValue.path(str(dataset.folder / CLIPS)),
    }


def _verdict(key: dg.AssetKey, name: str, result: Audit) -> dg.AssetCheckResult:
    found = result.findings[name]
    description = CHECKS[name].remedy if found.count else None
    if reason := result.not_checked.get(name):
        description = f"Not checked: {reason}."
        if name in _NEED_DECODING:
            description += " In Dagster, set `decode` in the launchpad."
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=name,
        passed=not found.count,
        description=description,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"count": found.count, "examples": table([{"example": text} for text in found.examples])},
    )
