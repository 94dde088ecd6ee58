"""Tracking with online ferns: of every object in the pipeline, or of one target from a box."""
