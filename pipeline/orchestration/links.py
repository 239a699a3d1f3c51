"""The link from an asset to its page in the browser."""

import dagster as dg

from pipeline.support.settings import Settings


def link_to(path: str, settings: Settings) -> dict[str, dg.MetadataValue[str]]:
    """As metadata, which is empty where no browser is known."""
    if not settings.browser_url:
        return {}
    return {"browse": dg.MetadataValue.url(settings.browser_url.rstrip("/") + path)}
