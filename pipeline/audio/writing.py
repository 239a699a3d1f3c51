"""Writes a stretch of decoded sound as a file: mixed down, resampled, and in an encoding that does not clip it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from pipeline.audio.conversion import Change, Conversion, resampled_length
from pipeline.audio.decoding import LOSSY
from pipeline.audio.spool import Samples, Stretch, spool_beside

MAX_WAV_BYTES = 2**32 - 2**16
_FLOATS = ("FLOAT", "DOUBLE")
_FULL_SCALE = 32767 / 32768


class _Unsynced(soundfile.SoundFile):  # type: ignore[misc]
    def flush(self) -> None:
        """Otherwise closing waits for the disk, also for a file that is only read once and deleted."""


def write(stretch: Stretch, rate: int, encoding: str, conversion: Conversion, target: Path) -> list[Change]:
    """`rate` and `encoding` are those of the source."""
    new_rate = conversion.sample_rate or rate
    is_mixed = conversion.mono and stretch.spool.channels > 1
    if new_rate == rate and not is_mixed:
        return _encode(stretch, rate, encoding, conversion, target)

    changes = []
    blocks = _as_floats(stretch)
    if is_mixed:
        channel = _channel_in_place_of_mix(stretch)
        if channel is None:
            blocks = map(_mixed, blocks)
        else:
            blocks = (samples[:, [channel]] for samples in blocks)
            changes.append(Change.ONE_CHANNEL_KEPT)
    if new_rate != rate:
        blocks = _resampled(blocks, stretch.length, rate, new_rate)
    with spool_beside(target) as spool:
        for samples in blocks:
            spool.append(samples)
        return changes + _encode(Stretch(spool, 0, spool.length), new_rate, encoding, conversion, target)


def _as_floats(stretch: Stretch) -> Iterator[Samples]:
    """Of a type that holds each sample exactly, with full scale at 1."""
    for samples in stretch.blocks():
        if samples.dtype.kind == "f":
            yield samples
        else:
            floats = samples.astype(np.promote_types(samples.dtype, np.float32))
            yield floats / (np.iinfo(samples.dtype).max + 1)


def _mixed(samples: Samples) -> Samples:
    total = np.einsum("tc->t", samples)  # Many times as fast as `mean` along so short an axis.
    mean: Samples = total[:, None] / samples.shape[1]
    return mean


def _channel_in_place_of_mix(stretch: Stretch) -> int | None:
    """The loudest channel, if the channels cancel each other, as they do where a cable is wired the wrong way round.

    The sum of unrelated channels has the energy of all of them. With under half of that, they cancel.
    """
    channels = stretch.spool.channels
    energies, energy_of_sum = np.zeros(channels), 0.0
    for samples in _as_floats(stretch):
        energies += np.einsum("tc,tc->c", samples, samples)
        energy_of_sum += float(np.square(_mixed(samples) * channels).sum())
    return int(energies.argmax()) if energy_of_sum < energies.sum() / 2 else None


def _resampled(blocks: Iterable[Samples], length: int, rate: int, new_rate: int) -> Iterator[Samples]:
    """Exactly as many samples as `resampled_length` says, since manifests state that number."""
    import soxr

    missing = resampled_length(length, rate, new_rate)
    stream = None
    for samples in blocks:
        if stream is None:
            quality = "HQ" if samples.dtype == np.float32 else "VHQ"
            stream = soxr.ResampleStream(rate, new_rate, samples.shape[1], samples.dtype, quality)
        length -= len(samples)
        resampled = stream.resample_chunk(np.ascontiguousarray(samples), last=not length)[:missing]
        missing -= len(resampled)
        yield resampled
    yield np.zeros((missing, samples.shape[1]), samples.dtype)


def _encode(stretch: Stretch, rate: int, source_encoding: str, conversion: Conversion, target: Path) -> list[Change]:
    changes = []
    encoding = "PCM_16" if source_encoding == LOSSY else source_encoding
    if encoding != "PCM_16" and conversion.only_16_bits:
        encoding = "PCM_16"
        changes.append(Change.FEWER_BITS)
    elif encoding not in ("PCM_16", "PCM_24") and conversion.container == "flac":
        encoding = "PCM_24"
        changes.append(Change.FEWER_BITS)

    # A lossy decoder and a resampler both overshoot in loud passages, which integers would clip.
    blocks = stretch.blocks()
    if encoding not in _FLOATS and stretch.spool.dtype.kind == "f":
        peak = max(float(np.abs(samples).max()) for samples in stretch.blocks())
        if peak > 1 and conversion.container == "wav" and not conversion.only_16_bits:
            encoding = "FLOAT"
        elif peak > 1:
            blocks = (samples * (_FULL_SCALE / peak) for samples in blocks)
            changes.append(Change.TURNED_DOWN)

    channels, container = stretch.spool.channels, conversion.container.upper()
    if container == "WAV" and stretch.length * channels * stretch.spool.dtype.itemsize >= MAX_WAV_BYTES:
        container = "RF64"
    # Given a descriptor, soundfile cannot trip over the name's encoding.
    with (
        open(target, "wb") as file,
        _Unsynced(file.fileno(), "w", rate, channels, encoding, format=container, closefd=False) as sound,
    ):
        for samples in blocks:
            sound.write(samples)
    return changes
