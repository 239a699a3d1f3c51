"""Turns batches of text into the columns that a schema declares."""
