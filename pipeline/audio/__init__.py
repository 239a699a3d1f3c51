"""Measures, decodes and cuts sound. It is handed open files, and knows nothing of datasets."""
