"""Tells whether the quotes in a tab or pipe file are CSV's or the text's own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pipeline.readers.blocks import EndlessRowError, TextFile
from pipeline.readers.records import Dialect, Records


def written_as_csv(file: TextFile, csv: Dialect, starts_quoted: Callable[[], bool]) -> bool:
    """True if all of the file is strictly valid CSV, and something in it shows that a CSV writer made it."""
    if not file.has_quote():
        return False
    shown = False
    try:
        for records in file.records(csv):
            if quotes := records.quotes:
                if len(quotes.strays) or not quotes.clean.all():
                    return False
                shown = shown or quotes.doubled or _lines_up_only_as_csv(records)
    except EndlessRowError:
        return False
    return shown or starts_quoted()


def _lines_up_only_as_csv(records: Records) -> bool:
    """Whether a record of the usual width is, with literal quotes, ragged lines and at most one whole row."""
    if not records.has_quoted_breaks or not records.filled.any():
        return False
    width = np.bincount(records.counts[records.filled > 0]).argmax()
    literal = Records(records.data, replace(records.dialect, quoting=False), records.first_line)
    whole = np.diff(np.concatenate(([0], np.cumsum(literal.counts == width)))[records.lines - records.first_line])
    return bool(((records.counts == width) & (whole < np.minimum(2, np.diff(records.lines)))).any())
