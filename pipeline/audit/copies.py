"""Finds the clips that hold the same audio."""

from collections.abc import Iterator

import numpy as np
import numpy.typing as npt
import pyarrow.parquet as pq
import xxhash

from pipeline.audio.sound import BadAudio
from pipeline.storage.addresses import for_each_address, open_address
from pipeline.support.arrays import Flags
from pipeline.support.hashes import NO_VALUE, NOWHERE, Positions, first_equal, mixed

_WORTH_WORKERS = 500


def originals_in(clips: pq.ParquetFile) -> Positions:
    """For each stored clip, the first that has its audio. That is mostly the clip itself."""
    digests = _numbers(clips, "audio_digest").copy()
    may_be_converted, first = _may_be_converted(clips), 0
    if may_be_converted.any():
        for batch in clips.iter_batches(columns=["path"]):
            rows = np.flatnonzero(may_be_converted[first : first + len(batch)])
            heard = for_each_address(samples_digests, batch["path"].take(rows).to_pylist(), worth=_WORTH_WORKERS)
            for row, digest in zip(rows + first, heard, strict=True):
                digests[row] = digest or digests[row]
            first += len(batch)
    originals = first_equal(digests)
    unreadable = np.flatnonzero(originals == NOWHERE)
    originals[unreadable] = unreadable
    return originals


def _may_be_converted(clips: pq.ParquetFile) -> Flags:
    """Lossless clips that have the length of one in another container. Only these are worth decoding."""
    containers = _numbers(clips, "container")
    flags, lossless = np.zeros(len(containers), bool), np.flatnonzero(containers)
    containers = containers[lossless]
    if len(containers) and containers.min() != containers.max():
        first_as_long = first_equal(mixed(_numbers(clips, "samples"), _numbers(clips, "sample_rate"))[lossless])
        flags[lossless] = np.isin(first_as_long, first_as_long[containers != containers[first_as_long]])
    return flags


def _numbers(clips: pq.ParquetFile, name: str) -> npt.NDArray[np.uint64]:
    column = clips.read([name], use_threads=False)[name].fill_null(NO_VALUE)
    numbers: npt.NDArray[np.uint64] = column.to_numpy()
    return numbers


def samples_digests(paths: list[str]) -> Iterator[list[int | None]]:
    for path in paths:
        try:
            yield [_samples_digest(path)]
        except (OSError, BadAudio):  # Its bytes are still compared.
            yield [None]


def _samples_digest(path: str) -> int:
    from pipeline.audio.decoding import decode

    digest, rate = xxhash.xxh3_64(), 0
    with open_address(path) as file:
        for block in decode(file, is_plain=False):
            samples, rate = block.samples.astype(np.float32, order="C"), block.sample_rate
            if block.samples.dtype.kind == "i":  # On one scale, a copy at a greater depth has the same samples.
                samples /= np.iinfo(block.samples.dtype).max + 1
            digest.update(samples.tobytes())
    digest.update(b"%d" % rate)
    return digest.intdigest()
