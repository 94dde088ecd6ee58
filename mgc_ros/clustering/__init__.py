"""Manifold growing, with the neighbour search and distances it needs; group classes into kinds."""
