"""Finds the files of a dataset and reads them as batches of text."""
