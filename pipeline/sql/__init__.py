"""SQL over the catalog, on DuckDB. It is not called `query`, which would hide the function of that name."""
