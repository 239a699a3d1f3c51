"""Files that lie inside another file, as audio does in Parquet. They are unpacked once, so that their paths open.

<store>/<key>/<id>/012/012345-name.wav    the file in row 12,345, counted from 0
<store>/<key>/.files                      a line for each row: its file's path, or nothing

With output in a bucket, each `<key>` folder is uploaded beside the tables, so that every machine can open the paths.
"""

import hashlib
import io
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.storage.archives.guard import FREE_BYTES, MAX_EXPANSION
from pipeline.storage.archives.store import StoreError
from pipeline.storage.directories import directory_at
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import stem_of, suffix_of
from pipeline.support.fingerprints import digest
from pipeline.support.places import BucketPath
from pipeline.support.stamps import stamp
from pipeline.support.threads import do_in_threads

_NAMES = ".files"
_FILES_A_FOLDER = 1_000
_BLOCK_BYTES = 4_096
_SIGNATURES = {
    ".wav": rb"(RIFF|RF64)....WAVE",
    ".flac": rb"fLaC",
    ".opus": rb"OggS.{24}OpusHead",
    ".ogg": rb"OggS",
    ".mp3": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    ".m4a": rb"....ftyp",
    ".webm": rb"\x1a\x45\xdf\xa3",
    ".aiff": rb"FORM....AIF",
    ".sph": rb"NIST_1A",
}


class Embedded(NamedTuple):
    name: str | None
    content: bytes | None


def audio_suffix(content: bytes) -> str | None:
    """By the first bytes. The name that comes with embedded audio is often that of a file before it was converted."""
    for suffix, signature in _SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            return suffix
    return None


def unpacked_addresses(
    tree: Tree, path: str, column: str, read: Callable[[], Iterator[Embedded]]
) -> Iterator[str | None]:
    """For each row of the file at `path`, the address of what it holds. Only a new file is `read`."""
    where = tree.root.address_of(path)
    if not (store := tree.store):
        raise CatalogError(where, "there is no folder to unpack its audio into", "Ingest it with an output folder.")
    with tree.open(path) as file:
        size = file.seek(0, os.SEEK_END)
        seen = digest(where, tree.stamps[path], column)
        if not (checksum := store.recall(seen)):
            file.seek(0)
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
    allowed = max(FREE_BYTES, MAX_EXPANSION * size)

    def fill(into: Path) -> int:
        return _unpack(read(), into, allowed, where)

    key = digest(checksum, column)
    # As an input, the folder is kept by `prune`, and its loss makes the dataset stale.
    if tree.uploads:
        prefix, names = _uploaded(tree.uploads / key, fill)
        listed_at = str(tree.uploads / key / _NAMES)
        tree.stamps[listed_at] = tree.stamp_now(listed_at)
    else:
        folder = store.folder_for(key, fill)
        store.remember(seen, checksum)
        prefix, names = os.path.join(folder, ""), (folder.parent / _NAMES).read_bytes()
        tree.stamps[prefix] = stamp(prefix)
    for line in io.BytesIO(names):
        yield None if line == b"\n" else prefix + line.decode().removesuffix("\n")


def _uploaded(place: BucketPath, fill: Callable[[Path], int]) -> tuple[str, bytes]:
    """The start of the files' addresses, and their names. Those are uploaded last, as a sign that all is there."""
    files = directory_at(place)
    if (names := files.read(_NAMES)) is None:
        shutil.rmtree(files.local, ignore_errors=True)
        (folder := files.local / "files").mkdir(parents=True)
        try:
            fill(folder)
            names = (files.local / _NAMES).read_bytes()
            paths = (f"files/{name}" for name in names.decode().split("\n") if name)
            do_in_threads(lambda path: files.put(path, files.local / path), paths)
            files.replace(_NAMES, names)
        finally:
            shutil.rmtree(files.local, ignore_errors=True)
    return f"{place}/files/", names


def _unpack(files: Iterator[Embedded], folder: Path, allowed: int, where: str) -> int:
    """Returns the size of the files."""
    size = taken = 0
    try:
        with open(folder.parent / _NAMES, "w", encoding="utf-8") as names:
            for row, (name, content) in enumerate(files):
                group = f"{row // _FILES_A_FOLDER:03}"
                if row % _FILES_A_FOLDER == 0:
                    (folder / group).mkdir()
                if not content:
                    names.write("\n")
                    continue
                size, taken = size + len(content), taken + max(len(content), _BLOCK_BYTES)
                if taken > allowed:
                    fault = f"its files expand over the limit of {MAX_EXPANSION} times, like a bomb"
                    raise CatalogError(where, fault, "Get the data from a source that you trust.")
                path = f"{group}/{_file_name(row, name or '', content)}"
                with open(f"{folder}/{path}", "wb") as file:
                    file.write(content)
                names.write(path + "\n")
    except OSError as error:
        raise StoreError(folder, error.strerror or str(error), "Free some disk space and run again.") from error
    return size


def _file_name(row: int, name: str, content: bytes) -> str:
    """The row's number keeps namesakes apart. Of the given name, only what is safe on any disk is kept."""
    name = "_".join(re.findall(r"[\w.-]+", re.split(r"[/\\]", name)[-1]))
    stem = stem_of(name)[:50]
    suffix = audio_suffix(content) or suffix_of(name)[:8]
    return f"{row:06}-{stem}{suffix}" if stem else f"{row:06}{suffix}"
