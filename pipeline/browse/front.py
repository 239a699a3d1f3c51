"""The front page: every dataset, with those that need attention first."""

from collections.abc import Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from pipeline.browse import parameters
from pipeline.browse.rendering import render
from pipeline.browse.site import site_of
from pipeline.status.health import BY_URGENCY, Summary

_ORDERS: dict[str, Callable[[Summary], Any]] = {
    "health": lambda it: (BY_URGENCY.index(it.health), not it.findings),
    "name": lambda it: it.name.casefold(),
    "language": lambda it: _absent_last(it.description.language),
    "license": lambda it: _absent_last(it.description.license),
    "rows": lambda it: -it.version.counts.rows if it.version else 1,
    "hours": lambda it: 1 if it.hours is None else -it.hours,
}


def front_page(request: Request) -> Response:
    site = site_of(request)
    listing = site.monitor.listing()
    sought, order = parameters.text(request, "search") or "", parameters.text(request, "order") or ""
    order = order if order in _ORDERS else "health"
    by_name = sorted(listing.summaries.values(), key=_ORDERS["name"])
    found = sorted((it for it in by_name if _matches(it, sought)), key=_ORDERS[order])
    # A training set's rows and hours are counted where they came from.
    corpora = [it for it in by_name if it.version and not it.version.made_from]
    return render(
        request,
        "front.html",
        settings=site.settings,
        checked_at=listing.checked_at,
        is_checking=listing.is_checking,
        error=listing.error,
        order=order,
        shown=[it for it in found if not it.is_idle],
        idle=[it for it in found if it.is_idle],
        published=sum(1 for it in by_name if it.version),
        troubled=sum(it.needs_attention for it in by_name),
        rows=sum(it.version.counts.rows for it in corpora if it.version),
        hours=sum(it.hours or 0 for it in corpora),
    )


def _matches(summary: Summary, sought: str) -> bool:
    task = summary.version.task if summary.version else None
    known = " ".join(filter(None, [summary.id, task, *vars(summary.description).values()])).casefold()
    return all(word in known for word in sought.casefold().split())


def _absent_last(value: str | None) -> tuple[bool, str]:
    return value is None, (value or "").casefold()
