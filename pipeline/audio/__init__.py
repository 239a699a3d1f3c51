"""Measures, cuts and converts sound."""
