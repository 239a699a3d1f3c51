"""Measures a recording by decoding all of it."""

from contextlib import suppress
from typing import BinaryIO

import numpy as np
import soundfile

from pipeline.audio.decoding import decode
from pipeline.audio.sound import BadAudio, Sound, Truncated

# One step of 16-bit audio, which is all that dither or a lossy codec makes of silence.
_SILENCE = 2**-15
_AGREEMENT_SECONDS = 0.1


def listen(file: BinaryIO, is_plain: bool) -> Sound:
    samples = 0
    is_silent = is_finite = True
    for block in decode(file, is_plain):
        samples += len(block.samples)
        is_float = block.samples.dtype.kind == "f"
        if is_float and is_finite:
            is_finite = bool(np.isfinite(block.samples).all())
        if is_silent:
            limit = _SILENCE if is_float else _SILENCE * (np.iinfo(block.samples.dtype).max + 1)
            is_silent = bool(np.ptp(block.samples.astype(np.float64), axis=0).max() <= 2 * limit)
    if not samples:
        raise BadAudio("holds no audio")
    return Sound(samples, block.sample_rate, block.samples.shape[1], is_plain, None, is_silent, is_finite)


def confirm(file: BinaryIO, stated: Sound) -> Sound:
    """Decodes a file whose header was exact, and so finds damage inside it."""
    heard = listen(file, stated.is_plain)
    if _seconds(heard) < _seconds(stated) - _AGREEMENT_SECONDS:
        raise Truncated(_seconds(heard), _seconds(stated))
    return heard


def compare_decoders(file: BinaryIO) -> Sound:
    """A file with no exact header is plain if libsndfile hears all that FFmpeg does."""
    heard = listen(file, is_plain=False)
    with suppress(BadAudio):
        plain = listen(file, is_plain=True)
        is_as_long = abs(_seconds(plain) - _seconds(heard)) <= _AGREEMENT_SECONDS
        if is_as_long and plain.channels == heard.channels and _seekable_samples(file) == plain.samples:
            return plain
    return heard


def _seekable_samples(file: BinaryIO) -> int:
    """A trainer seeks to each segment, which libsndfile cannot do in telephone codecs such as GSM."""
    file.seek(0)
    with soundfile.SoundFile(file, "r") as sound:
        return int(sound.frames) if sound.seekable() else 0


def _seconds(sound: Sound) -> float:
    return (sound.samples or 0) / (sound.sample_rate or 1)
