"""A dataset's problems and findings: a few of each kind, or all of one kind a page at a time."""

from collections import Counter

from starlette.requests import Request
from starlette.responses import Response

from pipeline.audit.checks import CHECKS
from pipeline.audit.remarks import remarks_of_kind
from pipeline.audit.search import row_seconds
from pipeline.browse import parameters
from pipeline.browse.failures import EXAMPLES, refused_examples, unpublished_page
from pipeline.browse.rendering import render
from pipeline.browse.rows import shown_rows
from pipeline.browse.site import Unpublished, named_dataset
from pipeline.catalog.reading import open_known
from pipeline.catalog.scanning import first_positions


def problems_page(request: Request) -> Response:
    if isinstance(subject := named_dataset(request), Unpublished):
        return unpublished_page(request, subject)
    dataset, version = subject.dataset, subject.version
    counts = dict(Counter(version.counts.problems).most_common()) | subject.findings
    only, page = parameters.text(request, "kind"), parameters.page_of(request)
    kinds = [kind for kind in counts if only in (None, kind)]
    # One more than is shown tells whether there are more. A count cannot: some are of clips, not of rows.
    skipped, limit = (page.span.start, parameters.PAGE_ROWS) if only else (0, EXAMPLES)
    firsts = first_positions(version)
    with open_known(dataset, version) as opened:
        remarks = {kind: remarks_of_kind(dataset, version, kind, skipped, limit + 1) for kind in kinds}
        positions = {
            firsts[it.partition] + it.row
            for own in remarks.values()
            for it in own
            if it.partition and it.row is not None
        }
        shown = shown_rows(subject, opened, sorted(positions), row_seconds(dataset, version))
    failure = subject.failure if subject.is_current and not only else None
    return render(
        request,
        "problems.html",
        subject=subject,
        checks=CHECKS,
        counts=counts,
        remarks=remarks,
        limit=limit,
        only=only,
        page=page,
        rows={(it.row.partition, it.row.number): it for it in shown},
        failure=failure,
        refused=refused_examples(dataset, failure),
    )
