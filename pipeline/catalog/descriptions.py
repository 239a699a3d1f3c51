"""`<out>/<id>/_description.json`: the description as of the last run. It belongs to the dataset, not to a version."""

import json
from dataclasses import asdict

from pipeline.catalog.dataset import Dataset
from pipeline.schema import Schema
from pipeline.schema.descriptions import Description, describe, fetched_description_name
from pipeline.storage.sources import read_if_present
from pipeline.support.places import Place

_NAME = "_description.json"


def description_of(schema: Schema, data: Place) -> Description:
    return describe(schema, read_if_present(data / fetched_description_name(schema.dataset_id)))


def stored_description(dataset: Dataset) -> Description:
    return Description.of(json.loads(dataset.files.read(_NAME) or "{}"))


def store_description(dataset: Dataset, description: Description) -> None:
    if description != stored_description(dataset):
        dataset.files.replace(_NAME, json.dumps(asdict(description)).encode())
