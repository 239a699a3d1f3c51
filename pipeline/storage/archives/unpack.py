"""Writes an archive's members into a folder, and refuses by name what would leave it or fill the disk."""

import os
import posixpath
import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pipeline.storage.archives.members import CHUNK_BYTES, DAMAGE, Archive, Member
from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

FREE_BYTES = 1 << 30
MAX_EXPANSION = 200
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_HEADER_BYTES = 512
_REPORT_EVERY_BYTES = 16 << 20


class Unpacked(NamedTuple):
    sha256: str
    file_bytes: int


def unpack(path: Path, folder: Path, progress: Callable[[str], None]) -> Unpacked:
    folder.mkdir(parents=True)
    archive, writer = Archive(path), _Writer(path, folder)
    reported = -_REPORT_EVERY_BYTES
    try:
        with closing(archive.members()) as members:
            for member in members:
                if writer.written - reported >= _REPORT_EVERY_BYTES:
                    progress(f"unpacking {path.name}, {(reported := writer.written) / 1e6:,.0f} MB")
                writer.add(member)
    except DAMAGE as error:
        remedy = "Download it again, or wait until it has been copied. If it is no archive, give its folder."
        raise CatalogError(path, f"expected a whole tar or zip archive, found: {error}", remedy) from error
    writer.make_symlinks()
    return Unpacked(archive.sha256.hexdigest(), writer.file_bytes)


class _Writer:
    def __init__(self, archive: Path, folder: Path) -> None:
        self.archive, self.prefix = archive, os.path.join(folder.resolve(), "")
        self.written = 0
        self.file_bytes = 0
        self._room = shutil.disk_usage(folder).free
        self._allowed = max(FREE_BYTES, MAX_EXPANSION * archive.stat().st_size)
        self._folders = {""}
        self._symlinks: list[tuple[Member, str]] = []

    def add(self, member: Member) -> None:
        name = self._inside(member, member.name)
        self.file_bytes += member.size
        self.written += member.size + _HEADER_BYTES
        if self.written > self._allowed:
            raise self._refusal(
                member, f"makes the archive expand over the limit of {MAX_EXPANSION} times, like a bomb"
            )
        if self.written > self._room:
            fault = f"member {quoted(member.name)} would not fit on the disk, which has {self._room / 1e9:.1f} GB free"
            raise CatalogError(self.archive, fault, "Free some space, or choose another output folder.")
        folder = name if member.kind == "folder" else name.rpartition("/")[0]
        if folder not in self._folders:
            os.makedirs(self.prefix + folder, exist_ok=True)
            self._folders.add(folder)
        if member.kind == "file":
            self._write(member, self.prefix + name)
        elif member.kind == "hardlink":
            if (target := self._inside(member, member.target)) != name:
                Path(self.prefix + name).unlink(missing_ok=True)
                os.link(self.prefix + target, self.prefix + name)
        elif member.kind == "symlink":
            self._symlinks.append((member, self.prefix + name))
        elif member.kind == "device":
            raise self._refusal(member, "is a device or a pipe, not a file")

    def _write(self, member: Member, path: str) -> None:
        try:
            descriptor = os.open(path, _NEW_FILE, 0o666)
        except FileExistsError:  # A later member replaces an earlier one, and leaves its hard links as they were.
            os.unlink(path)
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

    def make_symlinks(self) -> None:
        """Last of all, so that nothing is written through one. Checked together, as one may lead through another."""
        for member, path in self._symlinks:
            if os.path.lexists(path) or "\0" in member.target:
                raise self._refusal(member, "is a link, and also a file or folder")
            os.symlink(member.target, path)
        for member, path in self._symlinks:
            if os.path.isabs(member.target) or not os.path.join(os.path.realpath(path), "").startswith(self.prefix):
                raise self._refusal(member, f"is a link to {quoted(member.target)}, outside the archive")

    def _inside(self, member: Member, name: str) -> str:
        name = posixpath.normpath(name)
        if name.startswith(("/", "../")) or name == ".." or "\0" in name:
            raise self._refusal(member, "leads outside the archive's folder")
        return name

    def _refusal(self, member: Member, fault: str) -> CatalogError:
        return CatalogError(self.archive, f"member {quoted(member.name)} {fault}", "Ask its publisher for a sound one.")
