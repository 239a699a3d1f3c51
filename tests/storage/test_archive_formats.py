"""Archives as ordinary tools write them give the clean archive's files, or an error that names the cause."""

import bz2
import gzip
import hashlib
import lzma
import random
import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest

from pipeline import CatalogError
from pipeline.storage.archives.compression import zstd
from pipeline.storage.archives.unpack import unpack
from tests.packing import FILES, tar, zipped
from tests.support import write

MORE = {"w/b.wav": b"more"}


@pytest.fixture
def files_of(tmp_path):
    def unpacked(content):
        archive, folder = tmp_path / "archive", tmp_path / "content"
        archive.write_bytes(content)
        assert unpack(archive, folder, lambda message: None).sha256 == hashlib.sha256(content).hexdigest()
        return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    return unpacked


def in_pieces(content, size):
    return b"".join(gzip.compress(content[at : at + size]) for at in range(0, len(content), size))


def zip_with_local_name(name, crc_of):
    """A zip whose one member is named in cp866, with a Unicode path field that was made for the name `crc_of`."""
    stored = name.encode("cp866")
    field = struct.pack("<BL", 1, zlib.crc32(crc_of.encode("cp866"))) + name.encode()
    info = zipfile.ZipInfo("?" * len(stored))
    info.extra = struct.pack("<HH", 0x7075, len(field)) + field
    return zipped({info: b"sound"}).replace(info.filename.encode(), stored)


def zip_with_index_byte(offset, value):
    content = bytearray(zipped())
    content[content.index(b"PK\x01\x02") + offset] = value
    return bytes(content)


def dos_entry(name, attributes):
    info = zipfile.ZipInfo(name)
    info.external_attr = attributes
    return info


ORDINARY = {
    "zip with a root entry": zipped({"/": b"", "./": b""} | FILES),
    "zip with absolute names": zipped({f"/{name}": data for name, data in FILES.items()}),
    "zip with backslashes": zipped({name.replace("/", "\\"): data for name, data in FILES.items()}),
    "zip with a label and a bare folder": zipped({dos_entry("DISK", 0x8): b"", dos_entry("w", 0x10): b""} | FILES),
    "zip with a spanning mark": b"PK00" + zipped(),
    "zip with bytes after it": zipped() + b"\r\n",
    "tar with absolute names": tar({f"/{name}": data for name, data in FILES.items()}, [("/", tarfile.DIRTYPE, "")]),
    "tar with a folder typed as a file": tar({"w/": b""} | FILES),
    "tar with a global header": tarfile.TarInfo.create_pax_global_header({"comment": "abc"}) + tar(),
    "tar with bytes after it": tar() + b"signed by the publisher\n",
    "tar twice": tar() + tar(),
    "gzip with bytes after it": gzip.compress(tar()) + b"<html>done</html>",
    "gzip with a newline after it": gzip.compress(tar()) + b"\n",
    "gzip with padding": gzip.compress(tar()) + bytes(3_000_000),
    "gzip in pieces": in_pieces(tar(), 333) + gzip.compress(b""),
    "zstandard in two frames": zstd.compress(tar()[:700]) + zstd.compress(tar()[700:]),
    "zstandard after a skippable frame": b"\x50\x2a\x4d\x18\x04\0\0\0size" + zstd.compress(tar()),
    "bzip2": bz2.compress(tar()) + b"\n",
    "xz": lzma.compress(tar()) + b"\n",
}
JOINED = {
    "tar": tar() + tar(MORE),
    "tar.gz": gzip.compress(tar()) + bytes(7) + gzip.compress(tar(MORE)),
    "inside one gzip": gzip.compress(tar() + tar(MORE)),
    "tar after tar.gz": gzip.compress(tar()) + tar(MORE),
}
REFUSED = [
    ("Deflate64", zip_with_index_byte(10, 9)),
    ("needs a password", zip_with_index_byte(8, 1)),
    ("two zips are joined", zipped() + zipped(MORE)),
    ("another archive", tar() + b"junk" + tar(MORE)),
    ("another archive", tar() + gzip.compress(tar(MORE))),
    ("another archive", gzip.compress(tar()) + b"\n" + gzip.compress(tar(MORE))),
    ("another archive", tar() + b"x" * 2_000_000),
    ("ends too early", tar() + tar(MORE)[:1024]),
    ("ends too early", gzip.compress(tar()) + gzip.compress(tar(MORE))[:-9]),
    ("header is blank", bytes(512) + tar()[512:]),
    ("'w/m.csv' with different content", tar() + tar({"w/m.csv": b"other rows"})),
    ("one volume of several", tar(extra=[("w/b.wav", b"M", "")])),
    ("no file of the archive", tar(extra=[("w/b.wav", tarfile.LNKTYPE, "/etc/passwd")])),
    ("7-Zip", b"7z\xbc\xaf\x27\x1c"),
]


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_archive_gives_the_clean_ones_files(files_of, kind):
    assert files_of(ORDINARY[kind]) == FILES


@pytest.mark.parametrize("kind", JOINED)
def test_joined_tars_give_the_members_of_both(files_of, kind):
    assert files_of(JOINED[kind]) == FILES | MORE


@pytest.mark.parametrize(("cause", "content"), REFUSED, ids=[cause for cause, _ in REFUSED])
def test_what_cannot_be_read_in_full_is_refused_with_its_cause(files_of, cause, content):
    with pytest.raises(CatalogError, match=cause):
        files_of(content)


@pytest.mark.parametrize("options", ["--label=Disk", "--label=Disk --format=pax", "--incremental", "--format=v7"])
def test_what_gnu_tar_writes(files_of, tmp_path, options):
    write(tmp_path / "source", FILES)
    made = subprocess.run(["tar", "-cf-", *options.split(), "w"], cwd=tmp_path / "source", capture_output=True)
    assert files_of(made.stdout) == FILES


def test_absolute_links_between_absolute_members_move_with_them(files_of):
    links = [("/w/hard", tarfile.LNKTYPE, "/w/a"), ("/w/soft", tarfile.SYMTYPE, "/w/a")]
    links.append(("/w/hard-to-soft", tarfile.LNKTYPE, "/w/soft"))
    found = files_of(tar({"/w/a": b"a"}, links))
    assert found == dict.fromkeys(["w/a", "w/hard", "w/soft", "w/hard-to-soft"], b"a")


def test_a_unicode_path_field_names_the_member(files_of):
    assert files_of(zip_with_local_name("звук.wav", crc_of="звук.wav")) == {"звук.wav": b"sound"}


def test_a_unicode_path_field_from_before_a_rename_is_ignored(files_of):
    assert list(files_of(zip_with_local_name("звук.wav", crc_of="old.wav"))) == [
        "звук.wav".encode("cp866").decode("cp437")
    ]


@pytest.mark.parametrize("piece_bytes", [65_280, 1_048_000, 20_000_000])
def test_content_is_whole_across_chunks_and_compressed_streams(files_of, piece_bytes):
    files = {"noise": random.Random(0).randbytes(2_500_000), "silence": bytes(9_000_000)}
    assert files_of(in_pieces(tar(files), piece_bytes)) == files
