"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pipeline.cli.output import complain
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place, parse_local, parse_place
from pipeline.support.settings import Settings


class _Parsed(click.Path):
    """Completes as a path does."""

    def __init__(self, parse: Callable[[str], Place]) -> None:
        super().__init__()
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return self._parse(value)


PATH, PLACE = _Parsed(parse_local), _Parsed(parse_place)
in_place = click.option(
    "--in-place",
    is_flag=True,
    help="Read archives without unpacking them. Later ingests of the dataset do the same. [CATALOG_ARCHIVES=in-place]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --schemas, --data and --out, and passes them on as `settings`."""

    @click.option("--schemas", type=PATH, help="The schemas folder. [CATALOG_SCHEMAS, schemas]")
    @click.option("--data", type=PLACE, help="The data folder, or s3://bucket/prefix. [CATALOG_DATA, data]")
    @click.option("--out", type=PLACE, help="The output folder, or s3://bucket/prefix. [CATALOG_OUT, catalog]")
    @functools.wraps(command)
    def wrapper(schemas: Path | None, data: Place | None, out: Place | None, **options: Any) -> None:
        from pipeline.storage.buckets.listing import listing_once

        with listing_once():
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
