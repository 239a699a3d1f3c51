"""Keeps a slow import out of the processes that have no use for it."""

import sys


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def keep_pandas_out() -> None:
    """Arrow imports pandas if it can, which takes longer than a small ingest."""
    sys.meta_path.insert(0, _NoPandas)
