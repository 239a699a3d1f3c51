"""Serves a row's audio, whole or by range. A request names a row, never a file."""

import re
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse

from pipeline.audit.remarks import remarks_on
from pipeline.audit.row_audio import UnplayableError, audio_of
from pipeline.browse.site import site_of, subject_of
from pipeline.catalog.reading import open_known
from pipeline.catalog.scanning import rows_at

_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")


def row_audio(request: Request) -> Response:
    subject = subject_of(request)
    dataset, version = subject.dataset, subject.version
    position = subject.position_of(request.path_params["partition"], request.path_params["row"])
    with ExitStack() as stack:
        # A paused player keeps its request open, and must not keep `prune` from the version.
        with open_known(dataset, version) as opened:
            (row,) = rows_at(dataset, opened, np.array([position]), [])
            remarks = remarks_on(dataset, version, [row])[position]
            try:
                audio = audio_of(version, row, remarks, site_of(request).decoded, stack)
            except UnplayableError as error:
                return PlainTextResponse(f"{error.fault[0].upper()}{error.fault[1:]}. {error.remedy}", 404)
        asked = _range_of(request.headers.get("range", ""), audio.size)
        start, stop = asked or (0, audio.size)
        if start >= stop:
            return Response(status_code=416, headers={"Content-Range": f"bytes */{audio.size}"})
        headers = {"Accept-Ranges": "bytes", "Content-Length": str(stop - start)}
        if asked:
            headers["Content-Range"] = f"bytes {start}-{stop - 1}/{audio.size}"
        blocks = _then_closing(audio.read(start, stop), stack.pop_all())
        return StreamingResponse(blocks, 206 if asked else 200, headers, audio.media_type)


def _range_of(header: str, size: int) -> tuple[int, int] | None:
    """None for anything but one range of bytes, which HTTP lets a server answer with the whole."""
    match = _RANGE.fullmatch(header)
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return max(size - int(last), 0), size
    return int(first), min(int(last) + 1, size) if last else size


def _then_closing(blocks: Iterator[bytes], stack: ExitStack) -> Iterator[bytes]:
    with stack:
        yield from blocks
