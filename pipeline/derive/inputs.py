"""Opens and measures the versions that a set is made from."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import pyarrow as pa

from pipeline.audit.row_facts import FACTS, measure_row_facts, stored_row_facts
from pipeline.audit.run import audit
from pipeline.audit.summary import stored_audit
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.descriptions import stored_description
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenVersion, open_version
from pipeline.catalog.scanning import spans_of
from pipeline.sql.members import Member


@dataclass(frozen=True)
class OpenInput:
    member: Member
    facts: pa.Table
    """As in `audit/row_facts.py`. All null for a dataset without audio."""

    def facts_of(self, partition: str) -> pa.Table:
        return self.facts[spans_of(self.member.version)[partition]]


def open_input(dataset: Dataset, version: Version, stack: ExitStack, progress: Callable[[str], None]) -> OpenInput:
    """No prune deletes the version until `stack` is closed."""
    facts = _facts(dataset, stack.enter_context(open_version(dataset, version.number)), progress)
    return OpenInput(Member(dataset, version, stored_description(dataset), lambda: facts["seconds"]), facts)


def _facts(dataset: Dataset, opened: OpenVersion, progress: Callable[[str], None]) -> pa.Table:
    version = opened.version
    if not version.roles.audio:
        return pa.table([pa.nulls(version.counts.rows, field.type) for field in FACTS], schema=FACTS)
    is_audited = stored_audit(dataset, version) and stored_row_facts(dataset, version, []) is not None
    if not is_audited and dataset.current() == version:
        audit(dataset, False, lambda message: progress(f"measuring {dataset.id}, {message}"))
        is_audited = True
    facts = stored_row_facts(dataset, version, FACTS.names) if is_audited else None
    return measure_row_facts(dataset, opened, progress) if facts is None else facts
