"""Reads what is published, as one consistent version."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.footer import Footer
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.problems import Problem, problems_in
from pipeline.support.text import listed, quoted


@dataclass(frozen=True)
class Partition:
    stem: str
    footer: Footer
    file: pq.ParquetFile

    def read(self, columns: list[str] | None = None) -> pa.Table:
        try:
            return self.file.read(columns)
        except (OSError, pa.ArrowException) as error:
            where = f"{self.footer.dataset_id}/{self.stem}.parquet"
            raise CatalogError(where, "the file is damaged", "Ingest it again with --force.") from error


@contextmanager
def open_partitions(dataset: Dataset, only: str | None = None) -> Iterator[list[Partition]]:
    """In source order. The files are open, so a later publish does not change what they hold."""
    with ExitStack() as stack:
        with disk_errors(dataset.folder), dataset.settled():
            footers = dataset.footers_unlocked()
            _check_whole(dataset, footers)
            stems = [stem for stem, footer in footers.items() if only in (None, stem, footer.partition)]
            if not stems:
                known = listed(footer.partition for footer in footers.values())
                raise CatalogError(dataset.folder, f"no partition {quoted(only)}", f"The partitions: {known}.")
            files = [stack.enter_context(pq.ParquetFile(dataset.table_path(stem), pre_buffer=False)) for stem in stems]
        yield [Partition(stem, footers[stem], file) for stem, file in zip(stems, files, strict=True)]


def _check_whole(dataset: Dataset, footers: dict[str, Footer]) -> None:
    for path in dataset.table_paths():
        if path.stem not in footers:
            raise CatalogError(path, "the file is damaged or was not published here", "Move it away, and ingest again.")
    if not footers:
        raise dataset.not_published()
    if len({(footer.schema_digest, *footer.dtypes.items()) for footer in footers.values()}) > 1:
        raise CatalogError(dataset.folder, "the partitions are a mix of two schema versions", "Ingest it again.")


def iter_problems(path: Path, kinds: list[str] | None = None) -> Iterator[Problem]:
    with disk_errors(path), pq.ParquetFile(path) as file:
        for batch in file.iter_batches(2048):
            yield from problems_in(batch.filter(pc.is_in(batch["kind"], pa.array(kinds))) if kinds else batch)


def first_problems(path: Path, kinds: list[str], limit: int) -> list[Problem]:
    return list(islice(iter_problems(path, kinds), limit))
