"""Audits the current version of a dataset. Audits of one dataset take turns, and none holds an ingest up."""

from collections.abc import Callable

import pyarrow.parquet as pq
from filelock import FileLock

from pipeline.audit.amounts import amounts, histogram, total_seconds
from pipeline.audit.findings import FINDING_SCHEMA, Finder
from pipeline.audit.gaps import unmade_checks, unseen_rows
from pipeline.audit.inventory import take_inventory
from pipeline.audit.matches import find_copies, find_leaks, find_repeats, read_splits
from pipeline.audit.row_facts import store_row_facts
from pipeline.audit.splits import distinct, warnings_for
from pipeline.audit.summary import EXAMPLES, FINDINGS, FOLDER, Audit, footer_of
from pipeline.audit.utterances import require_audio
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.reading import OpenVersion, open_version
from pipeline.catalog.scanning import spans_of
from pipeline.storage.buckets.listing import listing_once
from pipeline.support.errors import disk_errors


@listing_once()
def audit(dataset: Dataset, decode: bool, progress: Callable[[str], None], limit: int = EXAMPLES) -> Audit:
    """The result has `limit` examples of each finding, or all of them for 0."""
    with open_version(dataset) as opened:  # Refuses before the lock makes a folder.
        require_audio(opened.version)
    drafts = dataset.files.local / FOLDER
    # The version is opened again under the lock, so that the audit that is stored last is of the latest one.
    with disk_errors(dataset.folder), FileLock(drafts / ".lock"), open_version(dataset) as opened:
        for draft in drafts.glob(".*.tmp"):  # What a killed audit left.
            draft.unlink()
        return _audit(dataset, opened, decode, progress, limit)


def _audit(dataset: Dataset, opened: OpenVersion, decode: bool, progress: Callable[[str], None], limit: int) -> Audit:
    version, spans = opened.version, spans_of(opened.version)
    inventory = take_inventory(dataset, opened, decode, progress)

    store_row_facts(dataset, opened, inventory)

    progress("comparing rows")
    splits = read_splits(opened)
    matches = {"duplicate_audio": find_copies(inventory)}
    matches |= find_repeats(opened, inventory) | find_leaks(opened, inventory, splits)
    audio_of = {name: distinct(inventory.audio_of(span)) for name, span in spans.items()}

    # The summary is in the footer of the findings, so one rename stores both.
    with dataset.files.replacing(FINDINGS) as draft, pq.ParquetWriter(draft, FINDING_SCHEMA) as writer:
        findings = Finder(opened, inventory, splits, matches).write(writer, limit)
        result = Audit(
            dataset_id=dataset.id,
            version=version.number,
            clips=len(inventory.clips),
            seconds=total_seconds(inventory.clips["seconds"]),
            bad_audio=findings["bad_audio"].count,
            partitions=amounts(inventory, spans, audio_of),
            findings=findings,
            histogram=histogram(inventory.clips["seconds"]),
            not_checked=unmade_checks(version, inventory, splits, matches),
            warnings=warnings_for(audio_of) + unseen_rows(version),
        )
        writer.add_key_value_metadata(footer_of(result, version, inventory.watched_stamps))
    return result
