"""Start and stop the processes that hold nodes."""
