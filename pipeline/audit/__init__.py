"""Checks the audio and the splits of a published dataset."""
