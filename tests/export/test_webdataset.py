import io
import json

import pytest
import soundfile

from pipeline.export import webdataset as shards
from tests.audio.recordings import encode, pitch, sweep
from tests.support import columns, speech

KINDS = {"a.1.wav": "wav", "a.2.WAV": "wav", "b/a.1.wav": "wav", "c.mp3": "mp3", "d.json": "wav", "e.webm": "webm"}


@pytest.fixture(autouse=True)
def corpus(project):
    files = {name: encode(kind, sweep(1, hertz=300 + 100 * n)) for n, (name, kind) in enumerate(KINDS.items())}
    index = "file,text,votes\n" + "".join(f'{name},"of\n{name}  é",{n}\n' for n, name in enumerate(KINDS))
    project.add({"m.csv": index} | files, columns=speech() | columns(votes="int")).ingest()


@pytest.mark.slow
def test_webdataset_reads_one_sample_for_each_row(project, export, to, monkeypatch):
    import webdataset

    monkeypatch.setattr(shards, "SHARD_ROWS", 4)
    export("webdataset")
    paths = sorted(map(str, to.glob("*.tar")))
    assert len(paths) == 2
    samples = list(webdataset.WebDataset(paths, shardshuffle=False))
    assert len({sample["__key__"] for sample in samples}) == len(KINDS)
    rows = [json.loads(sample["json"]) for sample in samples]
    assert [(row["transcription"], row["votes"]) for row in rows] == [(f"of\n{it}  é", n) for n, it in enumerate(KINDS)]
    sounds = [soundfile.read(io.BytesIO(sample.get("wav") or sample["mp3"])) for sample in samples]
    assert [pitch(*sound) for sound in sounds] == pytest.approx([350, 450, 550, 650, 750, 850], abs=2)
    assert samples[3]["mp3"] == (project.root / "c.mp3").read_bytes()


def test_shards_of_an_earlier_export_do_not_stay(export, to, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 1)
    export("webdataset")
    assert len(list(to.glob("*.tar"))) == len(KINDS)
    monkeypatch.setattr(shards, "SHARD_BYTES", 10**9)
    export("webdataset")
    assert [path.name for path in to.glob("*.tar")] == ["unsplit-000000.tar"]
