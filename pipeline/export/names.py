"""Names a split after its partition."""

import unicodedata
from collections.abc import Iterable, Mapping

from pipeline.support.filenames import fold

_MAX_BYTES = 180
_MAX_CHARACTERS = 60


def split_names(partitions: Iterable[str], form: str, earlier: Mapping[str, str]) -> dict[str, str]:
    """A partition that is in the folder already keeps its name there, and no other takes that name."""
    names = dict(earlier)
    taken = {"all", *map(fold, names.values())}  # `datasets` reserves "all".
    for partition in partitions:
        if partition not in names:
            name = _as_word(partition, form)
            while fold(name) in taken:
                name += "_"
            names[partition] = name
            taken.add(fold(name))
    return names


def _as_word(partition: str, form: str) -> str:
    if form == "hf":
        partition = unicodedata.normalize("NFC", partition)
    word = ""
    follows_gap = False
    for character in partition:
        is_mark = unicodedata.category(character).startswith("M")
        is_gap = not (is_mark or character.isalnum() or character == "_")
        if is_mark and form == "hf":  # `datasets` refuses a mark, and many scripts write their vowels with them.
            word += f"u{ord(character):04x}"
        elif not is_gap:
            word += character
        elif not follows_gap:
            word += "_"
        follows_gap = is_gap
    shortened = word[-_MAX_CHARACTERS:].encode()[-_MAX_BYTES:].decode(errors="ignore")
    return shortened.strip("_") or "split"
