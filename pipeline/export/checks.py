"""The reasons to refuse an export. Each is raised before the folder changes."""

from collections import Counter

import numpy as np
import pyarrow.compute as pc

from pipeline.audit.utterances import require_audio
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenPartition, OpenVersion
from pipeline.export.names import split_names
from pipeline.export.record import Record
from pipeline.export.request import Request
from pipeline.support.errors import CatalogError
from pipeline.support.hashes import Hashes, column_hashes
from pipeline.support.places import Place, is_within, require_utf8
from pipeline.support.text import listed, quoted

_SPEECH_TASKS = ("ASR", "TTS")


def check_place(dataset: Dataset, version: Version, request: Request) -> None:
    to, folder = request.to, request.to.resolve()
    if request.format == "hf":
        require_utf8(to)
    ours = (dataset.folder, dataset.out / ".work", dataset.out / ".unpacked")
    if any(is_within(folder, place.resolve()) for place in ours) or f"{folder}/".startswith(version.readable):
        raise CatalogError(to, "the export would be written into the dataset", "Choose another folder.")


def check_roles(opened: OpenVersion, request: Request) -> None:
    version = opened.version
    is_speech_task = (version.task or "").upper() in _SPEECH_TASKS
    if not (version.roles.audio or is_speech_task or request.conversion_options):
        if request.format != "hf":
            fault = f"the dataset has no column of audio files, which {request.format} needs"
            remedy = "Export a text corpus as hf, or give that column `dtype: file_path` in the schema."
            raise CatalogError(version.dataset_id, fault, remedy)
        return
    require_audio(version)
    columns = f"The columns: {listed(version.dtypes)}."
    if not version.roles.text:
        if is_speech_task:
            remedy = f"Name it in the schema, as `roles: {{text: COLUMN}}`, and ingest again. {columns}"
            raise CatalogError(version.dataset_id, f"task {version.task} needs a text, and no column has it", remedy)
    elif _seems_to_need_times(opened):
        fault = "most clips have several different texts and no times, so each text would get the whole recording"
        remedy = (
            f"Name the times in the schema, as `roles: {{start: COLUMN, end: COLUMN}}`, and ingest again. {columns}"
        )
        raise CatalogError(version.dataset_id, fault, remedy)


def check_unnamed_export(earlier: Record, version: Version, form: str, to: Place) -> None:
    """An export from before there were versions does not say which dataset it holds. Its splits' names may."""
    if earlier.dataset_id is not None:
        return
    names = split_names((partition.name for partition in version.partitions), form, {}).values()
    if strangers := [split.name for split in earlier.splits if split.name not in names]:
        fault = f"it holds an export with {listed(strangers)}, and {quoted(version.dataset_id)} has no such split"
        raise CatalogError(to, fault, "Choose another folder.")


def check_losses(dataset_id: str, partition: OpenPartition, left_out: Counter[str]) -> None:
    rows = partition.partition.counts.rows
    if left_out.total() > rows / 2:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        fault = f"{left_out.total():,} of the {rows:,} rows of {quoted(partition.name)} would be left out ({reasons})"
        raise CatalogError(dataset_id, fault, "`catalog audit` says why; --force exports the rest.")


def _seems_to_need_times(opened: OpenVersion) -> bool:
    """In any partition that has no times, or in all of those together."""
    untimed = [pairs for partition in opened.partitions if (pairs := _clips_and_texts(partition)) is not None]
    if any(map(_most_have_several_texts, untimed)):
        return True
    return len(untimed) == len(opened.partitions) > 1 and _most_have_several_texts(np.concatenate(untimed))


def _clips_and_texts(partition: OpenPartition) -> Hashes | None:
    """A hash of the path and one of the text for each row, or None if any row has a time."""
    pairs = [np.empty((0, 2), np.uint64)]
    for rows in partition.rows(only_roles=True):
        table = rows.utterances
        if table["start"].null_count < len(table) or table["end"].null_count < len(table):
            return None
        table = table.filter(pc.field("path").is_valid() & (pc.field("text") != "") & ~pc.field("unreadable_time"))
        hashes = [column_hashes(table[name]) for name in ("path", "text")]
        pairs.append(np.column_stack(hashes))
    return np.concatenate(pairs)


def _most_have_several_texts(pairs: Hashes) -> bool:
    if not len(pairs):
        return False
    clips, texts = pairs[np.argsort(pairs[:, 0])].T
    is_same_clip = clips[1:] == clips[:-1]
    with_several = np.unique(clips[1:][is_same_clip & (texts[1:] != texts[:-1])])
    return bool(len(with_several) > (len(clips) - is_same_clip.sum()) / 2)
