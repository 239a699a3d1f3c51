"""Small corpora, laid out as well-known ones are, go from folder to table with no hand edit."""

from itertools import product
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from tests.draft.support import LINES, in_order, init, published, said
from tests.packing import zipped
from tests.support import tone, write

pytestmark = pytest.mark.filterwarnings("ignore::pipeline.DataLoadWarning")


def two_microphones():
    files = {
        "README.txt": "Read speech, recorded with two microphones.\nUse it freely.\n",
        "speaker-info.txt": "ID  AGE  GENDER  ACCENTS  REGION COMMENTS \n"
        "p301  41  F    Welsh    Mid  Glamorgan\np302  19  M    Irish  Cork (one microphone)\n"
        "p303  30  M    Irish    Sligo\ns7  25  F  Manx\n",
        "wav48_trimmed/log.txt": "p301_001 0.5 2.25\np301_002 0.25 3.5\n",
    }
    for speaker, take in product(("p301", "p302", "p303", "s7"), ("001", "002", "003")):
        if speaker != "p303":
            files[f"txt/{speaker}/{speaker}_{take}.txt"] = said(speaker + take) + "\n"
        for microphone in ("mic1",) if speaker == "p302" else ("mic1", "mic2"):
            files[f"wav48_trimmed/{speaker}/{speaker}_{take}_{microphone}.flac"] = ""
    return {f"Corpus-0.92/{name}": content for name, content in files.items()}


def test_each_microphone_gets_the_text_and_a_speaker_with_none_is_reported(project):
    files = two_microphones()
    assert "Corpus-0.92" not in str(yaml.safe_load(init(project, files)))
    expected = []
    for clip in (name for name in files if name.endswith(".flac")):
        speaker, take, microphone = clip.removesuffix(".flac").rpartition("/")[2].split("_")
        expected.append((clip, None if speaker == "p303" else said(speaker + take), speaker, microphone))
    assert published(project, "audio_path", "transcription", "speaker_id", "variant") == in_order(expected)
    assert project.problems("kind", "column") == [("unresolved_path", "transcription")] * 6


def test_each_microphones_row_gets_its_speakers_age(project):
    init(project, two_microphones())
    assert set(published(project, "speaker_id", "age")) == {("p301", 41), ("p302", 19), ("p303", 30), ("s7", 25)}


def test_a_speaker_table_laid_out_with_spaces_is_joined(project):
    files = two_microphones()
    clips = [name for name in files if name.endswith("mic1.flac")]
    index = "".join(f"{clip.partition('/')[2]},{clip.split('/')[2]},Said in {clip}.\n" for clip in clips)
    kept = {name: content for name, content in files.items() if name in clips or "speaker-info" in name}
    init(project, kept | {"Corpus-0.92/list.csv": "file,speaker,text\n" + index})
    assert set(published(project, "speaker_id", "age", "gender", "accents", "region_comments")) == {
        ("p301", 41, "F", "Welsh", "Mid  Glamorgan"),
        ("p302", 19, "M", "Irish", "Cork (one microphone)"),
        ("p303", 30, "M", "Irish", "Sligo"),
        ("s7", 25, "F", "Manx", None),
    }


@pytest.mark.parametrize("chapters", [1, 20])
@pytest.mark.parametrize("kept", [(".tsv", ".txt"), (".tsv",), (".txt",)])
def test_subsets_are_splits_and_chapters_are_not(project, chapters, kept):
    files, expected = {}, []
    readers = [("train-clean-100", "19"), ("train-clean-100", "26"), ("dev-clean", "84"), ("test-other", "367")]
    for (subset, speaker), chapter in product(readers, range(500, 500 + chapters)):
        folder = f"Books/{subset}/{speaker}/{chapter}/"
        names = [f"{speaker}_{chapter}_00000{n}_000001" for n in range(3)]
        rows = [f"{name}\t{said(name)}\t{said(name)}" for name in names]
        files[f"{folder}{speaker}_{chapter}.trans.tsv"] = "\n".join(rows) + "\n"
        rows.append(f"{speaker}_{chapter}_000009_000001\tLeft out.\tLeft out.")
        book = "".join(f"{row}\ttrue\t{n * 9}.5\t{n * 9 + 8}.0\t12.5\n" for n, row in enumerate(rows))
        files[f"{folder}{speaker}_{chapter}.book.tsv"] = book
        for name in names:
            files |= {f"{folder}{name}.{form}.txt": said(name) for form in ("original", "normalized")}
            files[f"{folder}{name}.wav"] = ""
            expected.append((f"{folder}{name}.wav", said(name), speaker, subset))
    schema = init(project, {name: it for name, it in files.items() if name.endswith((".wav", *kept))})
    assert published(project, "audio_path", "transcription", "speaker_id", "split") == in_order(expected)
    assert "start_time" not in schema


