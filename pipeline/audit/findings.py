"""What an audit looks for, given each partition's rows and the table of clips."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audit.summary import CHECKS, Finding
from pipeline.support.text import quoted

MAX_EXAMPLES = 10
# Fast speech is about 25 characters a second. One short word in a clip of a few seconds is about 1.
MIN_RATE, MAX_RATE = 0.5, 40.0
_TRAIN = re.compile(r"(?<![a-z])train(ing)?(?![a-z])", re.IGNORECASE)
_HELD_OUT = re.compile(r"(?<![a-z])(dev|test(ing)?|val|valid|validation|eval)(?![a-z])", re.IGNORECASE)
_HISTOGRAM_SECONDS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 60, 300)


class Findings:
    def __init__(self, root: str) -> None:
        self.by_check = {name: Finding() for name in CHECKS}
        self._prefix = f"{root}/"

    def _add(self, check: str, rows: pa.Table, describe: Callable[[dict[str, Any]], str], where: str = "") -> None:
        finding = self.by_check[check]
        finding.count += len(rows)
        for row in rows.slice(0, MAX_EXAMPLES - len(finding.examples)).to_pylist():
            clip = quoted(row["path"].removeprefix(self._prefix)) if row.get("path") else ""
            finding.examples.append(": ".join(filter(None, [where, clip, describe(row)])))

    def of_clips(self, clips: pa.Table) -> None:
        self._add("bad_audio", clips.filter(pc.field("error").is_valid()), lambda clip: clip["error"])
        good = clips.filter(pc.field("error").is_null())
        if len(good):
            rate, channels = (pc.mode(good[name])[0]["mode"].as_py() for name in ("sample_rate", "channels"))
            odd = good.filter((pc.field("sample_rate") != rate) | (pc.field("channels") != channels))
            usual = f"most have {rate} Hz, {channels} ch"
            self._add("odd_format", odd, lambda clip: f"{clip['sample_rate']} Hz, {clip['channels']} ch; {usual}")

    def of_rows(self, partition: str, rows: pa.Table, has_text: bool) -> None:
        if has_text:
            self._add("empty_transcript", rows.filter(rows["no_text"]), lambda row: "no text", partition)
        self._add(
            "bad_segment",
            rows.filter(rows["bad_segment"]),
            lambda row: f"{row['start']} to {row['end']} s of {row['seconds']:.2f} s",
            partition,
        )
        spoken = rows.filter(~pc.field("no_text") & ~pc.field("bad_segment") & (pc.field("duration") > 0))
        rate = pc.divide(pc.utf8_length(spoken["text"]), spoken["duration"])
        self._add(
            "speech_rate",
            spoken.filter(pc.or_(pc.less(rate, MIN_RATE), pc.greater(rate, MAX_RATE))),
            lambda row: f"{len(row['text'])} characters in {row['duration']:.2f} s",
            partition,
        )
        self._add("duplicate_row", _repeats(rows), lambda row: quoted(row["text"] or ""), partition)

    def of_splits(self, partitions: Mapping[str, pa.Table]) -> None:
        for train, held_out in _pairs_that_must_differ(partitions):
            for check, role in (("shared_clips", "path"), ("shared_speakers", "speaker"), ("shared_sentences", "text")):
                theirs, ours = (_comparable(partitions[name], role) for name in (held_out, train))
                shared = pc.unique(ours.filter(pc.is_in(ours, pc.unique(theirs))))
                values = pa.table({"path" if role == "path" else "value": shared})
                where = f"{train} and {held_out}"
                self._add(check, values, lambda row: quoted(row["value"]) if "value" in row else "", where)


def _repeats(rows: pa.Table) -> pa.Table:
    """Each row that has the clip, text and segment of an earlier one."""
    rows = rows.filter(pc.field("clip").is_valid())
    clips = rows["clip"].to_numpy()
    rows = rows.filter(np.bincount(clips)[clips] > 1)  # Few rows share a clip, and only those can repeat.
    numbered = rows.append_column("number", pa.array(np.arange(len(rows))))
    firsts = numbered.group_by(["clip", "text", "start", "end"]).aggregate([("number", "min")])["number_min"]
    return rows.filter(pc.invert(pc.is_in(numbered["number"], firsts)))


def _comparable(rows: pa.Table, role: str) -> pa.ChunkedArray:
    values = pc.utf8_lower(pc.utf8_trim_whitespace(rows[role])) if role == "text" else rows[role]
    return values.filter(pc.not_equal(values, ""))


def _pairs_that_must_differ(names: Collection[str]) -> list[tuple[str, str]]:
    trains = [name for name in names if _TRAIN.search(name) and not _HELD_OUT.search(name)]
    return [(train, name) for train in trains for name in names if _HELD_OUT.search(name) and not _TRAIN.search(name)]


def supersets(clips_of: Mapping[str, pa.Array]) -> dict[str, list[str]]:
    """For each partition, those whose clips it wholly contains. Between train and test that is a leak instead."""
    leaks = set(map(frozenset, _pairs_that_must_differ(clips_of)))
    return {
        name: [
            other
            for other, theirs in clips_of.items()
            if other != name
            and 0 < len(theirs) <= len(ours)
            and {name, other} not in leaks
            and not pc.is_in(theirs, ours).false_count
        ]
        for name, ours in clips_of.items()
    }


def histogram(seconds: pa.ChunkedArray) -> dict[str, int]:
    counts, _ = np.histogram(seconds.drop_null().to_numpy(), [*_HISTOGRAM_SECONDS, np.inf])
    spans = [*(f"{low}-{high} s" for low, high in pairwise(_HISTOGRAM_SECONDS)), f"{_HISTOGRAM_SECONDS[-1]}+ s"]
    used = np.flatnonzero(counts)
    return {spans[at]: int(counts[at]) for at in range(used[0], used[-1] + 1)} if len(used) else {}
