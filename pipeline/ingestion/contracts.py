"""The third stage: the checks between mapping and publishing. One that raises leaves what was published as it is."""

from collections.abc import Callable, Collection, Iterable

from pipeline.catalog.footer import is_foreign
from pipeline.catalog.manifest import Counts, Version
from pipeline.catalog.names import table_name
from pipeline.ingestion.candidate import Candidate
from pipeline.ingestion.discovery import Request
from pipeline.schema import Schema
from pipeline.schema.model import TASK_CONTRACTS
from pipeline.storage.namesakes import describe_namesakes
from pipeline.storage.tree import Tree, tree_at
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import fold
from pipeline.support.problems import PATH_KINDS, REMEDIES, Kind, Problem, place
from pipeline.support.settings import DEFAULT_MAX_UNRESOLVED
from pipeline.support.text import listed, quoted

Problems = Callable[[], Iterable[Problem]]
_SELECTING_KEYS = (
    *("root_strategy", "index_file", "file_pattern", "splits_file_pattern", "section_root"),
    *("record_path", "audio_extension", "extract_files", "index_files", "sheet", "tiers"),
    *("datasets", "query", "hold_out", "hold_out_by", "split"),
)


class BreachError(CatalogError):
    """The table is not fit to publish."""

    check = "rows"
    option: str | None = None
    """The field of `Request` that would accept it, so that each interface can say how to set that."""


class PathsBreachError(BreachError):
    check = "paths"
    option = "max_unresolved"


class LossError(BreachError):
    """Publishing would lose rows, or a file of the user's."""

    option = "force"


def check_candidate(request: Request, candidate: Candidate) -> None:
    version, dataset = candidate.version, request.dataset
    counts = version.counts

    def problems() -> Iterable[Problem]:
        return candidate.problems(dataset)

    if request.schema.is_set:
        _check_set(candidate)
    elif candidate.staged and (counts.rows or counts.left_out or not version.unpublished):
        check_rows(candidate.origin, counts, problems)
    if candidate.staged or request.max_unresolved is not None:
        tree = tree_at(version.root, dataset.out)
        check_paths(request.schema, tree, counts, problems, request.max_unresolved)
    if candidate.staged and not request.force:
        if current := dataset.current():
            _check_lost_rows(request.schema, current, version)
        present = set(map(fold, dataset.files.names()))  # Some disks ignore case.
        for name in (table_name(partition.key) for partition in version.partitions):
            if fold(name) in present and is_foreign(dataset.files, name):
                fault = "this file was not published by the catalog"
                raise LossError(dataset.folder / name, fault, "Move it, or use --force.")


def _check_set(candidate: Candidate) -> None:
    """Leaving most rows out is what a set is for."""
    counts = candidate.version.counts
    if not counts.rows:
        dropped = ", ".join(f"{count:,} {kind}" for kind, count in counts.problems.items())
        fault = f"no row is left of those that the query gave ({dropped})" if dropped else "the query gave no rows"
        raise BreachError(candidate.origin, fault, "Try the query with `catalog query`, and check `hold_out`.")


def broken_contract(task: str | None, columns: Collection[str]) -> str | None:
    if missing := [name for name in TASK_CONTRACTS.get(task or "", ()) if name not in columns]:
        return f"task {task} needs the column {listed(missing)}; the table has {listed(columns)}"
    return None


def check_rows(origin: str, counts: Counts, problems: Problems) -> None:
    if counts.left_out > counts.rows:
        fault = f"{counts.left_out:,} of {counts.left_out + counts.rows:,} rows would be left out, more than half"
        first = next((it for it in problems() if it.row is None and it.kind != Kind.MISSING_SPLIT), None)
        if first:
            fault += f"; the first is {place(first)}: {first.message}"
            if first.value:
                fault += f", in {quoted(first.value)}"
        raise BreachError(origin, fault, REMEDIES[first.kind] if first else "")
    if not counts.rows:
        raise BreachError(origin, "expected rows, found no rows", "Check that the data is complete.")


def check_paths(schema: Schema, tree: Tree, counts: Counts, problems: Problems, max_unresolved: float | None) -> None:
    share = DEFAULT_MAX_UNRESOLVED if max_unresolved is None else max_unresolved
    if not 0 <= share <= 1:
        raise CatalogError("max_unresolved", f"expected a share from 0 to 1, found {share}", "For 60%, give 0.6.")
    for name in schema.required_file_columns:
        failed = counts.faults_by_column.get(name, 0)
        if failed <= share * counts.rows:
            continue
        fault = f"{failed:,} of {counts.rows:,} values of {quoted(name)} are unresolved, over {share:.0%}"
        remedy = ""
        if first := next((problem for problem in problems() if problem.column == name), None):
            fault += f"; the first is {quoted(first.value or '')} at {place(first)}: {first.message}"
            found = describe_namesakes(tree, [first.value]) if first.kind in PATH_KINDS and first.value else ""
            remedy = f"{found} {REMEDIES[first.kind]} ".lstrip()
        raise PathsBreachError(schema.file, fault, f"{remedy}To accept them, raise --max-unresolved.")


def _check_lost_rows(schema: Schema, before: Version, after: Version) -> None:
    """A source cut short must not replace a good table. Only an edit to what selects rows explains a loss."""
    earlier = Schema.model_validate(before.schema_keys) if before.schema_keys else schema
    if any(getattr(earlier, key) != getattr(schema, key) for key in _SELECTING_KEYS):
        return
    had = {partition.name: partition.counts.rows for partition in before.partitions}
    has = {partition.name: partition.counts.rows for partition in after.partitions}
    if schema.declared_partitions:
        losses = {name: had[name] - has[name] for name in had if name in has}
    elif _split_source(earlier) != _split_source(schema):
        _check_total(before, after)
        return
    else:
        losses = _losses_by_split(had, has)
    for name, lost in losses.items():
        if lost > had[name] / 2:
            raise _lost_rows(after, f"partition {quoted(name)}", had[name], has.get(name, 0))


def _losses_by_split(had: dict[str, int], has: dict[str, int]) -> dict[str, int]:
    """A split value that is gone has lost nothing if its rows are there under another."""
    losses = {name: rows - has[name] for name, rows in had.items() if name in has}
    if sum(has.values()) < sum(had.values()):
        under_new_names = sum(rows for name, rows in has.items() if name not in had)
        losses |= {name: rows - under_new_names for name, rows in had.items() if name not in has}
    return losses


def _check_total(before: Version, after: Version) -> None:
    if after.counts.rows < before.counts.rows / 2:
        raise _lost_rows(after, "the table", before.counts.rows, after.counts.rows)


def _split_source(schema: Schema) -> object:
    """What decides a row's partition, where the data does."""
    if not schema.columns:
        return schema.split_column
    column = schema.columns.get(schema.split_column or "")
    return (column.source_column, column.value, column.extract) if column else None


def _lost_rows(version: Version, subject: str, had: int, has: int) -> BreachError:
    fault = f"{subject} would go from {had:,} rows to {has:,}"
    return LossError(version.root, fault, "Check that the data is complete; --force accepts the loss.")
