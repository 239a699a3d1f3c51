"""The `catalog` command. Each command imports what it needs as it runs, so that `--help` answers at once."""

import sys
from typing import Any

import click

from pipeline.cli import audit, export, inspect, onboarding, running, versions
from pipeline.cli.output import complain
from pipeline.support.errors import CatalogError, disk_errors


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with disk_errors("catalog"):
                return super().invoke(ctx)
        except CatalogError as error:
            if not isinstance(error.__cause__, BrokenPipeError):
                complain("error", error)
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="dataset-catalog")
def catalog() -> None:
    """Turns dataset schemas and raw corpora into checked Parquet."""


for _command in (
    *(running.dev, running.ingest, inspect.validate, inspect.status, inspect.problems),
    *(versions.history, versions.diff, versions.rollback, versions.prune),
    *(audit.audit, export.export, onboarding.init, onboarding.fetch),
):
    catalog.add_command(_command)


class _NoPandas:
    """Arrow imports pandas if it can, which takes longer than a small ingest, and then has no use for it."""

    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def main() -> None:
    sys.meta_path.insert(0, _NoPandas)
    catalog(prog_name="catalog")
