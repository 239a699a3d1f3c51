"""The resource that carries each dataset's `Run` from op to op, and holds a Dagster run's settings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import dagster as dg

from pipeline.ingestion import stages
from pipeline.schema import registry
from pipeline.storage.archives.roots import find_data
from pipeline.support import git
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.settings import DEFAULT_MAX_UNRESOLVED, Settings

_STAGES = (stages.Run.discover, stages.Run.map, stages.Run.check)


class Runs:
    def __init__(self, settings: Settings, force: bool, max_unresolved: float) -> None:
        self.settings, self._force, self._max_unresolved = settings, force, max_unresolved
        self._open: dict[str, tuple[stages.Run, int]] = {}

    @cached_property
    def _entries(self) -> dict[str, registry.Entry]:
        return registry.scan(self.settings)

    @cached_property
    def _commits(self) -> dict[Path, str]:
        return git.commits(registry.schemas_folder(self.settings))

    def entry(self, dataset_id: str) -> registry.Entry:
        return registry.select(self._entries, [dataset_id], registry.schemas_folder(self.settings))[0]

    def advance(self, dataset_id: str, stages_done: int, only: Sequence[str]) -> stages.Run:
        """The dataset's run after that many stages. An op that is retried by itself catches up on those before it."""
        if dataset_id not in self._open:
            entry = self.entry(dataset_id)
            schema = entry.schema
            if not (source := find_data(self.settings.data, dataset_id)):
                raise stages.no_data(self.settings.data, dataset_id)
            options = stages.Options(self._force, self._max_unresolved, only, self._commits.get(entry.file))
            self._open[dataset_id] = stages.Run(schema, source, self.settings.out, options), 0
        run, done = self._open[dataset_id]
        for stage in _STAGES[done:stages_done]:
            stage(run)
        self._open[dataset_id] = run, stages_done
        return run

    @contextmanager
    def step(self, dataset_id: str) -> Iterator[None]:
        """A failure inside frees the dataset at once, as the run may go on with others."""
        try:
            with plain_failures(self.settings):
                yield
        except BaseException:
            self.close(dataset_id)
            raise

    def close(self, dataset_id: str | None = None) -> None:
        for name in [name for name in self._open if dataset_id in (None, name)]:
            self._open.pop(name)[0].close()


@contextmanager
def plain_failures(settings: Settings) -> Iterator[None]:
    try:
        with disk_errors(settings.out):
            yield
    except CatalogError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def resource_for(settings: Settings) -> dg.ResourceDefinition:
    @dg.resource(
        config_schema={
            "force": dg.Field(bool, False, description="Rewrite what is unchanged, and accept the loss of rows."),
            "max_unresolved": dg.Field(
                float, DEFAULT_MAX_UNRESOLVED, description="The share of a required file column that may be unresolved."
            ),
        }
    )
    def catalog(context: dg.InitResourceContext) -> Iterator[Runs]:
        runs = Runs(settings, **context.resource_config)
        try:
            yield runs
        finally:
            runs.close()

    return catalog
