"""Accuracy and speed of each stage, measured beside its peers."""
