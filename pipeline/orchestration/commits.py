"""The sensors that follow the schemas: one runs what a commit changed, one reloads the definitions."""

import dagster as dg

from pipeline.catalog.dataset import Dataset
from pipeline.orchestration.launching import Loaded, sensor
from pipeline.schema.registry import Entry, remote_of, schemas_folder
from pipeline.support import git
from pipeline.support.errors import CatalogError


def schema_commit_sensor(loaded: Loaded) -> dg.SensorDefinition:
    settings = loaded.settings

    @sensor(every_seconds=15 if settings.schema_repo else 5)
    def schema_commits(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Runs the datasets whose schema a commit added or changed."""
        if remote := remote_of(settings):
            try:
                remote.sync()
            except CatalogError as error:
                return dg.SensorResult(skip_reason=str(error))
        folder = schemas_folder(settings)
        if not (commit := git.head(folder)):
            return dg.SensorResult(skip_reason=f"{folder} is not in a git repository with commits.")
        if commit == context.cursor:
            return dg.SensorResult(skip_reason=f"No commit since {commit[:7]}.")
        if not loaded.is_current():
            return dg.SensorResult(skip_reason=f"Commit {commit[:7]} waits for the definitions to be reloaded.")
        now = git.blobs(folder, commit) or {}
        # By content, so that many commits, renames and rewritten history are all one case.
        before = git.blobs(folder, context.cursor) if context.cursor else None
        known = set(before.values()) if before is not None else None

        def has_changed(entry: Entry) -> bool:
            if known is not None:
                return any(file in now and now[file] not in known for file in (entry.file, *entry.rivals))
            # With no commit to compare to, what is published tells.
            newest = Dataset(settings.out, entry.id).newest()
            return entry.file in now and (newest.schema_digest != entry.version if newest else bool(context.cursor))

        due = [it for it in loaded.entries() if (it.error or loaded.has_data(it)) and has_changed(it)]
        if not due:
            return dg.SensorResult(skip_reason=f"{commit[:7]} changed no dataset that has data.", cursor=commit)
        return dg.SensorResult(list(loaded.requests(due, commit)), cursor=commit)

    return schema_commits


def reload_sensor(loaded: Loaded) -> dg.SensorDefinition:
    @sensor()
    def schema_reload(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Reloads the definitions when the schema files have changed, so that new assets appear with no restart."""
        if loaded.is_current():
            return dg.SkipReason("The definitions are up to date.")
        try:
            # Asks the code server itself, which works wherever the UI listens.
            context.code_location_origin.reload_location(context.instance).cleanup()  # type: ignore[union-attr]
        except Exception as error:
            return dg.SkipReason(f"The schemas changed; reload the code location by hand. {error}")
        return dg.SkipReason("Reloaded the definitions.")

    return schema_reload
