"""The audio files that an export has to make or copy. They are listed first, so that each recording is decoded once."""

import hashlib
import json
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa

from pipeline.audio.conversion import Conversion
from pipeline.export.alterations import Alterations
from pipeline.storage.addresses import for_each_address, open_address
from pipeline.storage.archives.order import place_in_archive
from pipeline.storage.archives.urls import file_name_of
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import stem_of, suffix_of
from pipeline.support.fingerprints import digest
from pipeline.support.text import counted

FILE_PATTERN = r"(?s).*-[0-9a-f]{20}(\.\w+)?"
_BATCH_CUTS = 20_000
_BATCH_SAMPLES = 1 << 30
"""Bounds the audio that waits on this machine for its upload."""
# Less audio than this is decoded sooner than workers start.
_WORTH_WORKERS_SECONDS = 600


class Cuts:
    """The list is in SQLite, so that memory does not grow with the corpus."""

    def __init__(self, scratch: Path, conversion: Conversion) -> None:
        self.folder = scratch / "cuts"
        self.folder.mkdir()
        self.failures = 0
        """How many recordings could not be cut."""
        self.first_failure: str | None = None
        self._conversion = conversion
        self._has_replacements = False
        self._list = sqlite3.connect(scratch / "cuts.sqlite", check_same_thread=False)  # One thread at a time.
        self._list.execute("pragma journal_mode = off")
        self._list.execute("pragma cache_size = -50000")
        self._list.execute(
            "create table cuts (path, samples, sample_rate, channels, is_plain, start, stop, name,"
            " primary key (path, name, start)) without rowid"
        )
        self._list.execute("create table copies (path primary key, name, samples) without rowid")
        self._list.create_function("stored_order", 1, _stored_order)
        self._list.execute("create table replacements (path primary key, name) without rowid")

    def close(self) -> None:
        self._list.close()

    def add(self, clip: dict[str, Any], start: int, stop: int) -> str:
        """Lists a cut from a measured clip, and returns its file name."""
        name = self._made_name(clip, start, stop)
        self._insert(clip, start, stop, name)
        return name

    def add_trial(self, clip: dict[str, Any], start: int) -> None:
        """Lists a place that the trainer will read from. The clip is converted only if that would go wrong."""
        self._insert(clip, start, None, self._made_name(clip, 0, clip["samples"]))

    def add_copy(self, clip: dict[str, Any]) -> str:
        """Lists a clip to copy as it is, and returns its file name."""
        suffix = suffix_of(file_name_of(clip["path"]))
        name = _file_name(clip, (), suffix if re.fullmatch(r"\.\w{1,8}", suffix) else "")
        self._list.execute("insert or ignore into copies values (?,?,?)", (clip["path"], name, clip["samples"]))
        return name

    def replacements(self, paths: pa.Array) -> dict[str, str | None]:
        """Those of the recordings that failed, with None, and those that a trial converted, with their file's name."""
        if not self._has_replacements:
            return {}
        query = "select path, name from replacements where path in (select value from json_each(?))"
        return dict(self._list.execute(query, [json.dumps(paths.unique().to_pylist())]))

    def _made_name(self, clip: dict[str, Any], start: int, stop: int) -> str:
        return _file_name(clip, (start, stop, *self._conversion), f".{self._conversion.container}")

    def _insert(self, clip: dict[str, Any], start: int, stop: int | None, name: str) -> None:
        measured = (clip["path"], clip["samples"], clip["sample_rate"], clip["channels"], clip["is_plain"])
        self._list.execute("insert or ignore into cuts values (?,?,?,?,?,?,?,?)", (*measured, start, stop, name))

    def key(self) -> str:
        """The same for the same files."""
        names = hashlib.sha256()
        for table in ("cuts", "copies"):
            for (name,) in self._list.execute(f"select name from {table} order by path, name"):
                names.update(name.encode())
        return names.hexdigest()[:12]

    def make(self, progress: Callable[[str], None], alterations: Alterations) -> Iterator[None]:
        """Yields after each batch, when the caller may take the files out of `folder`."""
        yield from self._cut(progress, alterations)
        yield from self._copy(progress)

    def _cut(self, progress: Callable[[str], None], alterations: Alterations) -> Iterator[None]:
        done = 0
        (total,) = self._list.execute("select count(distinct path) from cuts").fetchone()
        for recordings in self._batches():
            from pipeline.export.cutter import cut_each

            seconds = sum(samples / rate for _, (samples, rate, _, _), _ in recordings)
            worth = 2 if seconds > _WORTH_WORKERS_SECONDS else len(recordings) + 1
            outcomes = for_each_address(
                cut_each, recordings, str(self.folder), tuple(self._conversion), worth=worth, address_of=itemgetter(0)
            )
            for (path, _, cuts), (outcome, notes) in zip(recordings, outcomes, strict=True):
                _, _, name = cuts[0]
                self._note(path, name, outcome, notes, alterations)
                done += 1
                progress(f"{done:,} of {counted(total, 'recording')} prepared")
            yield

    def _note(self, path: str, name: str, outcome: int, notes: list[str], alterations: Alterations) -> None:
        from pipeline.export.cutter import BAD_AUDIO, CONVERTED, NOT_WRITTEN

        if outcome == NOT_WRITTEN:
            remedy = "Check that it can be read, and that the export's disk has space."
            raise CatalogError(path, f"it could not be converted: {notes[0]}", remedy)
        if outcome == BAD_AUDIO:
            self.failures += 1
            self.first_failure = self.first_failure or f"{path}: {notes[0]}"
            self._replace(path, None)
            return
        if outcome == CONVERTED:
            self._replace(path, name)
        for change in notes:
            alterations.add(change, path)

    def _replace(self, path: str, name: str | None) -> None:
        self._list.execute("insert into replacements values (?,?)", (path, name))
        self._has_replacements = True

    def _copy(self, progress: Callable[[str], None]) -> Iterator[None]:
        done = 0
        for copies in self._copy_batches():
            for _ in for_each_address(
                copy_each, copies, str(self.folder), worth=len(copies) + 1, address_of=itemgetter(0)
            ):
                done += 1
                progress(f"{counted(done, 'clip')} copied")
            yield

    def _copy_batches(self) -> Iterator[list[tuple[str, str]]]:
        batch = []
        samples = 0
        query = (
            "select * from copies where path not in (select path from replacements) order by stored_order(path), path"
        )
        for path, name, length in self._list.execute(query):
            batch.append((path, name))
            samples += length
            if len(batch) >= _BATCH_CUTS or samples >= _BATCH_SAMPLES:
                yield batch
                batch, samples = [], 0
        if batch:
            yield batch

    def _batches(self) -> Iterator[list[Any]]:
        batch = []
        count = samples = 0
        cuts = self._list.execute("select * from cuts order by stored_order(path), path, name, start")
        for path, group in groupby(cuts, key=itemgetter(0)):
            rows = list(group)
            batch.append((path, rows[0][1:5], [row[5:] for row in rows]))
            count += len(rows)
            samples += rows[0][1]
            if count >= _BATCH_CUTS or samples >= _BATCH_SAMPLES:
                yield batch
                batch, count, samples = [], 0, 0
        if batch:
            yield batch


def _stored_order(path: str) -> str:
    archive, offset = place_in_archive(path)
    return f"{archive} {offset:020}"


def copy_each(copies: list[tuple[str, str]], folder: str) -> Iterator[list[None]]:
    for path, name in copies:
        with open_address(path) as file, open(f"{folder}/{name}", "wb") as copy:
            shutil.copyfileobj(file, copy, 1 << 20)
        yield [None]


def _file_name(clip: dict[str, Any], making: tuple[object, ...], suffix: str) -> str:
    """The same for the same audio. It has no mark that a shell or Kaldi's wav.scp would read as more than a name."""
    stem = re.sub(r"[^\w.-]", "_", stem_of(file_name_of(clip["path"]))[:50])
    return f"{stem}-{digest(clip['path'], clip['digest'], *making)[:20]}{suffix}"
