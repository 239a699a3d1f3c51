"""A dataset's problems grouped by kind, each with examples and what would mend it."""

from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.footer import total
from pipeline.catalog.reading import iter_problems
from pipeline.storage.namesakes import describe_namesakes
from pipeline.storage.tree import Tree
from pipeline.support.problems import REMEDIES, Kind, Problem


@dataclass
class Group:
    kind: str
    count: int
    remedy: str
    examples: list[Problem]


def diagnose(dataset: Dataset, limit: int | None) -> list[Group]:
    """The commonest kind first, with at most `limit` examples each."""
    if not (footers := dataset.footers()):
        raise dataset.not_published()
    groups = []
    for kind, count in total(footer.counts for footer in footers.values()).problems.most_common():
        paths = [dataset.problems_path(stem) for stem, footer in footers.items() if footer.counts.problems[kind]]
        examples = list(islice(chain.from_iterable(iter_problems(path, [kind]) for path in paths), limit))
        remedy = REMEDIES[kind]
        if kind == Kind.UNRESOLVED_PATH:
            tree = Tree(Path(next(iter(footers.values())).root), skip=dataset.out)
            remedy = f"{describe_namesakes(tree, [problem.value or '' for problem in examples[:100]])} {remedy}"
        groups.append(Group(kind, count, remedy, examples))
    return groups
