"""A prefix in a bucket that we write to."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import pyarrow as pa

from pipeline.storage.buckets.connection import BucketError, ObjectExistsError, request
from pipeline.storage.buckets.listing import children_of
from pipeline.storage.buckets.objects import ObjectState, open_object, read_object
from pipeline.storage.directory import Directory, StoredState
from pipeline.support.places import BucketPath
from pipeline.support.threads import do_in_threads

if TYPE_CHECKING:
    from obstore.store import S3Store

# A copy keeps an object's metadata, but not always its ETag. So each upload gets a mark that its mirrors share.
_MARK = "catalog-upload"
_MAX_COPY_BYTES = 5 << 30
_PART_BYTES = 16 << 20
_MAX_PARTS = 10_000
_CREATE_ATTEMPTS = 5


class BucketDirectory(Directory):
    path: BucketPath
    is_shared = True

    def __init__(self, path: BucketPath, local: Path) -> None:
        self.path, self.local = path, local

    def names(self, folder: str = "") -> list[str]:
        folders, files = children_of(self.path / folder)
        return sorted({*folders, *files})

    def state(self, name: str) -> StoredState | None:
        place = self.path / name
        try:
            head = request(place, lambda store: store.get(place.key, options={"head": True}))
        except FileNotFoundError:
            return None
        size, etag = ObjectState.of(head.meta)
        return StoredState(size, head.attributes.get(_MARK, etag))

    def read(self, name: str) -> bytes | None:
        try:
            return read_object(self.path / name)[0]
        except FileNotFoundError:
            return None

    def open(self, name: str) -> pa.NativeFile:
        return pa.PythonFile(open_object(self.path / name), mode="r")

    def create(self, name: str, content: bytes) -> bool:
        place = self.path / name
        for _ in range(_CREATE_ATTEMPTS):
            with suppress(ObjectExistsError):
                request(place, lambda store: store.put(place.key, content, mode="create"))
                return True
            # What is there may be our own, from a request whose answer was lost. Or a rival's write is under way.
            if (present := self.read(name)) is not None:
                return present == content
        raise BucketError(place, "the server will neither create this object nor give it", "Run this again.")

    def replace(self, name: str, content: bytes) -> None:
        place = self.path / name
        request(place, lambda store: store.put(place.key, content))

    def put(self, name: str, file: Path) -> None:
        place, mark = self.path / name, {_MARK: uuid4().hex}
        part_bytes = max(_PART_BYTES, file.stat().st_size // _MAX_PARTS + 1)
        request(place, lambda it: it.put(place.key, file, attributes=mark, chunk_size=part_bytes, max_concurrency=4))
        file.unlink()

    def take(self, files: dict[str, Path]) -> None:
        do_in_threads(lambda name: self.put(name, files[name]), files, threads=4)

    def mirror(self, source: str, name: str) -> None:
        origin, place = self.path / source, self.path / name

        def stream(store: "S3Store") -> None:
            whole = store.get(origin.key)
            store.put(place.key, whole.stream(), attributes=whole.attributes, chunk_size=_PART_BYTES)

        try:
            request(place, lambda store: store.copy(origin.key, place.key))
        except BucketError:
            state = self.state(source)
            if state is None or state.bytes <= _MAX_COPY_BYTES:
                raise
            request(place, stream)  # The server copies nothing so large.

    def rename(self, name: str, new_name: str) -> None:
        self.mirror(name, new_name)
        self.delete(name)

    def delete(self, name: str) -> None:
        place = self.path / name
        with suppress(FileNotFoundError):
            request(place, lambda store: store.delete(place.key))

    def _lock_file(self, name: str) -> Path:
        (file := self.local / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        return file
