"""File names for partitions. Split values are data, so a name must not escape, hide or collide."""

import re
from collections import Counter
from collections.abc import Iterable

from pipeline.support.stamps import digest

UNSPLIT = "unsplit"
MAX_SPLITS = 64
_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z))[a-z0-9](?:\.?[a-z0-9_-])*", re.IGNORECASE | re.ASCII)
_MAX_LENGTH = 120


def file_stems(partitions: Iterable[str]) -> dict[str, str]:
    """The stem of each partition's file, which is also its key in Dagster."""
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
