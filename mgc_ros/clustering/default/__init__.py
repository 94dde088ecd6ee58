"""The default manifold growing: link neighbours, agglomerate them into pieces, and join the pieces."""
