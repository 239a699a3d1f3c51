"""A dataset's problems grouped by kind, each with examples and what would mend it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.reading import open_version
from pipeline.ingestion.failures import failure_problems, last_failure
from pipeline.storage.namesakes import describe_namesakes
from pipeline.storage.tree import tree_at
from pipeline.support.problems import REMEDIES, Kind, Problem

FAILED = "failed"


@dataclass(frozen=True)
class Group:
    kind: str
    count: int
    remedy: str
    examples: list[Problem]


def diagnose(dataset: Dataset, limit: int | None, number: int | None = None) -> list[Group]:
    """The commonest kind first, with at most `limit` examples each.

    If the last run failed, its error comes first, and the problems are those of the table that it refused.
    """
    if number is None and (failure := last_failure(dataset)):
        error = Problem(FAILED, None, None, None, None, None, failure.error)
        failed = Group(FAILED, 1, f"Mend the cause, then run `catalog ingest {dataset.id}` again.", [error])
        refused = _groups(dataset, failure.root, failure.problems, lambda it: failure_problems(dataset, [it]), limit)
        return [failed, *refused]
    with open_version(dataset, number) as opened:

        def problems(kind: str) -> Iterator[Problem]:
            for partition in opened.partitions:
                if kind in partition.partition.counts.problems:
                    yield from partition.problems([kind])

        return _groups(dataset, opened.version.root, opened.version.counts.problems, problems, limit)


def _groups(
    dataset: Dataset,
    root: str | None,
    counts: dict[str, int],
    problems: Callable[[str], Iterator[Problem]],
    limit: int | None,
) -> list[Group]:
    groups = []
    for kind, count in Counter(counts).most_common():
        examples = list(islice(problems(kind), limit))
        remedy = REMEDIES[kind]
        names = [problem.value for problem in examples[:100] if problem.value]
        if kind == Kind.UNRESOLVED_PATH and root and names:
            remedy = f"{describe_namesakes(tree_at(root, dataset.out), names)} {remedy}"
        groups.append(Group(kind, count, remedy, examples))
    return groups
