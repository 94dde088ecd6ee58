"""The object map: where each physical thing is, and its whole shape."""
