"""Archives as dataset roots: unpacked once, into a folder of ours."""

from pipeline.storage.archives.store import delete_unpacked, unpacked_bytes

__all__ = ["delete_unpacked", "unpacked_bytes"]
