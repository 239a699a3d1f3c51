"""The catalog as a Dagster component, for a project that is put together from `defs.yaml` files."""

from dataclasses import replace

import dagster as dg

from pipeline.orchestration.location import build_definitions
from pipeline.support.places import parse_local, parse_place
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
        root = context.project_root
        settings = Settings.from_env(
            schemas=parse_local(self.schemas, root) if self.schemas else None,
            data=parse_place(self.data, root) if self.data else None,
            out=parse_place(self.out, root) if self.out else None,
        )
        return build_definitions(replace(settings, cron=self.cron or settings.cron))
