"""A dataset's checks. Each has one verdict for all partitions, since the UI would show one partition's as the state."""

from collections.abc import Collection

import dagster as dg

from pipeline.catalog.reading import OpenVersion
from pipeline.ingestion.contracts import broken_contract
from pipeline.orchestration import metadata
from pipeline.orchestration.keys import CheckSpec, dataset_key
from pipeline.orchestration.markup import table
from pipeline.support.markdown import code
from pipeline.support.problems import INTENDED_KINDS, PATH_KINDS, REMEDIES, Kind
from pipeline.support.text import counted

CHECKS = {
    "task_contract": "The table has the columns that its task needs.",
    "paths": "Every path resolves to one file inside the dataset.",
    "rows": "Every source row is published whole.",
}
_ROW_KINDS = [kind for kind in Kind if kind not in (*PATH_KINDS, *INTENDED_KINDS)]


def specs(dataset_id: str) -> list[CheckSpec]:
    return [CheckSpec(name, asset=dataset_key(dataset_id), description=text) for name, text in CHECKS.items()]


def verdicts(opened: OpenVersion) -> list[dg.AssetCheckEvaluation]:
    version = opened.version
    broken = broken_contract(version.task, version.dtypes)
    contract = dg.AssetCheckEvaluation(
        dataset_key(version.dataset_id),
        "task_contract",
        passed=not broken,
        severity=dg.AssetCheckSeverity.WARN,
        description=code(broken, 1000) if broken else None,
    )
    return [contract, _verdict_on(opened, "paths", PATH_KINDS), _verdict_on(opened, "rows", _ROW_KINDS)]


def _verdict_on(opened: OpenVersion, check: str, kinds: Collection[str]) -> dg.AssetCheckEvaluation:
    version = opened.version
    found = [
        {"partition": partition.name, "kind": kind, "count": count}
        for partition in version.partitions
        for kind, count in partition.counts.problems.items()
        if kind in kinds
    ]
    by_kind = {kind: count for kind, count in version.counts.problems.items() if kind in kinds}
    total = sum(by_kind.values())
    shown: metadata.Metadata = {"problems": total}
    description = None
    if total:
        shown |= {"by_partition": table(found), "examples": metadata.examples(opened.partitions, kinds)}
        description = " ".join([f"{counted(total, 'problem')}.", *(REMEDIES[kind] for kind in by_kind)])
    return dg.AssetCheckEvaluation(
        dataset_key(version.dataset_id),
        check,
        passed=not total,
        metadata=shown,
        severity=dg.AssetCheckSeverity.WARN,
        description=description,
    )
