"""The schema language: its model, and reading it from YAML."""

from pipeline.schema.loading import load_schema
from pipeline.schema.model import Schema
from pipeline.schema.parts import Column
from pipeline.schema.values import FieldName

__all__ = ["Column", "FieldName", "Schema", "load_schema"]
