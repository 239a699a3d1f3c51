import random
from contextlib import suppress
from pathlib import Path

import pytest

from pipeline import CatalogError
from pipeline.storage.addresses import UnreadableAddressError, open_address, read_address, state_of
from pipeline.support.places import BucketPath, parse_place

LARGE = random.Random(0).randbytes(3 << 20)


@pytest.mark.parametrize("given", ["s3://b/x/y", "S3://b/x/y/", "s3://b//x/y", Path("s3://b/x/y")])
def test_a_bucket_is_known_however_it_is_written(given):
    assert parse_place(given) == BucketPath("b", "x/y")


def test_a_tilde_that_names_no_user_is_part_of_the_folders_name(tmp_path):
    assert parse_place("~old data/x", tmp_path) == tmp_path / "~old data/x"


@pytest.mark.parametrize(
    "given", ["gs://b/x", "https://me:secret@host/x", "s3://me:secret@b/x", "s3://", "s3://b/../x", "cache::s3://b/x"]
)
def test_other_addresses_are_refused_without_their_passwords(given):
    with pytest.raises(CatalogError) as refusal:
        parse_place(given)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("content", [b"", b"small", LARGE], ids=len)
def test_an_object_reads_whole(bucket, content):
    address = bucket.put("a b#%20+[é]?.wav", content)
    with open_address(address) as file:
        assert file.read() == content
    assert read_address(address) == content
    assert state_of(address, ()).bytes == len(content)


def test_an_object_reads_from_anywhere(bucket):
    with open_address(bucket.put("a", LARGE)) as file:
        for start in (2 << 20, 5, len(LARGE) - 3, len(LARGE) + 9):
            file.seek(start)
            assert file.read(100_000) == LARGE[start : start + 100_000]


def test_an_object_that_is_replaced_while_open_is_refused_even_if_a_decoder_hides_it(bucket):
    with pytest.raises(CatalogError, match="changed"), open_address(bucket.put("a", LARGE)) as file:
        bucket.put("a", LARGE[::-1])
        with suppress(CatalogError):
            file.read()


def test_the_stamp_follows_the_content(bucket):
    before = state_of(bucket.put("a", "one"), ())
    assert state_of(bucket.put("a", "two"), ()).stamp != before.stamp


def test_a_missing_object_is_missing(bucket):
    with pytest.raises(UnreadableAddressError, match="missing"):
        state_of(f"{bucket.url}/none", ())
    with pytest.raises(FileNotFoundError):
        open_address(f"{bucket.url}/none")
