"""A folder on a disk as the destination of an export. Staged files are moved into place."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.export.cuts import FILE_PATTERN
from pipeline.export.destinations.base import Destination
from pipeline.export.record import Record
from pipeline.storage.disk_directory import sync
from pipeline.support.threads import do_in_threads


class DiskDestination(Destination):
    folder: Path
    is_on_this_machine = True

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._is_new = not folder.exists()

    def hand_over(self, name: str) -> None:
        sync(self.staging / name)

    def audio_folder(self, key: str) -> str:
        return f"audio/{key}"

    def take_audio(self, made: Path, name: str) -> None:
        do_in_threads(sync, made.iterdir())
        _move_files(made, self.staging / name)

    def _prepare(self) -> None:
        """Emptying `staging` has cleared up after a killed export."""

    def _make_room(self, record: Record) -> None:
        for name in [*record.audio_folders, *map(os.path.dirname, record.files)]:
            (self.folder / name).mkdir(parents=True, exist_ok=True)

    def _show_audio(self, name: str) -> None:
        _move_files(self.staging / name, self.folder / name)

    def _delete_audio(self, name: str) -> None:
        folder = self.folder / name
        for file in _files_in(folder):
            if re.fullmatch(FILE_PATTERN, file.name):
                os.unlink(file)
        with suppress(OSError):  # It stays if the user has put something there.
            folder.rmdir()
            folder.parent.rmdir()

    def _tidy(self, is_used: bool) -> None:
        if is_used:
            return
        shutil.rmtree(self._local, ignore_errors=True)
        if self._is_new:
            with suppress(OSError):
                self.folder.rmdir()


def _move_files(folder: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for file in _files_in(folder):
        os.replace(file, f"{target}/{file.name}")


def _files_in(folder: Path) -> Iterator[os.DirEntry[str]]:
    if folder.is_dir():
        with os.scandir(folder) as entries:
            yield from entries
