"""The `catalog` command. Each command imports what it needs as it runs, so that `--help` answers at once."""

import gc
from typing import Any

import click

from pipeline.cli import audit, browse, export, inspect, onboarding, query, running, versions
from pipeline.cli.last_resort import INTERRUPTED, end_at_second_ctrl_c, end_by_signal
from pipeline.cli.output import complain, say_stopped
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.imports import keep_pandas_out
from pipeline.support.stopping import interruptible


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interruptible(), disk_errors("catalog"):
                return super().invoke(ctx)
        except CatalogError as error:
            if not isinstance(error.__cause__, BrokenPipeError):
                complain("error", error)
            ctx.exit(1)
        except KeyboardInterrupt:
            say_stopped()
            ctx.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="dataset-catalog")
def catalog() -> None:
    """Turns dataset schemas and raw corpora into checked Parquet."""


for _command in (
    *(running.dev, running.ingest, inspect.validate, inspect.status, inspect.problems),
    *(query.query, browse.browse),
    *(versions.history, versions.diff, versions.rollback, versions.prune),
    *(audit.audit, export.export, onboarding.init, onboarding.fetch),
):
    catalog.add_command(_command)


def main() -> None:
    keep_pandas_out()
    end_at_second_ctrl_c()
    try:
        catalog(prog_name="catalog")
    except SystemExit as end:
        if end.code == INTERRUPTED:
            end_by_signal()
        gc.freeze()  # Or Python's exit would spend a tenth of a second looking for garbage.
        raise
