"""The obstore client for a bucket, set up from the `AWS_*` variables, and what its failures mean."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from pipeline.support.errors import CatalogError
from pipeline.support.places import BucketPath
from pipeline.support.settings import BucketSettings

if TYPE_CHECKING:
    from obstore.store import ClientConfig, RetryConfig, S3Config, S3Store

Answer = TypeVar("Answer")

# obstore repeats a request that got a 5xx or no answer. One whose answer broke off is left to `request`.
_RETRIES: "RetryConfig" = {
    "max_retries": 5,
    "retry_timeout": timedelta(seconds=15),
    "backoff": {"init_backoff": timedelta(milliseconds=50), "max_backoff": timedelta(seconds=2), "base": 4},
}
_ATTEMPTS = 6
_PATIENCE_SECONDS = 10
# A large file may take long as a whole, so the limit is on silence.
_TIMEOUTS: "ClientConfig" = {"connect_timeout": "5s", "read_timeout": "60s", "timeout": "1h"}
_CHECK_ACCESS = "Check the bucket's name, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL."
_SERVER_CODE = re.compile(r"<Code>(\w+)</Code>")
_HTTP_STATUS = re.compile(r"status code: (\d{3}[ A-Za-z]*)")
_MEANINGS = {
    "NoSuchBucket": "the bucket does not exist",
    "AccessDenied": "access is denied",
    "InvalidAccessKeyId": "access is denied, since the access key is unknown",
    "SignatureDoesNotMatch": "access is denied, since the secret key is wrong",
    "ExpiredToken": "access is denied, since the session has expired",
}


class BucketError(CatalogError):
    """The bucket gave no usable answer. It is no `OSError`, so that nobody takes it for a missing or damaged file."""


class DeniedError(BucketError):
    """These credentials may not do that."""


class RequestError(BucketError):
    """A failure that may pass."""


class ObjectExistsError(BucketError):
    """A conditional create was refused."""


class ObjectChangedError(BucketError):
    """The object is no longer the one that was listed or opened."""

    def __init__(self, where: object) -> None:
        super().__init__(where, "the file changed during the run", "Run again once it is written.")


def request(place: BucketPath, call: Callable[["S3Store"], Answer]) -> Answer:
    """Makes a call that is safe to repeat, and repeats it while it fails in a way that may pass."""
    first_failure = None
    for attempt in range(_ATTEMPTS - 1):
        try:
            return request_once(place, call)
        except RequestError:
            if first_failure is None:
                first_failure = time.monotonic()
            elif time.monotonic() - first_failure > _PATIENCE_SECONDS:
                raise
            time.sleep(0.02 * attempt)
    return request_once(place, call)


def request_once(place: BucketPath, call: Callable[["S3Store"], Answer]) -> Answer:
    store = store_for(place)
    with bucket_errors(place):
        return call(store)


def store_for(place: BucketPath) -> "S3Store":
    return _store(place.bucket, BucketSettings.from_env(), os.getpid())


@lru_cache(maxsize=32)
def _store(bucket: str, settings: BucketSettings, process_id: int) -> "S3Store":
    """One for each process, since a fork must not share its parent's connections."""
    from obstore.store import S3Store

    config: S3Config = {"disable_bulk_delete": True}  # Not every server has it.
    if settings.metadata_endpoint:
        config["metadata_endpoint"] = settings.metadata_endpoint
    if not settings.names_credentials:
        _require_machine_role(bucket, settings, config)
    options: ClientConfig = {**_TIMEOUTS, "allow_http": settings.endpoint.startswith("http://")}
    with bucket_errors(BucketPath(bucket)):
        return S3Store(bucket, config=config, client_options=options, retry_config=_RETRIES)


def _require_machine_role(bucket: str, settings: BucketSettings, config: "S3Config") -> None:
    """Asks once and briefly. Away from a cloud nothing answers, and the usual retries would take a minute."""
    import obstore
    from obstore.exceptions import BaseError
    from obstore.store import S3Store

    remedy = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket."
    missing = BucketError(BucketPath(bucket), "there are no credentials", remedy)
    if not settings.may_ask_machine:
        raise missing
    brief: ClientConfig = {"connect_timeout": "1s", "timeout": "2s"}
    try:
        store = S3Store(bucket, config=config, client_options=brief, retry_config={"max_retries": 0})
        obstore.sign(store, "GET", "any", timedelta(seconds=1))  # Needs credentials, and sends nothing to the bucket.
    except BaseError:
        raise missing from None


@contextmanager
def bucket_errors(place: BucketPath) -> Iterator[None]:
    """Lets `FileNotFoundError` through. A server's answer may quote the access key, so only its code is passed on."""
    from obstore import exceptions

    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(2, "No such file or directory", str(place)) from None
    except exceptions.PreconditionError:
        raise ObjectChangedError(place) from None
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
        raise DeniedError(place, _answer_in(error) or "access is denied", _CHECK_ACCESS) from None
    except exceptions.AlreadyExistsError:
        raise ObjectExistsError(place, "it exists already") from None
    except exceptions.InvalidPathError:
        fault = "a key here holds `//`, `.`, `..` or a control character, which no file's path can"
        raise BucketError(place, fault, "Rename that object.") from None
    except exceptions.BaseError as error:
        raise RequestError(place, _answer_in(error) or "the bucket cannot be reached", _CHECK_ACCESS) from None


def _answer_in(error: Exception) -> str | None:
    if code := _SERVER_CODE.search(str(error)):
        return _MEANINGS.get(code[1], f"the server answered {code[1]}")
    if status := _HTTP_STATUS.search(str(error)):
        return f"the server answered {status[1].strip()}"
    return None
