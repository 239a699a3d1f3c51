"""Which folder an archive is unpacked into, and when it is read again."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

from pipeline import CatalogError
from pipeline.storage.archives import store
from pipeline.storage.archives.roots import NotUnpackedError, Roots
from pipeline.storage.archives.store import delete_unpacked, unpacked_bytes
from pipeline.support.fingerprints import digest
from pipeline.support.stamps import stamp
from tests.packing import tar
from tests.support import speech


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "set.tar").write_bytes(tar({"a.wav": b"sound"}))
    return tmp_path / "set.tar"


@pytest.fixture
def steps():
    return []


@pytest.fixture
def roots(tmp_path, steps):
    return Roots(tmp_path / "unpacked/set", lambda message: steps.append(message.split()[0]))


def test_the_same_bytes_keep_their_folder_and_are_read_once_after_each_change(roots, archive, steps):
    first = roots.folder(archive)
    archive.chmod(0o600)
    assert roots.folder(archive) == first
    copy = Path(shutil.copy(archive, archive.with_name("copy.tar")))
    assert roots.folder(copy) == first
    assert roots.folder(copy) == first
    assert steps == ["unpacking", "comparing", "comparing"]


def test_an_archive_of_another_size_is_read_in_one_pass(roots, archive, steps):
    roots.folder(archive)
    archive.write_bytes(tar({"a.wav": b"long" * 9000}))
    roots.folder(archive)
    assert steps == ["unpacking", "unpacking"]


def test_two_archives_of_one_stamp_are_told_apart(roots, archive, monkeypatch):
    monkeypatch.setattr(store, "stamp_of", lambda status: (1, 1, 1))
    other = archive.with_name("other.tar")
    other.write_bytes(tar({"a.wav": b"other"}))
    assert [(roots.folder(path) / "a.wav").read_bytes() for path in (archive, other)] == [b"sound", b"other"]


def test_a_folder_of_format_1_keeps_its_path(roots, archive):
    old = roots.home / digest(stamp(archive))[:16]
    (old / "set").mkdir(parents=True)
    (old / "set/a.wav").write_bytes(b"sound")
    (old / ".sha256").write_text(hashlib.sha256(archive.read_bytes()).hexdigest())
    assert Roots(roots.home, print, look_only=True).folder(archive) == old / "set"
    os.utime(archive)
    assert roots.folder(archive) == old / "set"
    assert unpacked_bytes(old) == 5


def test_an_archive_that_changes_while_it_is_unpacked_is_refused(roots, archive):
    with pytest.raises(CatalogError, match="changed while"):
        Roots(roots.home, lambda message: os.utime(archive)).folder(archive)


def test_a_deletion_that_is_cut_short_leaves_nothing_that_is_used(roots, archive, monkeypatch):
    content = roots.folder(archive)
    assert unpacked_bytes(content.parent) == 5
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda folder, **options: (folder / "set/a.wav").unlink())
        delete_unpacked(content.parent)
    with pytest.raises(NotUnpackedError):
        Roots(roots.home, print, look_only=True).folder(archive)
    assert roots.folder(archive) == content
    assert (content / "a.wav").read_bytes() == b"sound"
    delete_unpacked(content.parent)
    assert not list(roots.home.rglob("*.wav"))


def add_parts(project, files):
    files = {"m.csv": "file,text\na.wav,one\n", "1.tar": tar({"a.wav": b"a", "README": b"1"})} | files
    return project.add(files, columns=speech(), index_file="m.csv", extract_files=["1.tar", "2.tar"])


@pytest.mark.parametrize(
    "files",
    [{"2.tar": tar({"a.wav": b"b"})}, {"2.tar": tar({"a.wav/b": b"a"})}, {"2.tar": tar({"b": b""}), "a.wav": "b"}],
    ids=["another archive's", "with a folder", "the dataset's"],
)
def test_an_inner_archive_may_not_cover_a_different_file(project, files):
    assert "holds 'a.wav'" in add_parts(project, files).refusal()


def test_an_inner_archive_may_cover_a_copy_until_it_is_edited(project):
    add_parts(project, {"2.tar": tar({"README": b"2"}), "a.wav": "a"})
    assert Path(project.rows()[0][0]).read_bytes() == b"a"
    (project.root / "a.wav").write_text("b")
    assert "holds 'a.wav'" in project.refusal()
