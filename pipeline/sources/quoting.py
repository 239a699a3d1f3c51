"""Tells whether the quotes in a tab or pipe file are CSV's or the text's own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pipeline.sources.blocks import OpenQuoteError, TextFile
from pipeline.sources.records import Dialect, Records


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
    except OpenQuoteError:
        return False
    return shown or starts_quoted()


def _lines_up_only_as_csv(records: Records) -> bool:
    """Whether a record of the usual width starts or ends on a line that, read with literal quotes, has another."""
    if not records.has_quoted_breaks or not records.filled.any():
        return False
    width = np.bincount(records.counts[records.filled > 0]).argmax()
    literal = Records(records.data, replace(records.dialect, quoting=False), records.first_line)
    usual = np.flatnonzero(records.counts == width)
    edges = np.concatenate((records.lines[usual], records.lines[usual + 1] - 1)) - records.first_line
    return bool((literal.counts[edges] != width).any())
