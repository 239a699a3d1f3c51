"""Reads the members of a zip, under the names that their maker meant.

`zipfile` holds the whole list of members, at some 600 bytes each, so the list is read here as a stream.
"""

import lzma
import stat
import struct
import sys
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from pipeline.storage.archives.member import Extent, Member, ReadAt, UnsupportedError
from pipeline.storage.archives.streams import DamagedMemberError, MemberFile, SharedFile, Slice
from pipeline.support.text import quoted

# A member, an empty zip, and the two marks of a zip that was allowed to span several disks.
ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08", b"PK00")
_SPANNING_MARK_BYTES = 4
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_DOS_VOLUME_LABEL, _DOS_FOLDER = 0x8, 0x10
_ZIP64_FIELD, _UNICODE_PATH_FIELD = 0x1, 0x7075
_IN_ZIP64_FIELD = 0xFFFFFFFF
_MAX_LINK_BYTES = 4096
_MAX_COMMENT_BYTES = 0xFFFF
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_OTHER_METHODS = {6: "Implode", 9: "Deflate64", 93: "Zstandard", 95: "XZ", 98: "PPMd"}

_END = struct.Struct("<4s8xLL2x")  # Signature; the list's size and offset.
_END64 = struct.Struct("<4s36xQQ")
_LOCATOR64 = struct.Struct("<4s12xL")  # Signature; the number of disks.
# Signature, flags, method, CRC, both sizes, the lengths of name, fields and comment, attributes, offset.
_ENTRY = struct.Struct("<4s4xHH4xLLLHHH4xLL")
_HEADER = struct.Struct("<4s22xHH")  # Signature; the lengths of name and fields.


def zip_members(source: ReadAt, archive_bytes: int) -> Iterator[Member]:
    """In the order of the zip's own list."""
    start, size, shift = _find_list(source, archive_bytes)
    entries, first_offset = MemberFile(Slice(source, start, size)), None
    while fixed := entries.read(_ENTRY.size):
        signature, flags, method, crc, packed, plain, *lengths, attributes, offset = _ENTRY.unpack(fixed)
        if signature != b"PK\x01\x02":
            raise zipfile.BadZipFile("its list of members is damaged")
        stored_name, fields, _ = map(entries.read, lengths)
        if _IN_ZIP64_FIELD in (plain, packed, offset):
            plain, packed, offset = _large_numbers(fields, [plain, packed, offset])
        offset += shift
        if not 0 <= offset <= start - packed:
            raise zipfile.BadZipFile("its list names a member that is not there")
        if crc and not plain:
            raise zipfile.BadZipFile("its list has lost a member's size")
        if first_offset is None or offset < first_offset:
            first_offset = offset
        if attributes & _DOS_VOLUME_LABEL and not plain:
            continue
        url_name = stored_name.decode("utf-8" if flags & _UTF8_FLAG or stored_name.isascii() else "cp437")
        name = url_name if flags & _UTF8_FLAG else _meant_name(stored_name, fields) or url_name
        if sys.version_info >= (3, 12) and not flags & _UTF8_FLAG and _unicode_path(stored_name, fields):
            url_name = name  # fsspec goes by `zipfile`, which has read that field since then.
        name = name.replace("\\", "/")
        _check_readable(name, flags, method)
        extent = Extent(offset, plain, method, packed, crc, zlib.crc32(stored_name))
        yield _member(source, name, url_name, attributes, extent)
    if first_offset and first_offset > _SPANNING_MARK_BYTES:  # Only the last of joined zips has its list at the end.
        raise UnsupportedError("it starts with members that its index does not list, as when two zips are joined")


def packed_content(source: ReadAt, extent: Extent) -> Slice:
    """A member's bytes as they are stored."""
    header = source(extent.offset, _HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(b"PK\x03\x04"):
        raise DamagedMemberError("it has no header")
    _, name_bytes, field_bytes = _HEADER.unpack(header)
    if zlib.crc32(source(extent.offset + _HEADER.size, name_bytes)) != extent.zip_name_crc:
        raise DamagedMemberError("its header has another name")
    start = extent.offset + _HEADER.size + name_bytes + field_bytes
    if extent.zip_method == zipfile.ZIP_STORED:
        return Slice(source, start, extent.size, extent.zip_crc)
    return Slice(source, start, extent.zip_bytes or 0)


def zip_content(source: ReadAt, extent: Extent) -> Slice:
    packed = packed_content(source, extent)
    if extent.zip_method == zipfile.ZIP_STORED:
        return packed
    info: Any = zipfile.ZipInfo()
    info.file_size, info.compress_type, info.compress_size = extent.size, extent.zip_method, extent.zip_bytes
    info.CRC = extent.zip_crc
    plain: Any = zipfile.ZipExtFile(packed, "r", info)
    file = SharedFile(plain)

    def read_at(offset: int, size: int) -> bytes:
        try:
            return file.read_at(offset, size)
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError) as error:
            raise DamagedMemberError(error) from error

    return Slice(read_at, 0, extent.size)


