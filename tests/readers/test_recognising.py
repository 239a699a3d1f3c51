import io

import pytest

from pipeline.readers.packages import PackageError, check_package
from pipeline.readers.recognising import recognise
from tests.packing import zipped

TEXTS = {
    "textgrid": 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\n',
    "eaf": '<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT AUTHOR="">\n',
    "tmx": '<?xml version="1.0"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n<tmx version="1.4">\n',
    "vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\nHello\n",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\nHello\n",
    "jsonl": '{"a": 1}\n{"a": 2}\n',
    "json": '[\n {"a": 1},\n {"a": 2}\n]\n',
    "festival": '( a_1 "Good morning." )\n( a_2 "Yes, you." )\n',
    "stm": ";; a comment\ntalk 1 ann 0.00 1.50 <o,f0,female> good morning\n",
    "tsv": "file\ttext\na.wav\tYes, you.\n",
    "pipe": "a_1|Yes, you.\na_2|No.\n",
    "csv": "file,text\na.wav,Good morning\n",
    "kaldi": "19-198-0001 GOOD MORNING\n19-198-0002 YES, YOU\n",
    "lines": "Good morning, Ann.\nYes, you.\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text_formats_are_known_by_their_first_lines(encoding, newline):
    found = [recognise(text.replace("\n", newline).encode(encoding), "file.txt") for text in TEXTS.values()]
    assert found == list(TEXTS)


def test_a_list_of_commands_is_no_table_of_pipes():
    assert recognise(b"a_1 flac -dc a_1.flac |\n", "wav.scp") == "kaldi"


def test_packages_are_known_by_their_members():
    assert recognise(zipped({"word/document.xml": ""}), "a.xlsx") == "docx"
    assert recognise(zipped({"xl/workbook.xml": ""}), "a.csv") == "xlsx"
    assert recognise(zipped({"a.wav": ""}), "a.zip") is None


def test_a_package_that_expands_like_a_bomb_is_refused():
    with pytest.raises(PackageError, match="like a bomb"):
        check_package(io.BytesIO(zipped({"a.xml": bytes(101_000_000)})))


def test_a_package_that_is_cut_short_is_refused():
    with pytest.raises(PackageError, match="cut short"):
        check_package(io.BytesIO(zipped({"a.xml": "text"})[:-9]))
