import pytest

from pipeline.storage.archives.streams import SharedFile


@pytest.fixture
def bytes_read(monkeypatch):
    """The size of each read from an archive."""
    sizes, read_at = [], SharedFile.read_at
    monkeypatch.setattr(SharedFile, "read_at", lambda file, at, size: sizes.append(size) or read_at(file, at, size))
    return sizes
