"""One sheet of an XLSX, XLS or ODS file, as a grid of text."""

import io
import pickle
import subprocess
import sys
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import text_array
from pipeline.readers.packages import MAX_BYTES, PackageError, check_package
from pipeline.readers.sheet_cells import cell_texts
from pipeline.readers.sheet_markup import Markup, read_markup
from pipeline.readers.sheet_worker import Chosen, NoChoice, Refusal, Rows, Sheets
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.text import listed, quoted, sized
from pipeline.support.workers import import_paths

_WORKER = """
import sys
wanted, sys.path[:] = sys.argv[1], sys.argv[2:]
from pipeline.readers.sheet_worker import main
main(wanted)
"""
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, ValueError, NotImplementedError)


@dataclass
class Sheet:
    name: str
    columns: list[pa.Array]
    """From cell A1. An empty cell is null."""
    markup: Markup
    hidden_sheets: list[str]

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0


class SeveralSheetsError(CatalogError):
    names: list[str]


def read_sheet(tree: Tree, path: str, name: str | None) -> Sheet:
    """Without a name, the one sheet that is visible and holds anything."""
    where = tree.root.address_of(path)
    try:
        with tree.open(path) as file:
            if file.seek(0, io.SEEK_END) > MAX_BYTES:
                raise PackageError(f"it is over the limit of {sized(MAX_BYTES)}")
            file.seek(0)
            content = file.read()
        if content.startswith(b"PK"):
            check_package(io.BytesIO(content))
        with closing(_ask_worker(content, name)) as messages:
            return _assemble(messages, content, name, where)
    except PackageError as error:
        remedy = "Open it in a spreadsheet program and save it again, or get a new copy."
        raise CatalogError(where, f"cannot be read as a spreadsheet: {error}", remedy) from error


def _ask_worker(content: bytes, name: str | None) -> Generator[Any, None, None]:
    """The messages of `sheet_worker`."""
    command = [sys.executable, "-I", "-S", "-c", _WORKER, (name or "").replace("\0", " "), *import_paths()]
    worker: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with worker:
        try:
            with suppress(BrokenPipeError), worker.stdin:
                worker.stdin.write(content)
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    message = pickle.load(worker.stdout)
                    if isinstance(message, Refusal):
                        raise PackageError(message.reason)
                    yield message
            if worker.wait():
                raise PackageError(
                    "it is damaged, or would take too much memory, as with a stray cell far from the rest"
                )
        finally:
            worker.kill()


def _assemble(messages: Iterator[Any], content: bytes, name: str | None, where: str) -> Sheet:
    sheets: Sheets = next(messages)
    with ThreadPoolExecutor(1) as pool:
        # The markup of the likeliest sheet is searched while the worker loads it.
        early = {sheet: pool.submit(_markup, content, sheet) for sheet in sheets.candidates[:1]}
        chosen: Chosen | NoChoice = next(messages)
        if isinstance(chosen, NoChoice):
            raise _no_sheet(sheets.names, chosen.filled, name, where)
        parts: dict[int, list[pa.Array]] = defaultdict(list)
        errors = []
        rows: Rows
        for rows in messages:
            errors += rows.errors
            for position, values in enumerate(rows.columns):
                parts[position].append(cell_texts(values))
        markup = early[chosen.name].result() if chosen.name in early else _markup(content, chosen.name)
    markup.errors.update(errors)
    markup.merges += chosen.merges
    columns = [pa.concat_arrays(parts.pop(position)) for position in list(parts)]
    columns = [pc.if_else(pc.equal(cells, ""), None, cells) for cells in columns]
    return Sheet(chosen.name, _completed(columns, markup), markup, sheets.hidden)


def _no_sheet(sheets: list[str], filled: list[str], name: str | None, where: str) -> CatalogError:
    names = listed(sheets)
    if name:
        return CatalogError(where, f"expected the sheet {quoted(name)}, found {names}", "Mend `sheet`.")
    error = SeveralSheetsError(where, f"it has the sheets {names}", "Say which holds the rows, with `sheet`.")
    error.names = filled
    return error


def _markup(content: bytes, sheet: str) -> Markup:
    if not content.startswith(b"PK"):
        return Markup()
    try:
        return read_markup(zipfile.ZipFile(io.BytesIO(content)), sheet)
    except PackageError:
        raise
    except _DAMAGE as error:
        raise PackageError(f"the sheet {quoted(sheet)} is damaged") from error


def _completed(columns: list[pa.Array], markup: Markup) -> list[pa.Array]:
    """With the cells that only the markup tells of, which may lie beyond calamine's corner."""
    texts = markup.texts | dict.fromkeys(markup.uncomputed, "=?")
    if not texts:
        return columns
    height = max(len(columns[0]) if columns else 0, *(row + 1 for row, _ in texts))
    width = max(len(columns), *(column + 1 for _, column in texts))
    if height * width > MAX_BYTES // 32:
        raise PackageError("it has a stray cell far from the rest")
    grid = np.full((width, height), None, object)
    for position, cells in enumerate(columns):
        grid[position, : len(cells)] = cells.to_pylist()
    for (row, column), text in texts.items():
        grid[column, row] = text
    return [text_array(cells) for cells in grid]
