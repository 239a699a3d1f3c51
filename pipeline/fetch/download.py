"""Receives an archive, and checks it against the size and checksum that the service gave."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from http import HTTPStatus
from pathlib import Path

import requests
from filelock import FileLock

from pipeline.fetch.service import NETWORK_ERRORS, TIMEOUT_SECONDS, Listing, Offer, Service
from pipeline.schema.descriptions import fetched_description_name
from pipeline.storage.directories import directory_at
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.places import Place
from pipeline.support.settings import local_folder

_CHUNK_BYTES = 1 << 18
_RESUME = "Run this again to resume it."


@dataclass(frozen=True)
class Download:
    archive: Place
    has_checksum: bool
    """False if only its size could be checked."""


def download(service: Service, listing: Listing, data: Place, progress: Callable[[str], None]) -> Download:
    """The archive appears in `data` only when it is whole. A download that broke off is resumed."""
    folder = local_folder(data) / ".downloads" / listing.dataset_id
    with disk_errors(data), FileLock(folder.with_name(f"{listing.dataset_id}.lock")):
        offer = service.offer(listing)
        part = _partial_file(folder, listing.filename, offer)
        is_resumed = part.stat().st_size > 0
        fault = _complete(part, offer, progress)
        if fault and is_resumed:  # The fault may lie in the earlier bytes.
            part.write_bytes(b"")
            fault = _complete(part, offer, progress)
        if fault:
            shutil.rmtree(folder)
            remedy = "It was discarded. Run this again, and tell the dataset's publisher if it happens again."
            raise CatalogError(listing.dataset_id, fault, remedy)
        name, files = f"{listing.dataset_id}{listing.suffix}", directory_at(data)
        os.utime(part)  # Of a dataset's archives, the newest is read.
        files.replace(fetched_description_name(listing.dataset_id), json.dumps(asdict(listing.description)).encode())
        files.put(name, part)
        shutil.rmtree(folder)
    return Download(data / name, has_checksum=offer.sha256 is not None)


def _partial_file(folder: Path, filename: str, offer: Offer) -> Path:
    """What has arrived so far. It is emptied unless it is known to belong to the release on offer."""
    folder.mkdir(exist_ok=True)
    part, release = folder / f"{filename}.part", folder / f"{filename}.checksum"
    checksum = offer.checksum.encode()
    is_same_release = bool(checksum) and release.exists() and release.read_bytes() == checksum
    # With a SHA-256, bytes of unknown origin are worth trying, because the check would find them out.
    is_worth_trying = offer.sha256 is not None and not release.exists()
    if not (part.exists() and (is_same_release or is_worth_trying)):
        part.write_bytes(b"")
    release.write_bytes(checksum)
    return part


def _complete(part: Path, offer: Offer, progress: Callable[[str], None]) -> str | None:
    """Downloads what is missing. Returns what is wrong with the whole, if anything is."""
    if part.stat().st_size < offer.size_bytes:
        try:
            _receive(part, offer, progress)
        except NETWORK_ERRORS as error:
            raise CatalogError(offer.dataset_id, f"the download broke off ({type(error).__name__})", _RESUME) from None
    size = part.stat().st_size
    if size < offer.size_bytes:
        raise CatalogError(offer.dataset_id, f"the download ended at {size:,} of {offer.size_bytes:,} bytes", _RESUME)
    if size > offer.size_bytes:
        return f"the download is larger than the {offer.size_bytes:,} bytes that the service gave as its size"
    progress("checking the download")
    with open(part, "rb") as stream:
        os.fsync(stream.fileno())
        if offer.sha256 and (found := hashlib.file_digest(stream, "sha256").hexdigest()) != offer.sha256:
            return f"the download's SHA-256 is {found}, but the service gave the checksum {offer.sha256}"
    return None


def _receive(part: Path, offer: Offer, progress: Callable[[str], None]) -> None:
    held = part.stat().st_size
    headers = {"Accept-Encoding": "identity"}
    if held:
        headers["Range"] = f"bytes={held}-"
    with requests.get(offer.address, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        start = _first_byte(response)
        is_range_refused = response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE or start > held
        if held and is_range_refused:
            part.write_bytes(b"")
            _receive(part, offer, progress)
            return
        if not response.ok or is_range_refused:
            fault = f"the download failed: the file's server answered with status {response.status_code}"
            raise CatalogError(offer.dataset_id, fault, "Run this again, which asks for a new address.")
        with open(part, "r+b") as stream:
            stream.truncate(start)
            stream.seek(start)
            # Not decoded, because some servers label a .tar.gz as a tar that is gzipped for the journey.
            for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=False):
                stream.write(chunk)
                if stream.tell() > offer.size_bytes:
                    break
                progress(f"{stream.tell() / 1e6:,.0f} of {offer.size_bytes / 1e6:,.0f} MB")


def _first_byte(response: requests.Response) -> int:
    """Where in the file the answer starts. A server that ignores a range sends all of it."""
    match = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
    return int(match[1]) if match else 0
