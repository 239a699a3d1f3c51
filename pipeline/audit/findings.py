"""Goes through the rows once more, and writes a line for each row that a check finds."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.audit.checks import CHECKS
from pipeline.audit.inventory import Batch, Inventory, batches_of
from pipeline.audit.matches import Matches, Splits
from pipeline.audit.summary import Finding
from pipeline.audit.utterances import with_verdicts
from pipeline.catalog.reading import OpenVersion
from pipeline.catalog.scanning import spans_of
from pipeline.storage.root import Root
from pipeline.support.hashes import NOWHERE
from pipeline.support.text import quoted, visible

FINDING_SCHEMA = pa.schema(
    {
        "check": pa.string(),
        "partition": pa.string(),
        "row": pa.int64(),
        "clip": pa.string(),
        "text": pa.string(),
        "detail": pa.string(),
        "remedy": pa.string(),
        "is_counted": pa.bool_(),
    }
)
# Fast speech is about 25 characters a second. One short word in a clip of a few seconds is about 1.
MIN_RATE, MAX_RATE = 0.5, 40.0
_RELATIONS = {
    "duplicate_audio": "the same audio as",
    "duplicate_row": "a repeat of",
    "conflicting_text": "the same audio, with another text, as",
    "shared_clips": "the same recording as",
    "shared_sentences": "the same sentence as",
}


class Found(NamedTuple):
    check: str
    rows: pa.Table
    """Utterances, with `is_counted`."""
    details: list[str]


class Finder:
    def __init__(
        self, opened: OpenVersion, inventory: Inventory, splits: Splits, matches: Mapping[str, Matches]
    ) -> None:
        self._opened, self._inventory, self._splits, self._matches = opened, inventory, splits, matches
        self._first_rows = np.array([span.start for span in spans_of(opened.version).values()])
        self._rate, self._channels = (_commonest(inventory.clips[name]) for name in ("sample_rate", "channels"))

    def write(self, writer: pq.ParquetWriter, limit: int) -> dict[str, Finding]:
        """Returns each check's count with `limit` examples, or with all of them for 0."""
        findings = {check: Finding() for check in CHECKS}
        for batch in batches_of(self._opened):
            rows = self._with_clips(batch)
            for found in (*self._of_clips(rows), *self._of_rows(rows), *self._of_matches(rows, batch.span)):
                if found.details:
                    lines = _lines(found, batch.partition)
                    writer.write_table(lines)
                    self._count(findings[found.check], lines.filter(lines["is_counted"]), limit)
        return findings

    def _count(self, finding: Finding, lines: pa.Table, limit: int) -> None:
        finding.count += len(lines)
        if limit:
            lines = lines.slice(0, limit - len(finding.examples))
        finding.examples += [_example(line, self._opened.version.root) for line in lines.to_pylist()]

    def _with_clips(self, batch: Batch) -> pa.Table:
        numbers = self._inventory.clip_of_row[batch.span]
        own = pa.array(numbers, mask=numbers == NOWHERE)
        rows, clips = batch.utterances, self._inventory.clips.take(own)
        for name in clips.column_names:
            rows = rows.append_column(name, clips[name])
        first_rows = pa.array(self._inventory.first_row_of_clip).take(own)
        is_new_clip = pc.equal(first_rows, np.arange(batch.span.start, batch.span.stop))
        return with_verdicts(rows.append_column("is_new_clip", is_new_clip))

    def _of_clips(self, rows: pa.Table) -> Iterator[Found]:
        rows = rows.append_column("is_counted", rows["is_new_clip"])
        yield _found("bad_audio", rows.filter(rows["error"].is_valid()), "{}".format, "error")
        yield _found("silent_audio", rows.filter(rows["is_silent"]), lambda: "silence")
        yield _found("non_finite_audio", rows.filter(pc.invert(rows["is_finite"])), lambda: "non-finite samples")
        is_odd = pc.or_(pc.not_equal(rows["sample_rate"], self._rate), pc.not_equal(rows["channels"], self._channels))
        odd_format = f"{{}} Hz, {{}} ch; most have {self._rate} Hz, {self._channels} ch"
        yield _found("odd_format", rows.filter(is_odd), odd_format.format, "sample_rate", "channels")

    def _of_rows(self, rows: pa.Table) -> Iterator[Found]:
        rows = rows.append_column("is_counted", pa.repeat(True, len(rows)))
        yield _found("no_audio", rows.filter(rows["is_new_clip"].is_null()), lambda: "no clip")
        outside = rows.filter(rows["bad_segment"])
        yield _found("bad_segment", outside, _segment_fault, "unreadable_time", "start", "end", "seconds")
        if self._opened.version.roles.text:
            yield _found("empty_transcript", rows.filter(rows["no_text"]), lambda: "no text")
            rows = rows.append_column("characters", pc.utf8_length(pc.utf8_trim_whitespace(rows["text"])))
            spoken = rows.filter(pc.invert(pc.or_(rows["no_text"], rows["bad_segment"])))
            rate = pc.divide(spoken["characters"], spoken["duration"])
            implausible = spoken.filter(pc.or_(pc.less(rate, MIN_RATE), pc.greater(rate, MAX_RATE)))
            yield _found("speech_rate", implausible, "{} characters in {:.2f} s".format, "characters", "duration")

    def _of_matches(self, rows: pa.Table, span: slice) -> Iterator[Found]:
        for check, all_matches in self._matches.items():
            matches = all_matches.within(span)
            found = rows.take(matches.rows - span.start).append_column("is_counted", pa.array(matches.is_counted))
            if check == "shared_speakers":
                relations = [f"the same speaker, {quoted(name)}, as" for name in found["speaker"].to_pylist()]
            else:
                relations = [_RELATIONS[check]] * len(found)
            places = self._places(matches)
            yield Found(check, found, [f"{how} {place}" for how, place in zip(relations, places, strict=True)])

    def _places(self, matches: Matches) -> list[str]:
        partitions = np.searchsorted(self._first_rows, matches.others, side="right") - 1
        rows = (matches.others - self._first_rows[partitions]).tolist()
        splits = self._splits.of_row[matches.others].tolist()
        return [f"{self._splits.names[split]}, row {row}" for split, row in zip(splits, rows, strict=True)]


