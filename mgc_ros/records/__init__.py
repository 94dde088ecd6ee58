"""The frozen dataclasses that the stages hand to each other."""

UNKNOWN = -1  # as an id of any sort; defined here so that it can be imported without NumPy
