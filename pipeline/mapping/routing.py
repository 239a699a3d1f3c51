"""Gives each row its route, and asks a question of many rows' routes at once.

In a shuffled index nearly every row of a batch has another route. So a route answers a question once, the answers
are kept in an array by the route's number, and a later batch only picks them out.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.route import Layout, Route
from pipeline.support.arrays import Flags, Ints, distinct_numbers

Key: TypeAlias = str | pa.Array | None
"""An argument of `Route`: a column, or the same for all rows."""
_ROUTES_KEPT = 1 << 18
"""Bounds their memory, and the hashing of them that each batch costs."""
_NOT_IN_TEXT = b"\xff"


class Router:
    """Belongs to one source, since answering a question stamps that source's tree only the first time."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._known = layout, _KnownRoutes(layout)

    def route(self, keys: Sequence[Key], rows: Ints) -> "Routed":
        if len(self._known.routes) > _ROUTES_KEPT:
            self._known = _KnownRoutes(self._layout)
        samples, sample_of = _distinct(keys, rows)
        columns = [_column(key, samples) for key in keys]
        return Routed(self._known, rows, self._known.numbers_of(columns)[sample_of])


def _distinct(keys: Sequence[Key], rows: Ints) -> tuple[Ints, Ints]:
    """A row for each distinct combination of the keys in these rows, and which of them each row is like."""
    codes = np.zeros(len(rows), np.intp)
    for key in keys:
        if isinstance(key, pa.Array):
            own = key.take(rows).dictionary_encode().indices.to_numpy()
            codes = pa.array(codes * len(rows) + own).dictionary_encode().indices.to_numpy().astype(np.intp)
    samples = np.empty(codes.max(initial=-1) + 1, np.intp)
    samples[codes] = rows
    return samples, codes


def _column(key: Key, rows: Ints) -> pa.Array:
    return key.take(rows) if isinstance(key, pa.Array) else pa.repeat(pa.scalar(key, pa.string()), len(rows))


class _KnownRoutes:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.routes: list[Route] = []
        self._names = pa.array([], pa.binary())
        """Each route's keys, joined."""
        self._answers: dict[Hashable, tuple[Ints, Flags]] = {}

    def numbers_of(self, keys: list[pa.Array]) -> Ints:
        """Of the routes for some distinct combinations of keys."""
        parts = (key.cast(pa.binary()) for key in keys)
        names = pc.binary_join_element_wise(*parts, _NOT_IN_TEXT, null_handling="replace")
        numbers = np.array(pc.index_in(names, self._names).fill_null(-1), np.intp)
        if len(new := np.flatnonzero(numbers < 0)):
            numbers[new] = len(self.routes) + np.arange(len(new))
            self._names = pa.concat_arrays([self._names, names.take(new)])
            new_keys = zip(*(key.take(new).to_pylist() for key in keys), strict=True)
            self.routes += [Route(self._layout, *own) for own in new_keys]
        return numbers

    def answers(self, numbers: Ints, question: Callable[..., int], arguments: tuple[Hashable, ...]) -> Ints:
        answers, is_known = self._answers.get((question, arguments), (np.zeros(0, np.intp), np.zeros(0, bool)))
        if more := len(self.routes) - len(answers):
            answers, is_known = np.append(answers, np.zeros(more, np.intp)), np.append(is_known, np.zeros(more, bool))
            self._answers[question, arguments] = answers, is_known
        if not (is_answered := is_known[numbers]).all():
            new = distinct_numbers(numbers[~is_answered])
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
