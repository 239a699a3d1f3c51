"""The Croissant 1.0 file: JSON-LD that says what the dataset is, and how to load its Parquet files."""

import json
from typing import Any
from urllib.parse import quote

from pipeline.export.about import About
from pipeline.export.huggingface import AUDIO, column_names
from pipeline.export.sources import Source
from pipeline.schema.descriptions import Description

_CROISSANT_TERMS = (
    "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes isLiveDataset "
    "jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator source "
    "subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
} | {term: f"cr:{term}" for term in _CROISSANT_TERMS.split()}
_DATA_TYPES = {"int": "sc:Integer", "float": "sc:Float"}


def croissant(about: About) -> str:
    version = about.version
    # The splits of another version may have other columns.
    splits = [split.name for split in about.splits if split.version == version.number]
    document = _dataset(version.dataset_id, version.number, about.description) | {
        "@context": _CONTEXT,
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "description": about.description.description or f"Version {version.number} of {version.dataset_id}.",
        "datePublished": version.published_at[:10],
        "license": about.licenses,
        "inLanguage": about.languages,
        "isBasedOn": [_source(source) for source in about.sources if source.gives_rows],
        "distribution": [_file_set(split) for split in splits],
        "recordSet": [_record_set(split, about) for split in splits],
    }
    return json.dumps(_stated(document), ensure_ascii=False, indent=2) + "\n"


def _dataset(dataset_id: str, number: int, description: Description) -> dict[str, Any]:
    return {
        "@type": "sc:Dataset",
        "name": description.name or dataset_id,
        "identifier": dataset_id,
        "version": f"{number}.0.0",
        "url": description.url,
        "license": description.license,
        "inLanguage": description.language,
    }


def _source(source: Source) -> dict[str, Any]:
    """Not a `Dataset`, of which a reader expects one in the file."""
    return _stated(_dataset(source.dataset_id, source.number, source.description) | {"@type": "sc:CreativeWork"})


def _file_set(split: str) -> dict[str, Any]:
    return {
        "@type": "cr:FileSet",
        "@id": f"{split}-files",
        "encodingFormat": "application/x-parquet",
        "includes": f"data/{split}-*-of-*.parquet",
    }


def _record_set(split: str, about: About) -> dict[str, Any]:
    version = about.version
    types = {name: _DATA_TYPES.get(version.dtypes[column], "sc:Text") for column, name in column_names(version).items()}
    if version.made_from and version.roles.speaker in types:  # A number may have got a prefix.
        types[version.roles.speaker] = "sc:Text"
    if version.roles.audio:
        types = {AUDIO: "sc:AudioObject"} | types
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{split}/{quote(name, safe='')}",
            "name": name,
            "dataType": data_type,
            "source": {"fileSet": {"@id": f"{split}-files"}, "extract": {"column": name}},
        }
        for name, data_type in types.items()
    ]
    return {"@type": "cr:RecordSet", "@id": split, "name": split, "field": fields}


def _stated(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value}
