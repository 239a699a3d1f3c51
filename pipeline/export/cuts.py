"""The audio files that an export has to make or copy. They are listed first, so that each recording is decoded once."""

import hashlib
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from pipeline.storage.addresses import for_each_address, open_address
from pipeline.storage.archives.order import place_in_archive
from pipeline.storage.archives.urls import file_name_of
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import stem_of, suffix_of
from pipeline.support.stamps import digest
from pipeline.support.text import counted

FILE_PATTERN = r"(?s).*-[0-9a-f]{20}(\.\w+)?"
_BATCH_CUTS = 20_000
_BATCH_SAMPLES = 1 << 30
"""Bounds the audio that waits on this machine for its upload."""
# Less audio than this is decoded sooner than workers start.
_WORTH_WORKERS_SECONDS = 600


class Cuts:
    """The list is in SQLite, so that memory does not grow with the corpus."""

    def __init__(self, scratch: Path) -> None:
        self.folder = scratch / "cuts"
        self.folder.mkdir()
        self.failures: dict[str, str] = {}
        """Why, for each recording that could not be cut."""
        self.converted_for_seeks: dict[str, str] = {}
        """The file that was made for each recording in which a seek missed."""
        self._list = sqlite3.connect(scratch / "cuts.sqlite")
        self._list.execute(
            "create table cuts (path, samples, sample_rate, channels, is_plain, start, stop, name,"
            " primary key (path, name, start)) without rowid"
        )
        self._list.execute("create table copies (path primary key, name, samples) without rowid")
        self._list.create_function("stored_order", 1, _stored_order)

    def close(self) -> None:
        self._list.close()

    def add(self, clip: dict[str, Any], start: int, stop: int) -> str:
        """Lists a cut from a measured clip, and returns its file name."""
        name = _file_name(clip, start, stop)
        self._insert(clip, start, stop, name)
        return name

    def add_seek(self, clip: dict[str, Any], start: int) -> None:
        """Lists a place that the trainer will seek to. The clip is converted only if that would miss."""
        self._insert(clip, start, None, _file_name(clip, 0, clip["samples"]))

    def add_copy(self, clip: dict[str, Any]) -> str:
        """Lists a clip to copy as it is, and returns its file name."""
        suffix = suffix_of(file_name_of(clip["path"]))
        name = _file_name(clip, 0, None, suffix if re.fullmatch(r"\.\w{1,8}", suffix) else "")
        self._list.execute("insert or ignore into copies values (?,?,?)", (clip["path"], name, clip["samples"]))
        return name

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

    def make(self, progress: Callable[[str], None]) -> Iterator[None]:
        """Yields after each batch, when the caller may take the files out of `folder`."""
        yield from self._cut(progress)
        yield from self._copy(progress)

    def _cut(self, progress: Callable[[str], None]) -> Iterator[None]:
        done = 0
        for recordings in self._batches():
            from pipeline.export.cutter import BAD_AUDIO, CONVERTED, NOT_WRITTEN, cut_each

            seconds = sum(samples / rate for _, (samples, rate, _, _), _ in recordings)
            worth = 2 if seconds > _WORTH_WORKERS_SECONDS else len(recordings) + 1
            outcomes = for_each_address(cut_each, recordings, str(self.folder), worth=worth, address_of=itemgetter(0))
            for (path, _, cuts), (outcome, reason) in zip(recordings, outcomes, strict=True):
                if outcome == NOT_WRITTEN:
                    remedy = "Check that it can be read, and that the export's disk has space."
                    raise CatalogError(path, f"it could not be converted: {reason}", remedy)
                if outcome == BAD_AUDIO:
                    self.failures[path] = reason
                if outcome == CONVERTED:
                    _, _, self.converted_for_seeks[path] = cuts[0]
                done += 1
                progress(f"{counted(done, 'recording')} prepared")
            yield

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
        for path, name, length in self._list.execute("select * from copies order by stored_order(path), path"):
            if path in self.failures or path in self.converted_for_seeks:
                continue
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


def _file_name(clip: dict[str, Any], start: int, stop: int | None, suffix: str = ".wav") -> str:
    """The same for the same audio."""
    stem = stem_of(file_name_of(clip["path"]))
    return f"{stem[:50]}-{digest(clip['path'], clip['digest'], start, stop)[:20]}{suffix}"
