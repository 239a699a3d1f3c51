import io
import json
import shutil

import pytest
import soundfile

from pipeline.export.request import FORMATS
from tests.export.reading import speakers
from tests.support import SHARED, columns, needs_shared, speech, tone

EVERYTHING = "SELECT * FROM utterances"


def add_set(project, name, datasets, query=EVERYTHING, **keys):
    project.add(name=name, root_strategy="query", datasets=datasets, query=query, **keys)


@pytest.fixture
def namesakes(project):
    for seconds, (name, other) in enumerate({"x": "ann", "y": "x/1"}.items(), 1):
        index = f"file,text,speaker_id\na.wav,{name} one,1\nb.wav,{name} two,{other}\n"
        files = {"m.csv": index, "a.wav": tone(seconds), "b.wav": tone(seconds + 0.5)}
        project.add(files, name, columns=speech() | columns("speaker_id"))


KEPT_APART = {"x one": "x/1", "x two": "ann", "y one": "y/1", "y two": "y/x/1"}


@pytest.mark.slow
def test_speakers_of_one_name_in_two_datasets_stay_two(project, namesakes, export, to):
    add_set(project, "set", ["x", "y"])
    project.run("ingest")
    for form in FORMATS:
        assert export(form)["altered"] == {"speaker_prefixed": 3}
        assert speakers(to, form) == KEPT_APART


@pytest.mark.slow
@pytest.mark.parametrize("query", [EVERYTHING, "SELECT audio_path, transcription, speaker_id FROM utterances"])
def test_they_stay_two_through_another_set_and_without_the_column(project, namesakes, export, to, query):
    add_set(project, "inner", ["x", "y"], query)
    add_set(project, "set", ["inner"], query, task="TTS")
    project.run("ingest")
    export("nemo")
    assert json.loads((to / "speakers.json").read_text()).keys() == set(KEPT_APART.values())
    assert len(set(speakers(to, "nemo").values())) == 4


@needs_shared
@pytest.mark.slow
def test_a_set_of_three_real_corpora_is_read_by_the_trainers(project, export, to, load_dataset, lhotse, monkeypatch):
    import datasets
    import mlcroissant
    import webdataset

    for name in ("cv22-tw", "ohf-kathleen"):
        shutil.copytree(SHARED / "real" / name, project.data / name)
        shutil.copy(SHARED / "real" / name / "schema.yaml", project.schemas / f"{name}.yaml")
    shutil.copytree(SHARED / "formats/librispeech", project.data / "librispeech")
    (project.schemas / "librispeech.yaml").write_text(project.run("init", project.data / "librispeech").stdout)
    validated = "SELECT * FROM utterances WHERE partition = 'validated'"
    add_set(project, "twi", ["cv22-tw"], validated, hold_out=["cv22-tw/dev", "cv22-tw/test"])
    as_train = "SELECT * REPLACE ('train' AS partition) FROM utterances"
    add_set(project, "set", ["twi", "ohf-kathleen", "librispeech"], as_train, task="ASR")
    project.run("ingest")
    results = [export(form, "--sample-rate", 16000, "--mono") for form in ("hf", "webdataset", "kaldi")]
    assert [result["left_out"] for result in results] == [{}, {}, {}]

    def summary(text, content):
        samples, rate = soundfile.read(io.BytesIO(content))
        return " ".join(text.split()), len(samples), rate

    table = load_dataset(to)["train"].cast_column("audio", datasets.Audio(decode=False))
    assert set(table["dataset_id"]) == {"twi", "ohf-kathleen", "librispeech"}
    rows = [summary(row["transcription"], row["audio"]["bytes"]) for row in table]
    assert {rate for _, _, rate in rows} == {16000}
    samples = webdataset.WebDataset(str(to / "train-000000.tar"), shardshuffle=False)
    assert [summary(json.loads(it["json"])["transcription"], it["wav"]) for it in samples] == rows
    records = mlcroissant.Dataset(to / "croissant.json").records("train")
    assert [summary(it["train/transcription"].decode(), it["train/audio"]["bytes"]) for it in records] == rows
    monkeypatch.chdir(to)
    recordings, supervisions, _ = lhotse.kaldi.load_kaldi_data_dir("train", 16000)
    imported = [(it.text, recordings[it.recording_id].load_audio().shape[1], 16000) for it in supervisions]
    assert sorted(imported) == sorted(rows)
