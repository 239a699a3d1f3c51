"""A row's audio as a file that any web browser plays: the clip itself where that will do, and otherwise a WAV."""

import os
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

from pipeline.audio.cutting import SEEKS_EXACTLY, Cut, cut
from pipeline.audio.measure import measure
from pipeline.audio.sound import BadAudio, Sound
from pipeline.audio.writing import MAX_WAV_BYTES

_PLAYED_AS_IT_IS = {
    ("MP3", "MPEG_LAYER_III"): "audio/mpeg",
    ("FLAC", "PCM_16"): "audio/flac",
    ("WAV", "PCM_16"): "audio/wav",
}
_WAV_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_BLOCK_BYTES = 1 << 18
_KEPT_BYTES = 2 << 30


class Playable(NamedTuple):
    media_type: str
    size: int
    read: Callable[[int, int], Iterator[bytes]]
    """Gives the bytes from a start up to a stop."""


class DecodedRecordings:
    """Those that were decoded whole, because a seek in them lands only nearby. The latest are kept."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()

    def open(self, name: str, file: BinaryIO, sound: Sound) -> BinaryIO:
        """`name` is the same only for the same recording."""
        target = self._folder / f"{name}.wav"
        with self._lock:
            if not target.exists():
                self._make_room()
                draft = self._folder / "draft"
                cut(file, sound, [Cut(0, sound.samples or 0, draft)])
                draft.rename(target)
            target.touch()
            return open(target, "rb")

    def _make_room(self) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept_bytes = 0
        for file in sorted(self._folder.iterdir(), key=os.path.getmtime, reverse=True):
            kept_bytes += file.stat().st_size
            if kept_bytes > _KEPT_BYTES:
                file.unlink()


def measured(file: BinaryIO) -> Sound:
    """Raises `BadAudio`, so that nothing but audio is ever given out."""
    sound = measure(file, decode=False)
    if sound.error:
        raise BadAudio(sound.error)
    return sound


def playable(file: BinaryIO, sound: Sound, first: int, stop: int, converted: Callable[[], BinaryIO]) -> Playable:
    """The samples from `first` up to `stop`. `converted` opens the whole recording as a WAV."""
    if first >= stop:
        raise BadAudio("the segment is shorter than one sample")
    container, encoding = _format_of(file, sound)
    is_whole = (first, stop) == (0, sound.samples)
    if is_whole and (media_type := _PLAYED_AS_IT_IS.get((container, encoding))):
        return Playable(media_type, file.seek(0, os.SEEK_END), lambda start, end: _bytes_of(file, start, end))
    return _as_wav(file if encoding in SEEKS_EXACTLY else converted(), sound, first, stop)


def _format_of(file: BinaryIO, sound: Sound) -> tuple[str, str]:
    if sound.is_plain:
        file.seek(0)
        with suppress(soundfile.SoundFileError), soundfile.SoundFile(file, "r") as reader:
            if reader.endian != "BIG":
                return reader.format, reader.subtype
    return "", ""


def _bytes_of(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    file.seek(start)
    for at in range(start, stop, _BLOCK_BYTES):
        yield file.read(min(_BLOCK_BYTES, stop - at))


def _as_wav(file: BinaryIO, sound: Sound, first: int, stop: int) -> Playable:
    """It is never stored: each range of its bytes is made from the samples that lie there."""
    rate, channels = sound.sample_rate or 0, sound.channels or 0
    frame_bytes = 2 * channels
    data_bytes = (stop - first) * frame_bytes
    if data_bytes > MAX_WAV_BYTES:
        raise BadAudio("too long for a web browser to play")
    description = (b"fmt ", 16, 1, channels, rate, rate * frame_bytes, frame_bytes, 16)
    header = _WAV_HEADER.pack(b"RIFF", _WAV_HEADER.size - 8 + data_bytes, b"WAVE", *description, b"data", data_bytes)

    def read(start: int, end: int) -> Iterator[bytes]:
        yield header[start:end]
        start, end = max(start - len(header), 0), end - len(header)
        file.seek(0)
        with soundfile.SoundFile(file, "r") as reader:
            for at in range(start, end, _BLOCK_BYTES):
                frame, skipped = divmod(at, frame_bytes)
                count = min(_BLOCK_BYTES, end - at)
                reader.seek(first + frame)
                samples = np.nan_to_num(reader.read(count // frame_bytes + 2, "float32"))
                integers = (samples.clip(-1, 32767 / 32768) * 32768).round().astype("<i2")
                yield integers.tobytes()[skipped : skipped + count]

    return Playable("audio/wav", len(header) + data_bytes, read)
