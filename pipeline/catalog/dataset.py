"""One dataset in the output folder: its versions, which of them is current, and the commit that adds one.

<out>/<id>/_versions/<number>.json      a version's manifest; creating it is the commit
<out>/<id>/_versions/<number>.rollback  the version that is current while <number> is the newest
<out>/<id>/_files/<number>-<random>     tables and problems, named for the version that first held them
<out>/<id>/<partition>.parquet          the current version again, for plain readers
<out>/.work/<id>/                       locks, staged files and the last failure

With output in a bucket, locks and staged files are on each machine, so a run on another may be under way at any time.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import compress
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.catalog import format1, plain_files
from pipeline.catalog.manifest import Partition, Version, parse_manifest, serialize_manifest
from pipeline.catalog.names import FILES, GONE, PROBLEMS, PRUNED, VERSIONS, numbers_in, version_name
from pipeline.schema.ids import DATASET_ID
from pipeline.storage.buckets.connection import DeniedError
from pipeline.storage.directories import directory_at, require_conditional_create
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place, require_utf8
from pipeline.support.settings import local_folder
from pipeline.support.stopping import stop_if_interrupted
from pipeline.support.text import did_you_mean, quoted
from pipeline.support.threads import in_threads


class ConflictError(CatalogError):
    """Another run committed the version first."""


class Dataset:
    def __init__(self, out: Place, dataset_id: str) -> None:
        if not DATASET_ID.fullmatch(dataset_id):
            raise CatalogError(out, f"{quoted(dataset_id)} is not a dataset id", "`catalog status` lists them.")
        require_utf8(out)
        self.out, self.id = out, dataset_id
        self.folder = out / dataset_id
        self.work = local_folder(out) / ".work" / dataset_id
        self.staging = self.work / "staging"
        self.unpacked = local_folder(out) / ".unpacked" / dataset_id
        self.files = directory_at(self.folder, scratch=self.work)
        self.notes = directory_at(out / ".work" / dataset_id)
        """What every machine must see, and no reader needs."""

    def numbers(self) -> list[int]:
        """Of the versions that have a manifest, oldest first."""
        return _whole_versions(self.files.names(VERSIONS))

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
        if number in self.numbers() and (version := self.manifest(number or 0)):
            return version
        raise CatalogError(self.id, f"there is no version {number}", f"`catalog history {self.id}` lists them.")

    def _head(self, follow_rollback: bool) -> Version | None:
        while True:
            names = self.files.names(VERSIONS)
            if not (numbers := _whole_versions(names)):
                if self.files.is_shared:  # Format 1 was never in a bucket.
                    return None
                unversioned = format1.describe(self.files, self.id)
                if not self.numbers():
                    return unversioned
                continue  # A publish has begun, and its files may have been among those.
            number = numbers[-1]
            if follow_rollback and number in numbers_in(names, ".rollback"):
                number = self.chosen_under(number)
            if number in numbers and (version := self.manifest(number)):
                return version
            if number not in numbers and numbers == self.numbers():
                return self.manifest(numbers[-1])  # The chosen one was deleted by hand.

    def chosen_under(self, newest: int) -> int:
        """The number of the version that is current while that one is the newest."""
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
        """Makes this the dataset's only writer on this machine, and clears up after one that was killed."""
        lock = FileLock(self.work / "run.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            waiting("waiting for another run of this dataset")
            lock.acquire()
        try:
            require_conditional_create(self.notes)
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
        stop_if_interrupted()
        is_created = self.files.create(version_name(version.number), serialize_manifest(version))
        # Another machine may have published this number and the next, and pruned this one, which freed its name.
        if not is_created or version.number in _pruned_versions(self.files.names(VERSIONS)):
            raise self.overtaken(version.number)
        self.settle()

    def overtaken(self, number: int) -> ConflictError:
        return ConflictError(self.id, f"another run published version {number} at the same time", "Run this again.")

    def make_current(self, number: int, newest: int) -> None:
        """Holds until the version after `newest` is committed. Call it inside `writing`."""
        self.files.replace(version_name(newest, ".rollback"), str(number).encode())
        self.settle()
        if self.version().number != number:
            raise ConflictError(self.id, "another run changed its versions at the same time", "Run this again.")

    def settle(self) -> None:
        """Migrates format 1, and makes the plain files those of the current version. Safe to repeat, or to kill."""
        if isinstance(self.folder, Path) and not self.folder.is_dir():
            return
        with self._settling():
            if isinstance(self.folder, Path) and not self.numbers():
                self._migrate(self.folder)
            # Another machine may commit meanwhile, and show its files before this one has shown the older.
            shown = None
            while (current := self.current()) and current != shown:
                plain_files.show(self.files, current, self.history)
                shown = current

    def _migrate(self, folder: Path) -> None:
        format1.finish_publish(folder, self.work)
        if unversioned := format1.describe(self.files, self.id):
            kept = format1.keep_files(self.files, unversioned)
            self.files.create(version_name(kept.number), serialize_manifest(kept))

    def settle_if_allowed(self) -> None:
        """For readers, who may not be allowed to write here, and do not need to."""
        if not isinstance(self.folder, Path):
            with suppress(DeniedError):
                self.settle()
            return
        home = self.work if self.work.exists() else self.folder.parent
        if os.access(self.folder, os.W_OK) and os.access(home, os.W_OK):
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
        """A run that was killed before its commit, or lost it to another, left files that no manifest names."""
        newest = self.manifest(numbers[-1]) if (numbers := self.numbers()) else None
        decided, committed = (newest.number, newest.file_sizes) if newest else (0, {})
        if self.files.is_shared and not newest:
            return
        for name in self.files.names(FILES):
            number = name.partition("-")[0]
            if not number.isdecimal() or f"{FILES}/{name}" in committed:
                continue
            # Another machine may be about to commit the files of the next version.
            if int(number) == decided or (int(number) > decided and not self.files.is_shared):
                self.files.delete(f"{FILES}/{name}")


def _whole_versions(names: list[str]) -> list[int]:
    return sorted(numbers_in(names, ".json") - _pruned_versions(names))


def _pruned_versions(names: list[str]) -> set[int]:
    return numbers_in(names, PRUNED) | numbers_in(names, GONE)


def published_ids(out: Place) -> list[str]:
    folder = directory_at(out)

    def is_published(name: str) -> bool:
        with suppress(PermissionError):
            return not {VERSIONS, PROBLEMS}.isdisjoint(folder.names(name))
        return False

    names = [name for name in folder.names() if DATASET_ID.fullmatch(name)]
    return list(compress(names, in_threads(is_published, names)))
