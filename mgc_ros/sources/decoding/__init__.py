"""Decode image messages and picture files into arrays, within stated size limits."""
