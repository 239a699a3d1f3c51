"""Opens a file by its address, which is the path that a published table holds."""

from typing import BinaryIO


def open_address(address: str) -> BinaryIO:
    return open(address, "rb")
