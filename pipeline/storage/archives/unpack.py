"""Writes an archive's members into a folder, and refuses by name what would leave it or fill the disk."""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pipeline.storage.archives.guard import HEADER_BYTES, Guard, archive_errors
from pipeline.storage.archives.member import CHUNK_BYTES, Member
from pipeline.storage.archives.members import Archive
from pipeline.storage.archives.overlay import may_hold_data, same_content
from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_REPORT_EVERY_BYTES = 16 << 20


class Unpacked(NamedTuple):
    sha256: str
    file_bytes: int


def unpack(path: Path, folder: Path, progress: Callable[[str], None]) -> Unpacked:
    folder.mkdir(parents=True)
    sha256 = hashlib.sha256()
    archive, writer = Archive(str(path), path.stat().st_size, [sha256]), _Writer(path, folder)
    reported = -_REPORT_EVERY_BYTES
    with archive_errors(path), closing(archive.stored_members()) as members:
        for member in members:
            if writer.written - reported >= _REPORT_EVERY_BYTES:
                reported = writer.written
                progress(f"unpacking {path.name}, {reported / 1e6:,.0f} MB")
            writer.add(member)
    writer.make_symlinks()
    return Unpacked(sha256.hexdigest(), writer.file_bytes)


class _Writer:
    def __init__(self, archive: Path, folder: Path) -> None:
        self.written = 0
        """With a header's size for each member, so that empty ones count towards the limits."""
        self.file_bytes = 0
        self._archive = archive
        self._prefix = os.path.join(folder.resolve(), "")
        self._room = shutil.disk_usage(folder).free
        self._guard = Guard(archive, archive.stat().st_size)
        self._folders = {""}
        self._symlinks: dict[str, Member] = {}

    def add(self, member: Member) -> None:
        name = self._guard.inside(member, member.name)
        self._count(member)
        folder = name if member.kind == "folder" else name.rpartition("/")[0]
        if folder not in self._folders:
            os.makedirs(self._prefix + folder, exist_ok=True)
            self._folders.add(folder)
        if member.kind == "folder":
            return
        if member.kind == "device":
            raise self._guard.refusal(member, "is a device or a pipe, not a file")
        if member.kind == "symlink":
            self._add_symlink(member, name)
            return
        try:
            self._create(member, name)
        except FileExistsError:
            self._replace(member, name)

    def make_symlinks(self) -> None:
        """Last of all, so that nothing is written through one. Checked together, as one may lead through another."""
        for name, member in self._symlinks.items():
            if os.path.lexists(self._prefix + name) or "\0" in member.target:
                raise self._guard.refusal(member, "is a link, and also a file or folder")
            folder = os.path.dirname(self._prefix + name)
            os.symlink(self._link_target(member, folder), self._prefix + name)
        for name, member in self._symlinks.items():
            if not os.path.join(os.path.realpath(self._prefix + name), "").startswith(self._prefix):
                raise self._guard.leads_outside(member)

    def _count(self, member: Member) -> None:
        self.file_bytes += member.size
        self.written += member.size + HEADER_BYTES
        self._guard.check_expansion(member, self.written)
        if self.written > self._room:
            fault = f"member {quoted(member.name)} would not fit on the disk, which has {self._room / 1e9:.1f} GB free"
            raise CatalogError(self._archive, fault, "Free some space, or choose another output folder.")

    def _create(self, member: Member, name: str) -> None:
        if member.kind == "file":
            _write(member, self._prefix + name)
            return
        target = self._guard.inside(member, member.target)
        if target in self._symlinks:
            self._add_symlink(self._symlinks[target], name)
        elif not os.path.isfile(self._prefix + target):
            raise self._guard.refusal(member, f"is a link to {quoted(member.target)}, which is no file of the archive")
        elif target != name:
            os.link(self._prefix + target, self._prefix + name)

    def _replace(self, member: Member, name: str) -> None:
        """Within one archive a later member is an update. It leaves the earlier one's hard links as they were."""
        path = self._prefix + name
        if os.path.isdir(path):
            raise self._guard.refusal(member, "is a file, and also a folder")
        earlier = self._prefix.removesuffix(os.sep) + ".earlier"
        os.rename(path, earlier)
        self._create(member, name)
        if member.is_joined and may_hold_data(name) and not same_content(Path(earlier), Path(path)):
            raise self._guard.joined_twice(member)
        self.file_bytes -= os.path.getsize(earlier)
        os.unlink(earlier)

    def _add_symlink(self, member: Member, name: str) -> None:
        if member.is_joined and self._symlinks.get(name, member).target != member.target:
            raise self._guard.joined_twice(member)
        self._symlinks[name] = member

    def _link_target(self, member: Member, folder: str) -> str:
        """In an archive of absolute names, an absolute link to another member moves with it."""
        if not member.target.startswith("/"):
            return member.target
        target = self._guard.inside(member, member.target)
        is_member = target in self._symlinks or os.path.lexists(self._prefix + target)
        if not (member.name.startswith("/") and is_member):
            raise self._guard.leads_outside(member)
        return os.path.relpath(self._prefix + target, folder)


def _write(member: Member, path: str) -> None:
    descriptor = os.open(path, _NEW_FILE, 0o666)
    try:
        left = member.size
        while left > 0:
            if not (data := member.read(min(left, CHUNK_BYTES))):
                raise EOFError(f"{quoted(member.name)} is cut short")
            left -= len(data)
            while data:
                data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)
