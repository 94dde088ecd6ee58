"""Start sooner: compile the kernels on all cores at once on the first run, and load them lightly on later ones."""
