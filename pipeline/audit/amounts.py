"""How much audio a version holds: in all, in each partition, and by duration."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audit.inventory import Inventory
from pipeline.audit.splits import subsets_of
from pipeline.audit.summary import Amount
from pipeline.support.hashes import NOWHERE, Hashes

_HISTOGRAM_SECONDS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 60, 300)


def amounts(inventory: Inventory, spans: Mapping[str, slice], audio_of: Mapping[str, Hashes]) -> dict[str, Amount]:
    by_partition = {}
    for name, span in spans.items():
        clips = inventory.clip_of_row[span]
        is_used = np.zeros(len(inventory.clips), bool)
        is_used[clips[clips != NOWHERE]] = True
        seconds = inventory.clips["seconds"].filter(is_used)
        by_partition[name] = Amount(len(clips), len(seconds), total_seconds(seconds), subsets_of(name, audio_of))
    return by_partition


def total_seconds(seconds: pa.ChunkedArray) -> float:
    return round(float(pc.sum(seconds).as_py() or 0), 3)


def histogram(seconds: pa.ChunkedArray) -> dict[str, int]:
    counts, _ = np.histogram(seconds.drop_null().to_numpy(), [*_HISTOGRAM_SECONDS, np.inf])
    spans = [*(f"{low}-{high} s" for low, high in pairwise(_HISTOGRAM_SECONDS)), f"{_HISTOGRAM_SECONDS[-1]}+ s"]
    used = np.flatnonzero(counts)
    if not len(used):
        return {}
    return {spans[at]: int(counts[at]) for at in range(used[0], used[-1] + 1)}
