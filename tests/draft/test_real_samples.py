"""The right drafter wins on each real sample, and its draft is ingested with no hand edit."""

import os
import shutil

import pytest
import yaml

import pipeline
from tests.support import SHARED, needs_shared

pytestmark = [needs_shared, pytest.mark.filterwarnings("ignore::pipeline.DataLoadWarning")]

# The rows that each sample's own note gives, and how many of them have audio.
SAMPLES = {
    "formats/elan": (16, 16),
    "formats/kaldi-plain": (2, 2),
    "formats/kaldi-segments": (38, 0),
    "formats/librispeech": (26, 26),
    "formats/stm": (13, 13),
    "formats/textgrid-two-speakers": (7, 7),
    "formats/textgrid-words": (4, 4),
    "real/cv18-ur": (1222, 0),
    "real/cv22-tw": (497, 497),
    "real/cv6-ar": (1712, 0),
    "real/ljspeech": (1802, 0),
    "real/ohf-kathleen": (8, 8),
}


def drafted_table(project, sample):
    shutil.copytree(SHARED / sample, project.root, ignore=shutil.ignore_patterns("schema.yaml", "SOURCE"))
    project.run("init", project.root, "--write")
    project.ingest()
    return pipeline.read("set", project.out)


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_sample_gives_its_true_rows(project, sample):
    rows, with_audio = SAMPLES[sample]
    table = drafted_table(project, sample)
    assert table["transcription" if "transcription" in table else "text"].count() == rows
    assert len(table) == rows
    clips = table["audio_path"].dropna() if "audio_path" in table else []
    assert sum(map(os.path.isfile, clips)) == with_audio


def test_subtitles_in_several_languages(project):
    table = drafted_table(project, "formats/webvtt")
    assert (table["file"] == "captions.en").sum() == 78


@pytest.mark.parametrize(("sample", "language"), [("real/cv18-ur", "ur"), ("real/cv22-tw", "tw")])
def test_the_language_is_filled_in(project, sample, language):
    assert yaml.safe_load(project.run("init", SHARED / sample).stdout)["language"] == language
