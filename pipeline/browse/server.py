"""Serves the pages on loopback."""

import logging
import os
import shutil
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import uvicorn

from pipeline.browse.app import make_app
from pipeline.support.errors import CatalogError
from pipeline.support.settings import Settings, cache_folder

HOST = "127.0.0.1"
_STOP_SECONDS = 1


@contextmanager
def serving(settings: Settings, *ports: int) -> Iterator[str]:
    """Yields the address, which has the first of the ports that is free. Port 0 stands for any.

    The server has a thread of its own, which shares no remembered listing of a bucket with the caller.
    """
    with _listener(ports) as listener, _scratch() as scratch:
        app = make_app(settings, scratch)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", lifespan="off", timeout_graceful_shutdown=_STOP_SECONDS
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://{HOST}:{listener.getsockname()[1]}"
        finally:
            # A player that is paused keeps its request open, and cutting that off is no error.
            logging.getLogger("uvicorn.error").disabled = True
            server.should_exit = True
            thread.join()
            logging.getLogger("uvicorn.error").disabled = False


def _listener(ports: tuple[int, ...]) -> socket.socket:
    *preferred, last = ports
    for port in preferred:
        with suppress(OSError, OverflowError):
            return socket.create_server((HOST, port))
    try:
        return socket.create_server((HOST, last))
    except OSError as error:
        raise CatalogError(f"port {last}", os.strerror(error.errno or 0), "Choose another with --port.") from None


@contextmanager
def _scratch() -> Iterator[Path]:
    """Made when audio is decoded. It is not in the system's folder for such files, which may be in memory."""
    folder = cache_folder() / f"browse-{uuid4().hex}"
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
