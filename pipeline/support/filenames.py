"""What a file's name says about it."""

import re
import unicodedata

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".m4b", ".aac", ".aif", ".aiff"}
    | {".aifc", ".sph", ".wma", ".au", ".amr", ".caf", ".weba", ".mka"}
    # Video counts as audio.
    | {".webm", ".mp4", ".m4v", ".mov", ".mkv", ".avi", ".mpg", ".mpeg", ".3gp", ".wmv", ".ogv"}
)
_LITTER_PREFIX, _LITTER_FOLDER = "._", "__MACOSX"


def stem_of(name: str) -> str:
    return name.rpartition(".")[0] or name


def suffix_of(path: str) -> str:
    """In lower case and with its dot, or empty."""
    _, dot, suffix = path.rpartition(".")
    return f".{suffix.lower()}" if dot and "/" not in suffix else ""


def fold(name: str) -> str:
    """Equal for names that differ only in case or Unicode form."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.casefold())


def is_text(name: str) -> bool:
    """False for a file name with bytes that the file system's encoding does not know."""
    return name.isascii() or not re.search("[\ud800-\udfff]", name)


def is_litter(name: str) -> bool:
    """True for what macOS adds to archives and foreign disks."""
    return name.startswith(_LITTER_PREFIX) or name == _LITTER_FOLDER


def may_hold_litter(joined_names: str) -> bool:
    return _LITTER_PREFIX in joined_names or _LITTER_FOLDER in joined_names
