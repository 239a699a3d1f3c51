"""The checks between mapping and publishing. One that raises leaves what was published as it is."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from pipeline.catalog.footer import Counts, Footer
from pipeline.readers.base import Source
from pipeline.schema import Schema
from pipeline.schema.model import TASK_CONTRACTS
from pipeline.storage.namesakes import describe_namesakes
from pipeline.support.errors import CatalogError
from pipeline.support.problems import PATH_KINDS, REMEDIES, Kind, Problem, place
from pipeline.support.text import listed, quoted


class BreachError(CatalogError):
    """The table is not fit to publish."""

    check = "rows"


class PathsBreachError(BreachError):
    check = "paths"


def broken_contract(task: str | None, columns: Collection[str]) -> str | None:
    if missing := [name for name in TASK_CONTRACTS.get(task or "", ()) if name not in columns]:
        return f"task {task} needs the column {listed(missing)}; the table has {listed(columns)}"
    return None


def check_rows(sources: Sequence[Source], counts: Counts, problems: Callable[[], Iterable[Problem]]) -> None:
    where = sources[0].tree.prefix + (sources[0].origin if len(sources) == 1 else "")
    if counts.left_out > counts.rows:
        fault = f"{counts.left_out:,} of {counts.left_out + counts.rows:,} rows would be left out, more than half"
        first = next((p for p in problems() if p.row is None and p.kind != Kind.MISSING_SPLIT), None)
        if first:
            fault += f"; the first is {place(first)}: {first.message}"
            if first.value:
                fault += f", in {quoted(first.value)}"
        raise BreachError(where, fault, REMEDIES[first.kind] if first else "")
    if not counts.rows:
        raise BreachError(where, "expected rows, found no rows", "Check that the data is complete.")


def check_paths(
    source: Source, counts: Counts, problems: Callable[[], Iterable[Problem]], max_unresolved: float
) -> None:
    schema = source.schema
    for name, column in schema.columns.items():
        failed = counts.faults_by_column[name]
        if column.names_file and not column.optional and failed > max_unresolved * counts.rows:
            fault = f"{failed:,} of {counts.rows:,} values of {quoted(name)} are unresolved, over {max_unresolved:.0%}"
            remedy = ""
            if first := next((problem for problem in problems() if problem.column == name), None):
                fault += f"; the first is {quoted(first.value)} at {place(first)}: {first.message}"
                found = describe_namesakes(source.tree, [first.value or ""]) if first.kind in PATH_KINDS else ""
                remedy = f"{found} {REMEDIES[first.kind]} ".lstrip()
            raise PathsBreachError(schema.file, fault, f"{remedy}To accept them, raise --max-unresolved.")


def check_shrinkage(schema: Schema, before: Mapping[str, Footer], after: Mapping[str, Footer]) -> None:
    """A source cut short must not replace a good table."""
    rows = {footer.partition: footer.counts.rows for footer in after.values()}
    earlier = {footer.partition: footer.counts.rows for footer in before.values()}
    in_new_partitions = sum(count for partition, count in rows.items() if partition not in earlier)
    for footer in before.values():
        if footer.partition not in rows and sum(rows.values()) >= sum(earlier.values()):
            continue  # A split value is gone, but its rows are there under another.
        had = footer.counts.rows
        lost = had - rows.get(footer.partition, in_new_partitions)
        if footer.schema_digest == schema.meaning and had and lost > had / 2:
            fault = (
                f"partition {quoted(footer.partition)} would go from {had:,} rows to {rows.get(footer.partition, 0):,}"
            )
            raise BreachError(footer.root, fault, "Check that the data is complete; --force accepts the loss.")
