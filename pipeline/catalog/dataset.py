"""One dataset in the output folder: its versions, which of them is current, and the commit that adds one.

<out>/<id>/_versions/<number>.json      a version's manifest; creating it is the commit
<out>/<id>/_versions/<number>.rollback  the version that is current while <number> is the newest
<out>/<id>/_files/<number>-<random>     tables and problems, named for the version that first held them
<out>/<id>/<partition>.parquet          the current version again, for plain readers
<out>/.work/<id>/                       locks, staged files and the last failure
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.catalog import format1, plain_files
from pipeline.catalog.manifest import Partition, Version, parse_manifest, serialize_manifest
from pipeline.catalog.names import FILES, VERSIONS, version_name
from pipeline.schema.model import DATASET_ID
from pipeline.storage.directory import Directory
from pipeline.support.errors import CatalogError
from pipeline.support.text import did_you_mean, quoted


class ConflictError(CatalogError):
    """Another run committed the version first."""


class Dataset:
    def __init__(self, out: Path, dataset_id: str) -> None:
        if not DATASET_ID.fullmatch(dataset_id):
            raise CatalogError(out, f"{quoted(dataset_id)} is not a dataset id", "`catalog status` lists them.")
        self.out, self.id = out, dataset_id
        self.folder = out / dataset_id
        self.work = out / ".work" / dataset_id
        self.staging = self.work / "staging"
        self.unpacked = out / ".unpacked" / dataset_id
        self.files = Directory(self.folder, scratch=self.work)

    def numbers(self, suffix: str = ".json") -> list[int]:
        """Of the versions that have a manifest, oldest first."""
        stems = [name.removesuffix(suffix) for name in self.files.names(VERSIONS) if name.endswith(suffix)]
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def manifest(self, number: int, suffix: str = ".json") -> Version | None:
        name = version_name(number, suffix)
        content = self.files.read(name)
        return None if content is None else parse_manifest(content, self.folder / name)

    def history(self) -> list[Version]:
        """Oldest first."""
        versions = [self.manifest(number) for number in self.numbers()] or [self.newest()]
        return [version for version in versions if version]

    def newest(self) -> Version | None:
        return self._head(follow_rollback=False)

    def current(self) -> Version | None:
        """The newest version, unless a rollback has chosen another since."""
        return self._head(follow_rollback=True)

    def version(self, number: int | None = None) -> Version:
        """The numbered version, or else the current one."""
        if not (current := self.current()):
            raise self.not_published()
        if number in (None, current.number):
            return current
        if version := self.manifest(number or 0):
            return version
        raise CatalogError(self.id, f"there is no version {number}", f"`catalog history {self.id}` lists them.")

    def _head(self, follow_rollback: bool) -> Version | None:
        if not self.numbers():
            unversioned = format1.describe(self.files, self.id)
            if not self.numbers():  # Otherwise a publish has begun, and its files may have been among those.
                return unversioned
        while True:
            numbers = self.numbers()
            number = self._chosen_under(numbers[-1]) if follow_rollback else numbers[-1]
            if version := self.manifest(number):
                return version
            if number not in numbers and numbers == self.numbers():
                return self.manifest(numbers[-1])  # The chosen one was deleted by hand.

    def _chosen_under(self, newest: int) -> int:
        name = version_name(newest, ".rollback")
        if (chosen := self.files.read(name)) is None:
            return newest
        if not chosen.strip().isdigit():
            remedy = "Delete it, which makes the newest version current, and roll back again."
            raise CatalogError(self.folder / name, "the record of a rollback is damaged", remedy)
        return int(chosen)

    def holds(self, partition: Partition) -> bool:
        """Whether its files are there, at their sizes."""
        for file in (partition.table, partition.problems):
            state = self.files.state(file.name)
            if state is None or state.bytes != file.bytes:
                return False
        return True

    def not_published(self) -> CatalogError:
        remedy = did_you_mean(self.id, published_ids(self.out)) or "`catalog ingest` publishes it."
        return CatalogError(self.out, f"nothing is published for {quoted(self.id)}", remedy)

    @contextmanager
    def writing(self, waiting: Callable[[str], None] = lambda message: None) -> Iterator[None]:
        """Makes this the dataset's only writer, and clears up after one that was killed."""
        lock = FileLock(self.work / "run.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            waiting("waiting for another run of this dataset")
            lock.acquire()
        try:
            self.settle()
            self._clear_leftovers()
            try:
                yield
            finally:
                shutil.rmtree(self.staging, ignore_errors=True)
        finally:
            lock.release()

    def commit(self, version: Version) -> None:
        """Publishes a version whose files are stored already."""
        if not self.files.create(version_name(version.number), serialize_manifest(version)):
            fault = f"another run published version {version.number} at the same time"
            raise ConflictError(self.id, fault, "Run this again.")
        self.settle()

    def make_current(self, number: int) -> None:
        """Holds until the next version is committed. Call it inside `writing`."""
        self.version(number)
        self.files.replace(version_name(self.numbers()[-1], ".rollback"), str(number).encode())
        self.settle()

    def settle(self) -> None:
        """Migrates format 1, and makes the plain files those of the current version. Safe to repeat, or to kill."""
        if not self.folder.is_dir():
            return
        with self._settling():
            if not self.numbers():
                format1.finish_publish(self.folder, self.work)
                if unversioned := format1.describe(self.files, self.id):
                    kept = format1.keep_files(self.files, unversioned)
                    self.files.create(version_name(kept.number), serialize_manifest(kept))
            if current := self.current():
                plain_files.show(self.files, current, self.history)

    def settle_if_allowed(self) -> None:
        """For readers, who may not be allowed to write here, and do not need to."""
        if os.access(self.folder, os.W_OK) and os.access(self.work if self.work.exists() else self.out, os.W_OK):
            self.settle()

    def _settling(self) -> FileLock:
        return FileLock(self.work / "swap.lock")

    def _clear_leftovers(self) -> None:
        shutil.rmtree(self.staging, ignore_errors=True)
        with self._settling():
            for draft in self.work.glob("*.tmp"):
                draft.unlink()
            self._delete_uncommitted_files()

    def _delete_uncommitted_files(self) -> None:
        """A run that was killed before its commit left files that no manifest names."""
        newest = self.manifest(max(self.numbers(), default=0))
        first_unsure, committed = (newest.number, newest.file_sizes) if newest else (0, {})
        for name in self.files.names(FILES):
            number = name.partition("-")[0]
            if number.isdecimal() and int(number) >= first_unsure and f"{FILES}/{name}" not in committed:
                self.files.delete(f"{FILES}/{name}")


def published_ids(out: Path) -> list[str]:
    folders = {path.parent.name for marker in (VERSIONS, "_problems") for path in out.glob(f"*/{marker}")}
    return sorted(name for name in folders if DATASET_ID.fullmatch(name))
