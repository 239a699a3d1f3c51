"""`catalog browse`."""

import os
import signal
import time
from contextlib import suppress

import click

from pipeline.cli.options import ready_schemas, with_settings
from pipeline.cli.output import say
from pipeline.support.settings import Settings


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3001, show_default=True, help="The port on 127.0.0.1.")
@with_settings
def browse(settings: Settings, port: int) -> None:
    """Look at the catalog and listen to it, in a web browser."""
    from pipeline.browse.server import serving

    if settings.schema_repo:
        ready_schemas(settings)
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # Each of them must clear up the converted audio.
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serving(settings, port) as address:
        say(f"The catalog is at {address} (Ctrl-C stops it)")
        while True:
            time.sleep(0.2)  # A signal that reaches another thread would not end one long sleep.
    os._exit(0)  # An ordinary exit would wait for the threads of a diff or a search that no page will show.
