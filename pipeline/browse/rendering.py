"""Fills the templates. Every value is escaped, so users' text stays text."""

from functools import cache
from pathlib import Path

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from pipeline.browse import wording
from pipeline.browse.parameters import PAGE_ROWS
from pipeline.browse.paths import dataset_path, with_parameters
from pipeline.support.text import counted, short_time, visible


def render(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    def here(**changes: object) -> str:
        """This view with other parameters, from its first page unless another is asked for."""
        return with_parameters(request.scope["raw_path"].decode(), **{**request.query_params, "page": None, **changes})

    listing = request.app.state.site.monitor.last_listing()
    values = {"here": here, "given": request.query_params, "checked_at": listing.checked_at} | values
    page = _environment().get_template(template).render(values)
    # A file's name may hold bytes that are no text.
    return HTMLResponse(page.encode(errors="backslashreplace"), status)


def compile_templates() -> None:
    """So that the first page need not wait for it."""
    for name in _environment().list_templates():
        _environment().get_template(name)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"dataset_path": dataset_path, "PAGE_ROWS": PAGE_ROWS, "HEALTH": wording.HEALTH}
    environment.filters |= {"counted": counted, "short_time": short_time, "visible": visible} | wording.FILTERS
    return environment
