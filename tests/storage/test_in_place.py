"""Archives that are read where they lie."""

import gzip
import hashlib
import io
import os
import random
import shutil
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import replace

import dagster as dg
import fsspec
import pytest

import pipeline
from pipeline import CatalogError
from pipeline.orchestration.location import build_definitions
from pipeline.storage.archives.releases import opened
from pipeline.storage.archives.roots import Roots
from tests.packing import FILES, tar, zipped
from tests.storage.test_archive_formats import JOINED, MORE, ORDINARY, REFUSED, in_pieces, zip_with_local_name
from tests.storage.test_archives import PACKED, add
from tests.support import speech, tone, write

PACKERS = {".zip": zipped, ".tar": tar, ".tar.gz": lambda files: gzip.compress(tar(files), 1, mtime=0)}
each_kind = pytest.mark.parametrize("suffix", PACKERS)
SOUNDS = {"w/m.csv": b"file,text\na.wav,one\nb.wav,two\n", "w/b.wav": tone(0.25), "w/a.wav": tone(0.5)}
# Of the same size, and with the same rows.
SWAPPED = SOUNDS | {"w/b.wav": SOUNDS["w/a.wav"], "w/a.wav": SOUNDS["w/b.wav"]}


def content_of(path, **options):
    with pipeline.open(path, **options) as file:
        return file.read()


def by_fsspec(path):
    with fsspec.open(path) as file:
        return file.read()


def paths_of(project):
    return [path for path, _ in project.rows(in_place=True)]


def in_another_process(path, **variables):
    code = "import pipeline, sys; sys.stdout.buffer.write(pipeline.open(sys.argv[1]).read())"
    return subprocess.run([sys.executable, "-c", code, path], capture_output=True, env=os.environ | variables)


@pytest.fixture
def addresses_in(tmp_path):
    def addresses(content, suffix=""):
        (archive := tmp_path / f"archive{suffix}").write_bytes(content)
        tree = Roots(tmp_path / "set", print, in_place=True).plain_tree(archive)
        paths = [folder + name for folder, listing in tree.walk(aliases=True) for name in listing.files]
        return {path: tree.root.address_of(path) for path in paths}

    return addresses


@pytest.fixture
def files_of(addresses_in):
    return lambda content: {path: content_of(address) for path, address in addresses_in(content).items()}


@each_kind
def test_paths_are_urls_and_nothing_is_unpacked(project, suffix):
    add(project, PACKED[suffix], suffix, checksum=hashlib.sha256(PACKED[suffix]).hexdigest())
    assert project.json("ingest", "--in-place")[0]["warnings"] == []
    (path,) = paths_of(project)
    assert path == f"{suffix[1:4]}://w/é.wav::{project.root}"
    assert by_fsspec(path) == b"sound"
    assert content_of(path) == b"sound"
    assert not (project.out / ".unpacked").exists()
    assert project.json("status")[0]["status"] == "published"
    assert project.json("ingest", "--in-place")[0]["status"] == "unchanged"


@each_kind
def test_another_checksum_is_warned_of(project, suffix):
    (warning,) = add(project, PACKED[suffix], suffix, checksum="0" * 64).ingest(in_place=True).warnings
    assert hashlib.sha256(PACKED[suffix]).hexdigest() in warning


def test_the_variable_holds_for_init_ingest_and_load(project, monkeypatch):
    add(project, zipped(SOUNDS), ".zip")
    assert "m.csv" in project.run("init", project.root, CATALOG_ARCHIVES="in-place").stdout
    project.run("ingest", CATALOG_ARCHIVES="in-place")
    assert not (project.out / ".unpacked").exists()
    monkeypatch.setenv("CATALOG_ARCHIVES", "in-place")
    assert content_of(pipeline.load(project.schema, project.root)["audio_path"][0]) == SOUNDS["w/a.wav"]
    assert "expected unpack or in-place" in project.run("ingest", status=1, CATALOG_ARCHIVES="inplace").stderr


