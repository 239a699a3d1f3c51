import bz2
import gzip
import hashlib
import lzma
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import dagster as dg
import pytest

import pipeline
from pipeline.orchestration.location import build_definitions
from pipeline.storage.archives.compression import zstd
from tests.packing import FILES, tar, zipped
from tests.support import CATALOG, SHARED, needs_shared, speech, write


def add(project, content, suffix=".tar", **keys):
    write(project.data, {f"set{suffix}": content})
    project.root = project.data / f"set{suffix}"
    return project.add(index_file="m.csv", columns=speech(), **keys)


PACKED = {
    ".tar": tar(),
    ".tar.gz": gzip.compress(tar()),
    ".tgz": gzip.compress(tar()),
    ".zip": zipped(),
    ".tar.bz2": bz2.compress(tar()),
    ".tar.xz": lzma.compress(tar()),
    ".tar.zst": zstd.compress(tar()),
}


@pytest.mark.parametrize(("suffix", "content"), PACKED.items(), ids=PACKED)
def test_an_archive_is_unpacked_once_and_its_checksum_checked(project, suffix, content):
    add(project, content, suffix, checksum=hashlib.sha256(content).hexdigest())
    assert [(report["status"], report["warnings"]) for report in project.json("ingest")] == [("published", [])]
    ((path, _),) = project.rows()
    assert Path(path).read_bytes() == b"sound"
    assert Path(path).is_relative_to(project.out / ".unpacked")
    assert project.ingest().status == "unchanged"
    assert os.listdir(project.data) == [f"set{suffix}"]
    assert project.json("status")[0]["status"] == "published"
    project.add(index_file="m.csv", columns=speech(), checksum="0" * 64)
    assert "written for another version of the data" in project.run("ingest").stderr
    assert project.rows()[0][0] == path


def test_a_replaced_archive_is_unpacked_again_and_a_bad_one_harms_nothing(project):
    ((old, _),) = add(project, tar()).rows()
    add(project, tar({"readme": b""})).refusal()
    assert os.path.exists(old)
    ((new, _),) = add(project, tar(FILES | {"w/é.wav": b"other"})).rows()
    assert Path(new).read_bytes() == b"other"
    assert Path(old).read_bytes() == b"sound"


@pytest.mark.parametrize(
    "extra",
    [
        [("../evil", tarfile.REGTYPE, "")],
        [("/../evil", tarfile.REGTYPE, "")],
        [("/evil", tarfile.SYMTYPE, "/etc")],
        [("evil", tarfile.SYMTYPE, "/etc")],
        [("evil", tarfile.LNKTYPE, "../../x")],
        [("evil", tarfile.FIFOTYPE, "")],
        [("evil", tarfile.SYMTYPE, "here/.."), ("here", tarfile.SYMTYPE, ".")],
        [("evil", tarfile.SYMTYPE, ".."), ("evil/file", tarfile.REGTYPE, "")],
    ],
)
def test_members_that_escape_are_refused_by_name(project, extra):
    assert f"member '{extra[0][0]}'" in add(project, tar(extra=extra)).refusal()
    assert not list(project.out.glob(".unpacked/set/[!.]*"))


def test_links_that_stay_inside_work(project):
    links = [("w/hard.wav", tarfile.LNKTYPE, "w/é.wav"), ("w/soft.wav", tarfile.SYMTYPE, "é.wav")]
    rows = add(project, tar(FILES | {"w/m.csv": b"file,text\nhard.wav,x\nsoft.wav,y\n"}, links)).rows()
    assert [Path(path).read_bytes() for path, _ in rows] == [b"sound"] * 2


def test_a_bomb_and_an_archive_too_large_for_the_disk_are_refused_at_once(project, monkeypatch):
    (huge := tarfile.TarInfo("huge")).size = 2**31
    assert "'huge' makes the archive expand over the limit of 200 times" in add(project, huge.tobuf()).refusal()
    monkeypatch.setattr(shutil, "disk_usage", lambda path, real=shutil.disk_usage: real(path)._replace(free=600))
    assert "would not fit on the disk" in add(project, tar()).refusal()


