"""Opens the files of an archive where they lie, by what its index says of them."""

from pipeline.storage.archives.index import Index
from pipeline.storage.archives.member import Extent, ReadAt
from pipeline.storage.archives.streams import Inflated, MemberFile, Slice

_LARGE_BYTES = 1 << 22


class Content:
    def __init__(self, source: ReadAt, index: Index, is_gzip: bool) -> None:
        self.source, self._index, self._is_gzip = source, index, is_gzip
        self._shared = self._uncompressed()

    def open(self, extent: Extent) -> MemberFile:
        if extent.size > _LARGE_BYTES:
            # With its own place in the stream, so that two that are read side by side do not undo each other's work.
            return MemberFile(self._slice(self._uncompressed(), extent))
        data = self.read(extent)
        return MemberFile(Slice(lambda offset, size: data[offset : offset + size], 0, len(data)))

    def read(self, extent: Extent) -> bytes:
        if self._is_gzip and (kept := self._index.kept_content(extent)) is not None:
            return kept
        return self._slice(self._shared, extent).readall()

    def _uncompressed(self) -> ReadAt:
        return Inflated(self.source, self._index.point_before).read_at if self._is_gzip else self.source

    def _slice(self, source: ReadAt, extent: Extent) -> Slice:
        if extent.zip_method is None:
            return Slice(source, extent.offset, extent.size)
        from pipeline.storage.archives.zip import zip_content

        return zip_content(source, extent)
