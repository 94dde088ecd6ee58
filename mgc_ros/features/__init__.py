"""Object → signature."""
