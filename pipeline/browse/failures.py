"""What is shown of a run that failed, and of a dataset that has no version."""

from itertools import islice

from starlette.requests import Request
from starlette.responses import Response

from pipeline.audit.remarks import Remark
from pipeline.browse.rendering import render
from pipeline.browse.site import Unpublished
from pipeline.catalog.dataset import Dataset
from pipeline.ingestion.failures import Failure, failure_problems, last_failure

EXAMPLES = 5


def refused_examples(dataset: Dataset, failure: Failure | None) -> dict[str, list[Remark]]:
    """By kind, the first problems of the table that the run refused."""
    kinds = failure.problems if failure else {}
    return {kind: [Remark.of(it, None) for it in islice(failure_problems(dataset, [kind]), EXAMPLES)] for kind in kinds}


def unpublished_page(request: Request, subject: Unpublished) -> Response:
    failure = last_failure(subject.dataset)
    refused = refused_examples(subject.dataset, failure)
    return render(request, "unpublished.html", summary=subject.summary, failure=failure, refused=refused)
