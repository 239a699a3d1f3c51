"""One dataset in the output folder: its locks, its footers, and the swap that publishes it.

<out>/<id>/<partition>.parquet
<out>/<id>/_problems/<partition>.parquet
<out>/<id>/_inputs/<fingerprint>      the paths that a fingerprint covers
<out>/.work/<id>/                     locks, staged files, and the journal of a swap under way
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from pipeline.catalog.files import replacing, sync
from pipeline.catalog.footer import Footer, in_source_order, read_footer
from pipeline.catalog.staging import Staged
from pipeline.schema.model import DATASET_ID
from pipeline.support.errors import CatalogError
from pipeline.support.text import did_you_mean, quoted


class Dataset:
    def __init__(self, out: Path, dataset_id: str) -> None:
        if not DATASET_ID.fullmatch(dataset_id):
            raise CatalogError(out, f"{quoted(dataset_id)} is not a dataset id", "`catalog status` lists them.")
        self.out, self.id = out, dataset_id
        self.folder = out / dataset_id
        self.work = out / ".work" / dataset_id
        self.staging = self.work / "staging"
        self.unpacked = out / ".unpacked" / dataset_id
        self._journal = self.staging / "journal"

    def table_path(self, stem: str) -> Path:
        return self.folder / f"{stem}.parquet"

    def problems_path(self, stem: str) -> Path:
        return self.folder / "_problems" / f"{stem}.parquet"

    def inputs_path(self, fingerprint: str) -> Path:
        return self.folder / "_inputs" / fingerprint

    def table_paths(self) -> list[Path]:
        return sorted(self.folder.glob("[!._]*.parquet"))

    def footers(self) -> dict[str, Footer]:
        """By file stem, in source order. Damaged files are left out."""
        with self.settled():
            return self.footers_unlocked()

    def footers_unlocked(self) -> dict[str, Footer]:
        return in_source_order({path.stem: footer for path in self.table_paths() if (footer := read_footer(path))})

    def not_published(self) -> CatalogError:
        remedy = did_you_mean(self.id, published_ids(self.out)) or "`catalog ingest` publishes it."
        return CatalogError(self.out, f"nothing is published for {quoted(self.id)}", remedy)

    @contextmanager
    def writing(self, waiting: Callable[[str], None]) -> Iterator[None]:
        """Makes this the dataset's only run. Clears what a killed one left, and in the end what this one did."""
        lock = FileLock(self.work / "run.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            waiting("waiting for another run of this dataset")
            lock.acquire()
        try:
            self._clear_staging()
            try:
                yield
            finally:
                if not self._journal.exists():
                    shutil.rmtree(self.staging, ignore_errors=True)
        finally:
            lock.release()

    def _clear_staging(self) -> None:
        with self.settled():
            shutil.rmtree(self.staging, ignore_errors=True)

    @contextmanager
    def settled(self) -> Iterator[None]:
        """No swap happens inside this block, and one that was cut short is finished first."""
        with ExitStack() as stack:
            if self.work.is_dir():
                with suppress(OSError):  # Who may not write here reads without the lock.
                    stack.enter_context(FileLock(self.work / "swap.lock"))
                if os.access(self.work, os.W_OK):
                    self._finish_swap()
            yield

    def check_ours(self, stems: Iterable[str]) -> None:
        """Refuses to replace someone else's Parquet file. A damaged one is replaced."""
        for path in map(self.table_path, stems):
            with suppress(OSError, pa.ArrowException):
                pq.read_metadata(path)
                raise CatalogError(path, "this file was not published by the catalog", "Move it, or use --force.")

    def publish(self, staged: Mapping[str, Staged], after: Mapping[str, Footer], before: Iterable[str]) -> None:
        """Swaps each staged file in by one rename. Once the journal is on disk, all of it will happen."""
        moves = {}
        for stem, part in staged.items():
            moves[self.staging / part.footer.fingerprint] = self.inputs_path(part.footer.fingerprint)
            moves[part.problems] = self.problems_path(stem)
            moves[part.table] = self.table_path(stem)
        kept = {self.inputs_path(footer.fingerprint) for footer in after.values()} | set(map(self.problems_path, after))
        removals = [self.table_path(stem) for stem in before if stem not in after]
        removals += {*self.folder.glob("_inputs/*"), *self.folder.glob("_problems/*.parquet")} - kept
        journal = {
            "moves": {staged.name: str(target.relative_to(self.folder)) for staged, target in moves.items()},
            "removals": [str(path.relative_to(self.folder)) for path in removals],
        }
        for folder in {target.parent for target in moves.values()}:
            folder.mkdir(parents=True, exist_ok=True)
        with self.settled():
            with replacing(self._journal) as draft:
                draft.write_text(json.dumps(journal))
            self._finish_swap()

    def _finish_swap(self) -> None:
        if not self._journal.exists():
            return
        journal = json.loads(self._journal.read_text())
        for name in journal["removals"]:
            (self.folder / name).unlink(missing_ok=True)
        for staged, name in journal["moves"].items():
            with suppress(FileNotFoundError):
                os.replace(self.staging / staged, self.folder / name)
        for folder in (self.folder / "_problems", self.folder):
            with suppress(FileNotFoundError):
                sync(folder)
        self._journal.unlink()


def published_ids(out: Path) -> list[str]:
    return sorted({path.parent.name for path in out.glob("*/_problems") if DATASET_ID.fullmatch(path.parent.name)})
