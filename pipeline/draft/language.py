"""The language that a dataset's own rows state."""

import re
from contextlib import closing

import pyarrow.compute as pc

from pipeline.draft.survey import Draft, Survey
from pipeline.readers.strategies import find_sources
from pipeline.schema import load_schema

_NAMES = ("locale", "lang", "language_code", "lang_code", "language")
_LANGUAGE = re.compile(r"[^\W\d_]{2,}([-_ ]\w+){0,2}")


def add_language(survey: Survey, draft: Draft) -> None:
    """One language in every row describes the dataset. Several make the column `language`."""
    columns = draft.keys.get("columns", {})
    name = next((name for name in _NAMES if "source_column" in columns.get(name, {})), None)
    if name is None or "language" in draft.keys:
        return
    stated = _first_values(survey, draft, name)
    if len(stated) == 1 and _LANGUAGE.fullmatch(language := stated.pop()):
        draft.keys = {"language": language} | draft.keys
    elif len(stated) > 1:
        columns.setdefault("language", columns[name] | {"dtype": "category"})


def _first_values(survey: Survey, draft: Draft, name: str) -> set[str]:
    """The column's distinct values. It reads on only until there are two."""
    field = draft.keys["columns"][name]["source_column"]
    values: set[str] = set()
    for source in find_sources(load_schema({"dataset_id": "draft"} | draft.keys), survey.tree):
        with closing(source.batches()) as batches:
            for batch in batches:
                if field in batch.cells:
                    values.update(filter(None, pc.unique(batch.cells[field]).to_pylist()))
                if len(values) > 1:
                    return values
    return values
