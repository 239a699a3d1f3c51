import io
import json

import pytest
import soundfile
import yaml

import pipeline
from tests.support import SHARED, needs_shared, tone, write

pytestmark = pytest.mark.filterwarnings("ignore::pipeline.DataLoadWarning")


def drafted_table(project, files, *names):
    """From a folder to its published rows, with no edit between."""
    write(project.root, files)
    project.schema.write_text(project.run("init", project.root).stdout)
    rows = project.rows()
    header = list(pipeline.read("set", project.out).columns)
    return sorted(([row[header.index(name)] for name in names] for row in rows), key=str)


def exported(project):
    project.run("export", "set", "--format", "nemo", "--to", project.home / "export")
    return [json.loads(line) for path in project.home.glob("export/*.json*") for line in manifest_lines(path)]


def manifest_lines(path):
    return [line for line in path.read_text().splitlines() if "audio_filepath" in line]


def without_audio(files):
    return {name: content for name, content in files.items() if isinstance(content, str)}


LIBRISPEECH = {
    "LibriSpeech/SPEAKERS.TXT": "; Readers\n;\n;ID |SEX| NAME\n19  | F | Ann\n60  | M | |A|B\n",
    "LibriSpeech/README.TXT": "Read me.\n",
    "LibriSpeech/dev-clean/19/198/19-198.trans.txt": "19-198-0000 THE TIDE\n19-198-0001 IS OUT\n",
    "LibriSpeech/dev-clean/19/198/19-198-0000.flac": tone(),
    "LibriSpeech/dev-clean/19/198/19-198-0001.flac": tone(),
    "LibriSpeech/test-other/60/7/60-7.trans.txt": "60-7-0000 WHO RANG\n",
    "LibriSpeech/test-other/60/7/60-7-0000.flac": tone(),
}
ARCTIC = {
    f"cmu_us_{voice}_arctic/{name}": content
    for voice in ("bdl", "slt")
    for name, content in {
        "etc/txt.done.data": f'( arctic_a0001 "Said by {voice}." )\n',
        "etc/arctic.data": '( arctic_a0001 "A prompt." )\n( arctic_a0002 "Never recorded." )\n',
        "wav/arctic_a0001.wav": tone(),
        "orig/arctic_a0001.wav": tone(),
        "lab/arctic_a0001.lab": "#\n0.1 125 pau\n",
    }.items()
}
TEDLIUM = {
    f"TEDLIUM/{split}/{name}": content
    for split, talk in (("dev", "Ann_2009"), ("train", "Bo_2010"))
    for name, content in {
        f"stm/{talk}.stm": f"{talk} 1 {talk} 0.25 0.75 <o,f0,male> in {split}\n",
        f"sph/{talk}.sph": tone(),
    }.items()
}
RECIPE = {
    f"s5/data/{folder}/{name}": "".join(line.format(utterance) for utterance in utterances)
    for folder, utterances in {"train": "ab", "test": "c", "train_1k": "a", "all": "abc", "local/train": "ab"}.items()
    for name, line in {
        "text": "{0} Text {0}\n",
        "wav.scp": "{0} /home/x/s5/wavs/{0}.wav\n",
        "utt2spk": "{0} s{0}\n",
    }.items()
} | {f"s5/wavs/{name}.wav": tone() for name in "abc"}

CORPORA = {
    "librispeech": (
        LIBRISPEECH,
        ["transcription", "speaker_id", "gender", "split"],
        [
            ["LibriSpeech/dev-clean/19/198/19-198-0000.flac", "THE TIDE", "19", "F", "dev-clean"],
            ["LibriSpeech/dev-clean/19/198/19-198-0001.flac", "IS OUT", "19", "F", "dev-clean"],
            ["LibriSpeech/test-other/60/7/60-7-0000.flac", "WHO RANG", "60", "M", "test-other"],
        ],
    ),
    "arctic": (
        ARCTIC,
        ["transcription", "speaker_id"],
        [
            ["cmu_us_bdl_arctic/wav/arctic_a0001.wav", "Said by bdl.", "cmu_us_bdl_arctic"],
            ["cmu_us_slt_arctic/wav/arctic_a0001.wav", "Said by slt.", "cmu_us_slt_arctic"],
        ],
    ),
    "tedlium": (
        TEDLIUM,
        ["transcription", "start_time", "end_time", "split"],
        [
            ["TEDLIUM/dev/sph/Ann_2009.sph", "in dev", 0.25, 0.75, "dev"],
            ["TEDLIUM/train/sph/Bo_2010.sph", "in train", 0.25, 0.75, "train"],
        ],
    ),
    "recipe": (
        RECIPE,
        ["transcription", "speaker_id", "split"],
        [
            ["s5/wavs/a.wav", "Text a", "sa", "train"],
            ["s5/wavs/b.wav", "Text b", "sb", "train"],
            ["s5/wavs/c.wav", "Text c", "sc", "test"],
        ],
    ),
    "list": (
        {"transcript/all.txt": "S1W1 潮 退 了\nS2W1 谁\n", "wav/S1/S1W1.wav": tone(), "wav/S2/S2W1.wav": tone()},
        ["transcription"],
        [["wav/S1/S1W1.wav", "潮 退 了"], ["wav/S2/S2W1.wav", "谁"]],
    ),
}


