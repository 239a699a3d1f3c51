"""Reduces a text to what stays the same however it was typed."""

import unicodedata

# Unicode calls these letters or marks, but they stand for an apostrophe, stretch a word, or choose a glyph.
_NOT_SPOKEN = "\u02b9\u02bb\u02bc\u0640\u034f\ufe0e\ufe0f"


class _SpokenCharacters(dict[int, int | None]):
    """A table for `str.translate` that drops punctuation, spaces and invisible characters. It fills as it is used."""

    def __missing__(self, code: int) -> int | None:
        category = unicodedata.category(chr(code))
        is_dropped = category[0] in "PZ" or category in ("Cc", "Cf", "Sk") or chr(code) in _NOT_SPOKEN
        self[code] = None if is_dropped else code
        return self[code]


_SPOKEN = _SpokenCharacters()


def plain_name(name: str | None) -> str:
    """In one Unicode form and case. Going through capitals makes Turkish's four i's one letter."""
    folded = unicodedata.normalize("NFKD", name or "").upper().casefold()
    return folded.replace("i\u0307", "i").strip()


def plain_sentence(text: str | None) -> str:
    # An acute accent that was typed for an apostrophe would otherwise decompose, and join the letter before it.
    return plain_name((text or "").replace("\u00b4", "")).translate(_SPOKEN)
