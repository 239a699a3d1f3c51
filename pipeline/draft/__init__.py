"""Drafts a schema from a folder. This is the one place that guesses."""
