"""Every setting, and the only place that reads them from the environment."""

import os
from dataclasses import dataclass, field
from pathlib import Path

DEFAULT_MAX_UNRESOLVED = 0.5


@dataclass(frozen=True)
class Settings:
    schemas: Path
    data: Path
    out: Path
    cron: str = "0 3 * * *"
    schema_repo: str | None = field(default=None, repr=False)  # It may hold a password.

    @classmethod
    def from_env(cls, schemas: Path | None = None, data: Path | None = None, out: Path | None = None) -> "Settings":
        """Arguments win over variables, and variables over defaults."""

        def folder(given: Path | None, variable: str, default: str) -> Path:
            return Path(given or os.environ.get(variable) or default).expanduser().absolute()

        return cls(
            schemas=folder(schemas, "CATALOG_SCHEMAS", "schemas"),
            data=folder(data, "CATALOG_DATA", "data"),
            out=folder(out, "CATALOG_OUT", "catalog"),
            cron=os.environ.get("CATALOG_CRON") or cls.cron,
            schema_repo=None if schemas else os.environ.get("CATALOG_SCHEMA_REPO") or None,
        )

    def to_env(self) -> dict[str, str]:
        return {
            "CATALOG_SCHEMAS": str(self.schemas),
            "CATALOG_DATA": str(self.data),
            "CATALOG_OUT": str(self.out),
            "CATALOG_CRON": self.cron,
            "CATALOG_SCHEMA_REPO": self.schema_repo or "",
        }


def cache_folder() -> Path:
    """Where `load`, which has no output folder, unpacks archives."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "dataset-catalog"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
