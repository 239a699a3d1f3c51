"""Whole columns of paths, taken apart at their slashes."""

import posixpath
import re

import pyarrow as pa
import pyarrow.compute as pc

_PAST_THE_END = 1 << 31


def slashed(paths: str | pa.Array) -> pa.Array:
    return paths if isinstance(paths, str) or not _holds(paths, b"\\") else pc.replace_substring(paths, "\\", "/")


def split_paths(values: pa.Array) -> tuple[str | pa.Array, pa.Array]:
    """Each value's folders, up to the last slash, and its name. The folders are one text if no value has any."""
    if not _holds(values, b"/"):
        return "", values
    parts = pc.split_pattern(pc.binary_join_element_wise("/", values, ""), "/", max_splits=1, reverse=True)
    heads = pc.binary_join_element_wise(pc.list_element(parts, 0), "/", "")
    return pc.utf8_slice_codeunits(heads, 1), pc.list_element(parts, 1)


def surrounded(texts: pa.Array, before: str, after: str) -> pa.Array:
    """Several times as fast as joining them to each row."""
    if before:
        texts = pc.binary_replace_slice(texts, 0, 0, before)
    return pc.binary_replace_slice(texts, _PAST_THE_END, _PAST_THE_END, after) if after else texts


def folders_of(head: str) -> list[str]:
    """The names of the folders in a path that ends in a slash."""
    names = (name.strip() for name in posixpath.normpath(head.replace("\0", "\ufffd")).split("/"))
    return [name for name in names if name not in ("", ".", "..")]


def is_absolute(path: str) -> bool:
    """On any system or in a bucket, given forward slashes."""
    return bool(re.match(r"/|[A-Za-z]:/|s3://", path))


def _holds(texts: pa.Array, mark: bytes) -> bool:
    """A quick look at all the text at once, to spare the row-by-row work where no row needs it."""
    return (data := texts.buffers()[2]) is not None and mark in data.to_pybytes()
