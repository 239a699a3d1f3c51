"""The schema language: its model, and reading it from YAML."""

from pipeline.schema.loading import load_schema
from pipeline.schema.model import Column, FieldName, Schema

__all__ = ["Column", "FieldName", "Schema", "load_schema"]