class _Content:
    """Is opened when it is first read, since a listing reads none."""

    def __init__(self, source: ReadAt, extent: Extent) -> None:
        self._source, self._extent = source, extent
        self._file: Slice | None = None

    def read(self, size: int) -> bytes:
        file = self._file or zip_content(self._source, self._extent)
        data = file.read(min(size, self._extent.size))
        self._file = file if file.tell() < self._extent.size else None
        return data


def _find_list(source: ReadAt, archive_bytes: int) -> tuple[int, int, int]:
    """Its start and size, and how many bytes were put before the zip after its offsets were written."""
    tail_start = max(archive_bytes - _MAX_COMMENT_BYTES - _END.size - _LOCATOR64.size - _END64.size, 0)
    tail = source(tail_start, archive_bytes - tail_start)
    end = tail.rfind(b"PK\x05\x06", 0, max(len(tail) - _END.size + 4, 0))
    if end < 0:
        raise zipfile.BadZipFile("it ends too early")
    _, size, offset = _END.unpack_from(tail, end)
    end64 = end - _LOCATOR64.size - _END64.size
    if end64 >= 0 and tail.startswith(b"PK\x06\x06", end64):
        if _LOCATOR64.unpack_from(tail, end - _LOCATOR64.size)[1] > 1:
            raise UnsupportedError("it is one volume of several")
        end = end64
        _, size, offset = _END64.unpack_from(tail, end)
    start = tail_start + end - size
    if start < 0:
        raise zipfile.BadZipFile("its list of members is damaged")
    return start, size, start - offset


def _check_readable(name: str, flags: int, method: int) -> None:
    if flags & _ENCRYPTED_FLAG:
        raise UnsupportedError(f"member {quoted(name)} needs a password")
    if method not in _METHODS:
        compression = _OTHER_METHODS.get(method, f"method {method}")
        raise UnsupportedError(f"member {quoted(name)} is compressed with {compression}, which is not supported")


def _member(source: ReadAt, name: str, url_name: str, attributes: int, extent: Extent) -> Member:
    mode, read = attributes >> 16, _Content(source, extent).read
    if stat.S_ISLNK(mode):
        return Member(name, "symlink", 0, read(_MAX_LINK_BYTES).decode(errors="replace"), read, False, extent)
    is_marked_folder = stat.S_ISDIR(mode) or attributes & _DOS_FOLDER or not name
    if name.endswith("/") or (is_marked_folder and not extent.size):
        return Member(name, "folder", 0, "", read, False, extent)
    return Member(name, "file", extent.size, "", read, False, extent, url_name)


def _large_numbers(fields: bytes, numbers: list[int]) -> list[int]:
    """The Zip64 field holds those that did not fit, in order."""
    body = _field(fields, _ZIP64_FIELD)
    large = iter(struct.unpack_from(f"<{numbers.count(_IN_ZIP64_FIELD)}Q", body))
    return [next(large) if number == _IN_ZIP64_FIELD else number for number in numbers]


def _unicode_path(stored_name: bytes, fields: bytes) -> bytes:
    """The field holds a version, the stored name's CRC, and the name in UTF-8."""
    body = _field(fields, _UNICODE_PATH_FIELD)
    return body[5:] if body and body[:5] == struct.pack("<BL", 1, zlib.crc32(stored_name)) else b""


def _meant_name(stored_name: bytes, fields: bytes) -> str | None:
    try:
        return (_unicode_path(stored_name, fields) or stored_name).decode()  # macOS writes UTF-8 and does not say so.
    except UnicodeDecodeError:
        return None


def _field(fields: bytes, wanted: int) -> bytes:
    while len(fields) >= 4:
        field, size = struct.unpack_from("<HH", fields)
        if field == wanted:
            return fields[4 : 4 + size]
        fields = fields[4 + size :]
    return b""
