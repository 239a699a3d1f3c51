"""What a dataset's id may be. It names a folder and an asset."""

import re

DATASET_ID = re.compile(r"[^\W_][\w.-]{0,127}")


def id_from_name(name: str) -> str:
    """A valid dataset id made of a file's or folder's name; empty if nothing in it will do."""
    return "-".join(re.findall(r"[^\W_][\w.-]*", name))[:100]
