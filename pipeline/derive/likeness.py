"""Hashes by which rows are alike: the same speaker or sentence however it is typed, and the same stretch of audio."""

import sys
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from pipeline.audit.spelling import plain_name, plain_sentence
from pipeline.support.hashes import NO_VALUE, Hashes, mixed, plain_hashes, text_hashes

Column: TypeAlias = pa.Array | pa.ChunkedArray
_OPEN_END = -1
_WEIGHTS, _IS_WEIGHED = np.zeros(sys.maxunicode + 1, np.uint64), np.zeros(sys.maxunicode + 1, bool)
"""By code point. They fill as they are used."""


def speaker_hashes(speakers: Column) -> Hashes:
    return plain_hashes(speakers, plain_name)


def sentence_hashes(texts: Column) -> Hashes:
    return plain_hashes(texts, plain_sentence)


def sentence_sums(texts: Column) -> Hashes:
    """Equal wherever `sentence_hashes` is, and several times as fast: the sum of a number for each letter."""
    strings = texts.cast(pa.string()).fill_null("").to_pylist()
    letters = np.frombuffer("\0".join([*strings, ""]).encode("utf-32-le"), np.uint32)
    for code in np.unique(letters[~_IS_WEIGHED[letters]]).tolist():
        # A dot above is dropped after an i, so it counts nowhere.
        spoken = plain_sentence(chr(code)).replace("\u0307", "")
        _WEIGHTS[code], _IS_WEIGHED[code] = text_hashes(spoken).sum(), True
    sizes = np.fromiter(map(len, strings), np.intp, len(strings)) + 1
    sums: Hashes = np.add.reduceat(_WEIGHTS.take(letters), sizes.cumsum() - sizes) + 1  # Never `NO_VALUE`.
    return sums


def audio_hashes(digests: Column, paths: Hashes) -> Hashes:
    """A clip that could not be read is known by its path."""
    known = digests.fill_null(NO_VALUE).to_numpy()
    return np.where(known == NO_VALUE, paths, known)


def at_time(hashes: Hashes, *times: np.ndarray) -> Hashes:
    """Equal for the same hash at the same times, to the millisecond. NaN stands for the recording's end."""
    milliseconds = [
        np.nan_to_num(np.round(it * 1000), nan=_OPEN_END).clip(-1e15, 1e15).astype(np.int64) for it in times
    ]
    return mixed(hashes, *milliseconds)


def floats(values: Column) -> np.ndarray:
    """With NaN for null."""
    return np.asarray(values.to_numpy(zero_copy_only=False), np.float64)
