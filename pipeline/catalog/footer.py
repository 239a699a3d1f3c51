"""What each Parquet file says about itself, so that it still makes sense away from its manifest."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.catalog.manifest import check_format
from pipeline.storage.directory import Directory

FOOTER_KEY = b"dataset_catalog"
Footer = dict[str, Any]


class DamagedFileError(Exception):
    """The file is no whole Parquet file."""


def read_footer(files: Directory, name: str) -> Footer | None:
    """None for a Parquet file that is someone else's."""
    try:
        with files.open(name) as file:
            text = (pq.read_metadata(file).metadata or {}).get(FOOTER_KEY)
    except (OSError, pa.ArrowException) as error:
        raise DamagedFileError from error
    if text is None:
        return None
    footer: Footer = json.loads(text)
    check_format(footer["format_version"], files.path / name)
    return footer


def is_foreign(files: Directory, name: str) -> bool:
    """Whether someone else's Parquet file has this name. A damaged one is nobody's."""
    try:
        return read_footer(files, name) is None
    except DamagedFileError:
        return False
