"""Cuts stretches out of a recording, as WAV files at its own rate, channels and depth."""

import tempfile
from collections.abc import Iterator, Sequence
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
    # Beside the targets, because the system's folder for such files may be in memory.
    with tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=str(cuts[0].target.parent)) as spool:
        decoded = _decode_into(spool, file, sound, start, stop)
        for it in cuts:
            _write(decoded, it)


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
