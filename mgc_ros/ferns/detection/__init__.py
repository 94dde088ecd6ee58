"""The fern paper's own workflow: track one box, boost a detector on what was tracked, and cluster its views."""
