"""The last run's failure, kept until a run succeeds so that `status` and `problems` can explain it.

It is `<out>/.work/<id>/failure.parquet`: the problems of the table that was refused, with the error in its footer.
"""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.catalog.dataset import ConflictError, Dataset
from pipeline.catalog.reading import problems_of
from pipeline.ingestion.candidate import Candidate
from pipeline.ingestion.contracts import BreachError
from pipeline.storage.buckets.connection import BucketError
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.problems import PROBLEM_SCHEMA, Problem
from pipeline.support.stopping import stop_if_interrupted

_NAME = "failure.parquet"
_KEY = b"dataset_catalog_failure"


@dataclass(frozen=True)
class Failure:
    error: str
    failed_at: str
    root: str | None
    problems: dict[str, int]
    """Counts by kind."""
    option: str | None = None
    """The field of `Request` that would accept the table."""


@contextmanager
def remembering_failure(dataset: Dataset, candidate: Candidate | None = None) -> Iterator[None]:
    try:
        with disk_errors(dataset.out):
            yield
    except ConflictError:  # The other run has succeeded.
        raise
    except CatalogError as error:
        stop_if_interrupted()  # Ctrl-C also ends the workers, which is no fault of the dataset.
        with suppress(OSError, BucketError):  # A full disk, or the bucket, may be the very cause.
            _record(dataset, error, candidate)
        raise


def forget_failure(dataset: Dataset) -> None:
    dataset.notes.delete(_NAME)


def last_failure(dataset: Dataset) -> Failure | None:
    try:
        with dataset.notes.open(_NAME) as file:
            return Failure(**json.loads(pq.read_metadata(file).metadata[_KEY]))
    except (OSError, pa.ArrowException):
        return None


def failure_problems(dataset: Dataset, kinds: Collection[str]) -> Iterator[Problem]:
    with suppress(FileNotFoundError), dataset.notes.open(_NAME) as file:
        yield from problems_of(pq.ParquetFile(file, pre_buffer=False), kinds)


def _record(dataset: Dataset, error: CatalogError, candidate: Candidate | None) -> None:
    failure = Failure(
        error=str(error),
        failed_at=datetime.now(UTC).isoformat(timespec="seconds"),
        root=candidate.version.root if candidate else None,
        problems=candidate.version.counts.problems if candidate else {},
        option=error.option if isinstance(error, BreachError) else None,
    )
    with dataset.notes.replacing(_NAME) as draft, pq.ParquetWriter(draft, PROBLEM_SCHEMA) as writer:
        writer.add_key_value_metadata({_KEY: json.dumps(asdict(failure))})
        if candidate:
            for file in candidate.problem_files(dataset):
                for batch in file.iter_batches():
                    writer.write_batch(batch)
