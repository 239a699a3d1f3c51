"""Opens a dataset that was stored in format 1, which had no versions. What it holds becomes version 1.

Format 1 kept `<partition>.parquet` and `_problems/<partition>.parquet`, and its only state was their footers.
"""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pipeline.catalog.footer import DamagedFileError, Footer, read_footer
from pipeline.catalog.manifest import Counts, Partition, StoredFile, Version
from pipeline.catalog.names import partition_keys, problems_name, stored_name, table_name
from pipeline.mapping.roles import roles_by_name
from pipeline.storage.directory import Directory


def finish_publish(folder: Path, work: Path) -> None:
    """Format 1 wrote a journal of its renames before it made them. A killed publish left one behind."""
    staging = work / "staging"
    if not (journal_file := staging / "journal").exists():
        return
    journal = json.loads(journal_file.read_text())
    for name in journal["removals"]:
        (folder / name).unlink(missing_ok=True)
    for staged, name in journal["moves"].items():
        with suppress(FileNotFoundError):
            os.replace(staging / staged, folder / name)
    journal_file.unlink()


def describe(files: Directory, dataset_id: str) -> Version | None:
    """The tables as a version, with its files where they lie now. None if there are no tables."""
    footers = _footers(files)
    if not footers:
        return None
    latest = max(footers.values(), key=lambda footer: footer["published_at"])
    keys = partition_keys(latest["partitions"])
    same_columns = {key: footer for key, footer in footers.items() if footer["dtypes"] == latest["dtypes"]}
    partitions = [_partition(files, key, same_columns[key]) for key in keys.values() if key in same_columns]
    return Version(
        dataset_id=dataset_id,
        number=1,
        published_at=latest["published_at"],
        task=latest["task"],
        dtypes=latest["dtypes"],
        roles=roles_by_name(latest["audio_column"], latest["dtypes"]),
        partitions=tuple(partitions),
        unpublished=tuple(name for name, key in keys.items() if key not in same_columns),
        source=latest["source"],
        root=latest["root"],
        readable=tuple(dict.fromkeys(folder for footer in footers.values() for folder in footer["readable"])),
        schema_digest=latest["schema_digest"],
        schema_commit=latest["schema_commit"],
        schema_keys=None,
    )


def keep_files(files: Directory, version: Version) -> Version:
    """Gives each file of a described version a second name, which no later publish replaces."""

    def keep(file: StoredFile) -> StoredFile:
        kept = replace(file, name=stored_name(version.number))
        if files.state(file.name):
            files.mirror(file.name, kept.name)
        return kept

    partitions = [replace(it, table=keep(it.table), problems=keep(it.problems)) for it in version.partitions]
    return replace(version, partitions=tuple(partitions))


def _footers(files: Directory) -> dict[str, Footer]:
    footers = {}
    for name in files.names():
        key = name.removesuffix(".parquet")
        if key == name or name.startswith((".", "_")):
            continue
        with suppress(DamagedFileError):
            if footer := read_footer(files, name):
                footers[key] = footer
    return footers


def _partition(files: Directory, key: str, footer: Footer) -> Partition:
    def stored(name: str) -> StoredFile:
        state = files.state(name)
        return StoredFile(name, state.bytes if state else 0)

    table, problems = stored(table_name(key)), stored(problems_name(key))
    return Partition(footer["partition"], key, Counts(**footer["counts"]), table, problems, footer["fingerprint"])
