"""A dataset's versions, and what changed between two of them."""

from starlette.requests import Request
from starlette.responses import Response

from pipeline.audit.summary import rows_digest
from pipeline.browse import parameters
from pipeline.browse.rendering import render
from pipeline.browse.site import site_of, subject_of
from pipeline.catalog.diff import diff

_EXAMPLES = 25


def versions_page(request: Request) -> Response:
    subject = subject_of(request)
    dataset, history = subject.dataset, subject.dataset.history()
    first = second = changes = None
    if len(history) > 1:
        first = dataset.version(parameters.whole_number(request, "from") or history[-2].number)
        second = dataset.version(parameters.whole_number(request, "to") or history[-1].number)
        numbers = first.number, second.number
        key = ("diff", dataset.id, numbers, rows_digest(first), rows_digest(second))
        changes = site_of(request).jobs.result(key, lambda: diff(dataset, *numbers, _EXAMPLES))
    return render(request, "versions.html", subject=subject, history=history, first=first, second=second, diff=changes)
