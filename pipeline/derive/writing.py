"""A set's rows by their verdicts: each is published or reported."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.derive.hold_out import SHARES, describe_shared
from pipeline.derive.origins import Group
from pipeline.derive.selection import Selection
from pipeline.derive.verdicts import Fate, Verdicts
from pipeline.mapping.mapper import Mapped
from pipeline.mapping.numbers import NUMBER_TYPES
from pipeline.mapping.plan import Plan
from pipeline.mapping.roles import settle_roles
from pipeline.readers.base import text_array
from pipeline.schema import Column, Schema
from pipeline.support.problems import Kind, problem_table

SPLIT = "split"
_FEW_VALUES = ("dataset_id", "partition", "speaker_id", "language", "license")
_REPORTS = {
    Fate.DUPLICATE: (Kind.DUPLICATE, "another row has the same audio"),
    Fate.HELD_OUT: (Kind.HELD_OUT, ""),
    Fate.UNREADABLE_TIME: (Kind.MALFORMED_ROW, "its times are unreadable or missing"),
    Fate.UNKNOWN_CLIP: (Kind.UNRESOLVED_PATH, "it names no clip of the set's datasets"),
}
_UNKNOWN = "unknown"


def plan_set(schema: Schema, selected: pa.Schema) -> Plan:
    """The query's columns, with the set's own partition as `split`."""
    dtypes = {kind: dtype for dtype, kind in NUMBER_TYPES.items()}
    columns = {}
    for field in selected:
        dtype = dtypes.get(field.type, "category" if field.name in _FEW_VALUES else "string")
        if field.name.lower() != SPLIT:
            columns[field.name] = {"dtype": "file_path" if field.name == schema.audio_column else dtype}
    columns[SPLIT] = {"dtype": "string"}
    planned = {name: Column.model_validate({"source_column": name} | keys) for name, keys in columns.items()}
    return Plan(planned, settle_roles(schema, planned), [])


def kept_rows(selection: Selection, verdicts: Verdicts, groups: list[Group], plan: Plan) -> Iterator[Mapped]:
    first = 0
    for table in selection.tables():
        rows = verdicts.rows[first : first + len(table)]
        is_kept = rows["fate"] == Fate.KEPT
        splits = text_array(verdicts.partitions).take(rows["goes_to"][is_kept])
        kept = table if is_kept.all() else table.filter(is_kept)
        columns = [splits if it.name == SPLIT else kept[it.name].cast(it.type) for it in plan.arrow_schema]
        shown = plan.roles.audio or plan.roles.text or table.column_names[0]
        problems = _problems(
            table[shown].filter(~is_kept), rows[~is_kept], verdicts, groups if plan.roles.audio else []
        )
        yield Mapped(pa.table(columns, schema=plan.arrow_schema), problems)
        first += len(table)


def _problems(values: pa.ChunkedArray, rows: np.ndarray, verdicts: Verdicts, groups: list[Group]) -> pa.Table:
    """A problem's `file` is the dataset and partition that the row came from."""
    reports = [_REPORTS.get(fate, (None, None)) for fate in Fate]
    kinds, messages = (text_array(texts).take(rows["fate"].copy()) for texts in zip(*reports, strict=True))
    shared = text_array([describe_shared(bits) for bits in range(sum(SHARES.values()) + 1)]).take(rows["shared"].copy())
    files = text_array(verdicts.came_from).take(rows["came_from"].copy())
    if groups:
        datasets = text_array([group.dataset_id for group in groups]).take(rows["group"].copy())
        files = pc.if_else(rows["fate"] == Fate.UNKNOWN_CLIP, files, pc.binary_join_element_wise(datasets, files, "/"))
    messages = pc.if_else(rows["fate"] == Fate.HELD_OUT, shared, messages)
    no_text, no_number = pa.nulls(len(rows), pa.string()), pa.nulls(len(rows), pa.int64())
    splits = text_array(verdicts.partitions).take(rows["goes_to"].copy())
    return problem_table([kinds, no_text, no_number, files, no_number, values.cast(pa.string()), messages, splits])


def hours_by(verdicts: Verdicts, groups: list[Group]) -> dict[str, dict[str, float]]:
    kept = verdicts.rows[verdicts.rows["fate"] == Fate.KEPT]
    seconds = np.bincount(kept["group"], np.nan_to_num(kept["seconds"]).clip(min=0), len(groups))
    hours: dict[str, dict[str, float]] = {"dataset": {}, "language": {}, "license": {}}
    for number in np.unique(kept["group"]).tolist():
        group = groups[number]
        for by, name in (("dataset", group.dataset_id), ("language", group.language), ("license", group.license)):
            hours[by][name or _UNKNOWN] = hours[by].get(name or _UNKNOWN, 0) + float(seconds[number]) / 3600
    return {by: dict(sorted(amounts.items())) for by, amounts in hours.items()}
