import json

import pytest

import pipeline
from benchmarks.annotated import docx, eaf, paragraph, pdf, subtitles, textgrid
from tests.support import SHARED, needs_shared, tone, write

SENTENCES = [(0, 2, "good morning all"), (3, 5, "how are you")]
WORDS = [(0, 0.5, "good"), (0.5, 1.5, "morning"), (1.5, 2, "all"), (3, 3.5, "how"), (3.5, 4, "are"), (4, 5, "you")]
ENGLISH = [(0, 2, "in other words"), (3, 5, "and other words")]
TEXTS = ["good morning all", "how are you"]


def drafted(project, files=None, root=None):
    write(project.root, files or {})
    project.root = root or project.root
    project.schema.write_text(project.run("init", project.root).stdout)
    return pipeline.read(project.ingest().dataset_id, project.out)


@pytest.mark.parametrize("names", [("words", "said", "translation"), ("t1", "t2", "t3")])
def test_only_the_tier_of_sentences_is_drafted(project, names):
    grid = textgrid(dict(zip(names, [WORDS, SENTENCES, ENGLISH], strict=True)))
    assert list(drafted(project, {"a.TextGrid": grid, "a.wav": tone()}).transcription) == TEXTS


def test_a_speaker_who_says_little_is_not_taken_for_words(project):
    grid = textgrid({"anna": SENTENCES, "bert": [(1, 1.3, "mhm"), (4, 4.4, "yes")]})
    assert list(drafted(project, {"a.TextGrid": grid, "a.wav": tone()}).speaker_id) == ["anna", "anna", "bert", "bert"]


def test_an_elan_transcription_may_hang_from_a_tier_of_ids(project):
    tiers = {
        'TIER_ID="r@A" PARTICIPANT="A"': [(0, 2000, "s.001"), (3000, 5000, "s.002")],
        'TIER_ID="twi@A" PARENT_REF="r@A"': [(1, TEXTS[0]), (2, TEXTS[1])],
        'TIER_ID="eng@A" PARENT_REF="twi@A"': [(3, "in other words"), (4, "and other words")],
    }
    assert list(drafted(project, {"a.eaf": eaf(tiers), "a.wav": tone()}).transcription) == TEXTS


def test_one_language_is_drafted_for_a_recording_and_folders_give_splits(project):
    files = {"dev/a.de.srt": subtitles(ENGLISH, "srt"), "dev/a.en.srt": subtitles(SENTENCES, "srt"), "dev/a.mp4": ""}
    table = drafted(project, files)
    assert list(table.transcription) == TEXTS
    assert set(table.split) == {"dev"}


def test_documents_of_both_kinds_make_one_table(project):
    table = drafted(project, {"a.docx": docx(paragraph("one")), "b.pdf": pdf([["two"]]), "README.md": "About"})
    assert list(table.text) == ["one", "two"]


def test_a_translation_memory_is_drafted_by_language(project):
    unit = '<tu><tuv xml:lang="en"><seg>Hi</seg></tuv><tuv xml:lang="tw"><seg>Agoo</seg></tuv></tu>'
    table = drafted(project, {"a.tmx": f"<tmx><body>{unit}</body></tmx>"})
    assert table.to_dict("records") == [{"en": "Hi", "tw": "Agoo"}]


@needs_shared
@pytest.mark.parametrize(("name", "rows"), [("elan", 16), ("textgrid-two-speakers", 7), ("textgrid-words", 4)])
def test_a_real_sample_is_exported_with_its_stretches(project, name, rows):
    table = drafted(project, root=SHARED / "formats" / name)
    assert len(table) == rows
    project.run("export", name, "--format", "nemo", "--to", project.home / "to")
    lines = [line for path in project.home.glob("to/*.json*") for line in path.read_text().splitlines()]
    exported = [json.loads(line) for line in lines if '"audio_filepath"' in line]
    assert [row["duration"] for row in exported] == pytest.approx(list(table.end_time - table.start_time), abs=0.01)


@needs_shared
def test_real_captions_are_published_without_their_film(project):
    table = drafted(project, root=SHARED / "formats" / "webvtt")
    assert table.tier.value_counts().to_dict() == {"ar": 77, "en": 78, "ja": 77, "ru": 84, "sv": 81}


def test_subtitles_with_no_language_in_their_name_are_taken_for_the_original(project):
    files = {"a.srt": subtitles(SENTENCES, "srt"), "a.en.srt": subtitles(ENGLISH, "srt"), "a.mp4": ""}
    assert list(drafted(project, files).transcription) == TEXTS


def test_transcripts_win_over_their_aligned_words(project):
    files = {}
    for n, text in enumerate(TEXTS):
        files |= {f"corpus/{n}.wav": "", f"corpus/{n}.lab": text, f"aligned/{n}.TextGrid": textgrid({"words": WORDS})}
    assert drafted(project, files)["transcription"].tolist() == TEXTS
