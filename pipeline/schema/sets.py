"""Training sets as a schema names them: what they are made from, and the order in which to build them."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from pipeline.schema.ids import DATASET_ID

_REFERENCE = re.compile(rf"(?P<id>{DATASET_ID.pattern})(?:@(?P<version>[1-9][0-9]{{0,8}}))?(?:/(?P<partition>.+))?")


class Reference(NamedTuple):
    """`id`, `id@3`, `id/test` or `id@3/test`."""

    dataset_id: str
    version: int | None
    partition: str | None

    @classmethod
    def of(cls, text: str) -> "Reference":
        if not (match := _REFERENCE.fullmatch(text)):
            raise ValueError("expected a dataset's id, as in cv-twi, cv-twi@3 or cv-twi/test")
        return cls(match["id"], int(match["version"]) if match["version"] else None, match["partition"])


def _partition(text: str) -> str:
    Reference.of(text)
    return text


def _whole_datasets(texts: list[str]) -> list[str]:
    references = list(map(Reference.of, texts))
    if any(reference.partition for reference in references):
        raise ValueError("expected whole datasets; choose partitions in the query, with WHERE partition = ...")
    if len({reference.dataset_id.lower() for reference in references}) < len(references):
        raise ValueError("expected each dataset once")
    return texts


def _shares(shares: dict[str, float]) -> dict[str, float]:
    if not all(share > 0 for share in shares.values()) or abs(sum(shares.values()) - 1) > 1e-6:
        raise ValueError("expected shares above 0 that add up to 1")
    return shares


DatasetReferences = Annotated[list[str], AfterValidator(_whole_datasets)]
PartitionReference = Annotated[str, AfterValidator(_partition)]
Shares = Annotated[dict[str, float], AfterValidator(_shares)]


def cycle_from(start: str, needs: Mapping[str, Sequence[str]]) -> list[str] | None:
    """A chain of datasets, each made from the next, that leads from `start` back to it."""
    chains, seen = [[start]], set()
    while chains:
        chain = chains.pop()
        for needed in needs.get(chain[-1], ()):
            if needed == start:
                return [*chain, start]
            if needed not in seen:
                seen.add(needed)
                chains.append([*chain, needed])
    return None
