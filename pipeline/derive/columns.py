"""What the columns of a set's query stand for. One that would be misread is refused."""

from collections.abc import Sequence

import duckdb
import pyarrow as pa

from pipeline.derive.hold_out import HeldOut
from pipeline.derive.inputs import OpenInput
from pipeline.derive.origins import Origins
from pipeline.derive.selection import Selection
from pipeline.mapping.roles import TIME_ROLES, USUAL_NAMES, Roles
from pipeline.schema import Schema
from pipeline.sql.syntax import Syntax
from pipeline.support.errors import CatalogError
from pipeline.support.hashes import column_hashes
from pipeline.support.text import quoted


def syntax_of(schema: Schema) -> Syntax:
    """The query is parsed, and not run."""
    with duckdb.connect() as connection:
        return Syntax.of(connection, schema.query or "")


def partition_column(syntax: Syntax, columns: Sequence[str]) -> str | None:
    """One that the query makes itself wins. In a set's own view, `partition` only says where a row once came from."""
    usual = ["partition", "split", "section"] if "utterances" in syntax.tables() else ["split", "partition", "section"]
    made = [name for name in ("partition", "split") if name in syntax.aliases()]
    by_lower_case = {column.lower(): column for column in columns}
    return next((by_lower_case[name] for name in [*made, *usual] if name in by_lower_case), None)


def check_roles(schema: Schema, roles: Roles, syntax: Syntax, seen: Sequence[OpenInput], columns: list[str]) -> None:
    """A dataset's own view has its columns as they were written, and the set knows nothing of its schema."""
    for source in seen:
        version = source.member.version
        if version.dataset_id.lower() not in syntax.tables():
            continue
        remedy = "Select from `utterances`, or declare `roles` and `time_unit` as that dataset does."
        for role in USUAL_NAMES:
            ours, theirs = getattr(roles, role), getattr(version.roles, role)
            is_in_doubt = theirs in columns or (role in TIME_ROLES and roles.audio)
            if role not in schema.roles and ours in version.dtypes and ours != theirs and is_in_doubt:
                fault = f"{quoted(ours)} would be taken for the {role}, which it is not in {version.dataset_id}"
                raise CatalogError(schema.file, fault, remedy)
        for column, units in roles.units_per_second.items():
            if roles.audio and not schema.time_unit and version.roles.units_per_second.get(column, units) != units:
                fault = f"{quoted(column)} would be read in another unit than {version.dataset_id} gives it"
                raise CatalogError(schema.file, fault, remedy)


def check_without_audio(schema: Schema, roles: Roles, seen: Sequence[OpenInput], held_out: HeldOut) -> None:
    """Without its clip a row has no origin, and can be judged only by the columns that it has."""
    if any(it.member.version.roles.audio for it in seen) and schema.task in ("ASR", "TTS"):
        raise CatalogError(schema.file, "the query gives no audio_path", "Select it, or declare `roles`.")
    for what, column in {"speaker": roles.speaker, "sentence": roles.text}.items():
        if what in held_out.hashes and not column:
            fault = f"rows are held out by {quoted(what)}, and the query gives no such column"
            raise CatalogError(schema.file, fault, "Select it, or leave it out of `hold_out_by`.")


def check_no_clips(schema: Schema, selection: Selection, origins: Origins) -> None:
    """Clips in a column that is not known for audio would escape the hold-out."""
    for table in selection.tables():
        for field in table.schema:
            if field.type == pa.string() and origins.has_any_clip(column_hashes(table[field.name])):
                fault = f"the column {quoted(field.name)} holds clips, and is not known as the set's audio"
                raise CatalogError(schema.file, fault, "Call it audio_path, or name it under `roles`.")
