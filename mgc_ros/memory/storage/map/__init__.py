"""The object map as it is stored."""
