"""Files that lie inside another file, as audio does in Parquet. They are unpacked once, so that their paths open.

<store>/<key>/<id>/012/012345-name.wav    the file in row 12,345, counted from 0
<store>/<key>/.files                      a line for each row: its file's path, or nothing
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.storage.archives.guard import FREE_BYTES, MAX_EXPANSION
from pipeline.storage.archives.store import StoreError
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import stem_of, suffix_of
from pipeline.support.stamps import digest, stamp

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
_SIGNATURE = re.compile(b"|".join(b"(?P<%b>%b)" % (it[1:].encode(), start) for it, start in _SIGNATURES.items()), re.S)


class Embedded(NamedTuple):
    name: str | None
    content: bytes | None


def audio_suffix(content: bytes) -> str | None:
    """By the first bytes. The name that comes with embedded audio is often that of a file before it was converted."""
    match = _SIGNATURE.match(content)
    return f".{match.lastgroup}" if match else None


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
    folder = store.folder_for(digest(checksum, column), lambda into: _unpack(read(), into, allowed, where))
    store.remember(seen, checksum)
    # As an input, the folder is kept by `prune`, and its loss makes the dataset stale.
    prefix = os.path.join(folder, "")
    tree.stamps[prefix] = stamp(prefix)
    with open(folder.parent / ".files", encoding="utf-8") as names:
        for line in names:
            yield None if line == "\n" else prefix + line.removesuffix("\n")


def _unpack(files: Iterator[Embedded], folder: Path, allowed: int, where: str) -> int:
    """Returns the size of the files."""
    size = taken = 0
    try:
        with open(folder.parent / ".files", "w", encoding="utf-8") as names:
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