def test_split_folders_with_the_speaker_inside_each_id(project):
    chapters = [f"  {who}  |  {'MF'[who % 2]}  | {n}.5 | Chapter {n}\n" for who in range(11, 15) for n in range(3)]
    files = {"books/metainfo.txt": " SPEAKER | GENDER | MINUTES | CHAPTER\n" + "".join(chapters)}
    expected = []
    for split, speakers in {"train": ("11", "12"), "dev": ("13",), "test": ("14",)}.items():
        names = [f"{speaker}_70_00000{n}" for speaker in speakers for n in range(4)]
        files[f"books/{split}/transcripts.txt"] = "".join(f"{name}\t{said(name)}\n" for name in names)
        spans = [f"{name}\thttp://example.org/a.mp3\t{n}0.5\t{n}9.5\n" for n, name in enumerate(names)]
        files[f"books/{split}/segments.txt"] = "".join(spans)
        for name in names:
            files[clip := f"books/{split}/audio/{name[:2]}/70/{name}.opus"] = ""
            expected.append((clip, said(name), name[:2], split))
    files["books/train/limited_supervision/1hr/0/handles.txt"] = "11_70_000000\n11_70_000001\n"
    init(project, files)
    assert published(project, "audio_path", "transcription", "speaker_id", "split") == in_order(expected)
    assert set(published(project, "speaker_id", "gender")) == {("11", "F"), ("12", "M"), ("13", "F"), ("14", "M")}
    assert project.problems() == []


@pytest.mark.parametrize("languages", [["tw_gh"], ["tw_gh", "cmn_hans_cn", "es_419"]])
def test_headerless_splits_with_a_folder_of_audio_each(project, languages):
    files, expected = {}, []
    for language, split in product(languages, ("train", "dev", "test")):
        rows = []
        for n in range(4):
            text = said(f"{language} {split} {n}")
            letters = " ".join(text.lower().replace(" ", "|")) + " |"
            rows.append(f"{n // 2}\t99{n}.wav\t{text}\t{text.lower()[:-1]}\t{letters}\t{16000 + n}\tFEMALE\n")
            files[clip := f"data/{language}/audio/{split}/99{n}.wav"] = tone(0.1)
            expected.append((clip, text, split))
        files[f"data/{language}/{split}.tsv"] = "".join(rows)
    schema = init(project, files)
    assert published(project, "audio_path", "transcription", "split") == in_order(expected)
    assert "start_time" not in schema
    assert ("  language:" in schema) == (len(languages) > 1)


def prompts_with_sample_numbers():
    files = {"CD/DOC/PROMPTS.TXT": "; prompts\nThe tide is out. (sa1)\n", "CD/README.DOC": "A corpus."}
    for folder, name in product(("TRAIN/DR1/FAB0", "TRAIN/DR2/MCD0", "TEST/DR1/MEF0"), ("SA1", "SA2", "SX31")):
        stem = f"CD/{folder}/{name}"
        files |= {f"{stem}.WAV": "", f"{stem}.TXT": f"0 46797 {said(stem)}\n"}
        files |= {f"{stem}.PHN": "0 3050 h#\n3050 4559 dh\n", f"{stem}.WRD": "3050 5723 this\n5723 9000 is\n"}
    return files


def test_sample_numbers_are_not_text(project):
    files = prompts_with_sample_numbers()
    init(project, files)
    clips = [name for name in files if name.endswith(".WAV")]
    expected = [(clip, said(clip[:-4]), clip.split("/")[3], clip.split("/")[1], 46797) for clip in clips]
    assert published(project, "audio_path", "transcription", "speaker_id", "split", "end_sample") == in_order(expected)
    assert set(published(project, "phn")) == {("0 3050 h#\n3050 4559 dh",)}


def test_a_speaker_table_whose_ids_lack_the_first_letter(project):
    table = "; Who spoke\n;\n;ID  Sex DR Ht  Edu Comments\n;--- ---\n"
    table += "AB0  F  1  5'2\" BS\nCD0  M  2  6'0\" HS  HAS A COLD\nEF0  M  1  5'9\" MS\n"
    init(project, prompts_with_sample_numbers() | {"CD/DOC/SPKRINFO.TXT": table})
    expected = {("FAB0", "F", 1), ("MCD0", "M", 2), ("MEF0", "M", 1)}
    assert set(published(project, "speaker_id", "gender", "dr")) == expected


