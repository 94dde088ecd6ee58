"""What the four nodes are built from: parameters, topics, threads and diagnostics."""
