"""The sensor that runs what a commit changed. Its cursor is the commits that it last saw: HEAD, then submodules'."""

from pathlib import Path

import dagster as dg

from pipeline.catalog.dataset import Dataset
from pipeline.orchestration import keys
from pipeline.orchestration.failures import plain_failures
from pipeline.orchestration.history import histories
from pipeline.orchestration.launching import LoadedCatalog, sensor
from pipeline.schema.registry import Entry, remote_of, scan, schemas_folder
from pipeline.support import git
from pipeline.support.text import listed


def schema_commit_sensor(loaded: LoadedCatalog) -> dg.SensorDefinition:
    settings = loaded.settings

    @sensor("Runs the datasets whose schema a commit added or changed.", 14 if settings.schema_repo else 4)
    def schema_commits(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        folder = schemas_folder(settings)
        with plain_failures(settings.out):  # The tick fails, so that it does not pass for an idle one.
            if remote := remote_of(settings):
                remote.sync()
            heads = git.heads(folder)
        if not heads:
            return dg.SensorResult(skip_reason=f"{folder} is not in a git repository with commits.")
        cursor, head = " ".join(heads.values()), heads[folder][:7]
        if cursor == context.cursor:
            return dg.SensorResult(skip_reason=f"No commit since {head}.")

        changed = _changed(loaded, context.instance, heads, (context.cursor or "").split())
        due = [(entry, commit) for entry, commit in changed if entry.error or loaded.has_data(entry)]
        if waiting := [entry.id for entry, _ in due if not loaded.can_run(entry)]:
            return dg.SensorResult(skip_reason=f"{head} waits for {listed(waiting, 5)} to be reloaded.")
        if due:
            requests = [loaded.request(context.instance, entry, {keys.COMMIT_TAG: commit}) for entry, commit in due]
            return dg.SensorResult(requests, cursor=cursor)
        if changed:
            names = listed([entry.id for entry, _ in changed], 5)
            return dg.SensorResult(skip_reason=f"{head} changed only datasets with no data: {names}.", cursor=cursor)
        return dg.SensorResult(skip_reason=f"{head} changed no schema.", cursor=cursor)

    return schema_commits


def _changed(
    loaded: LoadedCatalog, instance: dg.DagsterInstance, heads: dict[Path, str], seen: list[str]
) -> list[tuple[Entry, str]]:
    """Each with its commit. They go by content, so that many commits, renames and rewritten history are one case."""
    entries = list(scan(loaded.settings).values())
    past = histories(instance, [keys.dataset_key(entry.id) for entry in entries])
    changed = {}
    for checkout, commit in heads.items():
        now, before = git.blobs(checkout, commit) or {}, _earlier_blobs(checkout, seen)
        known, as_committed = set((before or {}).values()), git.commits(checkout)
        for entry in entries:
            files = [file for file in (entry.file, *entry.rivals) if file in now]
            if not files:
                continue
            if before is None:
                is_changed = _differs_from_published(loaded, entry, is_first_look=not seen)
            elif entry.rivals:  # A copy has known content, and still breaks the dataset.
                is_changed = any(now[file] != before.get(file) for file in files)
            else:
                # Deleting the other file that had its id mends a schema, and does not change it.
                is_mended = past[keys.dataset_key(entry.id)].was_invalid and not entry.error
                is_changed = now[entry.file] not in known or (is_mended and entry.file in as_committed)
            if is_changed:
                changed[entry.id] = entry, commit
    return list(changed.values())


def _earlier_blobs(checkout: Path, seen: list[str]) -> dict[Path, str] | None:
    """None if the repository has none of those commits."""
    for commit in seen:
        if (blobs := git.blobs(checkout, commit)) is not None:
            return blobs
    return None


def _differs_from_published(loaded: LoadedCatalog, entry: Entry, is_first_look: bool) -> bool:
    """At the first look, what was never published is left to `new_data`, which waits for the data to be whole."""
    if not loaded.current_version(entry):
        return not is_first_look
    newest = Dataset(loaded.settings.out, entry.id).newest()
    return newest is None or newest.schema_digest != entry.version
