"""`<partition>.parquet` and `_problems/<partition>.parquet`: the current version, for any Parquet reader."""

from collections.abc import Callable
from contextlib import suppress

from pipeline.catalog.footer import is_foreign
from pipeline.catalog.manifest import StoredFile, Version
from pipeline.catalog.names import PROBLEMS, problems_name, table_name
from pipeline.storage.directory import Directory


def show(files: Directory, current: Version, history: Callable[[], list[Version]]) -> None:
    """Someone else's file is left as it is, whatever its name."""
    wanted = _plain_names(current)
    present = {*files.names(), *(f"{PROBLEMS}/{name}" for name in files.names(PROBLEMS))}
    if others := {name for name in present - wanted.keys() if name.endswith(".parquet")}:
        once_shown = {name for version in history() for name in _plain_names(version)}
        for name in sorted(others & once_shown):
            if not is_foreign(files, name):
                files.delete(name)
    for name, stored in wanted.items():
        if name in present and (files.state(stored.name) == files.state(name) or is_foreign(files, name)):
            continue
        with suppress(FileNotFoundError):  # The stored file is gone, which its readers report.
            files.mirror(stored.name, name)


def _plain_names(version: Version) -> dict[str, StoredFile]:
    problems = {problems_name(partition.key): partition.problems for partition in version.partitions}
    return problems | {table_name(partition.key): partition.table for partition in version.partitions}
