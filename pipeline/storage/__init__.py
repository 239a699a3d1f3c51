"""Lists, opens, stamps and addresses the files of a dataset. Nothing else touches source data."""