@pytest.mark.parametrize(("files", "names", "rows"), CORPORA.values(), ids=CORPORA)
def test_a_corpus_is_drafted(project, files, names, rows):
    assert drafted_table(project, files, "audio_path", *names) == rows
    assert project.problems() == []


@pytest.mark.parametrize("corpus", ["librispeech", "arctic", "tedlium", "recipe"])
def test_a_corpus_is_drafted_without_its_audio(project, corpus):
    files, names, rows = CORPORA[corpus]
    assert drafted_table(project, without_audio(files), *names) == sorted((row[1:] for row in rows), key=str)
    assert project.problems("column") == [("audio_path",)] * len(rows)


def test_a_voice_without_audio_does_not_get_another_voices(project):
    files = {name: content for name, content in ARCTIC.items() if "slt" not in name or "etc" in name}
    drafted_table(project, files, "audio_path")
    assert project.problems() == [("unresolved_path", "cmu_us_slt_arctic/etc/txt.done.data", 1)]


def test_one_voice_without_audio_is_not_taken_for_plain_lines(project):
    files = {"etc/txt.done.data": '( a1 "The tide is out." )\n', "README.txt": "This is a voice.\nIt is free to use.\n"}
    assert drafted_table(project, files, "transcription") == [["The tide is out."]]


def test_a_list_that_repeats_another_gives_no_second_row(project):
    talk = "Ann 1 Ann 0 1 <NA> hello\n"
    files = {"data/stm/Ann.stm": talk, "adapt/train/stm/Ann.stm": talk, "data/sph/Ann.sph": tone()}
    assert drafted_table(project, files, "audio_path", "transcription") == [["data/sph/Ann.sph", "hello"]]


def test_two_channel_calls_are_drafted_and_reach_no_trainer(project):
    files = {"call.stm": "call A anna 0 1 hello\ncall B bert 0 1 goodbye\n", "call.wav": tone(channels=2)}
    assert drafted_table(project, files, "audio_path", "channel") == [[None, "A"], [None, "B"]]
    project.run("export", "set", "--format", "nemo", "--to", project.home / "export", status=1)


def test_an_exported_segment_is_its_stretch_of_the_recording(project):
    files = {"text": "u1 One\n", "segments": "u1 r 0.5 0.75\n", "wav.scp": "r sox a.wav -t wav - |\n", "a.wav": tone()}
    drafted_table(project, files, "audio_path")
    (row,) = exported(project)
    heard, _ = soundfile.read(row["audio_filepath"], round(row["duration"] * 16000), round(row["offset"] * 16000))
    assert heard.tolist() == soundfile.read(io.BytesIO(tone()))[0][8000:12000].tolist()


@needs_shared
@pytest.mark.parametrize(
    ("sample", "pattern", "words_before", "has_audio"),
    [
        ("kaldi-plain", "*/text", 1, True),
        ("kaldi-segments", "text", 1, False),
        ("librispeech", "**/*.trans.txt", 1, True),
        ("stm", "*.stm", 5, True),
    ],
)
def test_a_real_sample_goes_from_folder_to_trainer(project, sample, pattern, words_before, has_audio):
    source = SHARED / "formats" / sample
    files = {str(path.relative_to(source)): path.read_bytes() for path in source.rglob("*") if path.is_file()}
    lines = next(source.glob(pattern)).read_text().splitlines()
    texts = sorted(line.split(maxsplit=words_before)[-1].strip() for line in lines)
    assert sorted(text for (text,) in drafted_table(project, files, "transcription")) == texts
    assert yaml.safe_load(project.schema.read_text())["task"] == "ASR"
    if has_audio:
        assert sorted(row["text"] for row in exported(project)) == texts


def test_a_wav_scp_whose_paths_were_blanked_is_drafted(project):
    assert drafted_table(project, {"text": "u1 One\n", "wav.scp": "u1 \n"}, "transcription") == [["One"]]