def test_a_dataset_stays_in_place_until_it_is_told_to_unpack(project):
    add(project, tar(SOUNDS)).run("ingest", "--in-place")
    assert project.json("ingest")[0]["status"] == "unchanged"
    project.root.write_bytes(tar(SWAPPED))
    assert project.ingest().version == 2
    assert not (project.out / ".unpacked").exists()
    project.run("ingest", CATALOG_ARCHIVES="unpack")
    assert pipeline.read("set", project.out)["audio_path"][0].startswith(str(project.out / ".unpacked"))
    assert project.json("ingest")[0]["status"] == "unchanged"


@pytest.mark.slow
def test_a_plain_dagster_run_leaves_a_dataset_in_place(project):
    add(project, tar(SOUNDS)).ingest(in_place=True)
    assert dg.materialize([build_definitions(project.settings).resolve_assets_def(["datasets", "set"])]).success
    assert not (project.out / ".unpacked").exists()


@pytest.mark.slow
def test_a_dagster_run_reads_in_place(project):
    add(project, tar(SOUNDS))
    asset = build_definitions(replace(project.settings, in_place=True)).resolve_assets_def(["datasets", "set"])
    assert dg.materialize([asset]).success
    assert pipeline.read("set", project.out)["audio_path"][0].startswith("tar://")


@pytest.mark.parametrize("kind", [kind for kind in ORDINARY if not kind.startswith(("bzip2", "xz", "zst"))])
def test_an_ordinary_archive_gives_the_clean_ones_files(files_of, kind):
    assert files_of(ORDINARY[kind]) == FILES


@pytest.mark.parametrize("kind", JOINED)
def test_joined_tars_give_the_members_of_both(files_of, kind):
    assert files_of(JOINED[kind]) == FILES | MORE


@pytest.mark.parametrize(("cause", "content"), [*REFUSED, ("only a .tar.gz", PACKED[".tar.xz"])], ids=lambda it: "")
def test_what_cannot_be_read_in_full_is_refused_with_its_cause(files_of, cause, content):
    with pytest.raises(CatalogError, match=cause):
        files_of(content)


@pytest.mark.parametrize(
    "extra",
    [
        [("../evil", tarfile.REGTYPE, "")],
        [("evil", tarfile.SYMTYPE, "/etc")],
        [("evil", tarfile.FIFOTYPE, "")],
        [("evil", tarfile.SYMTYPE, "here/.."), ("here", tarfile.SYMTYPE, ".")],
        [("evil", tarfile.SYMTYPE, "w"), ("evil/file", tarfile.REGTYPE, "")],
        [("evil", tarfile.REGTYPE, ""), ("evil/file", tarfile.REGTYPE, "")],
        [("evil::/x", tarfile.REGTYPE, "")],
    ],
)
def test_unsound_members_are_refused_by_name(files_of, extra):
    with pytest.raises(CatalogError, match=f"member '{extra[0][0]}'"):
        files_of(tar(extra=extra))


@each_kind
@pytest.mark.parametrize("lead", ["", "./"])
def test_fsspec_opens_odd_names(addresses_in, suffix, lead):
    names = ["a b#1?.wav", "100%20.wav", "*[a].wav", "x:y/z:.wav", "d//e.wav", "d/./f.wav", "n\new.wav", "é" * 120]
    files = {lead + name: name.encode() for name in names} | {"last.wav": b"last", "back\\slash.wav": b"back"}
    addresses = addresses_in(PACKERS[suffix](files), suffix).values()
    assert sorted(map(by_fsspec, addresses)) == sorted(files.values())
    assert sorted(map(content_of, addresses)) == sorted(files.values())


def test_fsspec_opens_a_zip_name_in_a_local_code_page(addresses_in):
    address = addresses_in(zip_with_local_name("звук.wav", crc_of="звук.wav"), ".zip")["звук.wav"]
    assert by_fsspec(address) == b"sound"
    assert content_of(address) == b"sound"


@pytest.mark.parametrize("name", ["/w/a.wav", "w/a::b.wav"])
def test_a_name_that_fsspec_cannot_take_is_warned_of(project, name):
    add(project, tar({"w/m.csv": f"file,text\n{name[2:].lstrip('/')},one\n".encode(), name: b"sound"}))
    assert "fsspec cannot open" in project.ingest(in_place=True).warnings[0]
    assert content_of(paths_of(project)[0]) == b"sound"