@pytest.mark.parametrize(
    "content", [tar()[:1024], tar()[:520], gzip.compress(tar())[:-6], zipped()[:-30], b"<html>", b""], ids=range(6)
)
def test_a_cut_or_false_archive_is_refused(project, content):
    assert "expected a whole tar or zip archive" in add(project, content).refusal()


@pytest.mark.slow
def test_a_killed_unpack_is_not_taken_for_finished(project):
    add(project, tar({f"w/{n}.wav": b"" for n in range(8_000)} | FILES))
    with subprocess.Popen([*CATALOG, "ingest"], env=project.env) as process:
        while not list(project.out.glob(".unpacked/set/*/set/w/9.wav")):
            assert process.poll() is None
        process.kill()
    assert project.ingest().rows == 1
    assert len(list(project.out.rglob("*.wav"))) == 8_001


def test_inner_archives_are_laid_over_the_dataset_without_touching_it(project):
    files = {"w/m.csv": "file,text\nclips/a.wav,a.txt\nclips/b.wav,b.txt\n", "w/clips/a.wav": "a", "w/a.txt": "one"}
    files |= {"w/more.zip": zipped({"clips/b.wav": b"b"}), "w/text.tar": tar({"b.txt": b"two"})}
    mapped = speech() | {"transcription": {"source_column": "text", "dtype": "file_content"}}
    project.add(files, columns=mapped, index_file="m.csv", extract_files=["more.zip", "w/text.tar"])
    before = sorted(project.root.rglob("*"))
    assert [(Path(path).read_text(), text) for path, text in project.rows()] == [("a", "one"), ("b", "two")]
    assert project.ingest().status == "unchanged"
    assert sorted(project.root.rglob("*")) == before
    assert pipeline.load(project.schema, project.root)["transcription"].tolist() == ["one", "two"]


@needs_shared
@pytest.mark.parametrize("base", [".", "cv22-tw"])
@pytest.mark.slow
def test_real_common_voice_as_an_archive_through_dagster_and_the_cli(project, base):
    corpus = SHARED / "real/cv22-tw"
    write(project.schemas, {"tw.yaml": corpus / "schema.yaml"})
    shutil.make_archive(str(project.data / "cv22-tw"), "gztar", corpus if base == "." else corpus.parent, base)
    asset = build_definitions(project.settings).resolve_assets_def(["datasets", "cv22-tw"])
    assert dg.materialize([asset]).success
    assert project.json("ingest", "--force")[0]["rows"] == 497
    assert all(Path(path).read_bytes() for path in pipeline.read("cv22-tw", project.out)["audio_path"])


def test_an_unpacked_folder_given_as_the_root_is_not_deleted(project):
    ((path, _),) = add(project, tar()).rows()
    project.root = Path(path).parents[1]
    assert project.ingest().rows == 1
    assert os.path.exists(path)


def test_a_member_added_again_leaves_its_hard_link_alone(project):
    add(
        project,
        tar(FILES | {"w/first": b"old"}, [("w/é.wav", tarfile.LNKTYPE, "w/first"), ("w/first", tarfile.REGTYPE, "")]),
    )
    assert Path(project.rows()[0][0]).read_bytes() == b"old"


@pytest.mark.slow
@pytest.mark.parametrize("whole", [zipped(), gzip.compress(tar())], ids=["zip", "tar.gz"])
def test_a_damaged_archive_is_refused_or_gives_the_whole_ones_rows(project, whole):
    refused = 0
    for at in range(0, len(whole), 2):
        try:
            rows = add(project, whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]).rows()
        except pipeline.CatalogError:
            refused += 1
        else:
            assert [(Path(path).read_bytes(), text) for path, text in rows] == [(b"sound", "one")]
    assert refused > len(whole) / 8
