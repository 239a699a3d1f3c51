"""An export's steps: check, plan each row, cut and convert, write, and commit."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pipeline.audit.clips import Measurements
from pipeline.audit.splits import HELD_OUT, held_out_warnings, purpose_of
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenVersion, open_version
from pipeline.export.checks import check_losses, check_place, check_roles, check_unnamed_export
from pipeline.export.cuts import Cuts
from pipeline.export.destinations import Destination, destination_at
from pipeline.export.formats import Needs, needs_of
from pipeline.export.huggingface import write_huggingface
from pipeline.export.manifests import write_lhotse, write_nemo
from pipeline.export.names import split_names
from pipeline.export.plan import Plan, Planner
from pipeline.export.record import Record, Split
from pipeline.export.speakers import SPEAKERS_FILE, number_speakers, write_speakers
from pipeline.storage.archives.in_place import require_archives
from pipeline.storage.buckets.listing import listing_once
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.places import Place
from pipeline.support.text import counted, listed

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    format: str
    to: Place
    partitions: Collection[str] = ()
    version: int | None = None
    force: bool = False


@dataclass(frozen=True)
class Export:
    dataset_id: str
    version: int
    format: str
    folder: str
    splits: dict[str, int]
    left_out: dict[str, int]
    warnings: list[str]


@listing_once()
def export(dataset: Dataset, request: Request, progress: Progress) -> Export:
    with open_version(dataset, request.version, request.partitions) as opened, disk_errors(request.to):
        version = opened.version
        check_place(dataset, version, request.to)
        check_roles(opened)
        with (
            destination_at(request.to).opened(dataset.id) as destination,
            closing(Cuts(destination.scratch)) as cuts,
            open_version(dataset, version.number) as whole,
        ):
            earlier = destination.record()
            check_unnamed_export(earlier, version, request.format, request.to)
            needs = needs_of(request.format, version.task)
            planner = Planner(Measurements(dataset, version), needs, cuts, not destination.is_on_this_machine)
            plans = _plan(planner, opened, request, destination, progress)
            audio_name = _make_audio(cuts, needs, destination, progress)
            _check_losses(plans, request)
            names = _names(version, request.format, earlier)
            kept = {names[plan.partition.name]: _rows_kept(plan) for plan in plans}
            if not any(kept.values()):
                raise CatalogError(dataset.id, "no row has usable audio and text", "`catalog audit` says why.")
            filled = {names[plan.partition.name]: plan for plan in plans if kept[names[plan.partition.name]]}
            written = _write(filled, whole, request.format, destination, audio_name, progress)
            others = [it for it in earlier.splits if it.format != request.format or it.name not in kept]
            warnings = [*_leak_warnings(opened, whole), *_cut_warnings(cuts), *_version_warnings(others, version)]
            left_out = sum((plan.left_out() for plan in plans), Counter[str]())
            require_archives(version.readable, dataset.out)
            destination.commit(Record(dataset.id, (*others, *written)))
    splits = {name: kept[name] for name in filled}
    return Export(dataset.id, version.number, request.format, str(request.to), splits, dict(left_out), warnings)


def _plan(
    planner: Planner, opened: OpenVersion, request: Request, destination: Destination, progress: Progress
) -> list[Plan]:
    """Losses are judged here too, before the long work of making the audio."""
    plans = []
    for number, partition in enumerate(opened.partitions):
        plans.append(planner.plan(partition, destination.scratch / f"{number}.arrow", progress))
        _check_losses(plans[-1:], request)
    return plans


def _check_losses(plans: list[Plan], request: Request) -> None:
    if not request.force:
        for plan in plans:
            check_losses(plan.partition.version.dataset_id, plan.partition, plan.left_out())


def _make_audio(cuts: Cuts, needs: Needs, destination: Destination, progress: Progress) -> str | None:
    """Returns the name of the export's folder of audio, if it has one. What is to be embedded stays with the cuts."""
    name, has_audio = destination.audio_folder(cuts.key()), False
    for _ in cuts.make(progress):
        if not needs.embeds_audio and any(cuts.folder.iterdir()):
            destination.take_audio(cuts.folder, name)
            has_audio = True
    return name if has_audio else None


def _names(version: Version, form: str, earlier: Record) -> dict[str, str]:
    in_folder = {it.partition: it.name for it in earlier.splits if it.format == form and it.partition is not None}
    return split_names((partition.name for partition in version.partitions), form, in_folder)


def _rows_kept(plan: Plan) -> int:
    return plan.partition.partition.counts.rows - plan.left_out().total()


def _write(
    plans: dict[str, Plan],
    whole: OpenVersion,
    form: str,
    destination: Destination,
    audio: str | None,
    progress: Progress,
) -> list[Split]:
    """Stages each split's files."""
    staging, version = destination.staging, whole.version
    needs = needs_of(form, version.task)
    # NeMo opens no URL, but finds a relative path beside its manifest, wherever the folder is copied or mounted.
    is_relative = form == "nemo" and not destination.is_on_this_machine
    audio_folder = (Path() if is_relative else destination.folder) / (audio or "")
    speakers = None
    if needs.numbers_speakers and version.roles.speaker:
        is_ours = SPEAKERS_FILE in destination.record().files
        speakers = number_speakers(whole, destination.files if is_ours else None)
        write_speakers(speakers, staging)

    splits = []
    for name, plan in plans.items():
        progress(f"{plan.partition.name}: writing")
        if form == "hf":
            files = write_huggingface(plan, destination, name)
        elif form == "nemo":
            files = write_nemo(plan, staging, name, audio_folder, speakers)
        else:
            files = write_lhotse(plan, staging, name, audio_folder)
        if speakers is not None:
            files.append(SPEAKERS_FILE)
        splits.append(Split(form, name, tuple(files), plan.partition.name, version.number, audio))
    return splits


def _leak_warnings(opened: OpenVersion, whole: OpenVersion) -> list[str]:
    """`validated` holds the test clips whether or not `test` is exported with it."""
    exported = {partition.name for partition in opened.partitions}
    compared = [it for it in whole.partitions if it.name in exported or purpose_of(it.name) in HELD_OUT]
    return held_out_warnings(OpenVersion(whole.version, compared))


def _cut_warnings(cuts: Cuts) -> list[str]:
    """An audit that does not decode finds nothing wrong with these."""
    if not cuts.failures:
        return []
    path, reason = next(iter(cuts.failures.items()))
    return [f"{counted(len(cuts.failures), 'recording')} did not decode whole; the first is {path}: {reason}"]


def _version_warnings(others: list[Split], version: Version) -> list[str]:
    files = [split.files[0] for split in others if split.version != version.number]
    if not files:
        return []
    return [f"the folder also holds {listed(files)}, not known to be of version {version.number}; rows may repeat"]
