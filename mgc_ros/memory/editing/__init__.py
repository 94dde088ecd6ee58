"""A person's operations on a whole memory file that need more than one query."""
