"""Audits one published dataset. It takes no part in the ingest's lock, so it never holds an ingest up."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.audit.clips import known_clips, measure
from pipeline.audit.findings import Findings, histogram, supersets
from pipeline.audit.summary import AUDIT_KEY, Amount, Audit, clips_path
from pipeline.audit.utterances import Roles, with_clips
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.files import replacing
from pipeline.catalog.reading import open_partitions
from pipeline.support.errors import disk_errors


def audit(dataset: Dataset, decode: bool, progress: Callable[[str], None]) -> Audit:
    with open_partitions(dataset) as parts:
        footer = parts[0].footer
        roles = Roles.of(footer)
        tables = {part.footer.partition: roles.select(part.read(list(roles.columns.values()))) for part in parts}
    paths = pc.unique(pa.concat_tables(tables.values())["path"]).drop_null()
    clips = measure(known_clips(clips_path(dataset), paths), footer.readable, decode, progress)

    findings = Findings(footer.root)
    findings.of_clips(clips)
    findings.of_splits(tables)
    clips_of = {}
    for name, table in tables.items():
        rows = with_clips(table, clips)
        findings.of_rows(name, rows, has_text="text" in roles.columns)
        clips_of[name] = pc.unique(rows["clip"]).drop_null()
    contained = supersets(clips_of)
    result = Audit(
        dataset_id=dataset.id,
        clips=len(clips),
        seconds=_sum(clips["seconds"]),
        bad_audio=findings.by_check["bad_audio"].count,
        partitions={
            name: Amount(
                rows=len(tables[name]),
                clips=len(own),
                seconds=_sum(clips["seconds"].take(own)),
                contains=contained[name],
            )
            for name, own in clips_of.items()
        },
        findings=findings.by_check,
        histogram=histogram(clips["seconds"]),
        fingerprints=[part.footer.fingerprint for part in parts],
    )
    with disk_errors(dataset.folder), replacing(clips_path(dataset)) as draft:
        pq.write_table(clips.replace_schema_metadata({AUDIT_KEY: result.model_dump_json()}), draft, 1 << 16)
    return result


def _sum(seconds: pa.ChunkedArray) -> float:
    return round(float(pc.sum(seconds).as_py() or 0), 3)
