import io
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile

from pipeline.export import huggingface
from tests.support import columns, speech, tone, write

INDEX = (
    "file,text,split,start,end\n"
    "a/1.wav,one\u2028é,train,,\nb/1.wav,two,train,,\nbad.wav,three,train,,\na/1.wav, ,train,,\n"
    "long.wav,four,dev-clean,0.5,1.5\nb/1.wav,five,dev-clean,,\nlong.wav,six,dev-clean,3.25,4\nlong.wav,late,dev-clean,3,9\n"
    "a/1.wav,seven,all,,\nbad.wav,eight,other,,\n"
)
SPLITS = {"train": 2, "dev_clean": 3, "all_": 1}


@pytest.fixture
def export(project):
    clips = {"a/1.wav": tone(), "b/1.wav": tone(2, channels=2), "long.wav": tone(4), "bad.wav": b""}
    project.add(
        {"m.csv": INDEX} | clips, columns=speech() | columns(split="category", start="float", end="float")
    ).ingest()

    def run(form, *options):
        return project.json("export", "set", "--format", form, "--to", project.home / "export", *options)

    return run


def test_datasets_opens_the_hf_export(project, export, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets

    monkeypatch.setattr(huggingface, "ROW_GROUP_BYTES", 30_000)
    monkeypatch.setattr(huggingface, "SHARD_BYTES", 100_000)
    result = export("hf")
    assert (result["splits"], result["left_out"]) == (SPLITS, {"bad_audio": 2, "empty_transcript": 1, "bad_segment": 1})
    assert pq.read_metadata(project.home / "export/data/dev_clean-00000-of-00002.parquet").num_row_groups == 2
    loaded = datasets.load_dataset(str(project.home / "export"), cache_dir=str(project.home / "cache"))
    assert loaded.num_rows == SPLITS and isinstance(loaded["train"].features["audio"], datasets.Audio)
    loaded = loaded.cast_column("audio", datasets.Audio(decode=False))
    assert (loaded["train"][0]["audio"]["bytes"], loaded["train"][0]["transcription"]) == (tone(), "one\u2028é")
    segment, _ = soundfile.read(io.BytesIO(loaded["dev_clean"][2]["audio"]["bytes"]))
    assert np.array_equal(segment, soundfile.read(project.root / "long.wav")[0][52_000:])


def test_nemo_manifests_carry_offsets(project, export):
    project.run("audit")
    assert export("nemo")["splits"] == SPLITS
    train, dev = (
        [*map(json.loads, (project.home / f"export/{name}.jsonl").read_text().splitlines())]
        for name in ("train", "dev_clean")
    )
    assert train[0] == {"audio_filepath": f"{project.root}/a/1.wav", "duration": 1, "text": "one\u2028é"}
    assert [(row.get("offset"), row["duration"]) for row in dev] == [(0.5, 1), (None, 2), (3.25, 0.75)]


def test_lhotse_validates_its_export(project, export):
    lhotse = pytest.importorskip("lhotse", reason="it needs PyTorch: pip install '.[lhotse]'")
    project.add_examples("example-splits").run("ingest")
    project.run("export", "example-splits", "--format", "lhotse", "--to", project.home / "mp3")
    assert export("lhotse")["splits"] == SPLITS
    for folder, split in [("mp3", "train"), ("export", "train"), ("export", "dev_clean")]:
        recordings, supervisions = (
            lhotse.load_manifest(project.home / folder / f"{kind}_{split}.jsonl.gz")
            for kind in ("recordings", "supervisions")
        )
        lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    assert len(recordings) == 2 and [(it.start, it.end) for it in supervisions] == [(0.5, 1.5), (0, 2), (3.25, 4)]


def test_an_export_replaces_only_what_an_export_wrote(project, export):
    write(project.home, {"mine/notes.txt": "keep"})
    for target in (project.home / "mine", project.home / "mine/notes.txt", project.root / "new"):
        project.run("export", "set", "--format", "nemo", "--to", target, status=1)
    export("nemo")
    write(project.home, {"export/notes.txt": "keep"})
    export("nemo", "--partition", "train")
    assert sorted(path.name for path in project.home.glob("export/[!.]*")) == ["notes.txt", "train.jsonl"]
    write(project.home, {"export/all_.jsonl": "mine"})
    assert (
        "not written by an export"
        in project.run("export", "set", "--format", "nemo", "--to", project.home / "export", status=1).stderr
    )


def test_exporting_a_stale_dataset_says_so(project, export):
    write(project.root, {"m.csv": INDEX.replace("one", "uno")})
    assert "has changed since" in project.run("export", "set", "--format", "nemo", "--to", project.home / "to").stderr
