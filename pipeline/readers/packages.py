"""The limits on an office file (XLSX, ODS, DOCX), which is a zip that a library unpacks into memory."""

import zipfile
from typing import BinaryIO

from pipeline.support.text import sized

FREE_BYTES = 100_000_000
"""A package may unpack to this much, however small it is."""
MAX_EXPANSION = 200
MAX_BYTES = 2_000_000_000


class PackageError(ValueError):
    """Its text says why the file cannot be read, in a few words."""


def check_package(file: BinaryIO) -> None:
    """Raises `PackageError` for a file that is no whole zip, or would unpack to too much. Leaves it at its start.

    It goes by the sizes that the zip states, beyond which `zipfile` never reads.
    """
    size = file.seek(0, 2)
    try:
        with zipfile.ZipFile(file) as package:
            members = package.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise PackageError("it is damaged, cut short, locked by a password or of another format") from error
    file.seek(0)
    if any(member.flag_bits & 1 for member in members):
        raise PackageError("it is locked by a password")
    unpacked = sum(member.file_size for member in members)
    if unpacked > MAX_BYTES:
        raise PackageError(f"it unpacks to {sized(unpacked)}, over the limit of {sized(MAX_BYTES)}")
    if unpacked > max(FREE_BYTES, MAX_EXPANSION * size):
        raise PackageError(f"it expands over the limit of {MAX_EXPANSION} times, like a bomb")
