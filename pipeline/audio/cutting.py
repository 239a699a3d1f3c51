"""Cuts stretches out of a recording, each into a file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

from pipeline.audio.conversion import Change, Conversion
from pipeline.audio.decoding import Block, decode
from pipeline.audio.sound import BadAudio, Sound
from pipeline.audio.spool import Spool, Stretch, spool_beside
from pipeline.audio.writing import write

SEEKS_EXACTLY = ("PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")
"""The encodings, as libsndfile names them, in which a seek lands on its very sample."""
_SEEK_TOLERANCE = 0.005  # Of full scale. A lossy decoder that starts anew gives nearly the same samples.
_AS_IT_IS = Conversion()


class Cut(NamedTuple):
    start: int
    stop: int
    """In samples."""
    target: Path


def cut(file: BinaryIO, sound: Sound, cuts: Sequence[Cut], conversion: Conversion = _AS_IT_IS) -> list[Change]:
    """Decodes the recording once, whatever the order and overlap of the cuts. Returns the changes to all of them.

    Raises `BadAudio`, with nothing written, unless it decodes to just what `sound` says: after a lost frame, every
    cut would be in the wrong place.
    """
    start, stop = min(it.start for it in cuts), max(it.stop for it in cuts)
    if start < 0 or stop > (sound.samples or 0) or any(it.start >= it.stop for it in cuts):
        raise BadAudio("a cut is empty, or lies outside the recording")
    changes = []
    with spool_beside(cuts[0].target) as spool:
        like = _decode_into(spool, file, sound, start, stop)
        for it in cuts:
            stretch = Stretch(spool, it.start - start, it.stop - start)
            changes += write(stretch, like.sample_rate, like.encoding, conversion, it.target)
    return changes


def is_16_bit_wav(file: BinaryIO) -> bool:
    """For a plain recording."""
    file.seek(0)
    with soundfile.SoundFile(file, "r") as reader:
        return (reader.format, reader.subtype) == ("WAV", "PCM_16") and reader.endian != "BIG"


def convert_if_seeks_miss(file: BinaryIO, sound: Sound, starts: Sequence[int], target: Path) -> bool:
    """Tries a trainer's seeks in a plain recording. If one misses, writes all of it to `target` and returns True.

    After a seek, libsndfile garbles up to 0.3 s of an MP3 of low bit rate, and in Vorbis it may land elsewhere.
    """
    file.seek(0)
    with soundfile.SoundFile(file, "r") as reader:
        if reader.subtype in SEEKS_EXACTLY:
            return False
    with spool_beside(target) as spool:
        like = _decode_into(spool, file, sound, 0, sound.samples or 0)
        if _seeks_land(file, spool, starts):
            return False
        write(Stretch(spool, 0, spool.length), like.sample_rate, like.encoding, _AS_IT_IS, target)
        return True


def _decode_into(spool: Spool, file: BinaryIO, sound: Sound, start: int, stop: int) -> Block:
    """Returns a block, for its rate and encoding."""
    position = 0
    for block in decode(file, sound.is_plain):
        if (block.sample_rate, block.samples.shape[1]) != (sound.sample_rate, sound.channels):
            raise BadAudio("its sample rate or its channels are not those that were measured")
        if block.encoding in ("FLOAT", "DOUBLE") and not np.isfinite(block.samples).all():
            raise BadAudio("it has samples that are not numbers")
        spool.append(block.samples[max(start - position, 0) : max(stop - position, 0)])
        position += len(block.samples)
    if position != sound.samples:
        raise BadAudio(f"it decodes to {position:,} samples, not {sound.samples:,}")
    return block


def _seeks_land(file: BinaryIO, decoded: Spool, starts: Sequence[int]) -> bool:
    file.seek(0)
    try:
        with _without_stderr(), soundfile.SoundFile(file, "r") as reader:
            for start in sorted(starts, reverse=True):  # Going forward, it might read on instead of seeking.
                expected = decoded.read(start, min(start + reader.samplerate // 2, decoded.length))
                reader.seek(start)
                found = reader.read(len(expected), expected.dtype.name, always_2d=True)
                if found.shape != expected.shape or not np.allclose(found, expected, rtol=0, atol=_SEEK_TOLERANCE):
                    return False
    except soundfile.SoundFileError:
        return False
    return True


@contextmanager
def _without_stderr() -> Iterator[None]:
    """The MP3 decoder prints an error for each frame that a seek garbles, and libsndfile cannot turn that off."""
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
