"""The addresses, and the guards that every request passes."""

from pathlib import Path

import pyarrow as pa
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipeline.browse import audio, charts, front, problems, rows, versions
from pipeline.browse.rendering import compile_templates, render
from pipeline.browse.site import Site
from pipeline.support.errors import CatalogError
from pipeline.support.settings import Settings

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src-attr 'unsafe-inline'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def make_app(settings: Settings, scratch: Path) -> Starlette:
    app = Starlette(
        routes=[
            Route("/", front.front_page),
            Route("/datasets/{id}", rows.rows_page),
            Route("/datasets/{id}/rows/{partition}/{row:int}", rows.row_page),
            Route("/datasets/{id}/audio/{partition}/{row:int}", audio.row_audio),
            Route("/datasets/{id}/charts", charts.charts_page),
            Route("/datasets/{id}/problems", problems.problems_page),
            Route("/datasets/{id}/versions", versions.versions_page),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        middleware=[
            # Another site could otherwise point its own name at this machine, and read the pages.
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"], www_redirect=False),
            Middleware(_WithHeaders),
        ],
        exception_handlers=dict.fromkeys((HTTPException, CatalogError, OSError, pa.ArrowException), _failure_page),
    )
    compile_templates()
    app.state.site = Site(settings, scratch)
    return app


class _WithHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._app(scope, receive, send_with_headers)


def _failure_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, CatalogError):
        status, message = 400, str(error)
    else:
        status = 500
        message = f"A file could not be read: {error}. Check its permissions, or run `catalog ingest --force`."
    return render(request, "failure.html", status=status, message=message, is_missing=status == 404)
