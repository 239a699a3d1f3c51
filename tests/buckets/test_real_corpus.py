import shutil

import pytest
import yaml

import pipeline
from pipeline.storage.addresses import read_address
from tests.export.reading import lines
from tests.support import SHARED, Project, needs_shared

CORPUS = SHARED / "real/cv22-tw"


def outcome(home, root, out):
    """The table, the audit and the export, with each clip as its bytes."""
    project = Project(home)
    project.add(name="cv22-tw", **yaml.safe_load((CORPUS / "schema.yaml").read_text()))
    project.run("ingest", "cv22-tw", "--root", root, "--out", out, "--in-place")
    table = pipeline.read("cv22-tw", out)
    table["audio_path"] = [pipeline.open(path, out).read() for path in table["audio_path"]]
    (audit,) = project.json("audit", "cv22-tw", "--out", out)
    audit["findings"] = {check: finding["count"] for check, finding in audit["findings"].items()}
    project.run("export", "cv22-tw", "--out", out, "--format", "nemo", "--to", home / "to")
    rows = [row for manifest in sorted(home.glob("to/*.jsonl")) for row in lines(manifest)]
    assert all(row["audio_filepath"].startswith("/") for row in rows)
    return table, audit, [row | {"audio_filepath": read_address(row["audio_filepath"])} for row in rows]


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("is_packed", [False, True])
def test_common_voice_gives_what_it_gives_from_a_folder(bucket, tmp_path, is_packed):
    if is_packed:
        shutil.make_archive(str(tmp_path / "packed/cv"), "gztar", CORPUS)
        root = bucket.upload(tmp_path / "packed", "data") + "/cv.tar.gz"
    else:
        root = bucket.upload(CORPUS, "data")
    table, audit, export = outcome(tmp_path / "there", root, f"{bucket.url}/out")
    expected_table, expected_audit, expected_export = outcome(tmp_path / "here", CORPUS, tmp_path / "expected")
    assert table.equals(expected_table)
    assert audit == expected_audit
    assert export == expected_export