def test_links_and_updates_are_as_they_would_be_unpacked(addresses_in):
    extra = [("w/hard", tarfile.LNKTYPE, "w/a"), ("w/soft", tarfile.SYMTYPE, "b"), ("alias", tarfile.SYMTYPE, "w")]
    extra += [("far", tarfile.SYMTYPE, "alias/soft"), ("loop", tarfile.SYMTYPE, "loop"), ("w/a", tarfile.REGTYPE, "")]
    addresses = addresses_in(tar({"w/a": b"old", "w/b": b"b"}, extra), ".tar")
    inside = {"a": b"", "b": b"b", "hard": b"old", "soft": b"b"}
    expected = {f"{top}/{name}": data for top in ("w", "alias") for name, data in inside.items()} | {"far": b"b"}
    assert {path: content_of(address) for path, address in addresses.items()} == expected
    assert {path: by_fsspec(address) for path, address in addresses.items()} == expected


def noisy_files(count, size):
    """Deflate gives them blocks of every type, which end at every bit."""
    rng = random.Random(0)
    narrow = bytes(range(64)) * 4
    kinds = [
        rng.randbytes,
        lambda size: rng.randbytes(size).translate(narrow),
        lambda size: rng.randbytes(50) * (size // 50),
    ]
    return {f"{number}.bin": rng.choice(kinds)(rng.randrange(size)) for number in range(count)}


@pytest.mark.slow
@pytest.mark.parametrize("piece_bytes", [65_280, 10**9])
def test_any_member_of_a_large_gzip_is_read_without_a_scan(addresses_in, bytes_read, piece_bytes):
    files = noisy_files(120, 400_000) | {"long.bin": random.Random(1).randbytes(9_000_000)}
    addresses = addresses_in(in_pieces(tar(files), piece_bytes))
    for name in random.Random(0).sample(sorted(files), len(files)):
        bytes_read.clear()
        assert content_of(addresses[name]) == files[name]
        assert sum(bytes_read) < 6_000_000 + 2 * len(files[name])
    with pipeline.open(addresses["long.bin"]) as file:
        for start in (8_000_000, 5, 4_000_000):
            file.seek(start)
            assert file.read(99) == files["long.bin"][start : start + 99]


@pytest.mark.slow
def test_an_archive_that_a_zip_has_deflated_is_read_without_a_scan(project, bytes_read):
    files = noisy_files(150, 400_000)
    rows = "file,text\n" + "".join(f"{name},x\n" for name in files)
    add(project, zipped({"m.csv": rows, "in.tar": tar(files)}), ".zip", extract_files=["in.tar"])
    for path, content in [*zip(paths_of(project), files.values(), strict=True)][::-7]:
        bytes_read.clear()
        assert content_of(path) == content
        assert sum(bytes_read) < 6_000_000


def test_a_zip_with_64_bit_fields(files_of, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 4)
    assert files_of(zipped()) == FILES


def test_a_damaged_member_of_a_zip_is_not_given(project):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in SOUNDS.items():
            archive.writestr(name, data)
    damaged = bytearray(content.getvalue())
    damaged[1000] ^= 1
    whole, broken = paths_of(add(project, bytes(damaged), ".zip"))
    assert content_of(whole) == SOUNDS["w/a.wav"]
    with pytest.raises(CatalogError, match="damaged"):
        content_of(broken)
    assert project.json("audit", "set")[0]["bad_audio"] == 1


def test_a_zip_whose_list_has_swapped_two_names_gives_neither(addresses_in):
    content = zipped({"a.wav": b"a", "b.wav": b"b"})
    members, mark, listing = content.partition(b"PK\x01\x02")
    swapped = listing.replace(b"a.wav", b"?.wav").replace(b"b.wav", b"a.wav").replace(b"?.wav", b"b.wav")
    with pytest.raises(CatalogError, match="another name"):
        content_of(addresses_in(members + mark + swapped)["a.wav"])


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".zip", ".tar.gz"])
def test_a_damaged_archive_is_refused_or_gives_the_whole_ones_files(files_of, suffix):
    whole, refused = PACKED[suffix], 0
    for at in range(0, len(whole), 2):
        try:
            files = files_of(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        except (CatalogError, OSError):
            refused += 1
        else:
            assert files.items() <= FILES.items()
    assert refused > len(whole) / 8


@pytest.mark.slow
def test_a_training_set_is_made_from_an_archive_in_place(project):
    add(project, PACKERS[".tar.gz"](SOUNDS), ".tar.gz", task="ASR").ingest(in_place=True)
    keys = {"root_strategy": "query", "datasets": ["set"], "query": "SELECT * FROM utterances WHERE seconds > 0.3"}
    pipeline.ingest({"dataset_id": "long", "task": "ASR"} | keys, out=project.out)
    assert list(map(content_of, pipeline.read("long", project.out)["audio_path"])) == [SOUNDS["w/a.wav"]]
    project.root.write_bytes(PACKERS[".tar.gz"](SWAPPED))
    project.ingest(in_place=True)
    export = ["export", "long", "--format", "hf", "--to", project.home / "export"]
    assert "has been replaced" in project.run(*export, status=1).stderr


def test_problems_names_a_clip_that_lies_elsewhere_in_the_archive(project):
    add(project, tar(SOUNDS | {"w/m.csv": SOUNDS["w/m.csv"] + b"c.wav,three\n", "w/far/c.wav": b"c"}))
    project.ingest(in_place=True)
    assert "w/far" in project.run("problems", "set").stdout


@pytest.mark.parametrize("outer", ["folder", *PACKERS])
def test_inner_archives_are_read_in_place(project, outer):
    files = {"w/m.csv": b"file,text\nclips/a.wav,a.txt\nclips/b.wav,b.txt\nclips/c.wav,a.txt\n", "w/a.txt": b"one"}
    files |= {"w/clips/a.wav": b"a", "w/more.zip": zipped({"clips/b.wav": b"b", "a.txt": b"one"})}
    files |= {"w/text.tar.gz": PACKERS[".tar.gz"]({"./b.txt": b"two", "./clips/c.wav": b"c"})}
    if outer == "folder":
        write(project.root, files)
    else:
        add(project, PACKERS[outer](files), outer)
    mapped = speech() | {"transcription": {"source_column": "text", "dtype": "file_content"}}
    project.add(columns=mapped, index_file="m.csv", extract_files=["more.zip", "w/text.tar.gz"])
    warnings = project.ingest(in_place=True).warnings
    table = pipeline.read("set", project.out)
    assert list(table["transcription"]) == ["one", "two", "one"]
    assert list(map(content_of, table["audio_path"])) == [b"a", b"b", b"c"]
    if outer == ".tar":
        assert "fsspec cannot open the files in 'text.tar.gz'" in warnings[0]
    else:
        assert list(map(by_fsspec, table["audio_path"])) == [b"a", b"b", b"c"]
    assert project.ingest(in_place=True).status == "unchanged"
    assert project.json("status")[0]["status"] == "published"
    project.ingest(in_place=False)
    assert project.json("diff", "set")["changed"] == 0
    assert project.json("diff", "set")["added"] == 0


def test_an_inner_archive_may_not_cover_other_content(project):
    add(project, tar(FILES | {"w/more.zip": zipped({"é.wav": b"other"})}), extract_files=["more.zip"])
    assert "with other content" in project.refusal(in_place=True)


@each_kind
def test_a_replaced_archive_never_gives_old_rows_its_audio(project, suffix):
    path, _ = paths_of(add(project, PACKERS[suffix](SOUNDS), suffix))
    assert content_of(path) == SOUNDS["w/a.wav"]
    shutil.copy(project.root, earlier := project.home / f"earlier{suffix}")
    project.root.write_bytes(PACKERS[suffix](SWAPPED))
    with pytest.raises(CatalogError, match="has been replaced"):
        content_of(path)
    assert project.json("status")[0]["status"] == "stale"
    assert "has been replaced" in project.run("audit", "set", status=1).stderr

    assert project.ingest(in_place=True).version == 2
    assert content_of(path) == SWAPPED["w/a.wav"]
    export = ["export", "set", "--format", "nemo", "--to", project.home / "export", "--version", 1, "--force"]
    assert "has been replaced" in project.run(*export, status=1).stderr
    with pytest.warns(pipeline.DataLoadWarning, match="left empty"):
        assert pipeline.read("set", project.out, version=1)["audio_path"].isna().all()
    assert content_of(pipeline.read("set", project.out, version=1, root=earlier)["audio_path"][0]) == SOUNDS["w/a.wav"]
    with pytest.raises(CatalogError, match="not the release"):
        pipeline.read("set", project.out, version=1, root=project.root)

    project.run("prune", "--keep", 1)
    assert len(list(project.out.glob(".indexes/*.sqlite"))) == 1
    assert content_of(path) == SWAPPED["w/a.wav"]


def test_an_archive_that_is_written_over_while_a_member_is_open(project):
    files = {"m.csv": b"file,text\na.wav,one\n", "a.wav": bytes(5_000_000)}
    (path,) = paths_of(add(project, tar(files)))
    with pytest.raises(CatalogError, match="changed"), pipeline.open(path) as file:
        project.root.write_bytes(tar(files | {"a.wav": b"1" * 5_000_000}))
        file.read()


@each_kind
def test_a_touched_archive_is_recognised(project, suffix):
    path, _ = paths_of(add(project, PACKERS[suffix](SOUNDS), suffix))
    os.utime(project.root, (1, 1))
    assert content_of(path) == SOUNDS["w/a.wav"]
    assert project.json("audit", "set")[0]["seconds"] == 0.75
    assert project.ingest(in_place=True).status == "unchanged"


@pytest.mark.slow
def test_another_process_finds_the_index_or_makes_one(project):
    path, _ = paths_of(add(project, PACKERS[".tar.gz"](SOUNDS), ".tar.gz"))
    elsewhere = project.home / "elsewhere"
    assert in_another_process(path).stdout == SOUNDS["w/a.wav"]
    assert in_another_process(path, XDG_CACHE_HOME=elsewhere, CATALOG_OUT=project.out).stdout == SOUNDS["w/a.wav"]
    assert len(list(project.home.rglob("*.sqlite"))) == 1
    assert in_another_process(path, XDG_CACHE_HOME=elsewhere).stdout == SOUNDS["w/a.wav"]
    assert len(list(elsewhere.rglob("*.sqlite"))) == 1
    project.root.write_bytes(PACKERS[".tar.gz"](SWAPPED))
    assert b"has been replaced" in in_another_process(path).stderr


def test_the_audit_of_a_gzip_reads_no_clip_again(project, bytes_read):
    add(project, PACKERS[".tar.gz"](SOUNDS), ".tar.gz").ingest(in_place=True)
    opened.cache_clear()
    bytes_read.clear()
    assert project.json("audit", "set")[0]["seconds"] == 0.75
    assert not bytes_read


def test_the_transcripts_of_a_gzip_come_from_its_index(project, bytes_read):
    files = {"a.wav": random.Random(0).randbytes(99_000), "a.txt": b"one", "b.wav": b"sound", "b.txt": b"two"}
    write(project.data, {"set.tar.gz": PACKERS[".tar.gz"](files)})
    project.root = project.data / "set.tar.gz"
    project.add(root_strategy="paired_glob", file_pattern="*.txt", audio_extension=".wav")
    assert [row[1] for row in project.rows(in_place=True)] == ["one", "two"]
    assert sum(bytes_read) < 100


def test_a_missing_member_or_archive_is_told(project):
    path, _ = paths_of(add(project, tar(SOUNDS)))
    with pytest.raises(CatalogError, match=r"none\.wav"):
        content_of(path.replace("a.wav", "none.wav"))
    project.root.unlink()
    with pytest.raises(CatalogError, match="missing"):
        content_of(path)
    with pytest.warns(pipeline.DataLoadWarning, match="gone"):
        pipeline.read("set", project.out)
