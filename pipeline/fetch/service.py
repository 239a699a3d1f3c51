"""Asks the service what a dataset is, and for the permission to download it."""

import logging
import os
import re
from dataclasses import dataclass, field
from typing import Any

import requests
import urllib3
from dotenv import find_dotenv, load_dotenv

from pipeline.schema.descriptions import Description
from pipeline.schema.ids import DATASET_ID
from pipeline.storage.archives.roots import ARCHIVE_SUFFIXES
from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted, visible

_DEFAULT_API_URL = "https://mozilladatacollective.com/api"
TIMEOUT_SECONDS = 60
NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)
_CHECK_NETWORK = "Check the network and MDC_API_URL, then run this again."
_REFUSALS = {
    401: ("the API key in MDC_API_KEY was refused", "Create a new one in your profile."),
    402: ("the dataset has to be paid for", "Buy it on its page, then run this again."),
    403: ("access was denied", "Accept the dataset's terms on its page, then run this again."),
    404: ("Mozilla Data Collective has no such dataset", "Check the id on the dataset's page."),
    410: ("the dataset was removed from Mozilla Data Collective", "Look there for a newer release of it."),
    429: ("the rate limit is reached", "Wait, then run this again."),
}


@dataclass(frozen=True)
class Listing:
    """What the service tells anyone about a dataset."""

    dataset_id: str
    filename: str
    suffix: str
    checksum: str
    description: Description


@dataclass(frozen=True)
class Offer:
    """A permission to download."""

    dataset_id: str
    address: str = field(repr=False)
    size_bytes: int
    checksum: str

    @property
    def sha256(self) -> str | None:
        match = re.fullmatch(r"(?:sha-?256[:=])?([0-9a-f]{64})", self.checksum.lower())
        return match[1] if match else None


class Service:
    def __init__(self) -> None:
        load_dotenv(find_dotenv(usecwd=True))
        logging.getLogger("urllib3").setLevel(logging.ERROR)  # Below this level it logs addresses.
        self._url = os.environ.get("MDC_API_URL", _DEFAULT_API_URL).rstrip("/")
        self._key = os.environ.get("MDC_API_KEY", "").strip()
        remedy = "Create one in your Mozilla Data Collective profile."
        if not self._key:
            raise CatalogError("MDC_API_KEY", "no API key is set", remedy)
        if not (self._key.isascii() and self._key.isprintable()):
            raise CatalogError("MDC_API_KEY", "it holds characters that no API key has", remedy)

    def listing(self, id_or_slug: str) -> Listing:
        if not re.fullmatch(r"[^\W_][\w.-]*", id_or_slug):
            remedy = "It ends the address of the dataset's page."
            raise CatalogError(quoted(id_or_slug), "expected a dataset's id or slug", remedy)
        answer = self._ask("GET", id_or_slug, "", {})
        dataset_id = str(answer.get("id") or "")
        if not DATASET_ID.fullmatch(dataset_id):
            raise CatalogError(id_or_slug, f"expected the dataset's id, was given {quoted(self._safe(dataset_id))}")
        filename = str(answer.get("filename") or "")
        suffixes = [suffix for suffix in ARCHIVE_SUFFIXES if filename.lower().endswith(suffix)]
        if not suffixes or "/" in filename or "\0" in filename:
            fault = f"expected the name of an archive, was offered {quoted(self._safe(filename))}"
            raise CatalogError(id_or_slug, fault, "Download it from its page.")
        return Listing(dataset_id, filename, suffixes[0], str(answer.get("checksum") or ""), _description(answer))

    def offer(self, listing: Listing) -> Offer:
        answer = self._ask("POST", listing.dataset_id, "/download", {"Authorization": f"Bearer {self._key}"})
        address, size = answer.get("downloadUrl"), str(answer.get("sizeBytes"))
        if not (address and size.isdecimal()):
            raise CatalogError(listing.dataset_id, "the service gave no address or no size", "Try again later.")
        checksum = str(answer.get("checksum") or listing.checksum).strip()
        return Offer(listing.dataset_id, str(address), int(size), checksum)

    def _ask(self, method: str, dataset: str, action: str, headers: dict[str, str]) -> dict[str, Any]:
        try:
            url = f"{self._url}/datasets/{dataset}{action}"
            response = requests.request(method, url, headers=headers, timeout=TIMEOUT_SECONDS)
        except NETWORK_ERRORS as error:
            fault = f"the service could not be reached ({type(error).__name__})"
            raise CatalogError(dataset, fault, _CHECK_NETWORK) from None
        answer = _json_object(response)
        if not response.ok:
            failure = f"the request failed with status {response.status_code}", "Try again later."
            fault, remedy = _REFUSALS.get(response.status_code, failure)
            if detail := answer.get("message") or answer.get("error"):
                fault += f" ({self._safe(str(detail))})"
            raise CatalogError(dataset, fault, remedy)
        if not answer:
            raise CatalogError(dataset, "the answer is not the service's JSON", _CHECK_NETWORK)
        return answer

    def _safe(self, text: str) -> str:
        """The service's words without the key, or any address that has a query."""
        words = ["***" if re.search(r"\?.*=", word) else word for word in text.replace(self._key, "***").split()]
        return visible(" ".join(words), 300)


def _description(answer: dict[str, Any]) -> Description:
    fields = {"name": "name", "description": "shortDescription", "language": "locale", "url": "datasetUrl"}
    licence = answer.get("licenseAbbreviation") or answer.get("license")
    return Description.of({ours: answer.get(theirs) for ours, theirs in fields.items()} | {"license": licence})


def _json_object(response: requests.Response) -> dict[str, Any]:
    try:
        answer = response.json()
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}
