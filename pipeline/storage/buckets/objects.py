"""Reads one object: its state, its bytes, or a seekable file."""

import io
import os
from typing import TYPE_CHECKING, NamedTuple

import xxhash

from pipeline.storage.buckets.connection import BucketError, ObjectChangedError, RequestError, request, request_once
from pipeline.support.places import BucketPath
from pipeline.support.stamps import Stamp

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer
    from obstore import GetOptions, ObjectMeta
    from obstore.store import S3Store

_FIRST_BLOCK_BYTES = 1 << 14
_MAX_BLOCK_BYTES = 1 << 23
_WHOLE_BYTES = 1 << 20
"""Up to this size, a few more requests would cost more than the whole object does."""
_BUFFER_BYTES = 8 << 10  # With Python 3.14's larger default, each look at a header would fetch a long range.
_OPENING_BYTES = 1 << 18
"""What comes with the request that opens an object. Most clips are smaller."""


class ObjectState(NamedTuple):
    bytes: int
    etag: str

    @classmethod
    def of(cls, meta: "ObjectMeta") -> "ObjectState":
        # Some servers quote an ETag in one kind of answer and not in another.
        return cls(meta["size"], (meta["e_tag"] or "").strip('"'))

    @property
    def stamp(self) -> Stamp:
        return self.bytes, xxhash.xxh3_64_intdigest(self.etag.encode()) >> 1, 0


def object_state(place: BucketPath) -> ObjectState | None:
    """None if there is no such object."""
    if not place.key:
        return None
    try:
        return ObjectState.of(request(place, lambda store: store.head(place.key)))
    except FileNotFoundError:
        return None


def read_object(place: BucketPath) -> tuple[bytes, ObjectState]:
    return request(place, lambda store: _get(store, place, {}))


def open_object(place: BucketPath, state: ObjectState | None = None, content: bytes = b"") -> "ObjectFile":
    """Every read is of the object with that state, or else of the one that is there now. `content` is its start."""
    if state:
        return ObjectFile(_Ranges(place, state, content))
    try:
        content, state = request_once(place, lambda store: _get(store, place, {"range": (0, _OPENING_BYTES)}))
    except RequestError:  # An empty object has no range to give.
        content, state = b"", ObjectState.of(request(place, lambda store: store.head(place.key)))
    return ObjectFile(_Ranges(place, state, content))


def _get(store: "S3Store", place: BucketPath, options: "GetOptions") -> tuple[bytes, ObjectState]:
    result = store.get(place.key, options=options)
    state = ObjectState.of(result.meta)
    return bytes(result.bytes()), state


class ObjectFile(io.BufferedReader):
    def __init__(self, ranges: "_Ranges") -> None:
        super().__init__(ranges, _BUFFER_BYTES)
        self._ranges, self.state = ranges, ranges.state

    def __exit__(self, *details: object) -> None:
        """A decoder written in C takes a failed read for the file's end, so the failure is raised again here."""
        self.close()
        if self._ranges.failure:
            raise self._ranges.failure


class _Ranges(io.RawIOBase):
    """Holds one block. Blocks grow while the reader goes straight on, and shrink again when it jumps."""

    def __init__(self, place: BucketPath, state: ObjectState, first_block: bytes = b"") -> None:
        self.state, self.name = state, str(place)
        self.failure: BucketError | None = None
        self._place, self._position = place, 0
        self._block, self._block_start = memoryview(first_block), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.state.bytes}[whence]
        if origin + offset < 0:
            raise OSError(22, "Invalid argument", self.name)
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer).cast("B")
        if self._position >= self.state.bytes:
            return 0
        if not 0 <= self._position - self._block_start < len(self._block):
            self._fetch(len(target))
        offset = self._position - self._block_start
        part = self._block[offset : offset + len(target)]
        target[: len(part)] = part
        self._position += len(part)
        return len(part)

    def _fetch(self, wanted: int) -> None:
        if self.failure:
            raise self.failure
        start, size = self._position, max(wanted, _FIRST_BLOCK_BYTES)
        if self.state.bytes <= _WHOLE_BYTES:
            start, size = 0, self.state.bytes
        elif start == self._block_start + len(self._block):
            size = max(size, min(4 * len(self._block), _MAX_BLOCK_BYTES))
        try:
            self._block = self._read(start, min(start + size, self.state.bytes))
        except BucketError as error:
            self.failure = error
            raise
        self._block_start = start

    def _read(self, start: int, end: int) -> memoryview:
        options: GetOptions = {"range": (start, end), "if_match": f'"{self.state.etag}"'}
        try:
            content, state = request(self._place, lambda store: _get(store, self._place, options))
        except FileNotFoundError:
            raise ObjectChangedError(self._place) from None
        if state != self.state:  # Not every server heeds the condition.
            raise ObjectChangedError(self._place)
        return memoryview(content)
