"""The catalog as a Dagster component, for a project that is put together from `defs.yaml` files."""

from dataclasses import replace
from pathlib import Path

import dagster as dg

from pipeline.orchestration.location import build_definitions
from pipeline.support.settings import Settings


class DatasetCatalog(dg.Component, dg.Model, dg.Resolvable):
    """An asset for each dataset schema, with its audit, the sensors and the schedule.

    Folders are relative to the project's root. What is not given comes from the CATALOG_* variables.
    """

    schemas: str | None = None
    data: str | None = None
    out: str | None = None
    cron: str | None = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        given = {"schemas": self.schemas, "data": self.data, "out": self.out}
        folders = {name: context.project_root / Path(path).expanduser() for name, path in given.items() if path}
        settings = Settings.from_env(**folders)
        return build_definitions(replace(settings, cron=self.cron or settings.cron))
