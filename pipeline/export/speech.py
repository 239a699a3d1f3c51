"""The steps for a dataset with audio: plan each row, cut and convert, and write the format."""

import re
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from pipeline.export.checks import check_losses
from pipeline.export.cuts import Cuts
from pipeline.export.formats import KALDI_PATH, Needs, needs_of
from pipeline.export.huggingface import write_speech
from pipeline.export.job import Job, Staged
from pipeline.export.kaldi import write_kaldi
from pipeline.export.manifests import write_lhotse, write_nemo
from pipeline.export.plan import Plan, Planner
from pipeline.export.speakers import SPEAKERS_FILE, number_speakers, write_speakers
from pipeline.export.webdataset import write_webdataset
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place
from pipeline.support.text import counted


def stage_speech(job: Job) -> Staged:
    needs = needs_of(job.request, job.version.task)
    with closing(Cuts(job.destination.scratch, needs.conversion)) as cuts:
        plans, warnings = _plan(job, needs, cuts)
        audio = _make_audio(job, needs, cuts)
        left_out = [plan.left_out() for plan in plans]
        for plan, counts in zip(plans, left_out, strict=True):
            _check_losses(job, plan, counts)
        if sum(counts.total() for counts in left_out) == sum(plan.partition.partition.counts.rows for plan in plans):
            raise CatalogError(job.dataset.id, "no row has usable audio and text", "`catalog audit` says why.")

        speakers = _speaker_numbers(job, needs)
        splits = []
        for plan, counts in zip(plans, left_out, strict=True):
            split = job.split_of(plan.partition, counts)
            if split.rows:
                files = _write(job, plan, split.name, _audio_folder(job, needs, audio), speakers)
                splits.append(replace(split, files=tuple(files), audio=audio))
        if failure := cuts.first_failure:  # An audit that does not decode finds nothing wrong with these.
            warnings.append(f"{counted(cuts.failures, 'recording')} did not decode whole; the first is {failure}")
    return Staged(splits, sum(left_out, Counter[str]()), warnings)


def _plan(job: Job, needs: Needs, cuts: Cuts) -> tuple[list[Plan], list[str]]:
    """Losses are judged here too, before the long work of making the audio."""
    stands_alone = _has_relative_paths(job, needs) or not job.destination.is_on_this_machine
    planner = Planner(job, needs, cuts, stands_alone)
    plans = []
    for number, partition in enumerate(job.opened.partitions):
        plans.append(planner.plan(partition, job.destination.scratch / f"{number}.arrow"))
        _check_losses(job, plans[-1], plans[-1].unusable)
    if job.request.format == "kaldi" and len(planner.sample_rates) > 1:
        rates = ", ".join(map(str, sorted(planner.sample_rates)))
        return plans, [f"the audio has the sample rates {rates}, and Kaldi expects one; --sample-rate converts it"]
    return plans, []


def _check_losses(job: Job, plan: Plan, left_out: Counter[str]) -> None:
    if not job.request.force:
        check_losses(job.dataset.id, plan.partition, left_out)


def _make_audio(job: Job, needs: Needs, cuts: Cuts) -> str | None:
    """Returns the name of the export's folder of audio, if it has one. What is to be embedded stays with the cuts."""
    name, has_audio = job.destination.audio_folder(cuts.key()), False
    for _ in cuts.make(job.progress, job.alterations):
        if not needs.embeds_audio and any(cuts.folder.iterdir()):
            job.destination.take_audio(cuts.folder, name)
            has_audio = True
    return name if has_audio else None


def _has_relative_paths(job: Job, needs: Needs) -> bool:
    """They start at the export's folder, wherever that is copied or mounted. Of the readers only Lhotse opens a URL."""
    if needs.converts_all:
        return True
    if job.request.format == "kaldi":
        return not re.fullmatch(KALDI_PATH, str(job.destination.folder), re.ASCII)
    return job.request.format == "nemo" and not job.destination.is_on_this_machine


def _audio_folder(job: Job, needs: Needs, name: str | None) -> Place:
    return (Path() if _has_relative_paths(job, needs) else job.destination.folder) / (name or "")


def _speaker_numbers(job: Job, needs: Needs) -> dict[str, int] | None:
    if not (needs.numbers_speakers and job.version.roles.speaker):
        return None
    is_ours = SPEAKERS_FILE in job.destination.record().files
    numbers = number_speakers(job.whole, job.namesakes, job.destination.files if is_ours else None)
    write_speakers(numbers, job.destination.staging)
    return numbers


def _write(job: Job, plan: Plan, split: str, audio: Place, speakers: dict[str, int] | None) -> list[str]:
    """Stages the split's files, and returns their names."""
    form, staging = job.request.format, job.destination.staging
    if form == "hf":
        return write_speech(plan, job.destination, split)
    if form == "webdataset":
        return write_webdataset(plan, job.destination, split)
    if form == "kaldi":
        return write_kaldi(plan, staging, split, audio, job.alterations)
    if form == "lhotse":
        return write_lhotse(plan, staging, split, audio)
    files = write_nemo(plan, staging, split, audio, speakers)
    return files if speakers is None else [*files, SPEAKERS_FILE]
