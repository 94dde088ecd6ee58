"""Household shapes on tables and shelves and in bins, seen by a depth camera, with ground truth."""
