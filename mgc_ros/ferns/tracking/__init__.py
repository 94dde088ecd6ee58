"""The online fern tracker: every object in the pipeline, or one target from a box."""
