"""Which encoding a draft declares."""

import codecs
from collections.abc import Iterable

from pipeline.draft.survey import Draft
from pipeline.readers.blocks import TextFile
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError

UTF8 = "utf-8"
_ENOUGH_BYTES = 64 << 10
# What spreadsheets and editors save. Among all of Python's codecs, a short text fits some rare one by chance.
_CANDIDATES = [
    *("utf_16", "utf_16_le", "utf_16_be", "utf_32", "koi8_r", "cp866", "cp874", "cp932", "euc_jp", "gb18030", "big5"),
    *("cp949", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
]
_COMMONEST = "cp1252"
_TIE = 0.02
_BALTIC, _BALTIC_TIE = "cp1257", 0.1  # Ordinary French and Spanish score a little better as Baltic than as themselves.


def guess_encoding(tree: Tree, paths: Iterable[str]) -> str:
    """One encoding for all these files. UTF-8 with a few damaged bytes is UTF-8, so that the damage is reported."""
    if not (sample := _other_than_utf8(tree, paths)):
        return UTF8

    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_CANDIDATES)
    if (best := matches.best()) is None:
        return UTF8
    margin = _BALTIC_TIE if best.encoding == _BALTIC else _TIE
    for match in matches:  # A few accents fit many code pages about equally well.
        is_tied = match.chaos <= best.chaos + margin and match.coherence >= best.coherence - margin
        if is_tied and _COMMONEST in match.could_be_from_charset:
            return _COMMONEST
    return codecs.lookup(best.encoding).name


def declare_encoding(draft: Draft, encoding: str) -> None:
    if encoding != UTF8:
        draft.keys["encoding"] = encoding
        draft.doubts.append(f"the text is not UTF-8, and {encoding} is a guess: check its letters")


def _other_than_utf8(tree: Tree, paths: Iterable[str]) -> bytes:
    """A sample of the text that tells encodings apart, or nothing if most of it is UTF-8."""
    with_zeros: list[bytes] = []
    words: dict[bytes, None] = {}
    files = utf8_bytes = other_bytes = 0
    for path in paths:
        files += 1
        decoder = codecs.getincrementaldecoder(UTF8)("ignore")
        try:
            for chunk in TextFile(tree.fork(), path, UTF8).chunks(_ENOUGH_BYTES):
                if b"\0" in chunk.partition(b"\n")[0] or chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                    with_zeros.append(chunk)
                    break
                if chunk.isascii():
                    continue
                decoded = decoder.decode(chunk)
                kept = len(decoded.encode())
                utf8_bytes += kept - len(decoded.encode("ascii", "ignore"))
                other_bytes += len(chunk) - kept
                for line in chunk.splitlines():
                    if not line.isascii():
                        words.update(dict.fromkeys(line.split()))
                if utf8_bytes + other_bytes > _ENOUGH_BYTES:
                    break
        except CatalogError:  # The ingest reports a file that cannot be read.
            continue
    if len(with_zeros) > files / 2:
        return max(with_zeros, key=len)
    return b" ".join(words) if other_bytes > utf8_bytes else b""
