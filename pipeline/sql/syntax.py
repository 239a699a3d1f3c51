"""What a query mentions, from DuckDB's own parse of it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import duckdb

Node = dict[str, Any]
_USES_EVERY_COLUMN = ("STAR", "POSITIONAL_REFERENCE", "PIVOT")


@dataclass(frozen=True)
class Syntax:
    text: str
    statements: list[Node]
    """Empty unless all of them are SELECTs."""

    @classmethod
    def of(cls, connection: duckdb.DuckDBPyConnection, sql: str) -> "Syntax":
        connection.extract_statements(sql)  # Raises a syntax error with its place.
        ((parsed,),) = connection.execute("SELECT json_serialize_sql(?, skip_null := true)", [sql]).fetchall()
        return cls(_without_last_semicolon(sql), json.loads(parsed).get("statements", []))

    def nodes(self, kind: str | None = None) -> Iterator[Node]:
        pending: list[Any] = list(self.statements)
        while pending:
            item = pending.pop()
            if isinstance(item, list):
                pending += item
            elif isinstance(item, dict):
                pending += item.values()
                if kind in (None, item.get("type")):
                    yield item

    def tables(self) -> set[str]:
        """In lower case."""
        return {node["table_name"].lower() for node in self.nodes("BASE_TABLE")}

    def aliases(self) -> set[str]:
        """The names that the query gives with AS, in lower case."""
        names = {node["alias"] for node in self.nodes() if node.get("alias") and "class" in node}
        names |= {it["key"] for node in self.nodes("STAR") for it in node["replace_list"]}
        return {name.lower() for name in names}

    def mentions(self, name: str) -> bool:
        """It may say yes for a name that is only part of another, and never says no for one that is used."""
        return name.replace('"', '""').lower() in self.text.lower() or name.lower() in self.text.lower()

    def may_use_every_column(self) -> bool:
        tables = {it[key].lower() for it in self.nodes("BASE_TABLE") for key in ("table_name", "alias") if it.get(key)}
        for node in self.nodes():
            is_whole_row = node.get("type") == "COLUMN_REF" and node["column_names"][-1].lower() in tables
            is_by_position = node.get("type") == "BASE_TABLE" and node.get("column_name_alias")
            if is_whole_row or is_by_position or node.get("type") in _USES_EVERY_COLUMN:
                return True
            if node.get("ref_type") == "NATURAL":
                return True
        return not self.statements


def _without_last_semicolon(sql: str) -> str:
    """DuckDB cannot build on a query in which a comment follows it."""
    encoded = sql.encode()
    last = max((offset for offset, kind in duckdb.tokenize(sql) if kind != duckdb.token_type.comment), default=0)
    return encoded[:last].decode() if encoded.startswith(b";", last) else sql
