"""What every back end of source data must do. A back end joins with one line in `BACK_ENDS`."""

import random
import shutil
from pathlib import Path

import pytest
import yaml

import pipeline
from pipeline.schema import load_schema
from pipeline.storage.addresses import UnreadableAddressError, open_address, read_address, state_of
from pipeline.storage.archives.roots import Roots
from pipeline.support.fingerprints import digest_stamps
from pipeline.support.places import parse_place
from tests.support import speech, tone, write

ODD_NAME = "clips/é #1 100%+[a].wav"
FILES = {
    "index.tsv": f"file\ttext\nclips/a.wav\tone\n{ODD_NAME}\ttwo\nclips/none.wav\tthree\n".encode(),
    "clips/a.wav": tone(0.5),
    ODD_NAME: tone(0.25),
    "clips.txt": "\ufeff caf\u00e9\r\n".encode(),
    "deep/er/latin.txt": b"caf\xe9",
    "deep/empty": b"",
    "deep/large.bin": random.Random(0).randbytes(700_000),
}
SCHEMA = {"dataset_id": "set", "index_file": "index.tsv", "columns": speech()}


def in_a_folder(request, folder):
    return folder


def in_a_bucket(request, folder):
    return request.getfixturevalue("bucket").upload(folder, "set")


def packed(folder, form):
    return Path(shutil.make_archive(str(folder.parents[1] / "packed/set"), form, folder))


def in_a_zip(request, folder):
    return packed(folder, "zip")


def in_a_tar(request, folder):
    return packed(folder, "tar")


def in_a_gzipped_tar(request, folder):
    return packed(folder, "gztar")


def in_an_archive_in_a_bucket(request, folder):
    return request.getfixturevalue("bucket").upload(packed(folder, "gztar").parent, "data") + "/set.tar.gz"


# Each takes a folder, and gives the place where it has put those files, over any that it put there before.
BACK_ENDS = [
    in_a_folder,
    in_a_bucket,
    in_a_zip,
    in_a_tar,
    in_a_gzipped_tar,
    in_an_archive_in_a_bucket,
]


@pytest.fixture(params=BACK_ENDS, ids=lambda back_end: back_end.__name__)
def store(request, project, monkeypatch):
    monkeypatch.setenv("CATALOG_ARCHIVES", "in-place")

    def put(files):
        write(project.root, files)
        return request.param(request, project.root)

    return put


@pytest.fixture
def tree_of(store, project):
    return lambda files: Roots(project.home / "unpacked", print, in_place=True).tree(
        load_schema(SCHEMA), parse_place(store(files))
    )


def test_folders_list_their_files_and_folders(tree_of):
    listed = {path: (sorted(it.files), list(it.folders)) for path, it in tree_of(FILES).walk()}
    assert listed == {
        "": (["clips.txt", "index.tsv"], ["clips", "deep"]),
        "clips/": (["a.wav", ODD_NAME.removeprefix("clips/")], []),
        "deep/": (["empty", "large.bin"], ["er"]),
        "deep/er/": (["latin.txt"], []),
    }


def test_a_missing_folder_has_an_error(tree_of):
    assert tree_of(FILES).folder("none/").error


def test_a_missing_file_is_refused(tree_of):
    with pytest.raises(pipeline.CatalogError, match=r"none\.txt"), tree_of(FILES).open("none.txt"):
        pass


def test_files_open_by_path_and_by_address(tree_of):
    tree = tree_of(FILES)
    for path, content in FILES.items():
        address = tree.root.address_of(path)
        with tree.open(path) as by_path, open_address(address) as by_address:
            assert by_path.read() == content
            assert by_address.read() == content
        assert read_address(address) == content
        assert state_of(address, tree.volume.readable).bytes == len(content)
        assert tree.root.path_of(address) == path


def test_a_file_reads_from_anywhere(tree_of):
    with tree_of(FILES).open("deep/large.bin") as file:
        for start in (600_000, 3, 699_990):
            file.seek(start)
            assert file.read(50_000) == FILES["deep/large.bin"][start : start + 50_000]


def test_a_missing_address_has_no_state(tree_of):
    tree = tree_of(FILES)
    with pytest.raises(UnreadableAddressError, match="missing"):
        state_of(tree.root.address_of("clips/none.wav"), tree.volume.readable)


def test_small_texts_come_in_order_with_their_faults(tree_of):
    text, undecodable, empty = tree_of(FILES).read_texts(
        ["clips.txt", "deep/er/latin.txt", "deep/empty"], "utf-8", True
    )
    assert text == "café"
    assert "not utf-8 text" in undecodable.message
    assert empty == ""


def test_a_text_that_decodes_to_half_a_character_is_a_fault(tree_of):
    (half,) = tree_of({"half.txt": b"+2AA-"}).read_texts(["half.txt"], "utf-7")
    assert "not utf-7 text" in half.message


def test_what_was_read_has_the_stamps_that_a_later_look_gives(tree_of):
    tree = tree_of(FILES)
    list(tree.read_texts(["clips.txt"], "utf-8"))
    with tree.open("index.tsv"):
        paths = [part.paths.decode().split("\0")[:-1] for part in tree.stamped()]
        assert digest_stamps(map(tree.stamps_now, paths)) == digest_stamps(tree.stamped())


@pytest.mark.filterwarnings("ignore::pipeline.DataLoadWarning")
def test_the_published_paths_open_their_own_audio(store):
    table = pipeline.load(SCHEMA, store(FILES))
    assert list(table["transcription"]) == ["one", "two", "three"]
    assert [read_address(path) for path in table["audio_path"][:2]] == [FILES["clips/a.wav"], FILES[ODD_NAME]]


def test_an_edit_of_the_same_size_and_a_new_clip_are_noticed(store, project):
    root = store(FILES)
    assert pipeline.ingest(SCHEMA, root, project.out).unresolved_paths == 1
    assert pipeline.ingest(SCHEMA, root, project.out).status == "unchanged"
    pipeline.ingest(SCHEMA, store({"index.tsv": FILES["index.tsv"].replace(b"\tone", b"\tuno")}), project.out)
    assert pipeline.read("set", project.out)["transcription"][0] == "uno"
    assert pipeline.ingest(SCHEMA, store({"clips/none.wav": tone(0.1)}), project.out).unresolved_paths == 0


def test_the_audit_measures_each_clip(store, project):
    project.schema.write_text(yaml.safe_dump(SCHEMA))
    project.run("ingest", "set", "--in-place", "--root", store(FILES))
    (audit,) = project.json("audit", "set")
    assert audit["seconds"] == 0.75
    assert audit["bad_audio"] == 1