def _commonest(values: pa.ChunkedArray) -> int:
    modes = pc.mode(values)
    return int(modes[0]["mode"].as_py()) if len(modes) else 0


def _found(check: str, rows: pa.Table, describe: Callable[..., str], *columns: str) -> Found:
    """`describe` is given a row's values in `columns`."""
    if not columns:
        return Found(check, rows, [describe()] * len(rows))
    return Found(check, rows, list(map(describe, *(rows[name].to_pylist() for name in columns))))


def _segment_fault(is_unreadable: bool, start: float | None, end: float | None, seconds: float | None) -> str:
    if is_unreadable:
        return "a time is missing or cannot be read"
    span = f"{start or 0} s to " + ("the end" if end is None else f"{end} s")
    return span if seconds is None else f"{span}, in a recording of {seconds:.2f} s"


def _lines(found: Found, partition: str) -> pa.Table:
    rows, count = found.rows, len(found.rows)
    columns = {
        "check": pa.repeat(found.check, count),
        "partition": pa.repeat(partition, count),
        "row": rows["row"],
        "clip": rows["path"],
        "text": rows["text"],
        "detail": found.details,
        "remedy": pa.repeat(CHECKS[found.check].remedy, count),
        "is_counted": rows["is_counted"],
    }
    return pa.table(columns, FINDING_SCHEMA)


def _example(line: dict[str, Any], root: str) -> str:
    parts = [f"{visible(line['partition'])}, row {line['row']}"]
    if line["clip"]:
        parts.append(quoted(Root(root).path_of(line["clip"])))
    if line["text"]:
        parts.append(quoted(line["text"]))
    return f"{', '.join(parts)}: {visible(line['detail'])}"
