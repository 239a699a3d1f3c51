"""Stages the card and the Croissant file. One that the user has written or edited is never replaced."""

from hashlib import sha256

from pipeline.export.about import About
from pipeline.export.card import card
from pipeline.export.croissant import croissant
from pipeline.export.destinations import Destination

_WRITERS = {"README.md": card, "croissant.json": croissant}


def write_documents(about: About, destination: Destination) -> tuple[dict[str, str], list[str]]:
    """Returns the record's `documents`, and warnings."""
    documents, warnings = dict(destination.record().documents), []
    for name, write in _WRITERS.items():
        found = destination.files.read(name)
        if found is not None and sha256(found).hexdigest() != documents.get(name):
            warnings.append(f"{name} has your own text, so it was not brought up to date; delete it to get a new one")
            continue
        content = write(about).encode()
        (destination.staging / name).write_bytes(content)
        documents[name] = sha256(content).hexdigest()
    return documents, warnings
