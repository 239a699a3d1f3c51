"""Carries an ingest from one op to the next, which may be in another process, and may come after another run.

The candidate waits in `<out>/.work/<id>/runs/<run id>/`. Use a `Handover` inside `Dataset.writing`.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
from pydantic import TypeAdapter

from pipeline.catalog.dataset import Dataset
from pipeline.derive.dispatch import make_candidate
from pipeline.ingestion.candidate import Candidate, map_columns
from pipeline.ingestion.discovery import Discovery, Request, discover
from pipeline.storage.tree import is_gone
from pipeline.support.fingerprints import digest

# A discovery holds folder listings, which are no plain values. An op in another process makes its own.
_DISCOVERIES: dict[Path, tuple[str, Discovery]] = {}


@dataclass(frozen=True)
class Handover:
    request: Request
    folder: Path

    def discover(self) -> Discovery:
        discovery = discover(self.request)
        _DISCOVERIES[self.folder] = self._basis(), discovery
        return discovery

    def candidate(self) -> Candidate:
        """The one that an earlier op left, if it still holds. Otherwise the rows are mapped now."""
        adapter, file = TypeAdapter(Candidate), self.folder / f"{self._basis()}.json"
        if file.exists():
            left = adapter.validate_json(file.read_bytes())
            if not is_gone(left.version.root) and all(staged.exists() for staged in left.staged.values()):
                return left
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        if self.request.schema.is_set:
            candidate = make_candidate(self.request, self.folder / "staging")
        else:
            candidate = map_columns(self.request, self._discovery(), self.folder / "staging")
        draft = self.folder / "draft"
        draft.write_bytes(adapter.dump_json(candidate))
        draft.rename(file)
        return candidate

    def _discovery(self) -> Discovery:
        basis, discovery = _DISCOVERIES.pop(self.folder, ("", None))
        if discovery and basis == self._basis() and not is_gone(discovery.sources[0].tree.root.address):
            return discovery
        return discover(self.request)

    def _basis(self) -> str:
        """What a stage's result was made from, and another run or an edit may have changed since."""
        request = self.request
        return digest(request.schema.digest, request.source, request.dataset.newest(), request.dataset.current())


def run_folder(dataset: Dataset, run_id: str) -> Path:
    return dataset.work / "runs" / run_id


def clear(folder: Path) -> None:
    _DISCOVERIES.pop(folder, None)
    shutil.rmtree(folder, ignore_errors=True)


def clear_dead_runs(dataset: Dataset, instance: dg.DagsterInstance) -> None:
    """A live run of another instance loses its folder too, and maps its rows again."""
    for folder in (dataset.work / "runs").glob("*"):
        run = instance.get_run_by_id(folder.name)
        if run is None or run.is_finished:
            clear(folder)
