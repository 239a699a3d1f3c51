"""What every back end of the output must do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.storage.directories import directory_at
from pipeline.support.places import parse_place


@pytest.fixture(params=["disk", "bucket"])
def directory(request, tmp_path):
    place = tmp_path if request.param == "disk" else request.getfixturevalue("bucket").url
    return directory_at(parse_place(place) / "out", tmp_path / "scratch")


def test_what_is_absent_is_none(directory):
    assert directory.names() == []
    assert directory.state("a") is None
    assert directory.read("a") is None
    directory.delete("a")
    with pytest.raises(FileNotFoundError):
        directory.open("a")


def test_names_are_of_one_level(directory):
    for name in ("b", "a/x", "a/y/z"):
        directory.replace(name, b"")
    assert directory.names() == ["a", "b"]
    assert directory.names("a") == ["x", "y"]


def test_of_racing_creators_one_wins(directory):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda number: directory.create("a", b"%d" % number), range(8)))
    assert won.count(True) == 1
    assert directory.read("a") == b"%d" % won.index(True)


@pytest.mark.parametrize("size", [10, 17 << 20])
def test_a_mirror_has_the_content_and_state_of_its_file(directory, tmp_path, size):
    (file := tmp_path / "file").write_bytes(content := b"x" * size)
    directory.take({"files/a": file})
    directory.mirror("files/a", "b")
    assert directory.state("b") == directory.state("files/a")
    with directory.open("b") as opened:
        assert opened.read() == content


def test_a_replacement_that_fails_changes_nothing(directory):
    directory.replace("a", b"old")
    with pytest.raises(ZeroDivisionError), directory.replacing("a") as draft:
        draft.write_bytes(b"new")
        raise ZeroDivisionError
    assert directory.read("a") == b"old"
    assert directory.names() == ["a"]


def test_a_file_in_use_cannot_be_claimed(directory):
    directory.replace("a", b"x")
    with directory.in_use("a"), directory.claim("a") as is_free:
        assert not is_free
