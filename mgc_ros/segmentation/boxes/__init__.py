"""A 3-D box for each object: its points, its outline from above, where it ends below, and its history."""