def test_readers_are_joined_and_chapters_with_the_same_numbers_are_not(project):
    files = {
        "SPEAKERS.txt": "; Readers\n;ID |SEX| MINUTES | NAME\n19  | F | 25.5 | Ann Lee\n60  | M | 7.25 | |A|B\n",
        "CHAPTERS.txt": "; Chapters\n;ID | TITLE\n19  | The first\n60  | The second\n",
    }
    for who, n in product((19, 60), range(3)):
        files |= {f"dev/{who}/{who}_{n}.wav": "", f"dev/{who}/{who}_{n}.txt": said(f"{who} {n}")}
    assert "title" not in init(project, files)
    expected = {("19", "F", 25.5, "Ann Lee"), ("60", "M", 7.25, "|A|B")}
    assert set(published(project, "speaker_id", "gender", "minutes", "name")) == expected


def test_a_missing_clip_is_not_covered_by_another_speakers(project):
    files = prompts_with_sample_numbers()
    del files["CD/TRAIN/DR1/FAB0/SA1.WAV"], files["CD/TRAIN/DR2/MCD0/SA1.WAV"]
    init(project, files)
    project.ingest()
    assert sorted(project.problems("file")) == [("CD/TRAIN/DR1/FAB0/SA1.TXT",), ("CD/TRAIN/DR2/MCD0/SA1.TXT",)]


def voice_release(locales):
    files, expected = {}, []
    for locale in locales:
        home = f"corpus-22.0/{locale}/"
        names = [f"voice_{locale}_{n}.mp3" for n in range(7)]
        buckets = {"train": names[:3], "dev": [], "test": names[3:5], "validated": names[:6], "other": names[6:]}
        for bucket, clips in buckets.items():
            rows = [f"f{len(bucket)}0a\t{clip}\t{said(clip)}\t2\t{locale}\n" for clip in clips]
            files[f"{home}{bucket}.tsv"] = "client_id\tpath\tsentence\tup_votes\tlocale\n" + "".join(rows)
            expected += [(f"{home}clips/{clip}", said(clip), bucket, 1000 + names.index(clip)) for clip in clips]
        files |= {f"{home}clips/{clip}": "" for clip in names}
        durations = [f"{clip}\t{1000 + n}\n" for n, clip in enumerate(names)]
        files[f"{home}clip_durations.tsv"] = "clip\tduration[ms]\n" + "".join(durations)
        sentences = "".join(f"e{n}\t{line}\t{locale}\n" for n, line in enumerate(LINES))
        files[f"{home}reported.tsv"] = "sentence_id\tsentence\tlocale\n" + sentences
        files[f"{home}validated_sentences.tsv"] = "sentence_id\tsentence\tsource\n" + sentences
    return files, expected


@pytest.mark.parametrize("locales", [["tw"], ["tw", "ur", "sv-SE"], [a + b for a in "abcd" for b in "efgh"]])
def test_a_release_in_one_language_or_many(project, locales):
    files, expected = voice_release(locales)
    text = init(project, files)
    assert published(project, "audio_path", "transcription", "split", "duration_ms") == in_order(expected)
    assert project.problems() == []
    assert "reported.tsv" in text
    assert "corpus-22.0" not in str(yaml.safe_load(text))
    assert yaml.safe_load(text).get("language") == ("tw" if len(locales) == 1 else None)


def test_many_languages_make_a_column(project):
    init(project, voice_release(["tw", "ur"])[0])
    assert set(published(project, "locale", "language")) == {("tw", "tw"), ("ur", "ur")}


def test_an_index_whose_audio_is_absent(project):
    files, expected = voice_release(["tw", "ur"])
    text = init(project, {name: content for name, content in files.items() if name.endswith(".tsv")})
    expected = [(clip.rpartition("/")[2], sentence, split) for clip, sentence, split, _ in expected]
    assert published(project, "audio_name", "transcription", "split") == in_order(expected)
    assert "no audio here" in text
    write(project.root, files)
    assert published(project, "audio_path") == in_order((clip,) for clip, *_ in voice_release(["tw", "ur"])[1])


