"""A Kaldi data folder for each split: wav.scp, reco2dur, segments, text, utt2spk and spk2utt."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from pipeline.export.alterations import Alterations
from pipeline.export.plan import Plan, Utterance
from pipeline.support.places import Place

# Kaldi wants one order by utterance and by speaker. That holds if an utterance's id starts with its speaker's, and
# goes on with a character that sorts before any in a speaker's.
_AFTER_SPEAKER = "+"
_NO_SPEAKER = "no=speaker"  # No name is escaped to this.
_PLAIN_ID = re.compile(r"[\w,./:@-]+")
_FILES = {
    "wav.scp": "select id || ' ' || path from recordings order by id",
    "reco2dur": "select id || ' ' || seconds from recordings order by id",
    "segments": "select id || ' ' || segment from utterances order by id",
    "text": "select rtrim(id || ' ' || text) from utterances order by id",
    "utt2spk": "select id || ' ' || speaker from utterances order by id",
}


def write_kaldi(plan: Plan, staging: Path, split: str, audio: Place, alterations: Alterations) -> list[str]:
    """SQLite sorts on disk, and by bytes, as Kaldi's `LC_ALL=C sort` does."""
    folder = staging / split
    folder.mkdir(exist_ok=True)
    with closing(sqlite3.connect(plan.file.with_suffix(".sqlite"))) as tables:
        tables.execute("pragma journal_mode = off")
        tables.execute("pragma cache_size = -100000")
        tables.execute("create table recordings (id primary key, path, seconds) without rowid")
        tables.execute("create table utterances (id primary key, speaker, segment, text) without rowid")
        for number, row in enumerate(plan.utterances()):
            recording = _as_id(row.recording_id)
            seconds = row.samples / row.sample_rate
            tables.execute(
                "insert or ignore into recordings values (?,?,?)", (recording, row.path_in(audio), _time(seconds))
            )
            utterance, speaker = _ids(row, f"{split}-{number:08}", alterations)
            start = row.offset or 0
            segment = f"{recording} {_time(start)} {_time(min(start + row.duration, seconds))}"
            words = _words(row, alterations)
            tables.execute("insert into utterances values (?,?,?,?)", (utterance, speaker, segment, words))
        for name, query in _FILES.items():
            _write(folder / name, (f"{line}\n" for (line,) in tables.execute(query)))
        _write(folder / "spk2utt", _by_speaker(tables.execute("select speaker, id from utterances order by id")))
    return [f"{split}/{name}" for name in (*_FILES, "spk2utt")]


def _ids(row: Utterance, key: str, alterations: Alterations) -> tuple[str, str]:
    """Of the utterance and its speaker. As is usual in Kaldi, an utterance with no speaker is its own."""
    if not row.speaker:
        utterance = f"{_NO_SPEAKER}{_AFTER_SPEAKER}{key}"
        return utterance, utterance
    speaker = _as_id(row.speaker)
    if speaker != row.speaker:
        alterations.add("speaker_escaped", row.speaker)
    return f"{speaker}{_AFTER_SPEAKER}{key}", speaker


def _as_id(name: str) -> str:
    """`Ann Lee` gives `Ann=20Lee`. No two names give one id."""
    if _PLAIN_ID.fullmatch(name):
        return name
    return "".join(map(_escaped, name))


def _escaped(character: str) -> str:
    if character.isprintable() and character > _AFTER_SPEAKER and character != "=":
        return character
    return "".join(f"={byte:02X}" for byte in character.encode())


def _words(row: Utterance, alterations: Alterations) -> str:
    words = " ".join((row.text or "").split())
    if row.text and words != row.text:
        alterations.add("text_respaced", row.text)
    return words


def _time(seconds: float) -> str:
    """Finer than a sample, and never with an exponent."""
    return f"{seconds:.8f}".rstrip("0").rstrip(".")


def _by_speaker(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    for speaker, own in groupby(pairs, itemgetter(0)):
        yield speaker
        for _, utterance in own:
            yield f" {utterance}"
        yield "\n"


def _write(path: Path, pieces: Iterable[str]) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(pieces)
