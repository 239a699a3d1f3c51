"""Cuts stretches out of a recording, as WAV files at its own rate, channels and depth."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from pipeline.audio.decoding import LOSSY, Block, decode
from pipeline.audio.sound import BadAudio, Sound

_MEMORY_BYTES = 32_000_000
_BLOCK_SAMPLES = 1 << 18
_MAX_WAV_BYTES = 2**32 - 2**16
_SEEKS_EXACTLY = ("PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_SEEK_TOLERANCE = 0.005  # Of full scale. A lossy decoder that starts anew gives nearly the same samples.


class Cut(NamedTuple):
    start: int
    stop: int
    """In samples."""
    target: Path


def cut(file: BinaryIO, sound: Sound, cuts: Sequence[Cut]) -> None:
    """Decodes the recording once, whatever the order and overlap of the cuts.

    Raises `BadAudio`, with nothing written, unless it decodes to just what `sound` says: after a lost frame, every
    cut would be in the wrong place.
    """
    start, stop = min(it.start for it in cuts), max(it.stop for it in cuts)
    if start < 0 or stop > (sound.samples or 0) or any(it.start >= it.stop for it in cuts):
        raise BadAudio("a cut is empty, or lies outside the recording")
    with _spool_beside(cuts[0].target) as spool:
        decoded = _decode_into(spool, file, sound, start, stop)
        for it in cuts:
            _write(decoded, it)


def convert_if_seeks_miss(file: BinaryIO, sound: Sound, starts: Sequence[int], target: Path) -> bool:
    """Tries a trainer's seeks in a plain recording. If one misses, writes all of it to `target` and returns True.

    After a seek, libsndfile garbles up to 0.3 s of an MP3 of low bit rate, and in Vorbis it may land elsewhere.
    """
    file.seek(0)
    with soundfile.SoundFile(file, "r") as reader:
        if reader.subtype in _SEEKS_EXACTLY:
            return False
    whole = Cut(0, sound.samples or 0, target)
    with _spool_beside(target) as spool:
        decoded = _decode_into(spool, file, sound, whole.start, whole.stop)
        if _seeks_land(file, decoded, starts, whole.stop):
            return False
        _write(decoded, whole)
        return True


def _spool_beside(target: Path) -> IO[bytes]:
    """Not in the system's folder for such files, which may be in memory."""
    return tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=str(target.parent))


class _Decoded(NamedTuple):
    spool: IO[bytes]
    """The raw samples from `start` on."""
    start: int
    like: Block
    """Any block, for its rate, channels and encoding."""

    @property
    def bytes_a_sample(self) -> int:
        return int(self.like.samples.itemsize * self.like.samples.shape[1])

    def blocks(self, start: int, stop: int) -> Iterator[NDArray[Any]]:
        self.spool.seek((start - self.start) * self.bytes_a_sample)
        for at in range(start, stop, _BLOCK_SAMPLES):
            count = min(_BLOCK_SAMPLES, stop - at)
            raw = self.spool.read(count * self.bytes_a_sample)
            yield np.frombuffer(raw, self.like.samples.dtype).reshape(count, self.like.samples.shape[1])


def _decode_into(spool: IO[bytes], file: BinaryIO, sound: Sound, start: int, stop: int) -> _Decoded:
    position = 0
    for block in decode(file, sound.is_plain):
        if (block.sample_rate, block.samples.shape[1]) != (sound.sample_rate, sound.channels):
            raise BadAudio("its sample rate or its channels are not those that were measured")
        spool.write(block.samples[max(start - position, 0) : max(stop - position, 0)].tobytes())
        position += len(block.samples)
    if position != sound.samples:
        raise BadAudio(f"it decodes to {position:,} samples, not {sound.samples:,}")
    return _Decoded(spool, start, block)


def _seeks_land(file: BinaryIO, decoded: _Decoded, starts: Sequence[int], samples: int) -> bool:
    file.seek(0)
    try:
        with _without_stderr(), soundfile.SoundFile(file, "r") as reader:
            for start in sorted(starts, reverse=True):  # Going forward, it might read on instead of seeking.
                expected = next(decoded.blocks(start, min(start + reader.samplerate // 2, samples)))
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


def _write(decoded: _Decoded, cut: Cut) -> None:
    encoding = decoded.like.encoding
    if encoding == LOSSY:
        # A lossy decoder overshoots in loud passages, which integers would clip.
        peak = max(np.abs(samples).max() for samples in decoded.blocks(cut.start, cut.stop))
        encoding = "PCM_16" if peak <= 1 else "FLOAT"
    container = "WAV" if (cut.stop - cut.start) * decoded.bytes_a_sample < _MAX_WAV_BYTES else "RF64"
    rate, channels = decoded.like.sample_rate, decoded.like.samples.shape[1]
    # Given a descriptor, soundfile cannot trip over the name's encoding.
    with (
        open(cut.target, "wb") as target,
        soundfile.SoundFile(target.fileno(), "w", rate, channels, encoding, format=container, closefd=False) as wav,
    ):
        for samples in decoded.blocks(cut.start, cut.stop):
            wav.write(samples)
