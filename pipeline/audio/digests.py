"""Digests that tell when two files are the same. Worker processes import this, so it imports little."""

from typing import BinaryIO

import xxhash

from pipeline.audio.mp3 import leading_tag_bytes

_BLOCK_BYTES = 1 << 20
_WINDOWS, _WINDOW_BYTES = 32, 1 << 13
_ID3V1_BYTES = 128
_LOSSLESS_MAGIC = (b"RIFF", b"RF64", b"riff", b"fLaC", b"FORM", b"caff", b".snd", b"NIST")


def file_digest(file: BinaryIO) -> int:
    file.seek(0)
    digest = xxhash.xxh3_64()
    while block := file.read(_BLOCK_BYTES):
        digest.update(block)
    return digest.intdigest()


def audio_digest(file: BinaryIO, size: int, sample_rate: int) -> int:
    """The same for copies of a clip, however an MP3, WAV or FLAC file is tagged.

    Long audio is known by its length and by evenly spread windows, so that it need not be read whole.
    """
    start, end = _audio_span(file, size)
    digest = xxhash.xxh3_64(b"%d %d" % (end - start, sample_rate))
    file.seek(start)
    if end - start <= _WINDOWS * _WINDOW_BYTES:
        digest.update(file.read(end - start))
    else:
        for window in range(_WINDOWS):
            file.seek(start + (end - start - _WINDOW_BYTES) * window // (_WINDOWS - 1))
            digest.update(file.read(_WINDOW_BYTES))
    return digest.intdigest()


def lossless_container(file: BinaryIO) -> int | None:
    magic = _read_at(file, 0, 4)
    return int.from_bytes(magic, "big") if magic in _LOSSLESS_MAGIC else None


def _audio_span(file: BinaryIO, size: int) -> tuple[int, int]:
    """Where the audio starts and ends, between the tags."""
    head = _read_at(file, 0, 10)
    if head.startswith(b"RIFF"):
        return _wave_data(file, size)
    start = _first_flac_frame(file, size) if head.startswith(b"fLaC") else leading_tag_bytes(head)
    end = size
    if size > _ID3V1_BYTES and _read_at(file, size - _ID3V1_BYTES, 3) == b"TAG":
        end -= _ID3V1_BYTES
    return (start, end) if start < end else (0, size)


def _wave_data(file: BinaryIO, size: int) -> tuple[int, int]:
    position = 12
    while position + 8 < size:
        header = _read_at(file, position, 8)
        length = int.from_bytes(header[4:], "little")
        position += 8
        if header.startswith(b"data"):  # A writer that could not seek leaves the length zero, or too great.
            return position, min(position + (length or size), size)
        position += length + length % 2
    return 0, size


def _first_flac_frame(file: BinaryIO, size: int) -> int:
    position, is_last_block = 4, False
    while not is_last_block and position + 4 < size:
        header = int.from_bytes(_read_at(file, position, 4), "big")
        is_last_block = bool(header >> 31)
        position += 4 + (header & 0xFFFFFF)
    return position


def _read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)
