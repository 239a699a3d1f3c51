"""Makes the candidate version of a corpus or of a training set, for the CLI, Python and Dagster."""

from pathlib import Path

from pipeline.ingestion.candidate import Candidate, map_columns
from pipeline.ingestion.discovery import Request, discover


def make_candidate(request: Request, staging: Path) -> Candidate:
    if not request.schema.is_set:
        return map_columns(request, discover(request), staging)
    from pipeline.derive.build import map_set  # It loads DuckDB.

    return map_set(request, staging)
