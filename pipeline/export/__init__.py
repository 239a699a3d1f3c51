"""Writes a published dataset in the formats that training tools read."""
