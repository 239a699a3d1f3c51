"""Downloads a dataset's archive with Mozilla Data Collective's own package."""

import os
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

from filelock import FileLock

from pipeline.schema.model import DATASET_ID
from pipeline.storage.archives.roots import ARCHIVE_SUFFIXES
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.text import quoted


def fetch(dataset_id: str, data: Path, show_progress: bool) -> Path:
    """Returns the archive, which appears in `data` only when it is whole. A broken download resumes."""
    try:
        import datacollective
    except ImportError:
        remedy = 'In the checkout, run `pip install ".[fetch]"`.'
        raise CatalogError("fetch", "the datacollective package is not installed", remedy) from None
    if not DATASET_ID.fullmatch(dataset_id):
        raise CatalogError(quoted(dataset_id), "expected a dataset id", "It ends the address of the dataset's page.")
    # Read after the import, which loads a `.env` file.
    if not (key := os.environ.get("MDC_API_KEY", "").strip()):
        raise CatalogError("MDC_API_KEY", "no API key is set", "Create one in your Mozilla Data Collective profile.")
    os.environ["MDC_API_KEY"] = key
    downloads = data / ".downloads" / dataset_id
    with disk_errors(data), FileLock(downloads.with_name(f"{dataset_id}.lock")):
        try:
            name = datacollective.get_dataset_details(dataset_id).filename or ""
            suffix = next((suffix for suffix in ARCHIVE_SUFFIXES if name.lower().endswith(suffix)), None)
            if not suffix or Path(name).name != name:
                raise CatalogError(dataset_id, f"expected the name of an archive, was offered {quoted(name)}")
            with redirect_stdout(sys.stderr):
                archive = datacollective.download_dataset(dataset_id, str(downloads), show_progress)
        except CatalogError:
            raise
        except Exception as error:  # The package raises built-in errors, its own, and those of `requests`.
            if isinstance(error.__cause__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            fault, remedy = _explain(error)
            raise CatalogError(dataset_id, fault.replace(key, "***"), remedy) from None
        target = data / f"{dataset_id}{suffix}"
        os.replace(archive, target)
        shutil.rmtree(downloads)
    return target


def _explain(error: Exception) -> tuple[str, str]:
    from datacollective.errors import AuthenticationError, DownloadError, RateLimitError

    if isinstance(error, AuthenticationError):
        return "the API key in MDC_API_KEY was refused", "Create a new one in your profile."
    if isinstance(error, RateLimitError):
        return "the rate limit is reached", "Wait, then run this again."
    if isinstance(error, PermissionError) and not error.errno:
        return f"access was denied ({error})", "Accept the dataset's terms on its page, then run this again."
    if isinstance(error, FileNotFoundError) and not error.errno:
        return "Mozilla Data Collective has no such dataset", "Check the id on the dataset's page."
    if isinstance(error, DownloadError):  # Its cause may quote the signed address, so only the cause's kind is shown.
        cause = getattr(error.__cause__, "strerror", None) or type(error.__cause__).__name__
        return f"the download broke off ({cause})", "Run this again to resume it."
    return f"the download failed: {error}", "Check the network and MDC_API_URL, then run this again."
