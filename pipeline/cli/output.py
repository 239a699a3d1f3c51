"""All that commands print. Users' text passes through `visible`, and nothing is read as markup."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import click

from pipeline.support.stopping import is_interrupted
from pipeline.support.text import visible

Item = TypeVar("Item")

_MAX_IDLE_LINES = 10
_COLOURS = {
    "published": "green",
    "failed": "red",
    "invalid": "red",
    "error": "red",
    "stale": "yellow",
    "warning": "yellow",
}


def say(text: object = "") -> None:
    click.echo(visible(text))


def complain(level: str, message: object) -> None:
    click.echo(f"{click.style(level, _COLOURS.get(level), bold=True)}: {visible(message)}", err=True)


def say_stopped() -> None:
    """On a terminal it replaces the ^C, and shows the cursor, which a progress line that was cut off leaves hidden."""
    tidy_up = "\r\x1b[?25h" if sys.stderr.isatty() else ""
    click.echo(f"{tidy_up}Stopped.", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=vars))


def fold_idle(items: list[Item], is_idle: Callable[[Item], bool]) -> tuple[list[Item], int]:
    """The items to show, and how many are left out: a registry's hundreds without data would bury the rest."""
    busy = [item for item in items if not is_idle(item)]
    idle = len(items) - len(busy)
    return (busy, idle) if idle > _MAX_IDLE_LINES else (items, 0)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned, with numbers to the right. No cell is cut to the terminal's width, so ids can be copied."""
    from rich.cells import cell_len

    table = [header, *rows]
    texts = [[_cell(value) for value in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    numeric = [any(isinstance(value, int | float) for value in column) for column in zip(*table, strict=True)]
    for number, row in enumerate(texts):
        cells = []
        for name, text, width, to_right in zip(header, row, widths, numeric, strict=True):
            padding = " " * (width - cell_len(text))
            colour = _COLOURS.get(text) if name == "status" else None
            styled = click.style(text, colour, bold=not number) if text else ""
            cells.append(padding + styled if to_right else styled + padding)
        click.echo("  ".join(cells).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
    return "" if value is None else visible(value, 160)


@contextmanager
def progress(subject: str) -> Iterator[Callable[[str], None]]:
    """A line on stderr that says how far the work is and how long it has taken, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda message: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner, started, latest = Spinner("dots", style="status.spinner"), time.monotonic(), subject

    def report(message: str) -> None:
        nonlocal latest
        latest = f"{subject}: {message}"

    def line() -> Spinner:
        minutes, seconds = divmod(int(time.monotonic() - started), 60)
        state = f"{subject}: clearing up" if is_interrupted() else latest
        spinner.update(text=Text(f"{minutes}:{seconds:02} {visible(state)}"))
        return spinner

    with Live(console=Console(stderr=True), get_renderable=line, refresh_per_second=10, transient=True):
        yield report
