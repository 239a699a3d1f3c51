"""The stages of an ingest. The package is not called `ingest`, which would hide the function of that name."""
