"""Make the first run short, by compiling the kernels that it will need on all cores at once."""
