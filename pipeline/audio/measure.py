"""Says what a decoder gives for a recording. Worker processes load this, so decoders are imported only when needed."""

import os
from typing import BinaryIO

from pipeline.audio.headers import measure_flac, measure_ogg, measure_wav
from pipeline.audio.mp3 import measure_mp3
from pipeline.audio.sound import BadAudio, Sound

__all__ = ["Sound", "measure", "stated_by_header"]

_MP3_MAGIC = (b"ID3", b"\xff")


def measure(file: BinaryIO, decode: bool) -> Sound:
    """Goes by the content of a seekable file. Without `decode`, a header is believed where it is exact.

    For a recording that cannot be used, only `error` is set. What reading the file raises is passed on.
    """
    try:
        return _measure(file, decode)
    except BadAudio as error:
        return Sound(error=str(error))


def stated_by_header(file: BinaryIO) -> Sound | None:
    """None unless the header is exact. Raises `BadAudio`."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    magic = file.read(12)
    stated = _from_header(file, magic, size)
    if not size or (stated and not stated.samples):
        raise BadAudio("holds no audio")
    return stated


def _measure(file: BinaryIO, decode: bool) -> Sound:
    stated = stated_by_header(file)
    if stated and not decode:
        return stated

    from pipeline.audio import listening

    file.seek(0)
    magic = file.read(12)
    if stated:
        heard = listening.confirm(file, stated)
    elif magic.startswith(_MP3_MAGIC):
        # libsndfile guesses the length of an irregular MP3, and prints complaints about it.
        heard = listening.listen(file, is_plain=False)
    else:
        heard = listening.compare_decoders(file)
    return heard if decode else heard._replace(is_silent=None, is_finite=None)


def _from_header(file: BinaryIO, magic: bytes, size: int) -> Sound | None:
    if magic.startswith(_MP3_MAGIC):
        return measure_mp3(file, size)
    if magic.startswith(b"RIFF") and magic.endswith(b"WAVE"):
        return measure_wav(file, size)
    if magic.startswith(b"fLaC"):
        return measure_flac(file, size)
    if magic.startswith(b"OggS"):
        return measure_ogg(file, size)
    return None
