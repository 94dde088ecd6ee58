"""CEMD, neighbour search and manifold growing."""
