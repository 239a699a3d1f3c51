"""The schemas folder: every schema file as a dataset, valid or not. One broken file harms no other."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from pipeline.schema import Schema, load_schema
from pipeline.schema.ids import DATASET_ID, id_from_name
from pipeline.schema.sets import cycle_from
from pipeline.support.errors import CatalogError
from pipeline.support.fingerprints import digest
from pipeline.support.git import Remote
from pipeline.support.settings import Settings, local_folder
from pipeline.support.stamps import Stamp, stamp
from pipeline.support.text import did_you_mean, listed, quoted

_ID_LINE = re.compile(
    rf"""^[^#\n]*?\bdataset_id["']?[ \t]*:[ \t]*["']?({DATASET_ID.pattern})(?![\w./-])""", re.MULTILINE
)


@dataclass(frozen=True)
class Entry:
    id: str
    file: Path
    outcome: Schema | CatalogError
    rivals: tuple[Path, ...] = ()
    """Other files that claim the id."""

    @property
    def schema(self) -> Schema:
        """Raises the file's error, if it has one."""
        if isinstance(self.outcome, CatalogError):
            raise self.outcome.with_traceback(None)
        return self.outcome

    @property
    def error(self) -> str | None:
        return str(self.outcome) if isinstance(self.outcome, CatalogError) else None

    @property
    def needs(self) -> list[str]:
        """The ids of the datasets that a valid set is made from."""
        references = [] if isinstance(self.outcome, CatalogError) else self.outcome.references
        return list(dict.fromkeys(reference.dataset_id for reference in references))

    @property
    def version(self) -> str:
        return digest(self.error) if self.error else self.schema.digest


def remote_of(settings: Settings) -> Remote | None:
    return Remote(settings.schema_repo, local_folder(settings.out) / ".schemas") if settings.schema_repo else None


def schemas_folder(settings: Settings) -> Path:
    return remote.folder if (remote := remote_of(settings)) else settings.schemas


def schema_files(path: Path) -> list[Path]:
    """The file itself, or the YAML files below a folder, less the hidden ones."""
    if path.is_file():
        return [path]
    files, seen = [], set()
    for folder, folders, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(folder, name) for name in names if name.lower().endswith((".yaml", ".yml")) and name[0] != "."]
    return sorted(files)


def scan(settings: Settings) -> dict[str, Entry]:
    entries = entries_of(schema_files(schemas_folder(settings)))
    return with_set_errors(entries, entries)


def with_set_errors(entries: dict[str, Entry], known: dict[str, Entry]) -> dict[str, Entry]:
    """A set that names a dataset which is not `known`, or that is made from itself, is invalid."""
    needs = {entry.id: entry.needs for entry in known.values()}
    checked = dict(entries)
    for entry in entries.values():
        if not entry.needs:
            continue
        if unknown := [name for name in entry.needs if name not in known]:
            fault = f"no schema has the dataset_id {quoted(unknown[0])}, which this set names"
            remedy = did_you_mean(unknown[0], known) or "`catalog status` lists them."
            checked[entry.id] = replace(entry, outcome=CatalogError(entry.file, fault, remedy))
        elif cycle := cycle_from(entry.id, needs):
            fault = f"the set is made from itself, in the cycle {' -> '.join(cycle)}"
            checked[entry.id] = replace(
                entry, outcome=CatalogError(entry.file, fault, "Mend `datasets` or `hold_out`.")
            )
    return checked


def in_dependency_order(entries: Sequence[Entry]) -> list[Entry]:
    """Each set after what it is made from, and otherwise as given."""
    by_id = {entry.id: entry for entry in entries}
    ordered: dict[str, Entry] = {}

    def add(entry: Entry) -> None:
        for name in entry.needs:
            if name in by_id and name not in ordered and name != entry.id:
                add(by_id[name])
        ordered.setdefault(entry.id, entry)

    for entry in entries:
        add(entry)
    return list(ordered.values())


def entries_of(files: Iterable[Path]) -> dict[str, Entry]:
    """By dataset id. Files that share an id make one entry, with an error."""
    claims: dict[str, list[Path]] = defaultdict(list)
    entries: dict[str, Entry] = {}
    unnamed = []
    for file in files:
        outcome = _load(file, stamp(file))
        dataset_id = outcome.dataset_id if isinstance(outcome, Schema) else _declared_id(file)[0]
        if dataset_id:
            key = dataset_id.lower()  # Ids name folders, and some disks ignore case.
            claims[key].append(file)
            if len(claims[key]) > 1:
                fault = f"the dataset_id {quoted(dataset_id)} is in {listed(claims[key][:-1])} too"
                outcome = CatalogError(file, fault, "Give each schema an id of its own.", _declared_id(file)[1])
            entries[key] = Entry(dataset_id, file, outcome, tuple(claims[key][:-1]))
        else:
            unnamed.append((file, outcome))
    for file, outcome in unnamed:
        name = id_from_name(file.parent.name if file.stem == "schema" else file.stem)
        if not name or name.lower() in entries:
            name = f"{name or 'schema'}-{digest(file)[:6]}"
        entries[name.lower()] = Entry(name, file, outcome)
    return {entry.id: entry for _, entry in sorted(entries.items())}


def select(entries: dict[str, Entry], ids: Sequence[str], where: Path) -> list[Entry]:
    """The named entries, or all. An unknown id becomes an entry with an error."""

    def unknown(name: str) -> Entry:
        remedy = (
            did_you_mean(Path(name).stem.lower(), entries) or "`catalog status` lists them; `catalog init` drafts one."
        )
        return Entry(name, where, CatalogError(where, f"no schema has the dataset_id {quoted(name)}", remedy))

    return [entries.get(name) or unknown(name) for name in dict.fromkeys(ids or entries)]


@lru_cache(maxsize=8192)  # The sensors scan every few seconds.
def _load(file: Path, _: Stamp) -> Schema | CatalogError:
    try:
        return load_schema(file)
    except CatalogError as error:
        return error


def _declared_id(file: Path) -> tuple[str | None, int | None]:
    """The id and its line, from a file that may not parse."""
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(64 << 10)
    except OSError:
        return None, None
    match = _ID_LINE.search(text)
    return (match[1], text.count("\n", 0, match.start(1)) + 1) if match else (None, None)
