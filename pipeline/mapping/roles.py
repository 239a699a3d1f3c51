"""What each column of a table means. This is settled once, at ingest, and stored with the version."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pipeline.readers.base import Decimals
from pipeline.schema import Schema
from pipeline.support.errors import CatalogError
from pipeline.support.text import listed, quoted

USUAL_NAMES = {
    "text": ("transcription", "text", "sentence", "transcript"),
    "speaker": ("speaker_id", "speaker", "client_id"),
    "start": ("start_time", "start", "start_ms", "offset", "offset_ms"),
    "end": ("end_time", "end", "end_ms"),
    "duration": ("duration", "duration_ms"),
}
TIME_ROLES = ("start", "end", "duration")


@dataclass(frozen=True)
class Roles:
    """The column that has each role, or None."""

    audio: str | None = None
    text: str | None = None
    speaker: str | None = None
    start: str | None = None
    end: str | None = None
    duration: str | None = None
    split: str | None = None
    units_per_second: dict[str, int] = field(default_factory=dict)
    """For each column of times."""
    decimal: Decimals = "machine"
    starts_at_zero: bool = False
    """The schema gives an end and says that there is no start. Otherwise a lone end has lost its start."""


def settle_roles(schema: Schema, columns: Collection[str]) -> Roles:
    for role, name in schema.roles.items():
        if name is not None and name not in columns:
            fault = f"roles gives {role} to the column {quoted(name)}, and the table has {listed(columns)}"
            raise CatalogError(schema.file, fault, "Mend `roles`.")
    declared = {str(role): name for role, name in schema.roles.items()}
    found = _with_usual_names(declared, columns)
    found["audio"] = schema.audio_column if schema.audio_column in columns else None
    found["split"] = schema.split_column if schema.split_column in columns else None
    units = {name: _units_per_second(schema, name) for role in TIME_ROLES if (name := found[role])}
    starts_at_zero = "start" in declared and not found["start"]
    return Roles(**found, units_per_second=units, decimal=schema.decimal or "machine", starts_at_zero=starts_at_zero)


def roles_by_name(audio: str | None, columns: Collection[str]) -> Roles:
    """For a table that was stored without its roles."""
    found = _with_usual_names({}, columns)
    found["audio"] = audio if audio in columns else None
    found["split"] = "split" if "split" in columns else None
    units = {name: _units_by_name(name) for role in TIME_ROLES if (name := found[role])}
    return Roles(**found, units_per_second=units, decimal="machine", starts_at_zero=False)


def _with_usual_names(declared: Mapping[str, str | None], columns: Collection[str]) -> dict[str, str | None]:
    free = [name for name in columns if name not in declared.values()]
    found = {role: declared.get(role, _first_named(names, free)) for role, names in USUAL_NAMES.items()}
    says_no_start = "start" in declared and not found["start"]
    if "end" not in declared and (says_no_start or declared.get("duration")):
        found["end"] = None
    if found["end"] or not found["start"]:  # With no start, a duration only describes the whole clip.
        found["duration"] = None
    return found


def _first_named(names: tuple[str, ...], columns: list[str]) -> str | None:
    for name in names:
        if name in columns:
            return name
    in_any_case = {column.lower().replace(" ", "_"): column for column in reversed(columns)}
    return next((in_any_case[name] for name in names if name in in_any_case), None)


def _units_per_second(schema: Schema, name: str) -> int:
    if schema.time_unit:
        return 1000 if schema.time_unit == "ms" else 1
    source = schema.columns[name].source_column if name in schema.columns else name
    return max(_units_by_name(name), _units_by_name(str(source)))


def _units_by_name(name: str) -> int:
    return 1000 if name.lower().endswith(("_ms", " ms", "(ms)", "[ms]")) else 1
