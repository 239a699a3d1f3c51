"""Every setting, and the only place that reads them from the environment."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.support.errors import CatalogError
from pipeline.support.fingerprints import digest
from pipeline.support.places import Place, parse_local, parse_place

DEFAULT_MAX_UNRESOLVED = 0.5
_ROLE_VARIABLES = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)


@dataclass(frozen=True)
class Settings:
    schemas: Path
    data: Place
    out: Place
    cron: str = "0 3 * * *"
    schema_repo: str | None = field(default=None, repr=False)  # It may hold a password.
    in_place: bool | None = None
    """Whether archives are read where they lie, and not unpacked. None leaves each dataset as it was published."""
    browser_url: str | None = None
    """Where `catalog browse` answers, for the assets to link to."""

    @classmethod
    def from_env(cls, schemas: Path | None = None, data: Place | None = None, out: Place | None = None) -> "Settings":
        """Arguments win over variables, and variables over defaults."""
        return cls(
            schemas=parse_local(schemas or os.environ.get("CATALOG_SCHEMAS") or "schemas"),
            data=parse_place(data or os.environ.get("CATALOG_DATA") or "data"),
            out=parse_place(out or os.environ.get("CATALOG_OUT") or "catalog"),
            cron=os.environ.get("CATALOG_CRON") or cls.cron,
            schema_repo=None if schemas else os.environ.get("CATALOG_SCHEMA_REPO") or None,
            in_place=archives_in_place(),
            browser_url=os.environ.get("CATALOG_BROWSER_URL") or None,
        )

    def to_env(self) -> dict[str, str]:
        return {
            "CATALOG_SCHEMAS": str(self.schemas),
            "CATALOG_DATA": str(self.data),
            "CATALOG_OUT": str(self.out),
            "CATALOG_CRON": self.cron,
            "CATALOG_SCHEMA_REPO": self.schema_repo or "",
            "CATALOG_ARCHIVES": {True: "in-place", False: "unpack", None: ""}[self.in_place],
            "CATALOG_BROWSER_URL": self.browser_url or "",
        }


@dataclass(frozen=True)
class BucketSettings:
    """What we need to know of the `AWS_*` variables. obstore reads them for itself."""

    endpoint: str
    metadata_endpoint: str
    names_credentials: bool
    """Otherwise only a cloud machine's own role can give any."""
    may_ask_machine: bool
    variables: frozenset[tuple[str, str]] = field(repr=False)
    """All of them, so that settings differ whenever a client would."""

    @classmethod
    def from_env(cls) -> "BucketSettings":
        variables = {name: os.environ[name] for name in os.environ if name.startswith("AWS_")}

        def first(*names: str) -> str:
            return next((variables[name] for name in names if variables.get(name)), "")

        has_keys = first("AWS_ACCESS_KEY_ID") and first("AWS_SECRET_ACCESS_KEY")
        is_public = first("AWS_SKIP_SIGNATURE").lower() in ("true", "1")
        return cls(
            endpoint=first("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
            metadata_endpoint=first("AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_ENDPOINT").rstrip("/"),
            names_credentials=bool(has_keys or is_public or first(*_ROLE_VARIABLES)),
            may_ask_machine=first("AWS_EC2_METADATA_DISABLED").lower() != "true",
            variables=frozenset(variables.items()),
        )


def archives_in_place() -> bool | None:
    if not (mode := os.environ.get("CATALOG_ARCHIVES")):
        return None
    if mode not in ("unpack", "in-place"):
        raise CatalogError("CATALOG_ARCHIVES", f"expected unpack or in-place, found {mode!r}", "Set it to one of them.")
    return mode == "in-place"


def is_cluster_worker() -> bool:
    """`deploy/service` says which service it runs."""
    return os.environ.get("CATALOG_SERVICE") == "worker"


def cache_folder() -> Path:
    """For work that has no output folder on this machine."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "dataset-catalog"


def local_folder(place: Place) -> Path:
    """The folder itself, or for a bucket the one on this machine that holds its locks and unfinished files."""
    if isinstance(place, Path):
        return place
    return cache_folder() / "buckets" / digest(BucketSettings.from_env().endpoint, str(place))[:16]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
