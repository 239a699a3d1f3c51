"""Makes a volume of an archive for a run, and indexes it if it is new."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.storage.addresses import open_address
from pipeline.storage.archives.in_place import archive_state
from pipeline.storage.archives.indexes import Indexes
from pipeline.storage.archives.member import TakeNotes
from pipeline.storage.archives.releases import Release, in_use, indexed
from pipeline.storage.archives.store import NotUnpackedError
from pipeline.storage.archives.urls import Pin
from pipeline.storage.archives.volume import ArchiveVolume
from pipeline.support.errors import disk_errors


@dataclass
class Mounter:
    indexes: Indexes
    dataset_id: str
    progress: Callable[[str], None]
    look_only: bool
    take_notes: TakeNotes | None

    def volume(self, address: str) -> ArchiveVolume:
        with disk_errors(address):
            state = archive_state(address)
            if not self.look_only:
                release = indexed(address, state, self.indexes, self.progress, self.take_notes)
            elif key := self.indexes.find(address, state):
                release = Release(Pin(self.indexes.home, key, address), state)
            else:
                raise NotUnpackedError
        in_use[address] = release
        return ArchiveVolume(release, self.dataset_id)

    def checksum_of(self, volume: ArchiveVolume) -> str:
        """A zip is read for it once."""
        pin = volume.pin
        if checksum := volume.facts.sha256 or self.indexes.recall("sha256", pin.archive, in_use[pin.archive].state):
            return checksum
        self.progress("reading the archive for its checksum")
        sha256 = hashlib.sha256()
        with disk_errors(pin.archive), open_address(pin.archive) as file:
            while chunk := file.read(1 << 20):
                sha256.update(chunk)
            self.indexes.remember(sha256.hexdigest(), "sha256", pin.archive, in_use[pin.archive].state)
        return sha256.hexdigest()
