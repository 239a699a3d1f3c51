"""A dataset's charts."""

from starlette.requests import Request
from starlette.responses import Response

from pipeline.audit.profile import duration_spans, partition_shares, profile
from pipeline.audit.search import row_seconds
from pipeline.audit.summary import FINDINGS, rows_digest
from pipeline.browse.rendering import render
from pipeline.browse.site import site_of, subject_of


def charts_page(request: Request) -> Response:
    subject = subject_of(request)
    dataset, version = subject.dataset, subject.version
    seconds = row_seconds(dataset, version)
    spans = [] if seconds is None else duration_spans(seconds)
    partitions = partition_shares(version, seconds)
    key = ("profile", dataset.id, rows_digest(version), dataset.files.state(FINDINGS))
    profiled = site_of(request).jobs.result(key, lambda: profile(dataset, version))
    return render(
        request,
        "charts.html",
        subject=subject,
        has_durations=seconds is not None,
        spans=spans,
        partitions=partitions,
        profile=profiled,
    )
