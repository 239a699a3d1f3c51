"""Files are matched, read and checked for changes a piece at a time."""

import pytest

from pipeline.catalog import inputs
from pipeline.readers import sidecars

NAMES = ["a/1", "a/2", "a/m/3", "a/x", "b/4"]


@pytest.fixture
def in_pieces(project, monkeypatch):
    monkeypatch.setattr(sidecars, "FILES_AT_ONCE", 2)
    monkeypatch.setattr(inputs, "_PIECE_BYTES", 10)
    files = {f"{name}.txt": name for name in NAMES} | {f"{name}.wav": "" for name in NAMES}
    return project.add(files, root_strategy="paired_glob", file_pattern="*.txt", audio_extension=".wav")


def test_each_sidecar_keeps_its_audio(in_pieces):
    assert sorted(row[:2] for row in in_pieces.rows()) == [[f"{name}.wav", name] for name in NAMES]


@pytest.mark.parametrize("name", NAMES)
def test_an_edit_to_any_sidecar_is_noticed(in_pieces, name):
    in_pieces.ingest()
    assert {line["status"] for line in in_pieces.json("status")} == {"published"}
    (in_pieces.root / f"{name}.txt").write_text("new")
    assert {line["status"] for line in in_pieces.json("status")} == {"stale"}
