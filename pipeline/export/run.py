"""Exports into a folder that is empty or that an earlier export wrote. Others' files are never replaced."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from pipeline.audit.clips import Measurements
from pipeline.audit.utterances import require_audio
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.files import replacing
from pipeline.catalog.reading import open_version
from pipeline.export.huggingface import write_huggingface
from pipeline.export.manifests import write_lhotse, write_nemo
from pipeline.export.rows import Rows
from pipeline.support.errors import CatalogError, disk_errors

WRITERS = {"hf": write_huggingface, "nemo": write_nemo, "lhotse": write_lhotse}
_MARKER = ".catalog-export"


@dataclass
class Export:
    dataset_id: str
    format: str
    folder: str
    splits: dict[str, int] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)


def export(dataset: Dataset, form: str, to: Path, partition: str | None, progress: Callable[[str], None]) -> Export:
    result = Export(dataset.id, form, str(to))
    with open_version(dataset, partitions=[partition] if partition else []) as opened, disk_errors(to):
        require_audio(opened.version)
        measurements = Measurements(dataset, opened.version)
        if to.resolve().is_relative_to(dataset.folder.resolve()) or f"{to.resolve()}/".startswith(
            tuple(opened.version.readable)
        ):
            raise CatalogError(to, "the export would be written into the dataset", "Choose another folder.")
        with _staged(to) as staging:
            for part in opened.partitions:
                rows, split = Rows(measurements, part, progress), _split_name(part.name, list(result.splits))
                before = set(staging.iterdir())
                WRITERS[form](rows, staging, split)
                result.left_out += rows.left_out
                if rows.kept:
                    result.splits[split] = rows.kept
                else:  # An empty file breaks some loaders.
                    for path in filter(Path.is_file, set(staging.iterdir()) - before):
                        path.unlink()
            if not result.splits:
                raise CatalogError(dataset.id, "no row has usable audio and text", "`catalog audit` says why.")
    return result


def _split_name(partition: str, taken: list[str]) -> str:
    """As `datasets` demands: word characters only, and not `all`."""
    name = re.sub(r"\W+", "_", partition)[-60:].strip("_") or "split"
    while name.lower() in ("all", *map(str.lower, taken)):
        name += "_"
    return name


@contextmanager
def _staged(to: Path) -> Iterator[Path]:
    """Yields a hidden folder, whose files then replace those that the marker lists as the last export's."""
    marker = to / _MARKER
    if to.exists() and not marker.is_dir() and (not to.is_dir() or any(to.iterdir())):
        raise CatalogError(
            to, "expected an empty folder or an earlier export, found other files", "Choose a new folder."
        )
    staging, listing = marker / "staging", marker / "files"
    with FileLock(marker / "lock"):
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            old = set(json.loads(listing.read_text())) if listing.exists() else set()
            new = {str(path.relative_to(staging)) for path in staging.rglob("*") if path.is_file()}
            if foreign := [name for name in new - old if (to / name).exists()]:
                raise CatalogError(to / foreign[0], "this file was not written by an export", "Move it away.")
            _record(listing, old | new)
            for name in old:
                if (to / name).resolve().is_relative_to(to.resolve()):
                    (to / name).unlink(missing_ok=True)
            for name in new:
                (to / name).parent.mkdir(exist_ok=True)
                (staging / name).rename(to / name)
            _record(listing, new)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _record(listing: Path, names: set[str]) -> None:
    with replacing(listing) as draft:
        draft.write_text(json.dumps(sorted(names)))
