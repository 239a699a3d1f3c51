"""The resource that carries each dataset's ingest from op to op, and holds a Dagster run's settings."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import dagster as dg

from pipeline.catalog.dataset import Dataset
from pipeline.ingestion.candidate import Candidate, map_columns
from pipeline.ingestion.discovery import Discovery, Request, check_output_is_apart, discover
from pipeline.ingestion.failures import remembering_failure
from pipeline.ingestion.run import no_data
from pipeline.schema import registry
from pipeline.storage.archives.roots import find_data
from pipeline.support import git
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.settings import Settings


class Ingest:
    """An op that is retried by itself catches up on the stages before it."""

    def __init__(self, request: Request) -> None:
        check_output_is_apart(request)
        self.request, self.lock = request, ExitStack()
        self.lock.enter_context(request.dataset.writing())

    @cached_property
    def discovery(self) -> Discovery:
        with remembering_failure(self.request.dataset):
            return discover(self.request)

    @cached_property
    def candidate(self) -> Candidate:
        with remembering_failure(self.request.dataset):
            return map_columns(self.request, self.discovery, self.request.dataset.staging)


class Runs:
    def __init__(self, settings: Settings, force: bool, max_unresolved: float | None = None) -> None:
        self.settings, self._force, self._max_unresolved = settings, force, max_unresolved
        self._open: dict[str, Ingest] = {}

    @cached_property
    def _entries(self) -> dict[str, registry.Entry]:
        return registry.scan(self.settings)

    @cached_property
    def _commits(self) -> dict[Path, str]:
        return git.commits(registry.schemas_folder(self.settings))

    def entry(self, dataset_id: str) -> registry.Entry:
        return registry.select(self._entries, [dataset_id], registry.schemas_folder(self.settings))[0]

    def ingest(self, dataset_id: str, only: Sequence[str]) -> Ingest:
        if dataset_id not in self._open:
            entry = self.entry(dataset_id)
            schema = entry.schema
            if not (source := find_data(self.settings.data, dataset_id)):
                raise no_data(self.settings.data, dataset_id)
            dataset, commit = Dataset(self.settings.out, dataset_id), self._commits.get(entry.file)
            request = Request(schema, source, dataset, self._force, self._max_unresolved, only, commit)
            self._open[dataset_id] = Ingest(request)
        return self._open[dataset_id]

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
            self._open.pop(name).lock.close()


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
                float, is_required=False, description="The share of a required file column that may be unresolved."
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
