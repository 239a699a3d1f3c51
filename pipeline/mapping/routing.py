"""Gives each row its route, and asks a question of many rows' routes at once.

In a shuffled index nearly every row of a batch has another route. So a route answers a question once, the answers
are kept in an array by the route's number, and a later batch only picks them out.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from pipeline.mapping.route import Layout, Route
from pipeline.support.arrays import Flags, Ints

Key: TypeAlias = str | pa.Array | None
"""An argument of `Route`: a column, or the same for all rows."""
_ROUTES_KEPT = 1 << 18


class Router:
    """Belongs to one source, since answering a question stamps that source's tree only the first time."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._known = layout, _KnownRoutes()

    def route(self, keys: Sequence[Key], rows: Ints) -> "Routed":
        if len(self._known.routes) > _ROUTES_KEPT:
            self._known = _KnownRoutes()
        distinct, distinct_of = _distinct(keys, rows)
        numbers, routes = self._known.numbers, self._known.routes
        own = np.array([numbers.setdefault(key, len(numbers)) for key in distinct], np.intp)
        routes += [Route(self._layout, *distinct[at]) for at in np.flatnonzero(own >= len(routes)).tolist()]
        return Routed(self._known, rows, own[distinct_of])


def _distinct(keys: Sequence[Key], rows: Ints) -> tuple[list[tuple[Any, ...]], Ints]:
    """The distinct combinations of the keys in these rows, and which each row has."""
    codes = np.zeros(len(rows), np.intp)
    for key in keys:
        if isinstance(key, pa.Array):
            own = key.take(rows).dictionary_encode().indices.to_numpy()
            codes = pa.array(codes * len(rows) + own).dictionary_encode().indices.to_numpy().astype(np.intp)
    samples = np.empty(codes.max(initial=-1) + 1, np.intp)
    samples[codes] = rows
    values = [key.take(samples).to_pylist() if isinstance(key, pa.Array) else [key] * len(samples) for key in keys]
    return list(zip(*values, strict=True)), codes


class _KnownRoutes:
    def __init__(self) -> None:
        self.routes: list[Route] = []
        self.numbers: dict[tuple[Any, ...], int] = {}
        self._answers: dict[Hashable, tuple[Ints, Flags]] = {}

    def answers(self, numbers: Ints, question: Callable[..., int], arguments: tuple[Hashable, ...]) -> Ints:
        answers, is_known = self._answers.get((question, arguments), (np.zeros(0, np.intp), np.zeros(0, bool)))
        if more := len(self.routes) - len(answers):
            answers, is_known = np.append(answers, np.zeros(more, np.intp)), np.append(is_known, np.zeros(more, bool))
            self._answers[question, arguments] = answers, is_known
        if not (is_answered := is_known[numbers]).all():
            new = np.unique(numbers[~is_answered])
            answers[new] = [question(self.routes[number], *arguments) for number in new.tolist()]
            is_known[new] = True
        return answers[numbers]


@dataclass
class Routed:
    """Some rows of a batch, with their routes."""

    _known: _KnownRoutes
    rows: Ints
    route_numbers: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[int, Route]]:
        return zip(self.rows.tolist(), self.routes(self.route_numbers), strict=True)

    def routes(self, numbers: Ints) -> Iterator[Route]:
        return map(self._known.routes.__getitem__, numbers.tolist())

    def each(self, question: Callable[..., int], *arguments: Hashable) -> Ints:
        """`question(route, *arguments)` for each row. Answers are kept by the function, so it must not be a lambda."""
        return self._known.answers(self.route_numbers, question, arguments)

    def where(self, test: Callable[..., bool], *arguments: Hashable) -> "Routed":
        return self.only(self.each(test, *arguments).astype(bool))

    def only(self, is_kept: Flags) -> "Routed":
        if is_kept.all():
            return self
        return Routed(self._known, self.rows[is_kept], self.route_numbers[is_kept])

    def without(self, rows: Ints) -> "Routed":
        return self.only(~np.isin(self.rows, rows, kind="table"))
