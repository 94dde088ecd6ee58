"""Segments from masks that did not come from our own regions."""
