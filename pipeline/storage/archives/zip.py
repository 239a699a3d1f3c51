"""Reads the members of a zip, under the names that their maker meant."""

import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from pipeline.storage.archives.member import Member, UnsupportedError
from pipeline.support.text import quoted

# A member, an empty zip, and the two marks of a zip that was allowed to span several disks.
ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08", b"PK00")
_SPANNING_MARK_BYTES = 4
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_DOS_VOLUME_LABEL, _DOS_FOLDER = 0x8, 0x10
_UNICODE_PATH_FIELD = 0x7075
_MAX_LINK_BYTES = 4096
_UNSUPPORTED_METHODS = {6: "Implode", 9: "Deflate64", 93: "Zstandard", 95: "XZ", 98: "PPMd"}


def zip_members(path: Path) -> Iterator[tuple[int, Member]]:
    """Each member with its offset, in the order in which they are stored."""
    try:
        archive = zipfile.ZipFile(path)
    except NotImplementedError as error:
        raise UnsupportedError(f"it needs {error}, which is not supported") from error
    with archive:
        entries = sorted(archive.infolist(), key=lambda info: info.header_offset)
        if entries and entries[0].header_offset > _SPANNING_MARK_BYTES:  # zipfile sees only the last of joined zips.
            raise UnsupportedError("it starts with members that its index does not list, as when two zips are joined")
        for info in entries:
            if info.external_attr & _DOS_VOLUME_LABEL and not info.file_size:
                continue
            name = _name(info).replace("\\", "/")
            with _open(archive, info, name) as content:
                yield info.header_offset, _member(info, name, content)


def _open(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> IO[bytes]:
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise UnsupportedError(f"member {quoted(name)} needs a password")
    if method := _UNSUPPORTED_METHODS.get(info.compress_type):
        raise UnsupportedError(f"member {quoted(name)} is compressed with {method}, which is not supported")
    try:
        return archive.open(info)
    except NotImplementedError as error:
        raise UnsupportedError(f"member {quoted(name)} cannot be read: {error}") from error


def _member(info: zipfile.ZipInfo, name: str, content: IO[bytes]) -> Member:
    mode = info.external_attr >> 16
    if stat.S_ISLNK(mode):
        return Member(name, "symlink", 0, content.read(_MAX_LINK_BYTES).decode(errors="replace"), content.read)
    is_marked_folder = stat.S_ISDIR(mode) or info.external_attr & _DOS_FOLDER or not name
    if name.endswith("/") or (is_marked_folder and not info.file_size):
        return Member(name, "folder", 0, "", content.read)
    return Member(name, "file", info.file_size, "", content.read)


def _name(info: zipfile.ZipInfo) -> str:
    if info.flag_bits & _UTF8_FLAG:
        return info.orig_filename
    stored = info.orig_filename.encode("cp437")
    try:
        return (_unicode_path(info.extra, stored) or stored).decode()  # macOS writes UTF-8 and does not say so.
    except UnicodeDecodeError:
        return info.orig_filename


def _unicode_path(extra: bytes, stored_name: bytes) -> bytes | None:
    """The UTF-8 name beside one in a local code page. Its field holds a version, that name's CRC, and the text."""
    while len(extra) >= 4:
        field, size = struct.unpack_from("<HH", extra)
        body = extra[4 : 4 + size]
        if field == _UNICODE_PATH_FIELD and body[:5] == struct.pack("<BL", 1, zlib.crc32(stored_name)):
            return body[5:]
        extra = extra[4 + size :]
    return None