@pytest.mark.parametrize("described_by", ["index", "ids", "text", "json"])
def test_a_folder_to_each_clip(project, described_by):
    folders = [f"clips/u{n:03}" for n in range(60)]
    files = {
        "index": {"m.tsv": "file\ttext\n" + "".join(f"{it}/audio.wav\t{said(it)}\n" for it in folders)},
        "ids": {"m.tsv": "id\ttext\n" + "".join(f"{it[6:]}\t{said(it)}\n" for it in folders)},
        "text": {f"{it}/text.txt": said(it) for it in folders},
        "json": {f"{it}/meta.json": {"file": "audio.wav", "text": said(it)} for it in folders},
    }[described_by]
    init(project, files | {f"{it}/audio.wav": "" for it in folders})
    assert published(project, "audio_path", "transcription") == [(f"{it}/audio.wav", said(it)) for it in folders]


@pytest.mark.parametrize("languages", [["tw_gh"], ["tw_gh", "yo_ng"]])
def test_audio_in_inner_archives(project, languages):
    files = {}
    for language, split in product(languages, ("train", "dev")):
        texts = {f"{n}.wav": said(f"{language} {split} {n}") for n in range(3)}
        files[f"v1/{language}/{split}.tsv"] = "".join(f"{clip}\t{text}\n" for clip, text in texts.items())
        files[f"v1/{language}/audio/{split}.zip"] = zipped({f"{split}/{clip}": text for clip, text in texts.items()})
    schema = init(project, files)
    rows = published(project, "audio_path", "transcription")
    assert len(rows) == 6 * len(languages)
    assert [Path(clip).read_text() for clip, _ in rows] == [text for _, text in rows]
    assert "v1" not in schema
    assert "not used" not in schema


@pytest.mark.parametrize("archive", [zipped({"more.txt": "Other words.\n"}), b"damaged"], ids=["text", "damaged"])
def test_an_archive_with_no_audio_stays_shut(project, archive):
    assert "extract_files" not in init(project, {"lines.txt": "\n".join(LINES), "old.zip": archive})
    assert published(project, "text") == in_order((line,) for line in LINES)


@pytest.mark.parametrize("second", ["test", "train"])
def test_splits_in_two_formats_are_one_dataset_and_a_split_saved_twice_is_read_once(project, second):
    rows = [(f"wav/{n}.wav", f"Clip number {n} says this.", "train" if n < 4 else second) for n in range(7)]
    files = {clip: "" for clip, _, _ in rows}
    for split, suffix, mark in (("train", "csv", ","), (second, "tsv", "\t")):
        lines = [f"{clip}{mark}{text}\n" for clip, text, its_split in rows if its_split == split]
        files[f"{split}.{suffix}"] = f"file{mark}text\n" + "".join(lines)
    init(project, files)
    assert published(project, "audio_path", "transcription") == [row[:2] for row in rows]


def test_bare_ids_without_their_audio_are_said_to_be_taken_for_text(project):
    index = "".join(f"LJ001-000{n}|{line}|{line}\n" for n, line in enumerate(LINES))
    assert "taken for a text corpus" in init(project, {"metadata.csv": index})


def test_a_folder_of_books_is_no_language(project):
    files = {}
    for home in ("en_US/by_book/female/ann/ozma", "en_US/by_book/mix/poems"):
        files[f"{home}/metadata.csv"] = "".join(f"c{n}|{said(home)} {n}\n" for n in range(3))
        files |= {f"{home}/wavs/c{n}.wav": "" for n in range(3)}
    assert "language" not in init(project, files)


def test_audio_as_lists_of_numbers_is_refused_by_name(project):
    audio = [{"array": [0.5, 0.25], "sampling_rate": 8000, "path": "a.wav"}] * len(LINES)
    project.root.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"audio": audio, "text": LINES}), project.root / "train.parquet")
    assert "lists of numbers" in project.run("init", project.root, status=1).stderr


def test_a_column_called_audio_path_with_no_audio_is_kept_as_text(project):
    init(project, {"m.tsv": "audio_path\ttext\n" + "".join(f"c{n}\t{line}\n" for n, line in enumerate(LINES))})
    assert published(project, "audio_name", "text") == [(f"c{n}", line) for n, line in enumerate(LINES)]


def test_a_lone_table_with_no_text(project):
    init(project, {"data.csv": "a,b\n1,x\n"})
    assert published(project, "a", "b") == [(1, "x")]


def test_one_list_for_several_splits_is_said_not_to_be_split(project):
    files = {f"wav/{split}/S1/{split}{n}.wav": "" for split, n in product(("train", "test"), range(3))}
    lines = [f"{Path(clip).stem} {said(clip)}\n" for clip in files]
    assert "its rows are not split" in init(project, files | {"transcript/all.txt": "".join(lines)})
