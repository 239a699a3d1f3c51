"""A prefix in a bucket as the destination of an export. Each finished file is uploaded at once, to spare the disk.

Machines share no lock, so each stages under a name of its own, and clears up only there. Audio goes straight to its
folder, which no manifest names until the commit.
"""

import os
import re
from pathlib import Path
from uuid import uuid4

from pipeline.export.cuts import FILE_PATTERN
from pipeline.export.destinations.base import MARKER, STAGING, Destination
from pipeline.export.record import Record
from pipeline.storage.buckets.listing import objects_below
from pipeline.storage.directories import PROBE, directory_at, require_conditional_create
from pipeline.support.fingerprints import digest
from pipeline.support.places import BucketPath
from pipeline.support.threads import do_in_threads


class BucketDestination(Destination):
    folder: BucketPath
    is_on_this_machine = False

    def __init__(self, folder: BucketPath) -> None:
        super().__init__(folder)
        local = directory_at(self._local)
        local.create("machine", uuid4().hex.encode())
        self._waiting = f"{STAGING}/{digest(local.read('machine'))[:12]}"
        self._audio_note = f"{self._waiting}/.audio"

    def hand_over(self, name: str) -> None:
        self.files.put(f"{self._waiting}/{name}", self.staging / name)

    def audio_folder(self, key: str) -> str:
        return f"audio/{digest(key, self._waiting)[:12]}"

    def take_audio(self, made: Path, name: str) -> None:
        self.files.replace(self._audio_note, name.encode())
        do_in_threads(lambda file: self.files.put(f"{name}/{file}", made / file), os.listdir(made), threads=16)

    def _prepare(self) -> None:
        require_conditional_create(directory_at(self.folder / MARKER))
        self._clear_staging()

    def _make_room(self, record: Record) -> None:
        """A bucket has no folders to make."""

    def _show_audio(self, name: str) -> None:
        """It is in its place already."""

    def _delete_audio(self, name: str) -> None:
        self._delete_below(name, FILE_PATTERN)

    def _tidy(self, is_used: bool) -> None:
        self._clear_staging()
        if not is_used:
            self.files.delete(f"{MARKER}/{PROBE}")

    def _clear_staging(self) -> None:
        audio = self.files.read(self._audio_note)
        if audio and audio.decode() not in self.record().audio_folders:
            self._delete_audio(audio.decode())
        self._delete_below(self._waiting, r"(?s).*")

    def _delete_below(self, folder: str, pattern: str) -> None:
        names = (name for name, _ in objects_below(self.folder / folder) if re.fullmatch(pattern, name))
        do_in_threads(lambda name: self.files.delete(f"{folder}/{name}"), names)
