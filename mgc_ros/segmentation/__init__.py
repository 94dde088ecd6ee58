"""Frame → support plane and objects."""
