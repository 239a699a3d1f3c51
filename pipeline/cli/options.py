"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pipeline.cli.output import complain
from pipeline.support.errors import CatalogError
from pipeline.support.settings import Settings

PATH = click.Path(path_type=Path)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --schemas, --data and --out, and passes them on as `settings`."""

    @click.option("--schemas", type=PATH, help="The schemas folder. [CATALOG_SCHEMAS, schemas]")
    @click.option("--data", type=PATH, help="The data folder. [CATALOG_DATA, data]")
    @click.option("--out", type=PATH, help="The output folder. [CATALOG_OUT, catalog]")
    @functools.wraps(command)
    def wrapper(schemas: Path | None, data: Path | None, out: Path | None, **options: Any) -> None:
        command(settings=Settings.from_env(schemas, data, out), **options)

    return wrapper


def ready_schemas(settings: Settings) -> Path:
    """The schemas folder, which must exist, after bringing the clone of a remote one up to date."""
    from pipeline.schema.registry import remote_of, schemas_folder

    if remote := remote_of(settings):
        try:
            remote.sync()
        except CatalogError as error:
            if not remote.folder.is_dir():
                raise
            complain("warning", f"{error} The schemas fetched last are used.")
    if not (folder := schemas_folder(settings)).exists():
        raise CatalogError(
            folder, "there is no schemas folder", "Set --schemas, or start one with `catalog init --write`."
        )
    return folder
