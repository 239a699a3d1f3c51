"""One op's view of its dataset and its run. Nothing in it is shared with another op."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import dagster as dg

from pipeline.catalog.dataset import Dataset
from pipeline.ingestion.discovery import Request, check_output_is_apart, find_source
from pipeline.ingestion.failures import last_failure
from pipeline.ingestion.run import no_data
from pipeline.orchestration import handover, keys
from pipeline.orchestration.failures import plain_failures
from pipeline.orchestration.keys import Outcome
from pipeline.orchestration.progress import now_and_then
from pipeline.orchestration.resources import CatalogResource
from pipeline.schema import Schema, registry
from pipeline.schema.loading import parse_schema
from pipeline.support import git
from pipeline.support.errors import CatalogError

OP_DATASET_TAG = "dataset_id"


class Step:
    def __init__(self, context: dg.OpExecutionContext) -> None:
        self.context = context
        self._catalog: CatalogResource = context.resources.catalog
        self._settings = self._catalog.settings
        self.dataset = Dataset(self._settings.out, context.op.tags[OP_DATASET_TAG])
        self.key = keys.dataset_key(self.dataset.id)
        self._folder = handover.run_folder(self.dataset, context.run_id)

    @property
    def ingests(self) -> bool:
        """False for a run of the checks alone, and for one that only shows what the store holds."""
        return self.key in self.context.selected_asset_keys and keys.REPORT_TAG not in self.context.run.tags

    @cached_property
    def asked(self) -> list[str]:
        """The partition keys of the run. None are given to `dagster.materialize([asset])`."""
        context = self.context
        if context.assets_def.partitions_def and (context.has_partition_key or context.has_partition_key_range):
            return list(context.partition_keys)
        return []

    @cached_property
    def schema(self) -> Schema:
        try:
            schema = self._committed_schema() if self._is_for_a_commit else None
            return schema or self._entry.schema
        except CatalogError:
            self.tag_outcome(Outcome.INVALID)
            raise

    @contextmanager
    def running(self) -> Iterator[None]:
        """Put all of an op's work inside it."""
        with plain_failures(self._settings.out):
            try:
                yield
            except BaseException as error:
                handover.clear(self._folder)
                self.tag_failure(str(error))
                raise

    @contextmanager
    def writing(self) -> Iterator[handover.Handover]:
        request = self._request()
        check_output_is_apart(request)
        with self.dataset.writing(self.context.log.info):
            yield handover.Handover(request, self._folder)

    def tag_failure(self, error: str) -> None:
        self.tag_outcome(Outcome.FAILED)
        if (failure := last_failure(self.dataset)) and failure.error == error:
            self.context.instance.add_run_tags(self.context.run_id, {keys.REMEMBERED_TAG: failure.failed_at})

    def tag_outcome(self, outcome: Outcome) -> None:
        instance, run_id = self.context.instance, self.context.run_id
        earlier = (instance.get_run_by_id(run_id) or self.context.run).tags.get(keys.OUTCOME_TAG)
        first = next(it for it in Outcome if it in (outcome, earlier))
        instance.add_run_tags(run_id, {keys.OUTCOME_TAG: first.value})

    @cached_property
    def _entry(self) -> registry.Entry:
        return registry.select(registry.scan(self._settings), [self.dataset.id], self._settings.schemas)[0]

    @property
    def _is_for_a_commit(self) -> bool:
        return keys.COMMIT_TAG in self.context.run.tags

    @cached_property
    def _commit(self) -> str | None:
        """HEAD, if the schema that the run reads is the one committed there."""
        file = self._entry.file
        return git.head(file.parent) if self._is_for_a_commit else git.commits(self._settings.schemas).get(file)

    def _committed_schema(self) -> Schema | None:
        """As of HEAD, so that a run that is overtaken or retried cannot bring an older schema back."""
        file, tagged = self._entry.file, self.context.run.tags[keys.COMMIT_TAG]
        if self._entry.rivals or not file.is_file():
            return None  # The entry has the error.
        content = git.content(file, self._commit) if self._commit else None
        if not self._commit or content is None:
            raise CatalogError(file, "this run is for a commit, and the file is not committed", "Commit it.")
        if content != git.content(file, tagged):
            self.context.instance.add_run_tags(self.context.run_id, {keys.COMMIT_TAG: self._commit})
        schema = parse_schema(content, str(file))
        if schema.dataset_id != self.dataset.id:
            raise CatalogError(file, "the committed file has another dataset_id", "Commit the change.")
        return schema

    def _request(self) -> Request:
        schema = self.schema
        if not (source := find_source(schema, self._settings)):
            raise no_data(self._settings.data, schema)
        # The keys of a commit's run come from the working tree, which may declare other partitions.
        only = () if self._is_for_a_commit else self.asked
        catalog = self._catalog
        request = Request(schema, source, self.dataset, catalog.force, catalog.max_unresolved, only, self._commit)
        return replace(request, in_place=catalog.in_place, progress=now_and_then(self.context.log.info))
