"""Numbers as people write them, and whether a column of text can become numbers without loss."""

import math
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import Decimals
from pipeline.support.problems import Fault, Kind

NUMBER_TYPES = {"int": pa.int64(), "float": pa.float64()}
_MISSING = {"", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none"}
_TO_ASCII = {0x2212: "-"} | {0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}  # Minus, and full-width forms.
_SPELLED_OUT = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,4})?|inf|infinity)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(?:\1\d{3})*(?P<fraction>(?!\1)[.,]\d*)?")


def parse_numbers(cells: pa.Array, dtype: str, decimal: Decimals) -> tuple[pa.Array, dict[int, Fault]]:
    """The numbers, and the fault of each cell that is none. Only unusual spellings are looked at one by one."""
    if dtype == "int":
        usual = pc.and_(pc.ascii_is_decimal(cells), pc.less(pc.binary_length(cells), 19))
    else:
        fraction = "" if decimal == "," else r"(\.[0-9]+)?"
        usual = pc.match_substring_regex(cells, rf"^-?[0-9]{{1,30}}{fraction}$")
    if not usual.false_count:
        return cells.cast(NUMBER_TYPES[dtype]), {}
    unusual = pc.invert(usual.fill_null(True))
    spellings = cells.filter(unusual).dictionary_encode()
    parsed = [_parse(text, dtype, decimal) for text in spellings.dictionary.to_pylist()]
    values = pa.array([None if isinstance(value, Fault) else value for value in parsed], NUMBER_TYPES[dtype])
    numbers = pc.if_else(unusual, None, cells).cast(NUMBER_TYPES[dtype])
    rows, which = np.flatnonzero(unusual.to_numpy(zero_copy_only=False)), spellings.indices.to_pylist()
    faults = {
        row: fault for row, at in zip(rows.tolist(), which, strict=True) if isinstance(fault := parsed[at], Fault)
    }
    return pc.replace_with_mask(numbers, unusual, values.take(spellings.indices)), faults


def _parse(cell: str, dtype: str, decimal: Decimals) -> int | float | Fault | None:
    text = cell.strip().translate(_TO_ASCII).lower()
    is_declared = decimal in (".", ",")
    if text in _MISSING:
        return None
    if len(text) > 400:
        return Fault(Kind.BAD_NUMBER, "too long for a number")
    if (grouped := _GROUPED.fullmatch(text)) and grouped[1] != decimal:
        could_be_fraction = (
            not is_declared and not grouped["fraction"] and text.count(grouped[1]) == 1 and grouped[1] in ".,"
        )
        if not could_be_fraction:
            text = text.replace(grouped[1], "")
        elif grouped[1] == "," or (dtype, decimal) == ("int", "either"):  # 1.000 may be a thousand too.
            return Fault(Kind.BAD_NUMBER, f"'{grouped[1]}' may mark decimals or thousands; declare `decimal`")
    if is_declared and ".,".replace(decimal, "") in text:
        return Fault(Kind.BAD_NUMBER, f"expected the decimal mark '{decimal}'")
    text = text.replace(",", ".")
    if not _SPELLED_OUT.fullmatch(text):
        return Fault(Kind.BAD_NUMBER, "expected a number")
    if dtype == "float":
        too_large = math.isinf(value := float(text)) and "inf" not in text
        return Fault(Kind.BAD_NUMBER, "too large for a float") if too_large else value
    if -(2**63) <= (exact := Decimal(text)) < 2**63 and exact == int(exact):
        return int(exact)
    return Fault(Kind.BAD_NUMBER, "expected a whole number that fits 64 bits")


class TypeGuess:
    """The dtype of an undeclared column: a number only if every cell's text could be written again from it."""

    def __init__(self, decimal: Decimals) -> None:
        self._mark = "," if decimal == "," else "."
        self._places: set[int] = set()
        self._plain = self._shortest = self._exact = True
        self.is_empty = True

    @property
    def dtype(self) -> str:
        if self.is_empty or not self._plain:
            return "string"
        if self._places == {0}:
            return "int"
        # 9.50 beside 2.25 is a fixed format. 1.10 beside 1.2 may be a name.
        return "float" if self._exact and (self._shortest or len(self._places) == 1) else "string"

    @property
    def is_settled(self) -> bool:
        return not self._plain

    def see(self, cells: pa.Array) -> None:
        if self.is_settled or not len(cells := cells.drop_null()):
            return
        self.is_empty = False
        plain = rf"^(0|-?[1-9][0-9]{{0,17}}|-?(0|[1-9][0-9]*)[{self._mark}][0-9]+)$"
        self._plain = not pc.match_substring_regex(cells, plain).false_count
        if not self._plain:
            return
        cells = pc.replace_substring(cells, self._mark, ".")
        point = pc.find_substring(cells, ".").to_numpy()
        places = np.where(point < 0, 0, pc.binary_length(cells).to_numpy() - point - 1)
        self._places |= set(np.unique(places).tolist())
        self._shortest &= not pc.match_substring_regex(cells, r"\.[0-9]+0$").true_count
        long = cells.filter(pc.greater(pc.binary_length(cells), 15)).to_pylist()  # A float holds any 15 digits.
        self._exact = self._exact and all(Decimal(repr(float(text))) == Decimal(text) for text in long)
