"""Readers of frame folders, point-cloud files and tables."""
