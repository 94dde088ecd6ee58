"""Plumbing that any folder may use: compiling, prefetching, settings, geometry and stamps."""
