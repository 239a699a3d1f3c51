"""Lists one folder of a disk. A worker process imports this, so it imports little."""

import os
from collections.abc import Iterator
from itertools import islice

_ENTRIES_AT_ONCE = 4_096
Entries = tuple[str, list[str], list[str], str | None]
"""Names of plain files, joined by slashes; of folders; of links; and why the listing failed, if it did."""


def list_entries(folder: str) -> Iterator[Entries]:
    """Some thousands at a time."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as entries:  # Given a path, it would make one for each entry.
                while some := list(islice(entries, _ENTRIES_AT_ONCE)):
                    yield _sorted_out(some)
        finally:
            os.close(descriptor)
    except OSError as error:
        yield "", [], [], error.strerror


def _sorted_out(entries: list[os.DirEntry[str]]) -> Entries:
    files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
    if len(files) == len(entries):
        return "/".join(files), [], [], None
    folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    return "/".join(files), folders, [entry.name for entry in entries if entry.is_symlink()], None
