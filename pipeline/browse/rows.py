"""A dataset's rows, a page at a time, and one row in full."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from pipeline.audit.remarks import Remark, remarks_on
from pipeline.audit.row_audio import why_silent
from pipeline.audit.search import MAX_ORDERED_ROWS, ORDERS, Search, find_rows, orders_for, row_seconds
from pipeline.browse import parameters
from pipeline.browse.failures import unpublished_page
from pipeline.browse.rendering import render
from pipeline.browse.site import Subject, Unpublished, named_dataset, subject_of
from pipeline.catalog.reading import OpenVersion, open_known
from pipeline.catalog.scanning import Row, rows_at, text_columns
from pipeline.support.arrays import Floats


class Shown(NamedTuple):
    row: Row
    texts: dict[str, object]
    seconds: float | None
    remarks: list[Remark]
    why_silent: str | None


def rows_page(request: Request) -> Response:
    if isinstance(subject := named_dataset(request), Unpublished):
        return unpublished_page(request, subject)
    search, page = _search_of(request), parameters.page_of(request)
    seconds = row_seconds(subject.dataset, subject.version)
    with open_known(subject.dataset, subject.version) as opened:
        total, positions = find_rows(subject.dataset, opened, search, seconds, page.span)
        shown = shown_rows(subject, opened, positions.tolist(), seconds)
    return render(
        request,
        "rows.html",
        subject=subject,
        search=search,
        is_filtered=search != Search(order=search.order),
        has_durations=seconds is not None,
        orders={name: ORDERS[name] for name in orders_for(subject.version, seconds is not None)},
        page=page,
        total=total,
        reachable=total if search.order == "source" else min(total, MAX_ORDERED_ROWS),
        shown=shown,
    )


def row_page(request: Request) -> Response:
    subject = subject_of(request)
    position = subject.position_of(request.path_params["partition"], request.path_params["row"])
    seconds = row_seconds(subject.dataset, subject.version)
    with open_known(subject.dataset, subject.version) as opened:
        (shown,) = shown_rows(subject, opened, [position], seconds, list(subject.version.dtypes))
    partition = next(it for it in subject.version.partitions if it.key == shown.row.key)
    return render(request, "row.html", subject=subject, it=shown, partition_rows=partition.counts.rows)


def shown_rows(
    subject: Subject, opened: OpenVersion, positions: list[int], seconds: Floats | None, more: Sequence[str] = ()
) -> list[Shown]:
    """`more` names columns to read beside the text."""
    dataset, version = subject.dataset, subject.version
    texts = text_columns(version)
    # A table with neither text nor audio is shown as it is.
    if not (texts or version.roles.audio):
        texts = list(version.dtypes)
    rows = rows_at(dataset, opened, np.array(positions, np.int64), [*texts, *more])
    remarks = remarks_on(dataset, version, rows)
    return [
        Shown(
            row=row,
            texts={name: row.cells[name] for name in texts},
            seconds=_seconds_of(row, seconds),
            remarks=remarks[row.position],
            why_silent=why_silent(version, row, remarks[row.position]),
        )
        for row in rows
    ]


def _seconds_of(row: Row, seconds: Floats | None) -> float | None:
    if seconds is None or math.isnan(seconds[row.position]):
        return None
    return float(seconds[row.position])


def _search_of(request: Request) -> Search:
    return Search(
        partition=parameters.text(request, "partition"),
        speaker=parameters.text(request, "speaker"),
        text=parameters.text(request, "text"),
        character=parameters.character(request, "character"),
        shortest=parameters.seconds(request, "shortest"),
        longest=parameters.seconds(request, "longest"),
        finding=parameters.text(request, "finding"),
        order=parameters.text(request, "order") or "source",
    )
