"""The names of the files in a dataset's folder."""

import re
from collections import Counter
from collections.abc import Iterable
from uuid import uuid4

from pipeline.support.fingerprints import digest

VERSIONS, FILES, PROBLEMS = "_versions", "_files", "_problems"
PRUNED, GONE = ".pruned", ".gone"
"""The suffixes of a manifest whose files are being deleted, and of what a bucket keeps of it afterwards."""
UNSPLIT = "unsplit"
MAX_SPLITS = 64
_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z))[a-z0-9](?:\.?[a-z0-9_-])*", re.IGNORECASE | re.ASCII)
_MAX_LENGTH = 120


def version_name(number: int, suffix: str = ".json") -> str:
    return f"{VERSIONS}/{number}{suffix}"


def numbers_in(names: Iterable[str], suffix: str) -> set[int]:
    """Of the files in `_versions` that have the suffix."""
    stems = (name.removesuffix(suffix) for name in names if name.endswith(suffix))
    return {int(stem) for stem in stems if stem.isdecimal()}


def stored_name(version_number: int) -> str:
    """With no `.parquet`, so that a search for the dataset's tables does not find every version's."""
    return f"{FILES}/{version_number}-{uuid4().hex}"


def inputs_name(fingerprint: str) -> str:
    return f"_inputs/{fingerprint}"


def table_name(key: str) -> str:
    return f"{key}.parquet"


def problems_name(key: str) -> str:
    return f"{PROBLEMS}/{key}.parquet"


def partition_keys(partitions: Iterable[str]) -> dict[str, str]:
    """Each partition's key, which names its file. Split values are data, so a key must not escape, hide or collide."""
    names = list(partitions)
    alike = Counter(name.lower() for name in names)
    return {
        name: name if _is_plain(name) and (alike[name.lower()] == 1 or name == name.lower()) else _encoded(name)
        for name in names
    }


def _is_plain(name: str) -> bool:
    return len(name) <= _MAX_LENGTH and bool(_PLAIN.fullmatch(name))


def _encoded(name: str) -> str:
    """A readable part, then a `+`, which no plain name has, then a digest of the whole."""
    readable = "-".join(re.findall("[A-Za-z0-9]+", name))[-60:].lstrip("-")
    return f"{readable or 'split'}+{digest(name)[:12]}"
